"""The PostgreSQL dump in a Discourse backup: alone, or as dump.sql.gz in a tar file."""

import gzip
import re
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, cast

from threadseek.forum.errors import InputError
from threadseek.forum.importers.io.files import ALWAYS_ALLOWED_BYTES, open_bytes
from threadseek.forum.importers.sql.tables import CUT_SHORT, MAX_ROW_BYTES, Database, Rereader, Row
from threadseek.forum.limits import MAX_EXPANSION_RATIO

_COPY = re.compile(rb'COPY (?:\w+\.)?"?(\w+)"? \(([^()]*)\) FROM stdin;')
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "N": ""}  # \N is NULL


class PostgresDump(Database):
    """Its data is in COPY blocks: a row a line, with tabs between the values."""

    def __init__(self, path: Path) -> None:
        self.name, self.columns = str(path), {}
        self._file = Rereader(path, _open_dump)
        self._blocks: dict[str, tuple[int, int]] = {}
        # The dump may be compressed twice, which each layer's own limit does not see.
        most_bytes = max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION_RATIO * path.stat().st_size)
        table, start, position, complete = None, 0, 0, False
        with closing(self):
            for line in self._lines():
                if table is not None:
                    if line in (b"\\.", b"\\.\r"):
                        self._blocks[table], table = (start, position), None
                elif copy := _COPY.match(line):
                    table, start, complete = copy[1].decode(), position + len(line) + 1, False
                    self.columns[table] = [
                        name.strip(' "') for name in copy[2].decode(errors="replace").split(",")
                    ]
                elif line.startswith(b"-- PostgreSQL database dump complete"):
                    complete = True
                if (position := position + len(line) + 1) > most_bytes:
                    raise InputError(path, f"it expands to over {MAX_EXPANSION_RATIO:,} times its size")
        if not complete:
            raise InputError(path, CUT_SHORT)

    def select(self, table: str, columns: Sequence[str]) -> Iterator[Row]:
        places = [self.columns[table].index(column) for column in columns]
        for number, line in enumerate(self._lines(*self._blocks[table]), 1):
            values = line.removesuffix(b"\r").split(b"\t")
            if len(values) != len(self.columns[table]):
                raise InputError(self.name, f"row {number:,} of {table} has the wrong number of values")
            yield [_unescaped(values[place].decode(errors="replace")) for place in places]

    def close(self) -> None:
        self._file.close()

    def _lines(self, *stretch: int) -> Iterator[bytes]:
        unfinished: list[bytes] = []
        for chunk in self._file.chunks(*stretch):
            *lines, rest = chunk.split(b"\n")
            if lines:
                lines[0], unfinished = b"".join([*unfinished, lines[0]]), []
                yield from lines
            unfinished.append(rest)
            if sum(map(len, unfinished)) > MAX_ROW_BYTES:
                raise InputError(self.name, f"a row is longer than {MAX_ROW_BYTES >> 20} MB")


def _unescaped(value: str) -> str:
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), value) if "\\" in value else value


@contextmanager
def _open_dump(path: Path) -> Iterator[IO[bytes]]:
    """Nothing is unpacked to disk, and the uploads that follow the dump are not read."""
    with open_bytes(path) as file:
        if file.peek(262)[257:262] != b"ustar":
            yield file
            return
        try:
            with tarfile.open(fileobj=file, mode="r|", bufsize=1 << 16) as tar:
                for member in tar:
                    name = member.name.removeprefix("./")
                    if (
                        member.isfile()
                        and name in ("dump.sql", "dump.sql.gz")
                        and (dump := tar.extractfile(member))
                    ):
                        yield cast(IO[bytes], gzip.GzipFile(fileobj=dump)) if name.endswith(".gz") else dump
                        return
        except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(path, f"the backup is truncated or damaged ({error})") from error
    raise InputError(path, "there is no dump.sql.gz in it, so it is not a Discourse backup")
