"""Tables of queries, judgments and results, as people type them and spreadsheets save them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

from threadseek.forum.errors import InputError

MOST_HEADINGS = 10  # rows above the data
SEPARATORS = "\t;,|"

# What headers call each column, the surest name first. Case, spaces and punctuation do not count.
QUERY_ID = (
    *("qid", "queryid", "topicid", "questionid", "queryno", "querynum", "querynumber", "topicno"),
    *("topicnum", "topicnumber", "questionno", "questionnumber", "id", "no", "nr", "num", "number", "#"),
    *("nummer", "numero", "número", "numéro", "topic", "query", "question", "q"),
)
QUERY_TEXT = ("query", "querytext", "text", "title", "question", "questiontext", "topic", "description")
DOCUMENT = (
    "docno",
    "corpusid",
    "docid",
    "documentid",
    "postid",
    "threadid",
    "document",
    "doc",
    "post",
    "thread",
)
GRADE = ("relevance", "grade", "label", "rel", "judgment", "judgement", "relevant", "score")
SCORE = ("score", "similarity", "sim")

_WHOLE_FLOAT = re.compile(r"(\d+)[.,]0+")
_DECIMAL = re.compile(r"\d+[.,]\d+")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: list[str]
    written: list[str]  # the same, with their quotation marks and spaces


def rows(text: str, separator: str) -> Iterator[Row]:
    """Without comments and empty rows. A quotation mark is text, unless it encloses a whole cell."""
    cell, position, line = _cell_pattern(separator), 0, 1
    while position < len(text):
        end = text.find("\n", position) % (len(text) + 1)
        plain = text[position:end]
        if plain.startswith("# "):
            cells, written = [], []
        elif '"' not in plain or separator == " ":
            written = plain.split(separator.strip(" ") or None)
            cells = [each.strip() for each in written]
        else:
            cells, written, end = [], [], position - 1
            while (not cells or text[end : end + 1] == separator) and (match := cell.match(text, end + 1)):
                cells.append((match[0] if match[1] is None else match[1].replace('""', '"')).strip())
                written.append(match[0])
                end = match.end()
        if any(cells):
            yield Row(line, cells, written)
        position, line = end + 1, line + 1 + text.count("\n", position, end)


def find_header(
    text: str, separators: Iterable[str], choose: Callable[[list[str]], list[int] | None]
) -> tuple[str, Row, list[int]] | None:
    """The separator, the header and the wanted columns, which `choose` finds among a row's plain names."""
    found = (
        (separator, row, columns)
        for separator in separators
        for row in islice(rows(text, separator), MOST_HEADINGS)
        if (columns := choose([re.sub(r"[^\w#]|_", "", cell).lower() for cell in row.cells]))
    )
    return min(found, key=lambda header: header[1].line, default=None)


def named_columns(names: list[str], *wanted: Sequence[str]) -> list[int] | None:
    """A different column for each of `wanted`, or None if one is missing."""
    columns: list[int] = []
    for choices in wanted:
        free = [names.index(name) for name in choices if name in names and names.index(name) not in columns]
        if not free:
            return None
        columns.append(free[0])
    return columns


def whole_numbers(column: Iterable[str]) -> dict[str, str]:
    """Table libraries write the id 7 as 7.0. Beside an id such as 7.1, it is an id in its own right."""
    decimals = {id_: _WHOLE_FLOAT.fullmatch(id_) for id_ in set(column) if _DECIMAL.fullmatch(id_)}
    return {id_: whole[1] for id_, whole in decimals.items() if whole} if all(decimals.values()) else {}


def _query_columns(names: list[str]) -> list[int] | None:
    """Where the id and the text stand, if these are a header's names. One of them may be in any language."""
    for id_name in QUERY_ID:
        if columns := named_columns(names, [id_name], QUERY_TEXT):
            return columns
    others = [place for place, name in enumerate(names) if name and name not in QUERY_ID]
    if len(names) > 1 and names[0] in QUERY_ID and names[0] != "q":  # which is as likely a query's id
        return [0, others[0] if others else 1]
    return None


def tabulated_queries(path: Path, text: str) -> Iterator[tuple[int, str, str]]:
    """Each query's line, id and text."""
    if header := find_header(text, SEPARATORS, _query_columns):
        separator, names, (id_column, text_column) = header
        body = [row for row in rows(text, separator) if row.line > names.line and row.cells != names.cells]
        is_last = not any(names.cells[text_column + 1 :])
    else:
        separator, id_column, text_column, is_last = _query_separator(text), 0, 1, True
        body = list(rows(text, separator))
        while len(body) > 1 and " " in body[0].cells[0] and body[0].cells[1:] and not any(body[0].cells[1:]):
            del body[0]  # a spreadsheet's title row
    for row in body:
        if len(row.cells) <= max(id_column, text_column):
            found = separator.join(row.written)[:80]
            raise InputError(path, f"expected `id TAB text`, but found no tab in {found!r}", row.line)
        words = row.cells[text_column]
        if is_last and separator == "\t":  # several tabs may align the texts
            words = next(filter(None, row.cells[text_column:]), "")
        elif is_last and words == row.written[text_column].strip():  # a typed comma belongs to the query
            words = separator.join(row.written[text_column:]).strip(f" {separator}")
        elif header and separator != "\t" and any(row.cells[len(names.cells) :]):
            cause = f"the row has more cells than the header; a query that holds {separator!r} needs quotes"
            raise InputError(path, cause, row.line)
        yield row.line, row.cells[id_column], words


def _query_separator(text: str) -> str:
    """Commas are common in queries, so another separator than the tab must be in nearly every row."""
    for separator in "" if "\t" in text else ";,|":
        parted = [len(row.cells) > 1 for row in rows(text, separator)]
        if sum(parted) > 0.8 * len(parted):
            return separator
    return "\t"


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    # In a typed file, a stray quotation mark must not swallow the rows below it.
    line_break = r"\n(?!\S+\t)" if separator == "\t" else r"\n"
    return re.compile(rf' *"((?:[^"\n]|""|{line_break})*+)" *(?={mark}|\n|\Z)|[^{mark}\n]*')
