"""The vectors of an index. They are added once its words are searchable.

A vector is the forum's own part followed by the pretrained encoder's, if any. Each part has length 1.
"""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import simsimd

from threadseek.forum.arrays.jit import Int32s, Ints, offsets
from threadseek.meaning.quantised import Int8s

TITLE = -1  # in place of a post's number
NO_ROWS = np.zeros(0, np.int64)
# A less likely reply gets no vector. That spares half of them, and loses one in twenty that would answer.
LEAST_ANSWER_CHANCE = 0.05
TABLE_FILE = "forum-vectors.pack"


class Space(msgspec.Struct, frozen=True, kw_only=True):
    """What made a generation's vectors, and so must make a query's."""

    asked_for: str  # the setting meaning.model; empty for none
    unreachable: bool = False  # it could not be fetched
    encoder: str = ""  # the digest of its files; empty if it was not applied
    folder: str = ""  # where the builder had them
    dimensions: int
    lessons: int  # how many threads the forum's own vectors were learned from


class Vectors(NamedTuple):
    """Of threads in turn: the title, the question with its title, and the posts that ask or may answer."""

    starts: Ints  # [threads + 1] a thread whose vectors have yet to come has no rows
    posts: Int32s  # [rows] counted from the root, or TITLE
    table: Int8s  # [rows, dimensions]

    @classmethod
    def joined(cls, parts: Sequence["Vectors"]) -> "Vectors":
        sizes = np.concatenate([np.diff(part.starts) for part in parts])
        posts, table = np.concatenate([p.posts for p in parts]), np.concatenate([p.table for p in parts])
        return cls(offsets(sizes), posts, table)

    @classmethod
    def none(cls, threads: int, dimensions: int) -> "Vectors":
        return cls(np.zeros(threads + 1, np.int64), np.zeros(0, np.int32), np.zeros((0, dimensions), np.int8))

    def take(self, threads: Ints | Int32s) -> "Vectors":
        sizes = self.starts[threads + 1] - self.starts[threads]
        starts = offsets(sizes)
        rows = np.repeat(self.starts[threads] - starts[:-1], sizes) + np.arange(starts[-1])
        return Vectors(starts, self.posts[rows], self.table[rows])


class VectorBatch(NamedTuple):
    """Whole threads, ready to store. They are found by their exchanges: a question with its likely answer."""

    keys: Ints  # [threads]
    vectors: Vectors
    exchanges: Int8s  # [exchanges, dimensions]
    exchange_threads: Ints  # [exchanges] ascending places in `keys`


def nearest_rows(table: Int8s, vector: Int8s, limit: int, excluded: Ints = NO_ROWS) -> tuple[Ints, Ints]:
    """In no order: the rows with the highest inner products, which are exact, and those products."""
    if (limit := min(limit, len(table) - len(excluded))) <= 0:
        return NO_ROWS, NO_ROWS
    products = np.asarray(simsimd.cdist(vector[None], table, "dot"))[0]
    products[excluded] = -np.inf
    rows = np.argpartition(products, -limit)[-limit:]
    return rows, products[rows].astype(np.int64)
