"""Who may see what.

A post has traits and needs, and a user's preferences refuse and hold some. A user may see a post if
they refuse none of its traits and hold all that it needs. A rule adds needs to every post of one
community or author. A post with no needs is public. Ranking and the read function compare these
tokens, whose first letter is their kind.

Preferences that come with a read never pass through Python if it is the read function's, so
page/options.lua derives their tokens too. tests/feed/test_eligibility.py holds the two together.
"""

import re
import string
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from streamrec.events.kinds import Community, Post, Preferences, Suspension
from streamrec.feed.content.wording import muting

ADULT, NEVER = "n", "x"
"""The need of adult content, and one that no one holds."""

_MOST_LEVELS = 8
_LOWER = str.maketrans(string.ascii_uppercase + "_", string.ascii_lowercase + "-")
_HOST = re.compile(r"\s*(?:[a-z]+://)?(?:\*?\.)?(?:www\.)?([^/:\s]*)", re.ASCII)


def traits(post: Post, link_host: str) -> tuple[str, ...]:
    """What a user may refuse of a post: its `c`ommunity, `h`osts and labels (`t`)."""
    labels = sorted({f"t{label}" for label in post.labels})
    community = [f"c{post.community}"] if post.community else []
    return (*community, *_host_traits(post.domain or "", link_host), *labels)


def needs(post: Post) -> tuple[str, ...]:
    """What a user must hold to see a post."""
    return (f"c{post.community}",) * post.subscribers_only + (ADULT,) * post.nsfw


def rule(event: Community | Suspension) -> list[str]:
    """The needs that an event adds to its community's or its author's posts."""
    if isinstance(event, Suspension):
        return [NEVER] * event.suspended
    flags = {
        f"c{event.community}": event.subscribers_only,
        f"u{event.community}": event.unlisted,
        ADULT: event.nsfw,
        NEVER: event.removed,
    }
    return [need for need, is_set in flags.items() if is_set]


def refuses(preferences: Preferences) -> list[str]:
    """The traits that a user does not want."""
    return [
        *(f"c{community}" for community in preferences.muted_communities),
        *(f"h{host_name(domain)}" for domain in preferences.muted_domains),
        *(f"t{label}" for label in preferences.muted_labels),
    ]


def holds(preferences: Preferences) -> list[str]:
    """The needs that a user meets. `unlisted` has the others."""
    subscriptions = [f"c{community}" for community in preferences.subscribed_communities]
    return subscriptions + [ADULT] * preferences.show_nsfw


def unlisted(subscribed: Iterable[str], community: str | None) -> list[str]:
    """The needs that a subscription meets, and also being on the community's own page."""
    return [f"u{name}" for name in (*subscribed, community) if name]


def muted_wordings(preferences: Preferences) -> list[str]:
    """A post is left out if its title's wording contains one of these."""
    return [part for phrase in preferences.muted_words for part in muting(phrase)]


def language_tag(language: str | None) -> str:
    """A language as it is compared. `und` stands for none.

    >>> language_tag("pt_BR"), language_tag("und")
    ('pt-br', '')
    """
    tag = (language or "").translate(_LOWER).strip(" ")
    return "" if tag == "und" else tag


def host_name(domain: str) -> str:
    """A domain as it is compared.

    >>> host_name("https://WWW.Example.org./news"), host_name("*.example.org")
    ('example.org', 'example.org')
    """
    match = _HOST.match(domain.translate(_LOWER))
    return match[1].rstrip(".") if match else ""


@lru_cache(maxsize=10_000)
def _host_traits(domain: str, link_host: str) -> tuple[str, ...]:
    hosts = _with_parents(host_name(domain)) | _with_parents(link_host)
    return tuple(sorted(f"h{host}" for host in hosts))


def _with_parents(host: str) -> set[str]:
    """A host and the domains above it, in Unicode and in Punycode."""
    spellings = {host_name(host)}
    with suppress(UnicodeError):
        if not host.isascii() or "xn--" in host:
            spellings |= {(coded := host.encode("idna")).decode(), coded.decode("idna")}
    names = [spelling.split(".")[-_MOST_LEVELS:] for spelling in spellings if spelling]
    return {".".join(parts[start:]) for parts in names for start in range(len(parts))}
