"""Named arrays in one file or buffer, read back without copying.

The arrays come first, each aligned; then a JSON table of contents; then the table's length.
"""

import io
import mmap
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.files import Arrays

ALIGNMENT = 64
LENGTH_BYTES = 8


class PackWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._contents: dict[str, tuple[str, int, int, tuple[int, ...]]] = {}
        self._size = 0
        self.checksum = 0

    def add(self, name: str, pieces: Iterable[NDArray[Any]]) -> None:
        """Store the pieces end to end, as one array. A structured array is stored as its bytes."""
        self._write(bytes(-self._size % ALIGNMENT))
        start, kind = self._size, "u1"
        row_shape: tuple[int, ...] = ()
        for piece in pieces:
            kind, row_shape = "u1" if piece.dtype.names else piece.dtype.str, piece.shape[1:]
            self._write(np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data)
        self._contents[name] = (kind, start, self._size, row_shape)

    def finish(self) -> None:
        contents = msgspec.json.encode(self._contents)
        self._write(contents + len(contents).to_bytes(LENGTH_BYTES))

    def _write(self, content: bytes | memoryview) -> None:
        self._file.write(content)
        self._size += len(content)
        self.checksum = zlib.crc32(content, self.checksum)


def pack(arrays: Arrays) -> bytes:
    buffer = io.BytesIO()
    writer = PackWriter(buffer)
    for name, array in arrays.items():
        writer.add(name, [array])
    writer.finish()
    return buffer.getvalue()


def unpack(buffer: bytearray | mmap.mmap) -> dict[str, NDArray[Any]]:
    """The buffer is writable because numba would compile each loop again for read-only arrays."""
    length = int.from_bytes(buffer[-LENGTH_BYTES:])
    contents = msgspec.json.decode(buffer[-LENGTH_BYTES - length : -LENGTH_BYTES])
    whole = np.frombuffer(buffer, np.uint8)
    return {
        name: whole[start:end].view(kind).reshape(-1, *row_shape)
        for name, (kind, start, end, row_shape) in contents.items()
    }


def map_file(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


def to_array(value: object) -> NDArray[np.uint8]:
    """Plain data as an array that a pack can hold."""
    return np.frombuffer(msgspec.json.encode(value), np.uint8)


def from_array(array: NDArray[np.uint8]) -> Any:
    return msgspec.json.decode(array.data)
