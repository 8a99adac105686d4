"""A segment: one file of whole threads that never changes. A later segment may replace some of them."""

import zlib
from pathlib import Path

import msgspec
import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Bools, Bytes, Int32s, Ints
from threadseek.forum.errors import IndexUnusableError
from threadseek.indexer.engines.embedded.columns import Columns
from threadseek.indexer.schema import records
from threadseek.indexer.schema.pack import from_array, map_file, unpack
from threadseek.indexer.schema.records import ABSENT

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


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(READ_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum
