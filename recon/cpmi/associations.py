"""Pointwise mutual information between the keys of two bags: one table serves both kinds of relevance."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Bytes, Float32s, Floats, Int32s, Ints, compiled, find_slot, table_size
from threadseek.recon.cpmi.bags import FLAGS, HIDDEN, Bags

STEPS = 16  # a strength is PMI in sixteenths of a nat
NOISE_COUNT = 5  # the paper's c: a pair must occur more often than this
UNLISTED_IDS = 1 << 18  # keys outside the table share these, so that a rare word still matches itself
_STORED = ("keys", "partners", "strengths", "rarities")


@dataclass(slots=True)
class Associations:
    """For each key of a later post, its best attested partners in an earlier one. Ids index `keys`."""

    keys: Int32s  # [keys] with both FLAGS set
    partners: NDArray[np.uint16]  # [keys, partners]
    strengths: Bytes  # [keys, partners] 0 from where the partners end
    rarities: Bytes  # [keys + 1] a key's strength with itself; the last is for the unlisted
    _slots: Ints = field(init=False)
    _ids: Int32s = field(init=False)

    def __post_init__(self) -> None:
        self._slots, self._ids = _index(self.keys)

    @classmethod
    def of_keys(cls, keys: Int32s, partners: int = 0) -> "Associations":
        shape = (len(keys), partners)
        rarities = np.zeros(len(keys) + 1, np.uint8)
        return cls(keys, np.zeros(shape, np.uint16), np.zeros(shape, np.uint8), rarities)

    @classmethod
    def from_arrays(cls, arrays: Arrays, name: str) -> "Associations":
        return cls(*(arrays[f"{name}.{part}"] for part in _STORED))

    def to_arrays(self, name: str) -> Arrays:
        return {f"{name}.{part}": getattr(self, part) for part in _STORED}

    def encode(self, bags: Bags) -> Bags:
        """Each bag's distinct ids, without what is hidden."""
        unlisted = UNLISTED_IDS if self.rarities[-1] else 0
        return Bags(*_encode(bags.starts, bags.items, self._slots, self._ids, len(self.keys), unlisted))

    def relevance(self, encoded: Bags, earlier: Int32s, later: Int32s) -> Float32s:
        """Equations 1 and 3: over the earlier post's keys, the sum of each one's best PMI in the later."""
        order = np.argsort(later, kind="stable")
        sums = np.empty(len(order), np.float32)
        earlier, later = earlier[order].astype(np.int32), later[order].astype(np.int32)
        tables = (self.partners, self.strengths, self.rarities)
        sums[order] = _sum_best(encoded.starts, encoded.items, earlier, later, *tables)
        return sums / np.float32(STEPS)

    def learn(self, encoded: Bags, earlier: Int32s, later: Int32s, threads: Ints, evidence: float) -> None:
        """Fill in the partners from these pairs of posts, which must be grouped by thread.

        Counts are taken one key at a time and pruned at once, so the full table of pairs never exists.
        """
        matrix = encoded.matrix(len(self.keys))
        firsts, holders = matrix[earlier], matrix[later].tocsc()
        shares = np.bincount(firsts.indices, minlength=len(self.keys)) / max(len(earlier), 1)
        arrays = (firsts.indptr, firsts.indices, holders.indptr, holders.indices)
        _find_partners(*arrays, threads, shares, evidence, self.partners, self.strengths)


def strength(pmi: Any) -> Bytes:
    return np.asarray(np.clip(np.rint(STEPS * pmi), 0, 255), np.uint8)


@compiled
def _index(keys: Int32s) -> tuple[Ints, Int32s]:
    slots = np.zeros(table_size(len(keys)), np.int64)
    ids = np.full(len(slots), -1, np.int32)
    for at in range(len(keys)):
        slot = find_slot(slots, keys[at])
        slots[slot], ids[slot] = keys[at], at
    return slots, ids


