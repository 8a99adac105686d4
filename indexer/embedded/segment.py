"""A segment: one file of whole threads that never changes. A later segment may replace some of them."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
import numpy as np

from forum.compiled import Bools, Bytes, Int32s, Ints, offsets
from forum.errors import IndexUnusableError
from forum.storage import Arrays, replacing
from indexer import records
from indexer.embedded.columns import Columns, merge
from indexer.engine import TIE_MASK, IndexedBatch
from indexer.pack import PackWriter, from_array, map_file, to_array, unpack
from indexer.postings import priors
from indexer.records import ABSENT, Records, rebased_threads

SEGMENT_BYTES = 700_000_000  # of batches held in memory until their segment is written
READ_BYTES = 1 << 22


class Seal(msgspec.Struct, frozen=True):
    """How a file was when it was written."""

    name: str
    size: int
    modified_ns: int
    checksum: int

    @classmethod
    def of(cls, path: Path, checksum: int | None = None) -> "Seal":
        status = path.stat()
        return cls(
            path.name, status.st_size, status.st_mtime_ns, _checksum(path) if checksum is None else checksum
        )

    def check(self, folder: Path, thoroughly: bool = False) -> None:
        """Reads the whole file only if asked to, or if it has been touched (or copied) since."""
        path = folder / self.name
        status = path.stat()
        touched = thoroughly or status.st_mtime_ns != self.modified_ns
        if status.st_size != self.size or (touched and _checksum(path) != self.checksum):
            raise IndexUnusableError(f"The index file {path} is damaged.")

    def open(self, folder: Path) -> Arrays:
        self.check(folder)
        return unpack(map_file(folder / self.name))


class Segment:
    def __init__(self, arrays: Arrays, dead_keys: Ints) -> None:
        self.records = records.from_arrays(arrays)
        self.post_columns = Columns(*(arrays[f"post.{field}"] for field in Columns._fields))
        self.thread_columns = Columns(*(arrays[f"thread.{field}"] for field in Columns._fields))
        self.priors: Bytes = arrays["priors"]
        self.post_rows: Int32s = arrays["post_rows"]
        self.post_numbers: Int32s = arrays["post_numbers"]
        self.facets: Int32s = arrays["facets"]  # [threads] forum, year and state
        self.forums: list[str] = from_array(arrays["forums"])
        self._arrays = arrays
        self.alive: Bools = np.ones(len(self.records.threads), np.bool_)
        rows = self.rows_of(dead_keys)
        self.dead_threads = rows[rows != ABSENT]
        self.alive[self.dead_threads] = False
        self.dead_posts = np.flatnonzero(~self.alive[self.post_rows]).astype(np.int32)

    def rows_of(self, keys: Ints) -> Int32s:
        """Each living thread's row, or ABSENT."""
        sorted_keys = self._arrays["sorted_keys"]
        places = np.minimum(sorted_keys.searchsorted(keys), len(sorted_keys) - 1)
        rows = self._arrays["key_rows"][places]
        return np.where((sorted_keys[places] == keys) & self.alive[rows], rows, np.int32(ABSENT))

    def document(self, row: int) -> bytes:
        start, end = self._arrays["document_starts"][row : row + 2]
        return self._arrays["documents"][start:end].tobytes()


def write_segments(folder: Path, name: str, batches: Iterable[IndexedBatch]) -> Iterator[Seal]:
    remaining = iter(batches)
    number = 0
    while (first := next(remaining, None)) is not None:
        path = folder / f"{name}-{number}.pack"
        with replacing(path) as file:
            writer = PackWriter(file)
            _write(writer, first, remaining)
        yield Seal.of(path, writer.checksum)
        number += 1


def _write(writer: PackWriter, first: IndexedBatch, remaining: Iterator[IndexedBatch]) -> None:
    """Take batches until the segment is full. Documents go straight to the file; the rest must wait."""
    batches: list[IndexedBatch] = []
    document_sizes: list[int] = []

    def documents() -> Iterator[Bytes]:
        batch: IndexedBatch | None = first
        held = 0
        while batch is not None:
            yield np.frombuffer(b"".join(batch.documents), np.uint8)
            document_sizes.extend(map(len, batch.documents))
            batch.documents = []
            batches.append(batch)
            held += sum(
                array.nbytes for array in (*batch.records, *batch.post_weights, *batch.thread_weights)
            )
            batch = next(remaining, None) if held < SEGMENT_BYTES else None

    writer.add("documents", documents())
    pieces = [batch.records for batch in batches]
    threads = np.concatenate(list(rebased_threads(pieces)))
    post_keys = np.concatenate([piece.posts["key"] for piece in pieces])
    thread_counts, post_counts = [len(p.threads) for p in pieces], [len(p.posts) for p in pieces]
    forums, forum_codes = np.unique(
        [forum for batch in batches for forum in batch.forums], return_inverse=True
    )
    post_weights, thread_weights = [b.post_weights for b in batches], [b.thread_weights for b in batches]
    for field in Records._fields[1:]:
        writer.add(field, (getattr(piece, field) for piece in pieces))
    batches.clear()
    pieces.clear()
    for name, weights, counts, keys in (
        ("thread", thread_weights, thread_counts, threads["key"]),
        ("post", post_weights, post_counts, post_keys),
    ):
        for field, array in merge(weights, counts, keys & TIE_MASK)._asdict().items():
            writer.add(f"{name}.{field}", [array])
        weights.clear()
    key_rows = np.argsort(threads["key"]).astype(np.int32)
    post_rows = np.repeat(np.arange(len(threads), dtype=np.int32), threads["posts"])
    for name, array in {
        "threads": threads,
        "document_starts": offsets(document_sizes),
        "priors": priors(threads),
        "post_rows": post_rows,
        "post_numbers": (np.arange(len(post_rows)) - threads["first_post"][post_rows]).astype(np.int32),
        "sorted_keys": threads["key"][key_rows],
        "key_rows": key_rows,
        "facets": np.column_stack((forum_codes, threads["year"], threads["state"])).astype(np.int32),
        "forums": to_array(forums.tolist()),
    }.items():
        writer.add(name, [array])
    writer.finish()


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(READ_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum
