"""Posts, votes and preferences in the form in which they are stored and ranked."""

import struct
from collections.abc import Callable, Sequence
from hashlib import blake2b
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec

from streamrec.events.kinds import Post, PostDeleted, Preferences
from streamrec.events.precedence import precedence
from streamrec.ranking.keywords import title_terms, wording

VOTE_ENTRY = struct.Struct("<8sdb")
"""A ledger entry: the user's keyed hash, the time and the value."""

LINK_LENGTH = 10
NOBODY = bytes(8)

_TRACKING = ("utm_", "mc_", "pk_", "mtm_", "_hs")
_TRACKERS = {"fbclid", "gclid", "dclid", "msclkid", "igshid", "igsh", "yclid", "twclid", "si"}
_TRACKERS |= {"ref", "ref_src", "ref_url", "share_id", "smid", "cmpid", "_ga", "gbraid", "wbraid"}


class PostRecord(msgspec.Struct, array_like=True, gc=False):
    """The latest state of a post. A deletion has only the first two fields."""

    version: float
    tie: int
    created_at: float = -1.0
    community: str = ""
    subscribers_only: bool = False
    link: str = "0" * LINK_LENGTH
    title: str = ""
    domain: str = ""
    url: str = ""
    wording: str = ""
    terms: str = ""
    """The hashed keywords, as four hexadecimal digits each."""

    @property
    def is_deleted(self) -> bool:
        """Whether this is what a deletion left."""
        return self.created_at < 0


class PreferencesRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    """A user's latest preferences."""

    timestamp: float
    tie: int
    handicaps: dict[str, float] = {}
    subscribed_communities: list[str] = []
    muted_communities: list[str] = []
    muted_words: list[str] = []
    muted_wordings: list[str] = []


class Reader(NamedTuple):
    """Whom a feed is for."""

    user: bytes
    preferences: PreferencesRecord = PreferencesRecord(0, 0)
    seen: Sequence[str] = ()
    shown_links: Sequence[str] = ()


class Changes(NamedTuple):
    """The present state of some posts and votes, and the users who have left no trace."""

    posted: Sequence[str] = ()
    posts: Sequence[PostRecord | None] = ()
    authors: bytes = b""
    voted: Sequence[str] = ()
    votes: bytes = b""
    forgotten: bytes = b""


def user_hasher(secret: bytes) -> Callable[[str], bytes]:
    """The keyed hash that stands for a user's id in workers' memory and in erasure records."""
    keyed = blake2b(key=secret, digest_size=8)

    def hashed(user_id: str) -> bytes:
        state = keyed.copy()
        state.update(user_id.encode())
        return state.digest()

    return hashed


def canonical_link(url: str) -> tuple[str, str]:
    """A link's host, and the link without what differs between copies of it.

    >>> canonical_link("https://www.Example.org/a/?utm_source=x&b=2#top")
    ('example.org', 'example.org/a?b=2')
    """
    try:
        parts = urlsplit(url.strip() if "//" in url else f"//{url.strip()}")
    except ValueError:
        return "", url
    query = sorted(
        (name, value)
        for name, value in parse_qsl(parts.query, keep_blank_values=True)
        if name.lower() not in _TRACKERS and not name.lower().startswith(_TRACKING)
    )
    route = parts.fragment if parts.fragment.startswith(("/", "!")) else ""
    place = parts.netloc.lower().removeprefix("www.") + parts.path.rstrip("/")
    return (parts.hostname or "").removeprefix("www.")[:256], f"{place}?{urlencode(query)}{route}"


def describe_post(event: Post | PostDeleted) -> PostRecord:
    """A post's record."""
    if isinstance(event, PostDeleted):
        return PostRecord(*precedence(event))
    host, link = canonical_link(event.url) if event.url else ("", "")
    host = host if "." in host else ""  # a placeholder such as "self" is no link
    identity = f"url {link}" if host else f"id {event.post_id}"
    terms = title_terms(event.title)
    return PostRecord(
        *precedence(event),
        created_at=event.created_at,
        community=event.community or "",
        subscribers_only=event.subscribers_only,
        link=blake2b(identity.encode(), digest_size=LINK_LENGTH // 2).hexdigest(),
        title=event.title,
        domain=event.domain or host,
        url=event.url or "",
        wording=wording(event.title),
        terms=struct.pack(f"<{len(terms)}H", *terms).hex(),
    )


def describe_preferences(event: Preferences) -> PreferencesRecord:
    """A user's preferences, with the muted words ready for matching."""
    return PreferencesRecord(
        *precedence(event),
        handicaps=event.handicaps,
        subscribed_communities=event.subscribed_communities,
        muted_communities=event.muted_communities,
        muted_words=event.muted_words,
        muted_wordings=[phrase for phrase in map(wording, event.muted_words) if phrase.strip()],
    )
