"""Row numbers for 64-bit keys, in a sixth of the memory that a dictionary of ids would take."""

import secrets

import numpy as np

from streamrec.ranking.kernels import Array, inner_kernel, kernel, wide
from streamrec.ranking.site.records import END
from streamrec.ranking.site.tables import grown

SEED = secrets.randbits(63)
"""Of this process's keys, so that no one can choose ids that collide."""

END_BYTE = END[0]


class Numbering:
    """Gives each new key the next number. Key 0 and number 0 both mean 'none'."""

    def __init__(self) -> None:
        self.keys, self.slots, self._count = np.zeros(1, np.int64), new_slots(1), 1

    def __len__(self) -> int:
        return self._count

    def add(self, keys: Array) -> Array:
        """The number of each key, old or new."""
        if len(self.keys) < self._count + len(keys):
            self.keys = grown(self.keys, self._count + len(keys))
            self.slots = new_slots(len(self.keys))
            _reindex(self.keys, self.slots)
        numbers = np.empty(len(keys), np.int32)
        self._count = _add(self.keys, self.slots, self._count, keys.astype(np.int64), numbers)
        return numbers

    def find(self, keys: Array) -> Array:
        """The number of each key, or 0."""
        numbers = np.empty(len(keys), np.int32)
        _find(self.keys, self.slots, keys, numbers)
        return numbers


def new_slots(keys: int) -> Array:
    """An open-addressed index that stays under two-thirds full."""
    return np.zeros(keys * 3 // 2 + 1, np.int32)


def keys_of(ids: bytes) -> Array:
    """The key of each id in a byte string that has END between them."""
    keys = np.empty(ids.count(END) + bool(ids), np.int64)
    _hash_ids(np.frombuffer(ids, np.uint8), SEED, keys)
    return keys


@inner_kernel
def hash_id(text: Array, start: int, seed: int) -> tuple[int, int]:
    """The key of the id that begins here, and where it ends."""
    key, end = seed, start
    while end < len(text) and text[end] != END_BYTE:
        key = (key ^ wide(text[end])) * 0x5851F42D4C957F2D
        key ^= key >> 29 & 0x7FFFFFFFF
        end += 1
    return key, end


@inner_kernel
def slot_of(keys: Array, slots: Array, key: int) -> int:
    """Where an index has, or would have, a key."""
    slot = (key * 0x2545F4914F6CDD1D >> 33 & 0x7FFFFFFF) * len(slots) >> 31
    while slots[slot] and (keys[slots[slot]] != key or key == 0):
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@kernel
def _hash_ids(text: Array, seed: int, keys: Array) -> None:
    end = -1
    for i in range(len(keys)):
        keys[i], end = hash_id(text, end + 1, seed)


@kernel
def _find(keys: Array, slots: Array, wanted: Array, numbers: Array) -> None:
    for i, key in enumerate(wanted):
        numbers[i] = slots[slot_of(keys, slots, key)]


@kernel
def _reindex(keys: Array, slots: Array) -> None:
    for number, key in enumerate(keys):
        if key:
            slots[slot_of(keys, slots, key)] = number


@kernel
def _add(keys: Array, slots: Array, count: int, wanted: Array, numbers: Array) -> int:
    for i, key in enumerate(wanted):
        slot = slot_of(keys, slots, key)
        if key and not slots[slot]:
            slots[slot], keys[count] = count, key
            count += 1
        numbers[i] = slots[slot]
    return count
