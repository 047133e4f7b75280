"""Which of two events about one thing wins, whatever the order of their arrival."""

from zlib import crc32

import msgspec

from streamrec.events.kinds import Post, PostDeleted, Preferences

VOTE_TIES = {1: 0, -1: 1, 0: 2}
"""Of votes with one time, an undo beats a downvote, and a downvote beats an upvote."""

DELETION_TIE = 2**52  # above any other, and still exact in Lua


def precedence(event: Post | PostDeleted | Preferences) -> tuple[float, int]:
    """The event's version and its tie-break. The higher pair wins.

    >>> precedence(PostDeleted("p", 5)) > precedence(Post("p", "Edited", 1, updated_at=5))
    True
    """
    if isinstance(event, PostDeleted):
        return event.timestamp, DELETION_TIE
    if isinstance(event, Preferences):
        return event.timestamp, tie(event, crc32(msgspec.json.encode(event, order="sorted")))
    version = event.created_at if event.updated_at is None else event.updated_at
    return version, tie(event, crc32(msgspec.json.encode(event)))


def tie(event: Post | Preferences, checksum: int) -> int:
    """Of two versions with one time, the one that shows less wins, and after that a checksum."""
    if isinstance(event, Post):
        strictness = int(event.subscribers_only)
    else:
        mutes = min(len(event.muted_communities) + len(event.muted_words), 127)
        strictness = mutes - 128 * len(event.subscribed_communities)
    return strictness * 2**32 + checksum
