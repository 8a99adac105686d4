"""Records as the cluster stores them, one thread at a time, and the recently used ones in memory."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
import zstandard
from numpy.typing import DTypeLike

from threadseek.forum.arrays.jit import offsets
from threadseek.forum.errors import IndexUnusableError
from threadseek.indexer.schema.records import POST, THREAD, Records, one_thread

CACHE_BYTES = 256_000_000  # in each process
_TYPES: tuple[DTypeLike, ...] = (THREAD, POST, np.int64, np.int32, np.int32, np.uint8)

Record = tuple[bytes, ...]  # the arrays of one thread's Records
_decoder = msgspec.msgpack.Decoder(Record)


def encode_records(records: Records) -> Iterator[bytes]:
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    for row in range(len(records.threads)):
        yield compressor.compress(
            msgspec.msgpack.encode([array.tobytes() for array in one_thread(records, row)])
        )


def decode_records(stored: dict[int, bytes]) -> dict[int, Record]:
    decompressor = zstandard.ZstdDecompressor()
    try:
        return {key: _decoder.decode(decompressor.decompress(content)) for key, content in stored.items()}
    except (zstandard.ZstdError, msgspec.DecodeError) as error:
        raise IndexUnusableError("A thread's record in the cluster is damaged.") from error


def join(pieces: Sequence[Record]) -> Records:
    columns = list(zip(*pieces, strict=True)) or [()] * len(_TYPES)
    records = Records(
        *(np.frombuffer(bytearray().join(column), kind) for column, kind in zip(columns, _TYPES, strict=True))
    )
    threads = records.threads
    threads["first_post"] = offsets(threads["posts"])[:-1]
    threads["first_term"] = offsets(threads["terms"])[:-1]
    for start, array in (("first_position", "positions"), ("first_id", "ids")):
        sizes = list(map(len, columns[Records._fields.index(array)]))
        threads[start] = offsets(sizes)[:-1] // getattr(records, array).itemsize
    return records


class RecordCache:
    """By thread key, so it serves one state of the index."""

    def __init__(self) -> None:
        self._records: OrderedDict[int, Record] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def find(self, keys: Sequence[int]) -> dict[int, Record]:
        with self._lock:
            found = {key: self._records[key] for key in keys if key in self._records}
            for key in found:
                self._records.move_to_end(key)
        return found

    def keep(self, records: dict[int, Record]) -> None:
        with self._lock:
            for key, record in records.items():
                if self._records.setdefault(key, record) is record:
                    self._size += sum(map(len, record))
            while self._size > CACHE_BYTES:
                self._size -= sum(map(len, self._records.popitem(last=False)[1]))
