"""A MySQL or MariaDB dump, read without a server.

One pass notes where each table's rows lie and proves the dump whole. Rows are parsed only when asked for.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from threadseek.forum.errors import InputError
from threadseek.forum.importers.io.files import open_bytes
from threadseek.forum.importers.sql.tables import CUT_SHORT, MAX_ROW_BYTES, Database, Rereader, Row

_LOOKAHEAD_BYTES = 1 << 18  # the longest table definition or comment
_MAX_COLUMNS = 4_096  # MySQL's own limit
_CODECS = {
    "utf8": "utf-8", "utf8mb3": "utf-8", "utf8mb4": "utf-8", "latin1": "cp1252", "latin2": "iso8859-2",
    "latin5": "iso8859-9", "cp1250": "cp1250", "cp1251": "cp1251", "cp1256": "cp1256", "cp1257": "cp1257",
    "koi8r": "koi8-r", "greek": "iso8859-7", "hebrew": "iso8859-8", "ujis": "euc-jp", "euckr": "euc-kr",
}  # fmt: skip


def _pattern(source: str) -> re.Pattern[bytes]:
    return re.compile(source.encode(), re.DOTALL | re.IGNORECASE)


_SINGLE_QUOTED = r"[^'\\]*+(?:\\.[^'\\]*+)*+"
_DOUBLE_QUOTED = r'[^"\\]*+(?:\\.[^"\\]*+)*+'
_STRING = f"'{_SINGLE_QUOTED}'|\"{_DOUBLE_QUOTED}\""
_VALUE = rf"""(?:[^'",()\s]++|{_STRING}|\s++(?=['"]))++"""  # also 'it''s', _binary 'x' and 0x41
_NAME = r'(?:`[^`]++`|"[^"]++"|[\w$]++)'
_TABLE = rf"(?:(?P<schema>{_NAME})\.)?(?P<table>{_NAME})"
_COMMENT = r"(?:--|#)[^\n]*+|/\*.*?\*/"

_CLIENT_WARNING = rb"(?:(?:mysqldump|mariadb-dump): \[?)?Warning[]:][^\n]*+|Enter password:"  # caught by 2>&1
_GAP = re.compile(rb"(?:[\s;]++|\xef\xbb\xbf|%b)*+" % _CLIENT_WARNING)
_INSERT = _pattern(
    rf"(?:INSERT|REPLACE)\s+(?:(?:IGNORE|DELAYED|LOW_PRIORITY)\s+)*INTO\s+{_TABLE}\s*+"
    r"(?:\((?P<columns>[^()]*+)\)\s*+)?VALUES?"
)
_CREATE = _pattern(rf"CREATE\s+(?:OR\s+REPLACE\s+)?TABLE\s+(?:IF\s+NOT\s+EXISTS\s+)?{_TABLE}\s*\(")
_USE = _pattern(rf"USE\s+({_NAME})")
_ROUTINES = _pattern(
    r"DELIMITER[ \t]+(?!;\s)\S++.*?\n[ \t]*+DELIMITER[ \t]+;"
)  # their bodies may hold INSERTs
_OTHER = _pattern(
    rf"{_COMMENT}|(?!/\*|DELIMITER)(?:[^'\"`;#/-]++|{_STRING}|`[^`]*+`|{_COMMENT}|-|/(?!\*))++;"
)
_RUNS_INTO_DATA = _pattern(r"(?!/\*|CREATE\s).*?\n(?:INSERT\s|REPLACE\s|CREATE\s+TABLE)")
# These two are case-sensitive, as ignoring case slows the scan.
_ROWS = re.compile(f"(?:[^'\";]++|{_STRING})*+".encode(), re.DOTALL)
_REST_OF_STRING = {
    b"'": re.compile(_SINGLE_QUOTED.encode(), re.DOTALL),
    b'"': re.compile(_DOUBLE_QUOTED.encode(), re.DOTALL),
}
_DEFINITION_TOKEN = _pattern(rf"{_COMMENT}|{_NAME}|{_STRING}|[(),]")
_NOT_A_COLUMN = _pattern("PRIMARY|UNIQUE|KEY|INDEX|FULLTEXT|SPATIAL|CONSTRAINT|FOREIGN|CHECK")
_SET_NAMES = _pattern(r"(?:/\*!\d+\s+)?SET\s+NAMES\s+'?(\w+)")
# A dump that opens with one of these must close with one of those.
_OPENING = _pattern(r"-- (?:MySQL|MariaDB) dump \d|/\*!\d+ SET @OLD_CHARACTER_SET_CLIENT|START TRANSACTION")
_CLOSING = _pattern(r"-- Dump completed|/\*!\d+ SET CHARACTER_SET_CLIENT=(?:IFNULL\()?@OLD_")
_COMMIT = _pattern(r"COMMIT\s*;")
_OLD_PHPMYADMIN = _pattern(r"(?:--|#) version [23]\.")  # it saves the settings, and may never restore them

_ESCAPE = re.compile(rb"\\(.)", re.DOTALL)
_ESCAPED = {b"0": b"\0", b"b": b"\b", b"t": b"\t", b"Z": b"\x1a", b"%": b"\\%", b"_": b"\\_"}
_HEXADECIMAL = _pattern(r"0x((?:[0-9a-f]{2})*+)|x'((?:[0-9a-f]{2})*+)'")
_INTRODUCER = _pattern(r"""\w++\s*+(?=['"])""")


@dataclass(slots=True)
class _Stretch:
    """Consecutive INSERT statements that all begin with `head`."""

    start: int
    end: int
    head: bytes
    columns: list[str]


class Dump(Database):
    def __init__(self, path: Path, encoding: str) -> None:
        self.name = str(path)
        self._file = Rereader(path, open_bytes)
        scan = _Scan(self.name, self._file.chunks())
        try:
            scan.run()
        finally:
            self.close()
        self.columns, self._stretches = scan.columns, scan.stretches
        self.doubtful_table = None if scan.closed else scan.last_table
        # The setting wins, as old boards often hold one encoding in tables that declare another.
        self._encoding = encoding or _CODECS.get(scan.character_set, "utf-8")

    def select(self, table: str, columns: Sequence[str]) -> Iterator[Row]:
        encoding = self._encoding
        for stretch in self._stretches.get(table, ()):
            if not set(columns) <= set(stretch.columns) or len(set(stretch.columns)) < len(stretch.columns):
                raise InputError(self.name, f"an INSERT into {table} omits or repeats a column")
            in_row = [column for column in stretch.columns if column in columns]
            places = [in_row.index(column) for column in columns]
            for row in self._match_rows(table, stretch, columns):
                literals = row.groups()
                try:
                    values = [_value(literals[place]).decode(encoding) for place in places]
                except (UnicodeDecodeError, LookupError) as error:
                    raise InputError(
                        self.name,
                        f"the table {table} holds text that is not {encoding}; "
                        "name its encoding with --encoding (import.encoding), such as cp1252",
                    ) from error
                yield values

    def close(self) -> None:
        self._file.close()

    def _match_rows(self, table: str, stretch: _Stretch, wanted: Sequence[str]) -> Iterator[re.Match[bytes]]:
        values = r"\s*+,\s*+".join(f"({_VALUE})" if name in wanted else _VALUE for name in stretch.columns)
        head = b"(?:" + re.escape(stretch.head) + b")?+"
        match_row = re.compile(head + rf"\s*+\(\s*+{values}\s*+\)\s*+[,;][\s;]*+".encode(), re.DOTALL).match
        rest, retry_at, count = b"", 0, 0
        remaining = stretch.end - stretch.start
        for chunk in self._file.chunks(stretch.start, stretch.end):
            rest, remaining = rest + chunk, remaining - len(chunk)
            if len(rest) < retry_at and remaining:
                continue
            rest, position = rest.lstrip(b" \t\r\n;"), 0
            while row := match_row(rest, position):
                position, count = row.end(), count + 1
                yield row
            rest = rest[position:]
            retry_at = 2 * len(rest)  # so that a long row is not matched again for every chunk
            if len(rest) > MAX_ROW_BYTES:
                break
        if rest.strip():
            raise InputError(
                self.name,
                f"row {count + 1:,} of the INSERT into {table} at byte {stretch.start:,} is not "
                f"{len(stretch.columns)} plain values within {MAX_ROW_BYTES >> 20} MB",
            )


def _value(literal: bytes) -> bytes:
    quote = literal[:1]
    if quote in b"'\"":
        text = literal[1:-1].replace(quote * 2, quote)
        return b"\\".join(map(_unescaped, text.split(b"\\\\"))) if b"\\" in text else text
    if literal.isdigit():
        return literal
    if hexadecimal := _HEXADECIMAL.fullmatch(literal):
        return bytes.fromhex((hexadecimal[1] or hexadecimal[2] or b"").decode())
    if introducer := _INTRODUCER.match(literal):
        return _value(literal[introducer.end() :])
    return b"" if literal.upper() == b"NULL" else literal


def _unescaped(text: bytes) -> bytes:
    """For text in which no backslash escapes another."""
    text = text.replace(b"\\n", b"\n").replace(b"\\r", b"\r").replace(b"\\'", b"'").replace(b'\\"', b'"')
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), text) if b"\\" in text else text


