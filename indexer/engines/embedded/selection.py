"""The documents with the highest scores. They are scored a tile at a time, which stays in the cache."""

import numpy as np

from threadseek.forum.arrays.jit import Bools, Bytes, Int32s, Ints, compiled, inlined
from threadseek.indexer.engine import TIE_BITS
from threadseek.indexer.engines.embedded.columns import (
    FOLD,
    PADDING,
    Columns,
    Scores,
    find_columns,
    score_next,
)

TILE = 64 * PADDING
EVERY = np.zeros(0, np.bool_)  # in place of a mask that allows all


@compiled
def top(
    columns: Columns,
    terms: Ints,
    multipliers: Ints,
    priors: Bytes,
    prior_weight: int,
    allowed: Bools,
    limit: int,
    floor: int,
) -> tuple[Int32s, Ints]:
    """The best allowed documents that reach the floor, in order, each with score and tie as one number."""
    size, found = len(columns.ties), find_columns(columns, terms, multipliers)
    tile = np.empty(TILE, np.uint16)
    all_peaks, all_summits = np.empty(TILE // FOLD, np.uint16), np.empty(TILE // PADDING, np.uint16)
    documents, kept = np.empty(size, np.int32), np.empty(size, np.uint16)  # those that reached the floor
    count, room = 0, limit
    for first in range(0, size, TILE):
        scores = tile[: size - first]
        peaks, summits = all_peaks[: len(scores) // FOLD], all_summits[: len(scores) // PADDING]
        score_next(columns, found, 255, first, scores)
        _adjust(scores, priors[first : first + TILE * (prior_weight > 0)], prior_weight, allowed[first:])
        _fold(scores, peaks)
        _fold(peaks, summits)
        if summits.min() >= floor:  # many would reach it
            floor = max(floor, _floor(peaks, limit))
        for summit in range(len(summits)):
            for peak in range(summit, len(peaks) * (summits[summit] >= floor), len(summits)):
                for at in range(peak, len(scores) * (peaks[peak] >= floor), len(peaks)):
                    documents[count], kept[count] = first + at, scores[at]
                    count += int(scores[at] >= floor)
        if count > room or first + TILE >= size:
            floor = max(floor, _floor(kept[:count], limit))
            count = _keep(documents, kept, count, floor)
            room = count + count // 4
    return _in_order(documents[:count], kept, columns.ties, min(limit, count))


@inlined
def _adjust(scores: Scores, priors: Bytes, prior_weight: int, allowed: Bools) -> None:
    multiplier = np.uint16(prior_weight)
    for at in range(len(priors)):
        scores[at] += np.uint16(multiplier * priors[at] * (scores[at] > 0))
    for at in range(min(len(scores), len(allowed))):
        scores[at] *= allowed[at]


@inlined
def _fold(scores: Scores, peaks: Scores) -> None:
    """Lay the scores out in rows and take each column's highest, which the processor does many at a time."""
    width = np.uint32(len(peaks))  # numba checks a signed index for being negative
    for column in range(width):
        peak = np.uint16(0)
        for row in range(FOLD):
            peak = max(peak, scores[np.uint64(row * width + column)])
        peaks[column] = peak


@compiled
def _floor(scores: Scores, limit: int) -> int:
    """The limit-th highest. That many documents reach it, so no lower score need be looked at."""
    floor = 0
    for bit in range(15, -1, -1):
        trial, reaching = np.uint16(floor | 1 << bit), np.int32(0)
        for at in range(len(scores)):
            reaching = np.int32(reaching + (scores[at] >= trial))
        floor |= int(reaching >= limit) << bit
    return max(floor, 1)


@inlined
def _keep(documents: Int32s, scores: Scores, count: int, floor: int) -> int:
    kept = 0
    for at in range(count):
        documents[kept], scores[kept] = documents[at], scores[at]
        kept += int(scores[at] >= floor)
    return kept


@compiled
def _in_order(among: Int32s, scores: Scores, ties: Ints, limit: int) -> tuple[Int32s, Ints]:
    every = np.empty(len(among), np.int64)
    for at in range(len(among)):  # a loop of its own, so that the waits for memory overlap
        every[at] = int(scores[at]) << TIE_BITS | ties[among[at]]
    orders, documents = np.zeros(limit, np.int64), np.zeros(limit, np.int32)
    for at in range(len(among) if limit else 0):
        if every[at] > orders[0]:
            _replace_least(orders, documents, limit, every[at], among[at])
    for size in range(limit - 1, -1, -1):
        least, document = orders[0], documents[0]
        _replace_least(orders, documents, size, orders[size], documents[size])
        orders[size], documents[size] = least, document
    return documents, orders


@inlined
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
