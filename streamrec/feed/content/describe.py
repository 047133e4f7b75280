"""From a post or preferences event to the record that is stored and ranked."""

import struct
from hashlib import blake2b, sha1
from typing import Any

import msgspec

from streamrec.events.kinds import Post, PostDeleted, Preferences
from streamrec.events.precedence import precedence
from streamrec.feed.content import eligibility
from streamrec.feed.content.links import canonical_link
from streamrec.feed.content.wording import plain_text, wording
from streamrec.ranking.site.records import LINK_LENGTH, NAME_LENGTH, Byline, PostRecord
from streamrec.ranking.titles.keywords import title_terms


def describe_post(event: Post | PostDeleted, author_hash: bytes = b"") -> PostRecord:
    """A post's record. Pass the keyed hash of its author, if it has one."""
    if isinstance(event, PostDeleted):
        return PostRecord(*precedence(event))
    link_host, link = canonical_link(event.url) if event.url else ("", "")
    host = link_host if "." in link_host else ""  # a placeholder such as "self" is no link
    is_text = not host or (event.domain or "").startswith("self.")  # Reddit's link to themselves
    author = author_hash.hex()
    name = sha1(event.author.encode(), usedforsecurity=False).hexdigest() if event.author else ""
    text = short_hash(f"text {author} {plain_text(event.title)}") if author and is_text else ""
    terms = title_terms(event.title)
    return PostRecord(
        *precedence(event),
        created_at=event.created_at,
        community=event.community or "",
        subscribers_only=event.subscribers_only,
        link=short_hash(f"url {link}" if host else f"id {event.post_id}"),
        title=event.title,
        domain=event.domain or host,
        url=event.url or "",
        wording=wording(event.title),
        terms=struct.pack(f"<{len(terms)}H", *terms).hex(),
        traits=eligibility.traits(event, link_host),
        needs=eligibility.needs(event),
        byline=Byline(author, text, name[:NAME_LENGTH]),
        language=eligibility.language_tag(event.language),
    )


def short_hash(identity: str) -> str:
    """What stands for a link, or a post, in records and cursors."""
    return blake2b(identity.encode(), digest_size=LINK_LENGTH // 2).hexdigest()


def describe_preferences(event: Preferences) -> dict[str, Any]:
    """The event's own fields, without whose they are, and what follows from them. It is sealed."""
    record = msgspec.structs.asdict(event) | {
        "tie": precedence(event)[1],
        "refuses": eligibility.refuses(event),
        "holds": eligibility.holds(event),
        "language_tags": sorted(set(map(eligibility.language_tag, event.languages))),
        "muted_wordings": eligibility.muted_wordings(event),
    }
    return {
        name: value
        for name, value in record.items()
        if name != "user_id" and (value or name in ("timestamp", "tie"))
    }
