"""A segment's vectors. They have a file of their own, because they come later than its words."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from threadseek.forum.arrays.files import Arrays, replacing
from threadseek.forum.arrays.jit import Bools, Int32s, Ints, offsets
from threadseek.indexer.schema.pack import PackWriter
from threadseek.indexer.schema.vectors import VectorBatch, Vectors, nearest_rows
from threadseek.meaning.quantised import Int8s


class SegmentVectors:
    def __init__(self, arrays: Arrays, alive: Bools) -> None:
        self.of_threads = Vectors(*(arrays[field] for field in Vectors._fields))
        self._exchanges: Int8s = arrays["exchanges"]
        self._rows: Int32s = arrays["exchange_rows"]
        self._dead = np.flatnonzero(~alive[self._rows])

    def nearest(self, vector: Int8s, limit: int) -> tuple[Int32s, Ints]:
        """In no order: the threads of the nearest living exchanges, and their inner products."""
        places, products = nearest_rows(self._exchanges, vector, limit, self._dead)
        return self._rows[places], products


def write_vectors(path: Path, batches: Iterable[VectorBatch], rows: Ints, threads: int) -> int:
    """The batches hold these ascending rows of a segment of so many threads. Returns the file's checksum."""
    sizes, posts, exchanges, owners = np.zeros(threads, np.int64), [], [], []

    def tables() -> Iterator[Int8s]:
        done = 0
        for batch in batches:
            own = rows[done : (done := done + len(batch.keys))]
            sizes[own] = np.diff(batch.vectors.starts)
            posts.append(batch.vectors.posts)
            exchanges.append(batch.exchanges)
            owners.append(own[batch.exchange_threads].astype(np.int32))
            yield batch.vectors.table

    with replacing(path) as file:
        writer = PackWriter(file)
        writer.add("table", tables())
        writer.add("starts", [offsets(sizes)])
        writer.add("posts", posts)
        writer.add("exchanges", exchanges)
        writer.add("exchange_rows", owners)
        writer.finish()
    return writer.checksum
