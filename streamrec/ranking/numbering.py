"""Row numbers for 64-bit keys, in a sixth of the memory that a dictionary of ids would take."""

import numpy as np

from streamrec.ranking.tables import Array, first_slot, grown, kernel, new_slots, next_slot


class Numbering:
    """Gives each new key the next number. Key 0 and number 0 both mean 'none'."""

    def __init__(self) -> None:
        self._keys, self._slots, self._count = np.zeros(1, np.int64), new_slots(1), 1

    def __len__(self) -> int:
        return self._count

    def add(self, keys: Array) -> Array:
        """The number of each key, old or new."""
        if len(self._keys) < self._count + len(keys):
            self._keys = grown(self._keys, self._count + len(keys))
            self._slots = new_slots(len(self._keys))
            _reindex(self._keys, self._slots)
        numbers = np.empty(len(keys), np.int32)
        self._count = _add(self._keys, self._slots, self._count, keys.astype(np.int64), numbers)
        return numbers

    def find(self, key: int) -> int:
        """A key's number, or 0."""
        return int(self._slots[_slot_of(self._keys, self._slots, key)])

    def forget(self, key: int) -> None:
        """Erase a key. Its number is not given out again."""
        self._keys[self.find(key)] = 0


@kernel
def _slot_of(keys: Array, slots: Array, key: int) -> int:
    slot = first_slot(slots, key)
    while slots[slot] and (keys[slots[slot]] != key or key == 0):
        slot = next_slot(slots, slot)
    return slot


@kernel
def _reindex(keys: Array, slots: Array) -> None:
    for number, key in enumerate(keys):
        if key:
            slots[_slot_of(keys, slots, key)] = number


@kernel
def _add(keys: Array, slots: Array, count: int, wanted: Array, numbers: Array) -> int:
    for i, key in enumerate(wanted):
        slot = _slot_of(keys, slots, key)
        if key and not slots[slot]:
            slots[slot], keys[count] = count, key
            count += 1
        numbers[i] = slots[slot]
    return count
