"""Users' votes and posts, from the byte strings in which the store sends them."""

from typing import Any

import numpy as np

from streamrec.ranking.kernels import Array, kernel, long_kernel, wide
from streamrec.ranking.site.numbering import END_BYTE, SEED, Numbering, hash_id, new_slots, slot_of
from streamrec.ranking.site.records import END

ENTRY_BYTES = 9
_LONG = 20_000
ACTION = np.dtype(
    [("time", "f8"), ("row", "i4"), ("user", "i4"), ("start", "i4"), ("value", "i1")], align=True
)
"""`row` is 0 for a post that is not held. `start` is where the action begins in its history."""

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
    return b"".join([history[i : history.index(END, i) + ENTRY_BYTES + 2] for i in starts])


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
        bits = 0
        for i in range(8, 0, -1):
            bits = bits << 8 | wide(text[end + i])
        action = actions[field_slots[slot] - 1]
        action.time, action.value = np.int64(bits).view(np.float64), text[end + ENTRY_BYTES]
        action.row, action.user, action.start = slots[slot_of(keys, slots, key)], user, start
        start = end + ENTRY_BYTES + 2
    standing = 0
    for i in range(count):
        if actions[i].value:
            actions[standing] = actions[i]
            standing += 1
    return standing


@long_kernel
def _read_long(*arguments: Any) -> int:
    return _read(*arguments)
