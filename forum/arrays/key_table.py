"""Number a list of 64-bit keys, such as a model's words, and look many up at once."""

import numpy as np

from threadseek.forum.arrays.jit import Int32s, Ints, compiled, find_slot, table_size


class KeyTable:
    def __init__(self, keys: Ints) -> None:
        self.keys = keys
        self._slots, self._numbers = _fill(keys)

    def __len__(self) -> int:
        return len(self.keys)

    def look_up(self, keys: Ints) -> Int32s:
        """Each key's place in the list, or the list's length if it is not there. 0 never is."""
        return _look_up(keys.ravel(), self._slots, self._numbers).reshape(keys.shape)


@compiled
def _fill(keys: Ints) -> tuple[Ints, Int32s]:
    slots = np.zeros(table_size(2 * len(keys)), np.int64)
    numbers = np.full(len(slots), len(keys), np.int32)
    for number in range(len(keys)):
        if keys[number]:
            slot = find_slot(slots, keys[number])
            slots[slot], numbers[slot] = keys[number], number
    return slots, numbers


@compiled
def _look_up(keys: Ints, slots: Ints, numbers: Int32s) -> Int32s:
    found = np.empty(len(keys), np.int32)
    for at in range(len(keys)):
        found[at] = numbers[find_slot(slots, keys[at])]
    return found


@compiled
def first_places(keys: Ints) -> Ints:
    """Where each distinct key first stands, ascending."""
    slots, places = np.zeros(table_size(len(keys)), np.int64), np.empty(len(keys), np.int64)
    count, had_zero = 0, False
    for at in range(len(keys)):
        slot = find_slot(slots, keys[at])
        if slots[slot] != keys[at] or not (keys[at] or had_zero):
            places[count] = at
            count += 1
        slots[slot], had_zero = keys[at], had_zero or keys[at] == 0
    return places[:count]
