"""A segment: one file of whole threads that never changes. A later segment may replace some of them."""

from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np
from zlib_ng import zlib_ng

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Bools, Bytes, Int32s, Ints
from threadseek.forum.errors import IndexUnusableError
from threadseek.indexer.engines.embedded.columns import Columns, holding_all
from threadseek.indexer.engines.embedded.neighbours import may_have
from threadseek.indexer.engines.embedded.selection import EVERY
from threadseek.indexer.engines.embedded.vectors import SegmentVectors
from threadseek.indexer.schema import records
from threadseek.indexer.schema.conditions import Facets, Phrase
from threadseek.indexer.schema.pack import from_array, map_file, unpack
from threadseek.indexer.schema.records import ABSENT

REMEMBERED_FACETS = 64
READ_BYTES = 1 << 22
CHECKSUM_BYTES = 1 << 18  # stays in the processor's cache


class Seal(msgspec.Struct, frozen=True):
    """How a file was when it was written."""

    name: str
    size: int
    checksum: int

    @classmethod
    def of(cls, path: Path, checksum: int | None = None) -> "Seal":
        return cls(path.name, path.stat().st_size, _checksum(path) if checksum is None else checksum)

    def check(self, folder: Path, thoroughly: bool = False) -> None:
        """A process reads the whole file once, and again if asked to or if the file has been touched.

        Compiled loops trust the offsets in it, and a failing disk changes no date.
        """
        path = folder / self.name
        status = path.stat()
        version = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
        if status.st_size != self.size or self.checksum != (
            _checksum(path) if thoroughly else _known_checksum(path, version)
        ):
            raise IndexUnusableError(f"The index file {path} is damaged.")

    def open(self, folder: Path) -> Arrays:
        self.check(folder)
        return unpack(map_file(folder / self.name))


class Segment:
    def __init__(self, arrays: Arrays, dead_keys: Ints, vectors: Arrays | None = None) -> None:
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
        self.allowed_threads = self.allowed_posts = EVERY  # as `top` takes them
        if len(self.dead_threads):
            self.allowed_threads, self.allowed_posts = self.alive, self.alive[self.post_rows]
        self._by_facets: dict[Facets, Bools] = {}
        self.vectors = None if vectors is None else SegmentVectors(vectors, self.alive)

    def rows_of(self, keys: Ints) -> Int32s:
        """Each living thread's row, or ABSENT."""
        sorted_keys = self._arrays["sorted_keys"]
        places = np.minimum(sorted_keys.searchsorted(keys), len(sorted_keys) - 1)
        rows = self._arrays["key_rows"][places]
        return np.where((sorted_keys[places] == keys) & self.alive[rows], rows, np.int32(ABSENT))

    def with_facets(self, facets: Facets) -> Bools:
        """[threads, padded] the living threads of these forums, sites, years and states."""
        if (found := self._by_facets.get(facets)) is None:
            if len(self._by_facets) >= REMEMBERED_FACETS:
                self._by_facets.clear()
            found = np.zeros(len(self.thread_columns.ties), np.bool_)
            found[: len(self.alive)] = self.alive & facets.met_by(self.records.threads, slice(None))
            self._by_facets[facets] = found
        return found.copy()

    def may_have(self, phrase: Phrase) -> Bools:
        """[threads, padded] False only where the thread lacks the phrase."""
        columns = self.thread_columns
        possible = holding_all(columns, np.array(phrase, np.int64))
        if len(phrase) > 1:
            possible &= may_have(self._arrays["neighbours"], len(columns.ties), phrase)
        return possible

    def document(self, row: int) -> bytes:
        start, end = self._arrays["document_starts"][row : row + 2]
        return self._arrays["documents"][start:end].tobytes()


@lru_cache(maxsize=256)
def _known_checksum(path: Path, version: tuple[int, ...]) -> int:
    return _checksum(path)


def _checksum(path: Path) -> int:
    checksum, block = 0, memoryview(bytearray(CHECKSUM_BYTES))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(block):
            checksum = zlib_ng.crc32(block[:size], checksum)  # several times as fast as zlib's
    return checksum
