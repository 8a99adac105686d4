"""Rows of a JSON Lines or CSV file, as programs and spreadsheets save them."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from threadseek.forum.errors import InputError
from threadseek.forum.importers.io.backslashes import Dialect, choose_dialect
from threadseek.forum.importers.io.files import MAX_LINE_CHARACTERS, read_lines

Row = dict[str, Any]
NumberedRows = Iterator[tuple[int, Row]]

SEPARATORS = ",;\t|"
EMPTY_CELLS = frozenset({"", "NULL"})  # as databases export a missing value
MAX_TITLE_LINES = 30  # above a CSV file's header
ESCAPED_MARK = re.compile(r'\\[",;|\t\r\n]')
BACKSLASH_REMEDY = (
    "it seems to use backslash escapes, which are read only from a file that uses them throughout. "
    'Export it with quotation marks doubled ("")'
)
HALF_CHARACTER = re.compile("[\ud800-\udfff]")

_decode = msgspec.json.Decoder().decode


def read_rows(
    path: Path, encoding: str, required: Iterable[str], canonical: Callable[[str], str]
) -> NumberedRows:
    """With their line numbers. A CSV header is the first line whose `canonical` names hold `required`."""
    lines = read_lines(path, encoding)
    start: list[str] = []
    for line in lines:
        start.append(line)
        if not line.isspace():
            break
    else:
        raise InputError(path, "the file is empty")
    if "\0" in start[-1][:4]:
        raise InputError(path, f"this is not {encoding} text; if it is UTF-16, pass --encoding utf-16")
    if start[-1].lstrip().startswith("{"):
        return json_rows(path, chain(start, lines))
    if re.match(r"\s*\[\s*(\{|\]|$)", start[-1]):
        raise InputError(path, "this is one JSON array, not JSON Lines; convert it with `jq -c '.[]'`")
    start += islice(lines, MAX_TITLE_LINES)
    needed = set(required)
    header, separator = _find_header(path, start, needed, canonical)
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    dialect = Dialect(separator, padded=f"{separator} " in start[header])
    if path.is_file():  # a pipe cannot be read again
        dialect = choose_dialect(dialect, lambda: islice(read_lines(path, encoding), header, None))
    rest = chain(start[header:], lines)
    return _csv_rows(path, rest, header, dialect, lambda name: canonical(name) in needed)


def json_rows(path: Path, lines: Iterable[str]) -> NumberedRows:
    for number, line in enumerate(lines, 1):
        try:
            row = _decode(line)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            if not line.strip(" \t\r\n\x1a\ufeff"):
                continue
            row = _decode_leniently(path, line, number)
        if not isinstance(row, dict):
            raise InputError(path, "each line must hold one JSON object", number)
        yield number, row


def _decode_leniently(path: Path, line: str, number: int) -> Any:
    """Accept what Python and JavaScript write beyond the standard: NaN, and half of a cut emoji."""
    try:
        row = json.loads(line.lstrip("\ufeff"), parse_constant=lambda _: None, strict=False)
        return _decode(HALF_CHARACTER.sub("\ufffd", json.dumps(row, ensure_ascii=False)))
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.pos + 1}"
        raise InputError(path, f"not valid JSON ({cause}); each line must hold one object", number) from error
    except (ValueError, RecursionError) as error:
        raise InputError(path, "the JSON is nested too deeply or holds too large a number", number) from error


def _find_header(
    path: Path, lines: list[str], required: set[str], canonical: Callable[[str], str]
) -> tuple[int, str]:
    """The header's index in `lines`, and its separator."""
    missing, closest = required, 0
    for index, line in enumerate(lines):
        for separator in SEPARATORS:
            names = {canonical(cell.strip().strip("\"'")) for cell in line[:10_000].split(separator)}
            if required <= names:
                return index, separator
            if len(required - names) < len(missing):
                missing, closest = required - names, index
    if missing == required:
        cause = f"this is neither JSON Lines nor CSV with the columns {', '.join(sorted(required))}"
        raise InputError(path, f"{cause}; if it is another kind of source, name it with --format")
    raise InputError(path, f"the header has no column {' or '.join(sorted(missing))}", closest + 1)


def _csv_rows(
    path: Path, lines: Iterator[str], skipped: int, dialect: Dialect, is_required: Callable[[str], bool]
) -> NumberedRows:
    """An empty cell is left out of its row, unless its column is required."""
    number = skipped + 1
    row_lines: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            row_lines.append(line)
            yield line

    def refusal(cause: str, remedy: str) -> InputError:
        if any(map(ESCAPED_MARK.search, row_lines)):
            remedy = BACKSLASH_REMEDY
        return InputError(path, f"{cause}; {remedy}", number)

    records = dialect.records(noted())
    try:
        header = next(records)
        names = [name.strip() for name in header]
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise InputError(path, f"the header has the column {repeated[0]} twice", number)
        kept = set(filter(is_required, names))
        width = max(index + 1 for index, name in enumerate(names) if name) if any(names) else 0
        for cells in chain([header], records):
            if any(map(str.strip, cells)) and cells != header:  # joined files repeat their header
                broken = not dialect.escaped and row_lines[-1].rstrip("\r\n").endswith("\\")
                if any(map(str.strip, cells[width:])) or (broken and len(cells) < width):
                    cause = f"the row has {len(cells)} cells and the header {width}"
                    raise refusal(cause, f"a text that holds {dialect.separator!r} needs quotes")
                texts = ("" if cell == "\\N" else cell for cell in cells)
                named = ((name, cell) for name, cell in zip(names, texts, strict=False) if name)
                yield number, {name: cell for name, cell in named if name in kept or cell not in EMPTY_CELLS}
            number += len(row_lines)
            row_lines.clear()
    except csv.Error as error:
        raise refusal(f"not valid CSV ({error})", "check the quotation marks") from error
