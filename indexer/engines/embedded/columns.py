"""Weights by term, and the loops that add them up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Bools, Bytes, Int32s, Ints, compiled, inlined, offsets
from threadseek.indexer.schema.postings import HELD_BIT, Postings
from threadseek.indexer.schema.records import ABSENT, find_term

FOLD = 16
PADDING = FOLD * FOLD  # scores are folded twice, so every count of documents is rounded up to a multiple
DENSE_SHARE = (
    16  # adding a whole column is faster than scattering once one document in this many has a weight
)
Scores = NDArray[np.uint16]


class Columns(NamedTuple):
    terms: Ints  # ascending
    starts: Ints  # [terms + 1] in `weights`
    document_starts: Ints  # [terms + 1] in `documents`; a dense column has a weight for all and lists none
    documents: NDArray[np.uint32]
    weights: Bytes
    ties: Ints  # [documents, padded]


def padded(documents: int) -> int:
    return documents + -documents % PADDING


def merge(pieces: Sequence[Postings], sizes: Sequence[int], ties: Ints) -> Columns:
    """Join postings whose documents follow one another; `sizes` counts each piece's documents."""
    ties = np.append(ties, np.zeros(padded(len(ties)) - len(ties), np.int64))
    terms = np.concatenate([piece.terms for piece in pieces])
    terms.sort()
    terms = terms[np.diff(terms, prepend=~terms[:1]) != 0]
    places = [terms.searchsorted(piece.terms).astype(np.int32) for piece in pieces]
    counts = np.zeros(len(terms), np.int64)
    for piece, place in zip(pieces, places, strict=True):
        counts[place] += np.diff(piece.starts)
    dense = counts * DENSE_SHARE > len(ties)
    starts, document_starts = offsets(np.where(dense, len(ties), counts)), offsets(np.where(dense, 0, counts))
    documents, weights = np.zeros(document_starts[-1], np.uint32), np.zeros(starts[-1], np.uint8)
    columns = Columns(terms, starts, document_starts, documents, weights, ties)
    filled = np.zeros(len(terms), np.int64)
    for piece, place, first in zip(pieces, places, offsets(sizes).tolist(), strict=False):
        _fill(columns, filled, piece, place, first)
    return columns


@compiled
def _fill(columns: Columns, filled: Ints, piece: Postings, places: Int32s, first_document: int) -> None:
    for term in range(len(places)):
        place = places[term]
        start, listed = columns.starts[place], columns.document_starts[place]
        dense = listed == columns.document_starts[place + 1]
        for at in range(piece.starts[term], piece.starts[term + 1]):
            document = first_document + piece.documents[at]
            if dense:
                columns.weights[start + document] = piece.weights[at]
            else:
                columns.documents[listed + filled[place]] = document
                columns.weights[start + filled[place]] = piece.weights[at]
                filled[place] += 1


@inlined
def find_columns(columns: Columns, terms: Ints, multipliers: Ints) -> Ints:
    """[terms that have weights] the column, its multiplier, and how many of its weights have been read."""
    found, count = np.zeros((len(terms), 3), np.int64), 0
    for place in range(len(terms)):
        term = find_term(columns.terms, 0, len(columns.terms), terms[place])
        if term != ABSENT and columns.starts[term] < columns.starts[term + 1]:
            at = 0 if _is_dense(columns, term) else count  # a dense one in front spares clearing the scores
            found[count, 0], found[count, 1] = found[at, 0], found[at, 1]
            found[at, 0], found[at, 1] = term, multipliers[place]
            count += 1
    return found[:count]


@inlined
def _is_dense(columns: Columns, term: int) -> bool:
    return bool(columns.document_starts[term] == columns.document_starts[term + 1])


@inlined
def score_next(columns: Columns, found: Ints, mask: int, first: int, scores: Scores) -> None:
    """Σ multiplier · (weight & mask) for the next len(scores) documents, which begin at `first`."""
    bits, end = np.uint8(mask), first + len(scores)
    if len(found) == 0 or not _is_dense(columns, found[0, 0]):
        scores[:] = 0
    for place in range(len(found)):
        term, multiplier, read = found[place, 0], np.uint16(found[place, 1]), found[place, 2]
        weights = columns.weights[columns.starts[term] + read : columns.starts[term + 1]]
        if _is_dense(columns, term):
            if place == 0:
                for at in range(len(scores)):
                    scores[at] = np.uint16(multiplier * (weights[at] & bits))
            else:
                for at in range(len(scores)):
                    scores[at] += np.uint16(multiplier * (weights[at] & bits))
            found[place, 2] = end
            continue
        documents = columns.documents[
            columns.document_starts[term] + read : columns.document_starts[term + 1]
        ]
        for at in range(len(documents)):
            if documents[at] >= end:
                break
            scores[np.uint32(documents[at] - first)] += np.uint16(multiplier * (weights[at] & bits))
            read += 1
        found[place, 2] = read


def holding_all(columns: Columns, terms: Ints) -> Bools:
    """[documents, padded] whether a thread holds every one of the terms."""
    return _sums(columns, terms, HELD_BIT) >= len(terms)


def holding_any(columns: Columns, terms: Ints) -> Bools:
    """[documents, padded] whether a thread holds at least one of the terms."""
    return _sums(columns, terms, HELD_BIT) > 0


def weighted_for_any(columns: Columns, terms: Ints) -> Bools:
    """[documents, padded] whether a query with these terms gives it a score."""
    return _sums(columns, terms, 255) > 0


@compiled
def _sums(columns: Columns, terms: Ints, mask: int) -> Scores:
    sums = np.empty(len(columns.ties), np.uint16)
    score_next(columns, find_columns(columns, terms, np.ones_like(terms)), mask, 0, sums)
    return sums
