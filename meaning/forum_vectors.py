"""Vectors learned from the forum itself, so they know its jargon, in any language.

A text is the sum of its distinct terms' vectors. Texts that belong together (a title and its question, a
question and its answer, a post and its parent) are drawn together, and away from the other texts of their
batch: the in-batch softmax of Henderson et al. (2017).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from threadseek.forum.arrays.jit import Bools, Float32s, Ints, compiled, offsets
from threadseek.forum.arrays.key_table import KeyTable
from threadseek.forum.arrays.ragged import places
from threadseek.forum.text.terms import COMMON_BIT
from threadseek.forum.text.tokens import tokenizer
from threadseek.meaning.quantised import Int8s, quantise, unit

DIMENSIONS = 256
MOST_TERMS = 60_000
FEWEST_TEXTS = 2  # a term that one text uses cannot be learned
BATCH, PASSES, MOST_STEPS = 512, 12, 600
SHARPNESS, DROPPED, RATE = 13.0, 0.2, 0.3


class Bags(NamedTuple):
    """The distinct terms of several texts."""

    terms: Ints
    starts: Ints  # [texts + 1]

    @classmethod
    def of(cls, texts: Sequence[str], language: str) -> "Bags":
        tokens = tokenizer(language).tokenize(texts)
        return cls(*_distinct(tokens.terms, tokens.pairs, tokens.text_tokens))

    @classmethod
    def joined(cls, parts: Sequence["Bags"]) -> "Bags":
        sizes = np.concatenate([np.diff(part.starts) for part in parts])
        return cls(np.concatenate([part.terms for part in parts]), offsets(sizes))


class ForumVectors(NamedTuple):
    terms: Ints  # ascending
    table: Int8s  # [terms, DIMENSIONS] each term's direction
    lengths: Float32s  # [terms] and how much it counts

    def rows_of(self, terms: Ints) -> Ints:
        """Of those that it knows."""
        rows, known = _look_up(self.terms, terms)
        return rows[known]

    def encode(self, bags: Bags) -> Int8s:
        terms, columns = np.unique(bags.terms, return_inverse=True)
        rows, known = _look_up(self.terms, terms)
        rows, numbers = rows[known], np.cumsum(known) - 1
        vectors = self.table[rows] * self.lengths[rows, None]
        return quantise(_sums(vectors, *_kept(numbers[columns], bags.starts, known[columns])))


def learn(bags: Bags, pairs: Ints, groups: Ints, shares: Float32s) -> ForumVectors:
    """`pairs` is [pairs, 2] texts, in ascending `groups`. A pass draws one of each group, by `shares`."""
    terms, uses = np.unique(bags.terms, return_counts=True)
    kept = np.sort(np.argsort(-uses, kind="stable")[: min(MOST_TERMS, (uses >= FEWEST_TEXTS).sum())])
    terms, rarities = terms[kept], np.log(len(bags.starts) / uses[kept])
    chance = np.random.default_rng(0)
    table = chance.standard_normal((len(terms), DIMENSIONS), np.float32)
    table *= (rarities / np.sqrt(DIMENSIONS)).astype(np.float32)[:, None]
    all_rows = KeyTable(terms).look_up(bags.terms).astype(np.int64)
    all_rows, all_starts = _kept(all_rows, bags.starts, all_rows < len(terms))
    squares = np.full(len(terms), 1e-8, np.float32)
    for chosen in _batches(pairs, groups, shares, chance):
        sizes = all_starts[chosen + 1] - all_starts[chosen]
        starts = offsets(sizes)
        rows = all_rows[all_starts[chosen].repeat(sizes) + places(starts)]
        rows, starts = _kept(rows, starts, chance.random(len(rows)) >= DROPPED)  # no pair rests on one word
        gradients = _gradients(_sums(table, rows, starts))
        _descend(table, squares, rows, starts, gradients, np.mean(gradients**2, axis=1))
    parts = np.array_split(table, 16)  # each makes copies of itself on the way
    lengths = np.concatenate([np.linalg.norm(part, axis=1) for part in parts])
    return ForumVectors(terms, np.concatenate([quantise(part) for part in parts]), lengths)


def _batches(pairs: Ints, groups: Ints, shares: Float32s, chance: np.random.Generator) -> list[Ints]:
    """For each step, the pairs' first texts and then their second ones."""
    totals = np.cumsum(shares, dtype=np.float64)
    highs = totals[np.flatnonzero(np.diff(groups, append=-1))]
    lows = np.append(0, highs)[:-1]
    steps: list[Ints] = []
    for _ in range(PASSES if len(pairs) else 0):
        drawn = pairs[totals.searchsorted(chance.permutation(chance.uniform(lows, highs)))]
        steps += [part.T.ravel() for part in np.array_split(drawn, -(-len(drawn) // BATCH))]
    return steps[:MOST_STEPS]


def _gradients(sums: Float32s) -> Float32s:
    """Of the softmax loss in both directions, by each text's sum."""
    vectors = unit(sums)
    firsts, seconds = np.split(vectors, 2)
    odds = firsts @ seconds.T  # worked on in place: new arrays of this size cost more than the products
    odds *= np.float32(SHARPNESS)
    np.exp(odds, out=odds)
    errors = odds / odds.sum(0)
    odds /= odds.sum(1)[:, None]
    errors += odds
    errors[np.diag_indices_from(errors)] -= 2
    pulls = np.vstack((errors @ seconds, errors.T @ firsts))
    pulls -= vectors * np.einsum("ij,ij->i", pulls, vectors)[:, None]
    pulls /= np.maximum(np.einsum("ij,ij->i", sums, vectors), np.float32(1e-3))[:, None]
    return pulls


def _look_up(terms: Ints, wanted: Ints) -> tuple[Ints, Bools]:
    rows = terms.searchsorted(wanted)
    known = rows < len(terms)
    known[known] = terms[rows[known]] == wanted[known]
    return rows, known


def _kept(rows: Ints, starts: Ints, chosen: Bools) -> tuple[Ints, Ints]:
    return rows[chosen], offsets(chosen)[starts]


@compiled
def _sums(table: Float32s, rows: Ints, starts: Ints) -> Float32s:
    """[texts, DIMENSIONS] of each text's rows of the table."""
    sums = np.zeros((len(starts) - 1, table.shape[1]), np.float32)
    for text in range(len(sums)):
        total = sums[text]
        for row in rows[starts[text] : starts[text + 1]]:
            total += table[row]
    return sums


@compiled
def _descend(
    table: Float32s, squares: Float32s, rows: Ints, starts: Ints, gradients: Float32s, text_squares: Float32s
) -> None:
    """Move each term against the gradients of its texts: Adagrad, with one sum of squares for each term."""
    # A term's uses form a chain, from the latest back.
    latest, earlier, texts = np.full(len(table), -1), np.empty_like(rows), np.empty_like(rows)
    for text in range(len(gradients)):
        for use in range(starts[text], starts[text + 1]):
            earlier[use], texts[use], latest[rows[use]] = latest[rows[use]], text, use
    step = np.empty(table.shape[1], np.float32)
    for row in range(len(table)):
        use = latest[row]
        if use < 0:
            continue
        step[:] = 0
        while use >= 0:
            step += gradients[texts[use]]
            squares[row] += text_squares[texts[use]]
            use = earlier[use]
        step *= np.float32(RATE) / np.sqrt(squares[row])
        vector = table[row]
        vector -= step


@compiled
def _distinct(terms: Ints, pairs: Ints, starts: Ints) -> tuple[Ints, Ints]:
    found, ends = np.empty(2 * len(terms), np.int64), np.zeros(len(starts), np.int64)
    for text in range(len(starts) - 1):
        size = ends[text]
        both = np.concatenate(
            (terms[starts[text] : starts[text + 1]], pairs[starts[text] : starts[text + 1]])
        )
        for term in np.sort(both):
            if term != 0 and not term & COMMON_BIT and (size == ends[text] or found[size - 1] != term):
                found[size] = term
                size += 1
        ends[text + 1] = size
    return found[: ends[-1]].copy(), ends
