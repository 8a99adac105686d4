"""What a platform's mapping reads from: tables of text, in a dump or on a server."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from threadseek.forum.errors import InputError

CHUNK_BYTES = 1 << 20
MAX_ROW_BYTES = 64 << 20  # room for the longest post in any script, escaped
CUT_SHORT = "the dump is cut short, so nothing was imported or removed; make it again"

Row = Sequence[str]  # NULL is the empty string


class Database(ABC):
    name: str  # for messages, so without a password
    columns: dict[str, list[str]]  # of each table, in lower case
    doubtful_table: str | None = None  # the last of a dump that has no closing line to prove it whole

    @abstractmethod
    def select(self, table: str, columns: Sequence[str]) -> Iterator[Row]:
        """Only these columns are decoded. Finish with one table before starting on the next."""

    @abstractmethod
    def close(self) -> None: ...


@dataclass(frozen=True)
class Tables:
    """One forum's tables, named without their prefix."""

    database: Database
    prefix: str = ""
    notes: list[str] = field(default_factory=list)  # for the import's summary

    def has(self, table: str, columns: str = "") -> bool:
        present = self.database.columns.get(self.prefix + table)
        return present is not None and set(columns.split()) <= set(present)

    def may_be_cut(self, table: str) -> bool:
        return self.database.doubtful_table == self.prefix + table

    def rows(self, table: str, columns: str, optional: str = "") -> Iterator[Row]:
        """A missing table is an error: it might have held the rule that closes a forum.

        The `optional` columns come last, and are empty where this version lacks them.
        """
        name = self.prefix + table
        if not self.has(table):
            raise InputError(
                self.database.name, f"the table {name} is missing or unreadable; the import needs it"
            )
        if missing := [column for column in columns.split() if not self.has(table, column)]:
            raise InputError(
                self.database.name, f"the table {name} has no column {missing[0]}; is this version supported?"
            )
        wanted = [*columns.split(), *optional.split()]
        present = [column for column in wanted if self.has(table, column)]
        rows = self.database.select(name, present)
        if present == wanted:
            return rows
        places = [present.index(column) if column in present else None for column in wanted]
        return (["" if place is None else row[place] for place in places] for row in rows)

    def lookup(self, table: str, key_and_value: str) -> dict[str, str]:
        return {row[0]: row[1] for row in self.rows(table, key_and_value)}

    def optional_lookup(self, table: str, key_and_value: str) -> dict[str, str]:
        return self.lookup(table, key_and_value) if self.has(table, key_and_value) else {}

    def optional_rows(self, table: str, columns: str, optional: str = "") -> Iterator[Row]:
        """For what only some versions have."""
        return self.rows(table, columns, optional) if self.has(table, columns) else iter(())

    def expected_rows(self, table: str, columns: str, optional: str = "") -> Iterator[Row]:
        """For rules that every board has a table for. The owner hears if it is absent."""
        if self.has(table):
            return self.rows(table, columns, optional)
        self.notes.append(
            f"The table {self.prefix}{table} is missing or unreadable, so what it hides was not hidden."
        )
        return iter(())


class Rereader:
    """Reads stretches of a file that may be compressed, and so can only go forwards or start again.

    Reading a dump twice is what keeps its private rows out of temporary files.
    """

    def __init__(self, path: Path, opener: Callable[[Path], AbstractContextManager[IO[bytes]]]) -> None:
        self._path, self._opener = path, opener
        self._opened = ExitStack()
        self._file: IO[bytes] | None = None
        self._position = 0
        self._version: tuple[int, int] | None = None

    def chunks(self, start: int = 0, end: int = 1 << 62) -> Iterator[bytes]:
        if start < self._position:
            self.close()
        file, self._file = self._file, None
        with self._opened.pop_all() as opened:  # errors pass through the opener, which can explain them
            if file is None:
                file, self._position = opened.enter_context(self._opener(self._path)), 0
            while self._position < end:
                skipping = self._position < start
                chunk = file.read(min(CHUNK_BYTES, (start if skipping else end) - self._position))
                self._check_unchanged()
                if not chunk:
                    break
                self._position += len(chunk)
                if not skipping:
                    yield chunk
            self._file, self._opened = file, opened.pop_all()

    def close(self) -> None:
        self._file = None
        self._opened.close()

    def _check_unchanged(self) -> None:
        if not self._path.is_file():
            raise InputError(self._path, "a dump is read twice, so it must be a file and not a pipe")
        status = self._path.stat()
        self._version = self._version or (status.st_size, status.st_mtime_ns)
        if self._version != (status.st_size, status.st_mtime_ns):
            raise InputError(self._path, "the file changed while it was being read; import it again")
