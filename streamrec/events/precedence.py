"""Which of two events about one thing wins, whatever the order of their arrival."""

from zlib import crc32

import msgspec

from streamrec.events.facts import Lasting
from streamrec.events.kinds import Community, Post, PostDeleted, Preferences, Suspension

VOTE_TIES = {1: 0, -1: 1, 0: 2}
"""Of votes with one time, an undo beats a downvote, and a downvote beats an upvote."""

DELETION_TIE = 2**52  # above any other, and still exact in Lua


def precedence(event: Post | PostDeleted | Lasting) -> tuple[float, int]:
    """The event's version and its tie-break. The higher pair wins.

    >>> precedence(PostDeleted("p", 5)) > precedence(Post("p", "Edited", 1, updated_at=5))
    True
    """
    if isinstance(event, PostDeleted):
        return event.timestamp, DELETION_TIE
    if isinstance(event, Preferences):
        return event.timestamp, tie(event, crc32(msgspec.json.encode(event, order="sorted")))
    if isinstance(event, Community):
        flags = event.unlisted, event.nsfw, event.subscribers_only, event.removed
        return event.timestamp, sum(flag << place for place, flag in enumerate(flags))
    if not isinstance(event, Post):
        return event.timestamp, int(isinstance(event, Suspension) and event.suspended)
    version = event.created_at if event.updated_at is None else event.updated_at
    return version, tie(event, crc32(msgspec.json.encode(event)))


def tie(event: Post | Preferences, checksum: int) -> int:
    """Of two versions with one time, the one that shows less wins, and after that a checksum."""
    if isinstance(event, Post):
        strictness = 2 * event.subscribers_only + event.nsfw
    else:
        lists = (
            event.muted_communities,
            event.muted_words,
            event.muted_authors,
            event.muted_domains,
            event.muted_labels,
            event.languages[:1],
        )
        opened = len(event.subscribed_communities) + event.show_nsfw
        strictness = min(sum(map(len, lists)), 127) - 128 * opened
    return strictness * 2**32 + checksum
