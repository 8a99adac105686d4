"""Open a source file, compressed or not, within the limits."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import zstandard

from threadseek.forum.errors import InputError
from threadseek.forum.importers.io.dates import MONTHS
from threadseek.forum.limits import MAX_EXPANSION_RATIO, MAX_POST_CHARACTERS

BUFFER_BYTES = 1 << 20
ZSTD_STEP_BYTES = 2048  # zstd expands a byte to at most 32 KiB, so one step yields at most 64 MiB
ZSTD_WINDOW_BYTES = 1 << 31  # Pushshift's
ALWAYS_ALLOWED_BYTES = 1 << 26  # of decompressed data, whatever the ratio
MAX_LINE_CHARACTERS = 7 * MAX_POST_CHARACTERS  # JSON may spell a character as \u1234
COMPRESSED_SUFFIXES = (".gz", ".zst", ".zstd", ".bz2", ".xz")
MONTH_FILE = re.compile(rf"(\d{{4}})\D?({'|'.join(MONTHS)})")

_DECOMPRESSORS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    # The block size, then the mark of a block or of the end, since text may begin with "BZh1" too.
    **{b"BZh%d%b" % (size, mark): bz2.open for size in range(1, 10) for mark in (b"1AY&", b"\x17rE8")},
}
_ZSTD_MAGIC = (
    b"\x28\xb5\x2f\xfd",
    b"\x50\x2a\x4d\x18",
)  # a frame, or the skippable one that pzstd puts first
_CONTAINERS = {
    b"PK\x03\x04": "this is a zip archive or a workbook; unpack it, or save the sheet as CSV",
    b"7z\xbc\xaf": "this is a 7z archive; unpack it and import the folder",
    b"\xd0\xcf\x11\xe0": "this is a workbook; save the sheet as CSV",
}


def plain_name(path: Path) -> str:
    """The file's name in lower case, without a compression suffix."""
    return (path.stem if path.suffix.lower() in COMPRESSED_SUFFIXES else path.name).lower()


def named_file(folder: Path, name: str) -> Path | None:
    """The folder's file with this `plain_name`."""
    return next((path for path in sorted(folder.iterdir()) if plain_name(path) == name), None)


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """Message 10 follows message 9, and pipermail's 2016-April its 2016-March."""

    def key(path: Path) -> tuple[str, Path]:
        name = MONTH_FILE.sub(lambda match: f"{match[1]}-{MONTHS.index(match[2])}", path.name.lower())
        return re.sub(r"\d+", lambda number: number[0].zfill(20), name), path

    return sorted(paths, key=key)


@contextmanager
def open_bytes(path: Path) -> Iterator["io.BufferedReader[Any]"]:
    """Decompress by content, not by name. A truncated or damaged stream is an InputError."""
    try:
        file = io.BufferedReader(io.FileIO(path), BUFFER_BYTES)
    except OSError as error:
        raise InputError(path, (error.strerror or str(error)).lower()) from error
    with file:
        start = file.peek(8)[:8]
        if remedy := next((text for magic, text in _CONTAINERS.items() if start.startswith(magic)), None):
            raise InputError(path, remedy)
        if start.startswith((*_DECOMPRESSORS, *_ZSTD_MAGIC)):
            yield io.BufferedReader(_Decompressed(path, file, start), BUFFER_BYTES)
        else:
            yield file


def read_start(path: Path, size: int = 1 << 16) -> bytes:
    """The first decompressed bytes, by which a format is recognised."""
    with open_bytes(path) as file:
        return file.read(size)


def check_encoding(path: Path, encoding: str) -> str:
    """Returns the encoding's standard name."""
    try:
        b"a".decode(encoding, "replace")  # unlike a lookup, this refuses codecs that are not for text
    except (LookupError, ValueError):
        raise InputError(path, f"the encoding {encoding!r} is unknown; check --encoding") from None
    return codecs.lookup(encoding).name


def read_lines(
    path: Path, encoding: str = "utf-8", errors: str = "strict", newline: str = ""
) -> Iterator[str]:
    """Each line with its ending."""
    codec = check_encoding(path, encoding)
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, "utf-8-sig" if codec == "utf-8" else codec, errors, newline)
        number = 0
        try:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise InputError(
                        path, f"the line is over {MAX_LINE_CHARACTERS:,} characters long", number
                    )
                yield line
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                number += error.object[: error.start].count(b"\n")
            remedy = "name its encoding with --encoding (import.encoding), such as cp1252 or utf-16"
            raise InputError(path, f"the text is not {encoding}; {remedy}", number + 1) from error


class _Counted:
    """Counts the compressed bytes, since a pipe cannot tell its position."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.count = 0

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        self.count += len(data)
        return data


class _Decompressed(io.RawIOBase):
    def __init__(self, path: Path, file: IO[bytes], start: bytes) -> None:
        self._path = path
        self._compressed = _Counted(file)
        self._produced = 0
        self._pending = memoryview(b"")
        opener = next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), None)
        self._chunks: Iterator[bytes] = (
            iter(partial(opener(self._compressed).read, BUFFER_BYTES), b"")
            if opener
            else _zstd_chunks(self._compressed)
        )

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._pending:
            self._pending = memoryview(self._next_chunk())
        size = min(len(buffer), len(self._pending))
        buffer[:size] = self._pending[:size]
        self._pending = self._pending[size:]
        return size

    def _next_chunk(self) -> bytes:
        try:
            chunk = next(self._chunks, b"")
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
            raise InputError(self._path, f"the compressed file is truncated or damaged ({error})") from error
        self._produced += len(chunk)
        if self._produced > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION_RATIO * self._compressed.count):
            raise InputError(self._path, f"it expands to over {MAX_EXPANSION_RATIO:,} times its size")
        return chunk


def _zstd_chunks(file: _Counted) -> Iterator[bytes]:
    # The library's stream_reader ends silently on a truncated file; only this interface tells.
    decompressor = zstandard.ZstdDecompressor(max_window_size=ZSTD_WINDOW_BYTES)
    while data := file.read(ZSTD_STEP_BYTES):
        while data:
            frame = decompressor.decompressobj()
            while True:
                if chunk := frame.decompress(data):
                    yield chunk
                if frame.eof:
                    break
                if not (data := file.read(ZSTD_STEP_BYTES)):
                    raise EOFError("it ends within a frame")
            data = frame.unused_data
