"""The pages that users were shown, from the byte strings in which the store keeps them.

A page is a zero byte, its time, and its posts' ids, each followed by END. One more END closes it,
and among several users' pages another closes a user's.
"""

import struct

import numpy as np

from streamrec.ranking.kernels import Array, kernel
from streamrec.ranking.site.history import time_at
from streamrec.ranking.site.numbering import END_BYTE, SEED, Numbering, hash_id, slot_of
from streamrec.ranking.site.records import END

PAGES_KEPT, POSTS_KEPT = 200, 100
"""Of a user, and of one page."""

IMPRESSION = np.dtype([("time", "f8"), ("row", "i4"), ("user", "i4"), ("place", "i4")], align=True)
NO_IMPRESSIONS = np.zeros(0, IMPRESSION)

_MOST_BYTES = 4_000  # of one page's ids
_HEAD = struct.Struct("<xd")
_HEAD_BYTES = _HEAD.size


def pack_page(time: float, post_ids: list[str]) -> bytes:
    """What is stored."""
    ids = END.join(map(str.encode, list(dict.fromkeys(post_ids))[:POSTS_KEPT])) + END
    return _HEAD.pack(time) + ids[: ids.rindex(END, 0, _MOST_BYTES) + 1] + END


def unpack_page(page: bytes) -> tuple[float, list[str]]:
    """The reverse.

    >>> unpack_page(pack_page(5, ["a", "b", "a"]))
    (5.0, ['a', 'b'])
    """
    return _HEAD.unpack_from(page)[0], [id_.decode() for id_ in page[_HEAD_BYTES:-2].split(END)]


def read_impressions(pages: bytes, rows: Numbering) -> Array:
    """Each post of each page, in their order. `row` is 0 for a post that is not held."""
    impressions = np.empty(pages.count(END), IMPRESSION)
    text = np.frombuffer(pages, np.uint8)
    return impressions[: _read(text, SEED, rows.keys, rows.slots, impressions)]


@kernel
def _read(text: Array, seed: int, keys: Array, slots: Array, impressions: Array) -> int:
    start = user = count = 0
    while start < len(text):
        if text[start] == END_BYTE:
            user += 1
        else:
            time, start, place = time_at(text, start + 1), start + _HEAD_BYTES, 0
            while text[start] != END_BYTE:
                key, end = hash_id(text, start, seed)
                each = impressions[count]
                each.time, each.user, each.place = time, user, place
                each.row = slots[slot_of(keys, slots, key)]
                start, place, count = end + 1, place + 1, count + 1
        start += 1
    return count
