"""Flat arrays that hold consecutive groups, such as each post's candidates.

`starts` has where each group begins, and then where the last one ends. A group may be empty.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Floats, Ints, compiled

Values = NDArray[Any]


def starts_of(groups: Values) -> Ints:
    """The starts of the runs of equal numbers."""
    return np.flatnonzero(np.concatenate(([True], groups[1:] != groups[:-1], [True]))[: 2 * len(groups) + 1])


def owners(starts: Ints) -> Ints:
    """[items] each item's group."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def places(starts: Ints) -> Ints:
    """[items] each item's place in its group, from 0."""
    return np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))


def totals(values: Values, starts: Ints) -> Floats:
    """[groups]"""
    return np.bincount(owners(starts), values, len(starts) - 1).astype(np.float64)


def best(scores: Values, starts: Ints) -> Ints:
    """[groups] each group's highest item, the last of equals; -1 if it has none."""
    return _best(scores.astype(np.float64, copy=False), starts)


def log_totals(scores: Values, starts: Ints) -> Floats:
    """[items] the log of the sum of exp(score) over the item's group."""
    groups = owners(starts)
    highest = scores[best(scores, starts)[groups]].astype(np.float64)
    return np.asarray(highest + np.log(np.bincount(groups, np.exp(scores - highest))[groups]))


def log_softmax(scores: Values, starts: Ints) -> Floats:
    return np.asarray(scores - log_totals(scores, starts))


def softmax(scores: Values, starts: Ints) -> Floats:
    return np.exp(log_softmax(scores, starts))


@compiled
def _best(scores: Floats, starts: Ints) -> Ints:
    found = np.full(len(starts) - 1, -1, np.int64)
    for group in range(len(found)):
        for item in range(starts[group], starts[group + 1]):
            if found[group] < 0 or scores[item] >= scores[found[group]]:
                found[group] = item
    return found
