"""Users' votes and posts, from the byte strings in which the store sends them."""

from typing import Any

import numpy as np

from streamrec.ranking.kernels import Array, inner_kernel, kernel, long_kernel, wide
from streamrec.ranking.site.numbering import END_BYTE, SEED, Numbering, hash_id, new_slots, slot_of
from streamrec.ranking.site.records import END

ENTRY_BYTES = 9
_EARNED, _HAS_FIRST = 1, 2  # lib/entry.lua
_LONG = 20_000
ACTION = np.dtype(
    [
        *((name, "f8") for name in ("time", "first")),
        *((name, "i4") for name in ("row", "user", "start")),
        ("value", "i1"),
        ("is_earned", "?"),
    ],
    align=True,
)
"""`row` is 0 for a post that is not held. `start` is where the action begins in its history.

`first` is when the user first acted so on the post, and `time` when they last did.
"""

NO_ACTIONS = np.zeros(0, ACTION)


def read_actions(history: bytes, rows: Numbering) -> Array:
    """The actions that stand. Of two entries for one field the later counts.

    A history is each ledger field and its entry, both followed by END. One more END closes a
    user's, and the next user's follows.
    """
    room = len(history) // (ENTRY_BYTES + 4) + 1
    actions, fields = np.empty(room, ACTION), np.empty(room, np.int64)
    text = np.frombuffer(history, np.uint8)
    read = _read_long if room > _LONG else _read
    return actions[: read(text, SEED, rows.keys, rows.slots, fields, new_slots(room), actions)]


def post_id_at(history: bytes, start: int) -> str:
    """The id of an action's post."""
    return history[start + 1 : history.index(END, start)].decode()


def excerpt(history: bytes, actions: Array) -> bytes:
    """A history of these actions alone."""
    starts = actions["start"].tolist()
    return b"".join([history[i : entry_end(history, history.index(END, i))] for i in starts])


def entry_end(history: Any, field_end: int) -> int:
    """Where the next field begins, after the one that ends here."""
    flags = history[field_end + 1 + ENTRY_BYTES]
    return field_end + ENTRY_BYTES + (2 if flags == END_BYTE else 11 if flags >= _HAS_FIRST else 3)


_entry_end = inner_kernel(entry_end)


@inner_kernel
def time_at(text: Array, start: int) -> float:
    """The little-endian float that begins here."""
    bits = 0
    for i in range(7, -1, -1):
        bits = bits << 8 | wide(text[start + i])
    return np.int64(bits).view(np.float64)


@kernel
def _read(
    text: Array, seed: int, keys: Array, slots: Array,
    fields: Array, field_slots: Array, actions: Array,
) -> int:  # fmt: skip
    start = user = count = 0
    while start < len(text):
        if text[start] == END_BYTE:
            start, user = start + 1, user + 1
            continue
        key, end = hash_id(text, start + 1, seed)
        field = key + 256 * user + wide(text[start])
        slot = slot_of(fields, field_slots, field)
        if not field_slots[slot]:
            count += 1
            field_slots[slot], fields[count] = count, field
        action, flags = actions[field_slots[slot] - 1], text[end + 1 + ENTRY_BYTES] % END_BYTE
        action.time, action.value = time_at(text, end + 1), text[end + ENTRY_BYTES]
        action.first = time_at(text, end + 2 + ENTRY_BYTES) if flags & _HAS_FIRST else action.time
        action.is_earned = flags & _EARNED
        action.row, action.user, action.start = slots[slot_of(keys, slots, key)], user, start
        start = _entry_end(text, end)
    standing = 0
    for i in range(count):
        if actions[i].value:
            actions[standing] = actions[i]
            standing += 1
    return standing


@long_kernel
def _read_long(*arguments: Any) -> int:
    return _read(*arguments)
