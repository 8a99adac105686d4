"""Counts of hashes, in bounded memory."""

from typing import NamedTuple

import numpy as np

from threadseek.forum.arrays.jit import Int32s, Ints, compiled, find_slot, table_for, table_size
from threadseek.indexer.schema.records import ABSENT, find_term

MAX_SLOTS = 1 << 24  # 200 MB
MANY_KEYS = 1 << 20  # more than a usual batch has; beyond this, counting the distinct ones saves memory


class Counts(NamedTuple):
    keys: Ints  # hashes, ascending
    counts: Int32s

    def of(self, keys: Ints) -> Int32s:
        return _look_up(self.keys, self.counts, keys)


class Tally:
    """When the table is as large as it may be and half full, the rarest keys are forgotten."""

    def __init__(self) -> None:
        self._allot(16)

    def add(self, keys: Ints, counts: Int32s) -> None:
        if 2 * (self._used + len(keys)) > len(self._keys):
            kept = self._counts > 0
            floor = 1
            while kept.any() and table_size(int(kept.sum()) * 3 // 2 + len(keys)) > MAX_SLOTS:
                kept, floor = self._counts > floor, floor + 1
            old_keys, old_counts = self._keys[kept], self._counts[kept]
            self._allot(table_size(len(old_keys) * 3 // 2 + len(keys)))
            self._used += _add(self._keys, self._counts, old_keys, old_counts)
        self._used += _add(self._keys, self._counts, keys, counts)

    def at_least(self, floor: int) -> Counts:
        kept = np.flatnonzero(self._counts >= floor)
        kept = kept[np.argsort(self._keys[kept])]
        return Counts(self._keys[kept], self._counts[kept])

    def _allot(self, slots: int) -> None:
        self._keys, self._counts, self._used = np.zeros(slots, np.int64), np.zeros(slots, np.int32), 0


@compiled
def _look_up(known: Ints, counts: Int32s, keys: Ints) -> Int32s:
    found = np.zeros(len(keys), np.int32)
    for at in range(len(keys)):
        place = find_term(known, 0, len(known), keys[at])
        if place != ABSENT:
            found[at] = counts[place]
    return found


@compiled
def _add(table: Ints, totals: Int32s, keys: Ints, counts: Int32s) -> int:
    new = 0
    for place in range(len(keys)):
        slot = find_slot(table, keys[place])
        new += table[slot] == 0
        table[slot] = keys[place]
        totals[slot] += counts[place]
    return new


@compiled
def group_frequencies(keys: Ints, group_starts: Ints) -> tuple[Ints, Int32s, Int32s]:
    """The distinct non-zero keys, how many of the consecutive groups have each, and where each first is."""
    wanted = 0
    for key in keys:
        wanted += key != 0
    table = np.zeros(table_size(wanted), np.int64) if wanted <= MANY_KEYS else table_for(keys, 0)
    numbers = np.empty(len(table), np.int32)
    distinct, counts = np.empty(wanted, np.int64), np.zeros(wanted, np.int32)
    firsts, last_groups = np.empty(wanted, np.int32), np.full(wanted, ABSENT, np.int32)
    size = 0
    for group in range(len(group_starts) - 1):
        for at in range(group_starts[group], group_starts[group + 1]):
            if keys[at] == 0:
                continue
            slot = find_slot(table, keys[at])
            if table[slot] == 0:
                table[slot], numbers[slot], distinct[size], firsts[size] = keys[at], size, keys[at], at
                size += 1
            counts[numbers[slot]] += last_groups[numbers[slot]] != group
            last_groups[numbers[slot]] = group
    return distinct[:size].copy(), counts[:size].copy(), firsts[:size].copy()
