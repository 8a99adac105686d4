"""Queries, judgments and runs, in the formats of TREC and BEIR."""

import csv
import gzip
import html
import math
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import IO

import msgspec
import numpy as np

from threadseek.forum.errors import InputError, ThreadseekError

Queries = dict[str, str]
Qrels = dict[str, dict[str, int]]
Run = dict[str, list[str]]  # each query's results, the best first

# White space separates a TREC file's columns, so a space inside an id is written as this sign. Unlike %20
# it occurs in no real id, and every id without a space is written as it is.
SPACE_SIGN = "␣"
MOST_HEADINGS = 10
_UNWRITABLE = re.compile(rf"[^\S ]|{SPACE_SIGN}|^#?$")  # a lone # begins a comment
_ID_HEADING = re.compile(r"(?i)_?(q|query|topic|question)?[-_ ]?(id|no|num|number)|query|topic")
_TOPIC_FIELD = re.compile(r"(?is)<(num|title|desc)>\s*(?:(?:number|topic|description)\s*:)?([^<]*)")


class _BeirQuery(msgspec.Struct):
    id: str | int = msgspec.field(name="_id")
    text: str


def read_queries(path: Path) -> Queries:
    """Read `id TAB text` lines, TREC topics (their titles) or BEIR's JSON Lines."""
    text = _read_text(path)
    if re.search(r"(?im)^\s*<top>", text):
        entries = _topics(path, text)
    elif text.lstrip().startswith("{"):
        entries = _beir_queries(path, text)
    else:
        entries = _tabulated_queries(path, text)
    queries: Queries = {}
    for line, written_id, words in entries:
        query, words = _read_id(written_id), " ".join(words.split())
        if not query:
            raise InputError(path, "this query has no id", line)
        if queries.setdefault(query, words) != words:
            raise InputError(path, f"the id {query!r} already belongs to another query", line)
    if not queries:
        raise InputError(path, "holds no queries; write one a line, as id TAB text")
    return queries


def read_qrels(path: Path) -> Qrels:
    """Read TREC's `query 0 document grade` lines, or BEIR's `query document grade`."""
    qrels: Qrels = {}
    for line, fields, grade in _records(path, (4, 3), -1, "query 0 document grade"):
        query, document = _read_id(fields[0]), _read_id(fields[-2])
        if not grade.is_integer():
            raise InputError(path, f"the grade {fields[-1]} is not a whole number", line)
        if qrels.setdefault(query, {}).setdefault(document, int(grade)) != grade:
            raise InputError(path, f"{document!r} already has another grade for query {query!r}", line)
    if not qrels:
        raise InputError(path, "holds no judgments; write one a line, as: query 0 document grade")
    return qrels


def read_run(path: Path) -> Run:
    """Read `query Q0 document rank score name` lines.

    As in trec_eval, the rank is ignored: scores decide, in single precision, and then the ids, falling.
    """
    scored: dict[str, dict[str, float]] = {}
    for line, fields, score in _records(path, (6, 5), 4, "query Q0 document rank score name"):
        results = scored.setdefault(fields[0], {})
        if fields[2] in results:
            raise InputError(path, f"{fields[2]!r} is ranked twice for query {fields[0]!r}", line)
        results[fields[2]] = score
    if not scored:
        raise InputError(path, "holds no results; write one a line, as: query Q0 document rank score name")
    run = {}
    for query, results in scored.items():
        with np.errstate(over="ignore"):
            scores = np.array(list(results.values()), np.float32).tolist()
        ranked = sorted(zip(scores, results, strict=True), reverse=True)
        run[_read_id(query)] = [_read_id(document) for _, document in ranked]
    return run


def write_run(
    run: Mapping[str, Sequence[str]] | Iterable[tuple[str, Sequence[str]]], file: IO[bytes], name: str
) -> None:
    """Write rankings as they come. Scores count down to 1, so no tool can reorder ties."""
    name = _written_id(name)
    for query, ranking in run.items() if isinstance(run, Mapping) else run:
        together = "".join(ranking)
        if " " in together or SPACE_SIGN in together or not together.isprintable() or not all(ranking):
            ranking = [_written_id(document) for document in ranking]
        pieces = [f"{_written_id(query)} Q0 "] * (3 * len(ranking))
        pieces[1::3], pieces[2::3] = ranking, _line_ends(len(ranking), name)
        file.write("".join(pieces).encode())


def write_qrels(qrels: Mapping[str, Mapping[str, int]], file: IO[bytes]) -> None:
    for query, grades in qrels.items():
        for document, grade in grades.items():
            file.write(f"{_written_id(query)} 0 {_written_id(document)} {grade}\n".encode())


def write_queries(queries: Mapping[str, str], file: IO[bytes]) -> None:
    for query, text in queries.items():
        file.write(f"{_written_id(query)}\t{' '.join(text.split())}\n".encode())


@lru_cache(maxsize=128)
def _line_ends(results: int, name: str) -> list[str]:
    return [f" {rank} {results + 1 - rank} {name}\n" for rank in range(1, results + 1)]


def _written_id(identifier: str) -> str:
    if _UNWRITABLE.search(identifier):
        raise ThreadseekError(
            f"The id {identifier!r} cannot stand in a TREC file: it is empty or #, or holds {SPACE_SIGN} "
            "or white space other than plain spaces."
        )
    return identifier.replace(" ", SPACE_SIGN)


def _read_id(written: str) -> str:
    return written.strip().replace(SPACE_SIGN, " ")