@compiled
def _encode(
    starts: Ints, keys: Int32s, slots: Ints, ids: Int32s, listed: int, unlisted: int
) -> tuple[Ints, Int32s]:
    encoded_starts, encoded = np.zeros(len(starts), np.int64), np.empty(len(keys), np.int32)
    last_post = np.full(listed + unlisted, -1, np.int32)
    count = 0
    for post in range(len(starts) - 1):
        for key in keys[starts[post] : starts[post + 1]]:
            if key & HIDDEN:
                continue
            found = ids[find_slot(slots, key | FLAGS)]
            if found < 0 and unlisted:
                found = listed + (key >> 2 & unlisted - 1)
            if found >= 0 and last_post[found] != post:
                last_post[found], encoded[count] = post, found
                count += 1
        encoded_starts[post + 1] = count
    return encoded_starts, encoded[:count]


@compiled
def _sum_best(
    starts: Ints,
    ids: Int32s,
    earlier: Int32s,
    later: Int32s,
    partners: NDArray[np.uint16],
    strengths: Bytes,
    rarities: Bytes,
) -> Float32s:
    """Spreads a later post's partners over a dense array once; each earlier post then only reads it."""
    listed = len(partners)
    best = np.zeros(listed + UNLISTED_IDS, np.uint8)
    sums = np.empty(len(later), np.float32)
    pair = 0
    while pair < len(later):
        post = later[pair]
        bag = ids[starts[post] : starts[post + 1]]
        for key in bag:
            best[key] = max(best[key], rarities[min(key, listed)])
            if key < listed:
                its_partners, its_strengths = partners[key], strengths[key]
                for place in range(len(its_partners)):
                    if its_strengths[place] == 0:
                        break
                    best[its_partners[place]] = max(best[its_partners[place]], its_strengths[place])
        while pair < len(later) and later[pair] == post:
            total = 0
            for key in ids[starts[earlier[pair]] : starts[earlier[pair] + 1]]:
                total += int(best[np.uint32(key)])
            sums[pair] = total
            pair += 1
        best[:listed] = 0
        for key in bag:
            best[key] = 0
    return sums


@compiled
def _find_partners(
    pair_starts: Int32s,
    pair_keys: Int32s,
    key_starts: Int32s,
    key_pairs: Int32s,
    threads: Ints,
    shares: Floats,
    least_evidence: float,
    partners: NDArray[np.uint16],
    strengths: Bytes,
) -> None:
    """Equations 2 and 4. Evidence is the Poisson log-likelihood ratio of the count against chance.

    A thread counts once: one long discussion of two words is no evidence that they belong together.
    """
    counts, last_thread = np.zeros(len(shares), np.int32), np.zeros(len(shares), np.int64)
    evidence = np.empty(partners.shape[1])
    for key in range(len(shares)):
        holders = key_pairs[key_starts[key] : key_starts[key + 1]]
        if len(holders) <= NOISE_COUNT:
            continue
        counts[:] = 0
        last_thread[:] = -1
        for pair in holders:
            for partner in pair_keys[pair_starts[pair] : pair_starts[pair + 1]]:
                counts[partner] += last_thread[partner] != threads[pair]
                last_thread[partner] = threads[pair]
        evidence[:] = least_evidence
        for partner in range(len(shares)):
            count, expected = counts[partner], shares[partner] * len(holders)
            if count <= NOISE_COUNT or count <= 1.1 * expected:
                continue
            pmi = np.log(count / expected)
            weight = count * pmi - count + expected
            place = len(evidence)
            while place > 0 and evidence[place - 1] < weight:  # insertion into the falling list
                place -= 1
                if place + 1 < len(evidence):
                    evidence[place + 1] = evidence[place]
                    partners[key, place + 1] = partners[key, place]
                    strengths[key, place + 1] = strengths[key, place]
            if place < len(evidence):
                evidence[place], partners[key, place] = weight, partner
                strengths[key, place] = min(int(STEPS * pmi + 0.5), 255)
