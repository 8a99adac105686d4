"""Weights by term, and the loops that add them up and pick the best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Bytes, Int32s, Ints, compiled, offsets
from threadseek.indexer.engine import TIE_BITS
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


def merge(pieces: Sequence[Postings], sizes: Sequence[int], ties: Ints) -> Columns:
    """Join postings whose documents follow one another; `sizes` counts each piece's documents."""
    ties = np.append(ties, np.zeros(-len(ties) % PADDING, np.int64))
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


@compiled
def _add(columns: Columns, terms: Ints, multipliers: Ints, mask: int) -> Scores:
    """Σ multiplier · (weight & mask) for every document."""
    scores = np.zeros(len(columns.ties), np.uint16)
    bits = np.uint8(mask)
    for place in range(len(terms)):
        term = find_term(columns.terms, 0, len(columns.terms), terms[place])
        if term == ABSENT:
            continue
        weights = columns.weights[columns.starts[term] : columns.starts[term + 1]]
        documents = columns.documents[columns.document_starts[term] : columns.document_starts[term + 1]]
        multiplier = np.uint16(multipliers[place])
        if len(documents):
            for at in range(len(documents)):
                scores[documents[at]] += np.uint16(multiplier * (weights[at] & bits))
        else:
            for at in range(len(weights)):
                scores[at] += np.uint16(multiplier * (weights[at] & bits))
    return scores


@compiled
def add_up(
    columns: Columns, terms: Ints, multipliers: Ints, priors: Bytes, prior_weight: int, dead: Int32s
) -> Scores:
    scores = _add(columns, terms, multipliers, 255)
    if prior_weight:
        multiplier = np.uint16(prior_weight)
        for at in range(len(priors)):
            scores[at] += np.uint16(multiplier * priors[at] * (scores[at] > 0))
    for document in dead:
        scores[document] = 0
    return scores


def holding_all(columns: Columns, terms: Ints) -> NDArray[np.bool_]:
    """[documents, padded] whether a thread holds every one of the terms."""
    holding: NDArray[np.bool_] = _add(columns, terms, np.ones(len(terms), np.int64), HELD_BIT) == len(terms)
    return holding


def holding_any(columns: Columns, terms: Ints) -> NDArray[np.bool_]:
    """[documents, padded] whether a thread holds at least one of the terms."""
    return _add(columns, terms, np.ones(len(terms), np.int64), HELD_BIT) > 0


@compiled
def best(scores: Scores, ties: Ints, limit: int) -> tuple[Int32s, Ints]:
    """The top documents with a score, in order, and for each its score and tie as one number."""
    peaks = _peaks(scores, FOLD)
    floor = _floor(_peaks(peaks, FOLD) if len(peaks) >= 2 * FOLD * limit else peaks, limit)
    orders, documents = np.zeros(limit, np.int64), np.zeros(limit, np.int32)
    for column in range(len(peaks)):
        if peaks[column] >= floor:
            for document in range(column, len(scores), len(peaks)):
                if scores[document] >= floor:
                    order = int(scores[document]) << TIE_BITS | ties[document]
                    if order > orders[0]:
                        _replace_least(orders, documents, limit, order, document)
    found = limit
    for size in range(limit - 1, -1, -1):
        least, document = orders[0], documents[0]
        _replace_least(orders, documents, size, orders[size], documents[size])
        orders[size], documents[size] = least, document
        found -= least == 0
    return documents[:found], orders[:found]


@compiled
def _peaks(scores: Scores, rows: int) -> Scores:
    """Lay the scores out in rows and take each column's highest, which the processor does many at a time."""
    peaks = np.zeros(len(scores) // rows, np.uint16)
    for row in range(rows):
        part = scores[row * len(peaks) : (row + 1) * len(peaks)]
        for column in range(len(peaks)):
            peaks[column] = max(peaks[column], part[column])
    return peaks


@compiled
def _floor(peaks: Scores, limit: int) -> int:
    """The limit-th highest peak. That many documents reach it, so no lower score need be looked at."""
    floor = 0
    for bit in range(15, -1, -1):
        trial, reaching = np.uint16(floor | 1 << bit), np.int32(0)
        for column in range(len(peaks)):
            reaching = np.int32(reaching + (peaks[column] >= trial))
        floor |= int(reaching >= limit) << bit
    return max(floor, 1)


@compiled
def _replace_least(orders: Ints, documents: Int32s, size: int, order: int, document: int) -> None:
    """Put an entry in place of the top of a binary min-heap."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and orders[child + 1] < orders[child]
        if orders[child] >= order:
            break
        orders[at], documents[at] = orders[child], documents[child]
        at = child
    orders[at], documents[at] = order, document