def _read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text: str = file.read()
    except UnicodeDecodeError as error:
        raise InputError(path, "is not UTF-8 text; save it as UTF-8") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(path, f"cannot be read ({error})") from error
    if "\0" in text:
        raise InputError(path, "is not UTF-8 text; save it as UTF-8")
    return text


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, without empty rows."""
    return ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;|"'))


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _separators(line: str) -> tuple[str, ...]:
    """The likeliest first; "" is any white space. In a line of TREC's own shape, a comma is part of an id."""
    return (
        ("",)
        if line.split(" ")[1:2] in (["0"], ["Q0"]) and "\t" not in line and line.count(" ") > 2
        else (*"\t;,|", "")
    )


def _beir_columns(line: str) -> list[int] | None:
    """Where the query, the document and the grade stand, if this line is BEIR's header."""
    headings = [re.sub("[^a-z]", "", heading.lower()) for heading in re.split(r"[\t;,|]", line)]
    wanted = ("queryid", "corpusid", "score")
    return [headings.index(name) for name in wanted] if set(wanted) <= set(headings) else None


def _number(written: str) -> float | None:
    try:
        number = float(written.replace(",", "."))
    except ValueError:
        return None
    return None if math.isnan(number) else number


def _records(
    path: Path, widths: tuple[int, ...], numeric: int, shape: str
) -> Iterator[tuple[int, list[str], float]]:
    """Each line's number, its fields, and the value of the `numeric` one.

    The first record fixes the separator and the width. Above it may stand titles and headings.
    """
    lines = ((number, line) for number, line in _lines(_read_text(path)) if not line.startswith("# "))

    opening = list(islice(lines, MOST_HEADINGS + 1))
    named = next(filter(None, (_beir_columns(line) for _, line in opening)), None)

    def split(line: str, separator: str) -> list[str]:
        cells = _cells(line, separator) if separator else line.split()
        if named:
            cells = [cells[column] for column in named if column < len(cells)]
        return [cell for cell in cells if cell] if separator else cells

    def refusal(number: int, line: str) -> InputError:
        return InputError(path, f"expected `{shape}`, but found {line.strip()[:80]!r}", number)

    layouts = (
        (place, separator, len(fields))
        for place, (_, line) in enumerate(opening)
        for separator in _separators(line)
        if len(fields := split(line, separator)) in widths and _number(fields[numeric]) is not None
    )
    if not opening:
        return
    if not (layout := next(layouts, None)):
        raise refusal(*opening[0])
    first, separator, width = layout
    for number, line in opening[:first]:  # a damaged record must not pass for a heading
        fields = split(line, separator)
        if fields[1:2] in (["0"], ["Q0"]) or (
            len(fields) > 1 and separator and any(map(str.isdigit, fields))
        ):
            raise refusal(number, line)
    for number, line in chain(opening[first:], lines):
        fields = split(line, separator)
        if len(fields) != width:
            fields = line.split()  # tabs and spaces are often mixed
        value = _number(fields[numeric]) if len(fields) == width else None
        if value is None:
            raise refusal(number, line)
        yield number, fields, value


def _topics(path: Path, text: str) -> Iterator[tuple[int, str, str]]:
    preamble, *topics = re.split("(?i)<top>", text)
    line = 1 + preamble.count("\n")
    for topic in topics:
        fields = {tag.lower(): html.unescape(value).strip() for tag, value in _TOPIC_FIELD.findall(topic)}
        words = fields.get("title") or fields.get("desc")
        if not words:
            raise InputError(path, "this topic has neither a <title> nor a <desc>", line)
        yield line, fields.get("num", ""), words
        line += topic.count("\n")


def _beir_queries(path: Path, text: str) -> Iterator[tuple[int, str, str]]:
    for number, line in _lines(text):
        try:
            query = msgspec.json.decode(line, type=_BeirQuery)
        except msgspec.DecodeError as error:
            raise InputError(path, f'expected {{"_id": …, "text": …}} ({error})', number) from error
        yield number, str(query.id), query.text


def _tabulated_queries(path: Path, text: str) -> Iterator[tuple[int, str, str]]:
    lines = [(number, line) for number, line in _lines(text) if not line.startswith("# ")]
    # Commas are common in queries, so another separator than the tab must be on nearly every line.
    usual = (mark for mark in ";,|" if sum(mark in line for _, line in lines) > 0.8 * len(lines))
    separator = "\t" if "\t" in text else next(usual, "\t")
    rows = [(number, *_split_query(line, separator)) for number, line in lines]
    headings = [
        place for place, (_, query, _) in enumerate(rows[:MOST_HEADINGS]) if _ID_HEADING.fullmatch(query)
    ]
    rows = rows[headings[0] + 1 if headings else 0 :]
    while len(rows) > 1 and rows[0][2] == "" and " " in rows[0][1]:  # a spreadsheet's title row
        del rows[0]
    for number, query, words in rows:
        if words is None:
            raise InputError(path, f"expected `id TAB text`, but found no tab in {query[:80]!r}", number)
        yield number, query, words


def _split_query(line: str, separator: str) -> tuple[str, str | None]:
    """A quotation mark is text, unless it encloses a whole cell as a spreadsheet's does."""

    def unquoted(cell: str) -> str:
        enclosed = re.fullmatch(r'"((?:[^"]|"")*)"', cell := cell.strip(f" {separator}"))
        return enclosed[1].replace('""', '"') if enclosed else cell

    query, found, words = line.partition(separator)
    return unquoted(query), unquoted(words) if found else None