def _name(quoted: bytes) -> str:
    return quoted.strip().strip(b'`"').decode(errors="replace")


class _Scan:
    """Walks the statements of a dump, holding about one chunk at a time."""

    def __init__(self, name: str, chunks: Iterator[bytes]) -> None:
        self.columns: dict[str, list[str]] = {}
        self.stretches: defaultdict[str, list[_Stretch]] = defaultdict(list)
        self.character_set = ""
        self.last_table: str | None = None
        self.closed = False
        self._name, self._chunks = name, chunks
        self._buffer, self._at = b"", 0
        self._dropped_bytes = self._dropped_lines = 0
        self._schema = ""
        self._opened = self._restores_settings = self._is_phpmyadmin = self._never_restores = False
        self._stretch: _Stretch | None = None  # if the last statement was an INSERT

    def run(self) -> None:
        while self._reach_statement():
            buffer, at = self._buffer, self._at
            if self._stretch and buffer.startswith(self._stretch.head, at):
                self._skip_rows(self._stretch)
            elif insert := _INSERT.match(buffer, at):
                self._skip_rows(self._start_stretch(insert))
            elif routines := _ROUTINES.match(buffer, at):
                self._at, self._stretch = routines.end(), None
            elif other := _OTHER.match(buffer, at):
                self._note(other[0])
                self._at, self._stretch = other.end(), None
            elif len(buffer) - at < _LOOKAHEAD_BYTES:
                raise self._error(CUT_SHORT)
            else:
                raise self._error("this is not a statement that a dump holds, or it never ends")
        if not self.closed and (self._opened or (self._is_phpmyadmin and not self.columns)):
            raise self._error(f"the closing lines are missing: {CUT_SHORT}")

    def _note(self, statement: bytes) -> None:
        if _RUNS_INTO_DATA.match(statement):  # passing over it would lose rows, perhaps of permissions
            raise self._error("this text is not SQL; was an error message written into the dump?")
        if create := _CREATE.match(statement):
            self.columns[self._enter_table(create)] = _defined_columns(statement[create.end() :])
        elif use := _USE.match(statement):
            self._schema = _name(use[1])
        elif names := _SET_NAMES.match(statement):
            self.character_set = names[1].decode().lower()
        elif statement.startswith((b"-- phpMyAdmin SQL", b"# phpMyAdmin ")):
            self._is_phpmyadmin = True
        elif self._is_phpmyadmin and _OLD_PHPMYADMIN.match(statement):
            self._never_restores = True
        elif _OPENING.match(statement):
            is_transaction = statement.upper().startswith(b"START")
            self._restores_settings |= not (is_transaction or self._never_restores)
            self._opened |= is_transaction or self._restores_settings
        elif _CLOSING.match(statement) or (_COMMIT.match(statement) and not self._restores_settings):
            self.closed = True

    def _enter_table(self, statement: re.Match[bytes]) -> str:
        schema = _name(statement["schema"]) if statement["schema"] else self._schema
        self.last_table = f"{schema}.{_name(statement['table'])}".removeprefix(".")
        self.closed = False
        return self.last_table

    def _start_stretch(self, insert: re.Match[bytes]) -> _Stretch:
        table = self._enter_table(insert)
        if insert["columns"]:
            columns = [_name(column).lower() for column in insert["columns"].split(b",")]
            self.columns.setdefault(table, columns)
        elif not (columns := self.columns.get(table, [])):
            raise self._error(f"nothing names the columns of {table}; dump the structure with the data")
        if len(columns) > _MAX_COLUMNS:
            raise self._error(f"{table} has more than {_MAX_COLUMNS:,} columns")
        start = self._dropped_bytes + self._at
        self._stretch = _Stretch(start, start, insert[0], columns)
        self.stretches[table].append(self._stretch)
        return self._stretch

    def _skip_rows(self, stretch: _Stretch) -> None:
        self._at += len(stretch.head)
        while (stop := self._skip(_ROWS)) != b";":
            if stop:  # a string that runs past the buffer
                self._at += 1
                while self._skip(_REST_OF_STRING[stop]) != stop:
                    self._need_more()
                self._at += 1
            else:
                self._need_more()
        self._at += 1
        stretch.end = self._dropped_bytes + self._at

    def _reach_statement(self) -> bool:
        while True:
            self._skip(_GAP)
            if len(self._buffer) - self._at >= _LOOKAHEAD_BYTES or not self._read_more():
                return self._at < len(self._buffer)

    def _skip(self, pattern: re.Pattern[bytes]) -> bytes:
        """Move past the pattern, and return the byte that stopped it, if any."""
        if skipped := pattern.match(self._buffer, self._at):
            self._at = skipped.end()
        return self._buffer[self._at : self._at + 1]

    def _need_more(self) -> None:
        if not self._read_more():
            raise self._error(CUT_SHORT)

    def _read_more(self) -> bool:
        if chunk := next(self._chunks, b""):
            self._dropped_bytes += self._at
            self._dropped_lines += self._buffer.count(b"\n", 0, self._at)
            self._buffer, self._at = self._buffer[self._at :] + chunk, 0
        return bool(chunk)

    def _error(self, cause: str) -> InputError:
        return InputError(self._name, cause, self._dropped_lines + self._buffer.count(b"\n", 0, self._at) + 1)


def _defined_columns(definitions: bytes) -> list[str]:
    """The first word of each comma-separated definition, up to the closing parenthesis."""
    columns: list[str] = []
    depth, at_start = 0, True
    for token in _DEFINITION_TOKEN.findall(definitions):
        if token.startswith((b"--", b"#", b"/*")):
            continue
        if at_start and not _NOT_A_COLUMN.fullmatch(token):
            columns.append(_name(token).lower())
        depth += (token == b"(") - (token == b")")
        at_start = token == b"," and depth == 0
        if depth < 0:
            break
    return columns
