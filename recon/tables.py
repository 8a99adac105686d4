"""Sparse tables over pairs of posts: the candidate parents, and whatever else is known of a few pairs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays import ragged
from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Int32s, Ints, compiled, offsets
from threadseek.forum.thread import NO_POST


@dataclass(slots=True)
class Pairs:
    """Rows of (post, other post), in order of the first and then of the second."""

    later: Int32s  # [rows]
    earlier: Int32s  # [rows]
    post_rows: Ints  # [posts + 1]

    @classmethod
    def collect(cls, later: NDArray[Any], earlier: NDArray[Any], posts: int) -> tuple["Pairs", Ints]:
        """The distinct pairs among these, and the row that each of them went to."""
        keys, rows = np.unique(later.astype(np.int64) * posts + earlier, return_inverse=True)
        return cls.ordered(keys // posts, keys % posts, posts), rows

    @classmethod
    def ordered(cls, later: NDArray[Any], earlier: NDArray[Any], posts: int) -> "Pairs":
        return cls(later.astype(np.int32), earlier.astype(np.int32), offsets(np.bincount(later, None, posts)))

    def __len__(self) -> int:
        return len(self.later)

    @property
    def posts(self) -> int:
        return len(self.post_rows) - 1

    @property
    def choices(self) -> Ints:
        """[rows] how many rows the row's post has."""
        return np.diff(self.post_rows)[self.later]

    def where(self, kept: Bools) -> "Pairs":
        return Pairs.ordered(self.later[kept], self.earlier[kept], self.posts)

    def find(self, later: NDArray[Any], earlier: NDArray[Any]) -> Ints:
        """These pairs' rows, or -1. The first of a pair may be -1 too."""
        return _find(self.post_rows, self.earlier, later.astype(np.int32), earlier.astype(np.int32))

    def totals(self, values: NDArray[Any]) -> Floats:
        """[posts] the sum over each post's rows."""
        return np.bincount(self.later, values, self.posts).astype(np.float64)

    def best(self, scores: NDArray[Any]) -> Ints:
        """[posts] each post's highest row, the last of equals; -1 if it has none."""
        return ragged.best(scores, self.post_rows)

    def winners(self, scores: NDArray[Any]) -> Int32s:
        """[posts] the other post of each post's highest row, or NO_POST."""
        return np.append(self.earlier, np.int32(NO_POST))[self.best(scores)]

    def lead(self, scores: NDArray[Any]) -> Float32s:
        """[rows] the row's score less the best of its post's other rows, or 0 if it is alone."""
        return _lead(self.post_rows, scores.astype(np.float32))

    def softmax(self, scores: NDArray[Any]) -> Floats:
        return ragged.softmax(scores, self.post_rows)


@dataclass(slots=True)
class Table:
    """Values for a few pairs. Every other pair has zeros."""

    pairs: Pairs
    values: Float32s  # [rows, ...]

    @classmethod
    def summed(cls, later: NDArray[Any], earlier: NDArray[Any], values: NDArray[Any], posts: int) -> "Table":
        pairs, rows = Pairs.collect(later, earlier, posts)
        return cls(pairs, np.bincount(rows, values, len(pairs)).astype(np.float32))

    def at(self, later: NDArray[Any], earlier: NDArray[Any]) -> Float32s:
        padded = np.concatenate((self.values, np.zeros((1, *self.values.shape[1:]), np.float32)))
        return np.asarray(padded[self.pairs.find(later, earlier)])


@compiled
def _find(post_rows: Ints, listed: Int32s, later: Int32s, earlier: Int32s) -> Ints:
    rows = np.full(len(later), -1, np.int64)
    for pair in range(len(later)):
        if later[pair] < 0:
            continue
        low, high = post_rows[later[pair]], post_rows[later[pair] + 1]
        while low < high:
            middle = (low + high) // 2
            if listed[middle] == earlier[pair]:
                rows[pair] = middle
                break
            if listed[middle] < earlier[pair]:
                low = middle + 1
            else:
                high = middle
    return rows


@compiled
def _lead(post_rows: Ints, scores: Float32s) -> Float32s:
    leads = np.zeros(len(scores), np.float32)
    for post in range(len(post_rows) - 1):
        if post_rows[post + 1] - post_rows[post] < 2:
            continue
        first = second = np.float32(-np.inf)
        for row in range(post_rows[post], post_rows[post + 1]):
            first, second = max(first, scores[row]), max(second, min(first, scores[row]))
        for row in range(post_rows[post], post_rows[post + 1]):
            leads[row] = scores[row] - (second if scores[row] == first else first)
    return leads
