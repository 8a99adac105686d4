"""Vectors learned from the forum itself, so they know its jargon, in any language.

A text is the sum of its distinct terms' vectors. Texts that belong together (a title and its question, a
question and its answer, a post and its parent) are drawn together, and away from the other texts of their
batch: the in-batch softmax of Henderson et al. (2017).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from threadseek.forum.arrays.jit import Bools, Float32s, Ints, compiled, offsets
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
        places, known = _look_up(self.terms, terms)
        return places[known]

    def encode(self, bags: Bags) -> Int8s:
        texts, used = _over_used_terms(*_rows(self.terms, bags))
        return quantise(texts @ (self.table[used] * self.lengths[used, None]))


def learn(bags: Bags, pairs: Ints, groups: Ints, shares: Float32s) -> ForumVectors:
    """`pairs` is [pairs, 2] texts, in ascending `groups`. A pass draws one of each group, by `shares`."""
    terms, uses = np.unique(bags.terms, return_counts=True)
    kept = np.sort(np.argsort(-uses, kind="stable")[: min(MOST_TERMS, (uses >= FEWEST_TEXTS).sum())])
    terms, rarities = terms[kept], np.log(len(bags.starts) / uses[kept])
    chance = np.random.default_rng(0)
    table = chance.standard_normal((len(terms), DIMENSIONS), np.float32)
    table *= (rarities / np.sqrt(DIMENSIONS)).astype(np.float32)[:, None]
    (holding, _), squares = _over_used_terms(*_rows(terms, bags)), np.full(len(terms), 1e-8, np.float32)
    for chosen in _batches(pairs, groups, shares, chance):
        texts = holding[chosen]
        texts.data *= chance.random(texts.nnz) >= DROPPED  # so that no pair rests on one word
        texts.eliminate_zeros()
        texts, used = _over_used_terms(texts.indices, texts.indptr)
        vectors = table[used]
        gradients = _gradients(texts @ vectors)
        squares[used] += texts.T @ np.mean(gradients**2, axis=1)  # Adagrad, with one sum for each term
        texts.data *= (RATE / np.sqrt(squares[used]))[texts.indices]
        vectors -= texts.T @ gradients
        table[used] = vectors
    return ForumVectors(terms, quantise(table), np.linalg.norm(table, axis=1))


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
    odds = np.exp(np.float32(SHARPNESS) * (firsts @ seconds.T))
    errors = odds / odds.sum(0) + odds / odds.sum(1)[:, None] - 2 * np.eye(len(odds), dtype=np.float32)
    pulls = np.vstack((errors @ seconds, errors.T @ firsts))
    pulls -= vectors * np.einsum("ij,ij->i", pulls, vectors)[:, None]
    gradients: Float32s = pulls / np.maximum(np.einsum("ij,ij->i", sums, vectors), np.float32(1e-3))[:, None]
    return gradients


def _look_up(terms: Ints, wanted: Ints) -> tuple[Ints, Bools]:
    places = terms.searchsorted(wanted)
    known = places < len(terms)
    known[known] = terms[places[known]] == wanted[known]
    return places, known


def _rows(terms: Ints, bags: Bags) -> tuple[Ints, Ints]:
    """The bags as rows of the table, without the terms that it lacks."""
    places, known = _look_up(terms, bags.terms)
    return places[known], offsets(known)[bags.starts]


def _over_used_terms(rows: Ints, starts: Ints) -> tuple[csr_array, Ints]:
    """[texts, used terms] 1 where the text has the term; and those terms' rows."""
    used, columns = np.unique(rows, return_inverse=True)
    return csr_array((np.ones(len(rows), np.float32), columns, starts), (len(starts) - 1, len(used))), used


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
