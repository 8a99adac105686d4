"""Pointwise mutual information between the items of two texts: equations 1 to 4 of Aramaki et al. (2008)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from threadseek.forum.arrays import ragged
from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Float32s, Int32s, Ints, compiled
from threadseek.forum.arrays.key_table import KeyTable
from threadseek.forum.text.ngrams import incidence

Items = tuple[Ints, Ints]  # some texts' words or phrases, as keys ([terms, any], or 0), and the texts' starts

NOISE_COUNT = 5  # the paper's c: a pair must occur more often than this
KEYS_AT_ONCE = 500  # the counts of all pairs, rare ones included, would not fit in memory


@dataclass(frozen=True, slots=True)
class Pruning:
    partners: int  # the most that an item keeps
    evidence: float  # the least Poisson log-likelihood ratio of a pair's count against chance


@dataclass(slots=True)
class Associations:
    keys: KeyTable
    pmi: Any  # sparse [item of the later text, item of the earlier]; the last of each stands for all others

    @classmethod
    def count(
        cls, keys: Ints, earlier: Iterable[Items], later: Iterable[Items], pruning: Pruning | None = None
    ) -> "Associations":
        """Equations 2 and 4: log(M Hc(p, q) / (Ha(p) Hb(q))), where all four count these pairs of texts."""
        table = cls(KeyTable(keys), None)
        firsts, seconds = (table.encode(side, others=False) for side in (earlier, later))
        shares, holders = firsts.sum(axis=0) / max(firsts.shape[0], 1), seconds.T.tocsr()
        blocks = []
        for start in range(0, holders.shape[0], KEYS_AT_ONCE):
            block = holders[start : start + KEYS_AT_ONCE]
            joint = block @ firsts
            joint.data[joint.data <= NOISE_COUNT] = 0
            joint.eliminate_zeros()
            rows, counts = ragged.owners(joint.indptr), joint.data
            expected = np.diff(block.indptr)[rows] * shares[joint.indices]
            pmi, kept = np.log(counts / expected).astype(np.float32), np.arange(len(rows))
            if pruning:
                evidence = (counts * pmi - counts + expected) * (pmi > 0)
                kept = np.lexsort((-evidence, rows))[ragged.places(joint.indptr) < pruning.partners]
                kept = kept[evidence[kept] > pruning.evidence]
            blocks.append(csr_array((pmi[kept], (rows[kept], joint.indices[kept])), shape=joint.shape))
        table.pmi = vstack(blocks, format="csr")
        return table

    @classmethod
    def from_arrays(cls, arrays: Arrays, name: str) -> "Associations":
        keys, pmi, partners, starts = (
            arrays[f"{name}.{part}"] for part in ("keys", "pmi", "partners", "starts")
        )
        return cls(
            KeyTable(keys), csr_array((pmi.astype(np.float32), partners, starts), (len(keys) + 1,) * 2)
        )

    def to_arrays(self, name: str) -> Arrays:
        return {
            f"{name}.keys": self.keys.keys,
            f"{name}.pmi": self.pmi.data.astype(np.float16),
            f"{name}.partners": self.pmi.indices.astype(np.int32),
            f"{name}.starts": self.pmi.indptr.astype(np.int32),
        }

    def encode(self, parts: Iterable[Items], others: bool = True) -> Any:
        """Sparse [texts, keys + 1]: which items each text has, and with `others`, whether it has more."""
        columns = len(self.keys) + 1
        matrices = [csr_array((0, columns), dtype=np.float32)]
        for keys, starts in parts:
            numbers = self.keys.look_up(keys)
            numbers[keys == 0 if others else numbers == len(self.keys)] = columns
            matrices.append(incidence(numbers, starts, columns))
        return vstack(matrices, format="csr")

    def relevance(self, encoded: Any, earlier: Ints | Int32s, later: Ints | Int32s) -> Float32s:
        """Equations 1 and 3: over the earlier text's items, the sum of each one's best PMI in the later."""
        order, sums = np.argsort(later, kind="stable"), np.empty(len(later), np.float32)
        places = (
            encoded.indptr,
            encoded.indices,
            earlier[order],
            later[order],
            self.pmi.indptr,
            self.pmi.indices,
        )
        sums[order] = _sum_best(self.pmi.data, *(part.astype(np.int32, copy=False) for part in places))
        return sums

    def normalised(self, encoded: Any, earlier: Ints | Int32s, later: Ints | Int32s) -> Float32s:
        """The paper's sums grow with both texts' lengths; divide as a cosine does."""
        lengths = np.sqrt(np.diff(encoded.indptr) + 1, dtype=np.float32)
        return np.asarray(self.relevance(encoded, earlier, later) / (lengths[earlier] * lengths[later]))


@compiled
def _sum_best(
    pmi: Float32s,
    starts: Int32s,
    items: Int32s,
    earlier: Int32s,
    later: Int32s,
    item_partners: Int32s,
    partners: Int32s,
) -> Float32s:
    """Spreads a later text's partners over dense arrays once; each earlier text then only reads them."""
    best, met = np.zeros(len(item_partners), np.float32), np.zeros(len(item_partners), np.int32)
    spread_for, sums = np.full(len(item_partners), -1, np.int32), np.zeros(len(later), np.float32)
    for pair in range(len(later)):
        text = later[pair]
        bag = items[starts[text] : starts[text + 1]]
        for item in bag if pair == 0 or text != later[pair - 1] else bag[:0]:
            for at in range(item_partners[item], item_partners[item + 1]):
                partner = partners[at]
                if spread_for[partner] != text:
                    spread_for[partner], best[partner], met[partner] = text, pmi[at], 0
                best[partner] = max(best[partner], pmi[at])
                met[partner] += 1
        for item in items[starts[earlier[pair]] : starts[earlier[pair] + 1]]:
            # A pair that is not in the table scores 0, which is better than any negative PMI.
            if spread_for[item] == text and (best[item] > 0 or met[item] == len(bag)):
                sums[pair] += best[item]
    return sums
