"""Queries, judgments and runs, in the formats of TREC and BEIR."""

import html
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from threadseek.evaluation import tables
from threadseek.forum.errors import InputError, ThreadseekError
from threadseek.forum.importers.io.files import open_bytes

Queries = dict[str, str]
Qrels = dict[str, dict[str, int]]
Run = dict[str, list[str]]  # each query's results, the best first

QUERIES_A_WRITE = 16

# White space separates a TREC file's columns, so a space inside an id is written as this sign. Unlike %20
# it occurs in no real id, and every id without a space is written as it is.
SPACE_SIGN = "␣"
_UNWRITABLE = re.compile(rf"[^\S ]|{SPACE_SIGN}|^#?$")  # a lone # begins a comment
_TOPIC_FIELD = re.compile(r"(?is)<(num|title|desc)>\s*(?:(?:number|topic|description)\s*:)?([^<]*)")


class _Shape(NamedTuple):
    description: str
    columns: dict[int, list[int]]  # of the query, the document and the number, by the width of a bare row
    headings: tuple[str, ...]  # what a header calls the number


_JUDGMENT = _Shape("query 0 document grade", {4: [0, 2, 3], 3: [0, 1, 2]}, tables.GRADE)
_RESULT = _Shape("query Q0 document rank score name", {6: [0, 2, 4], 5: [0, 2, 4]}, tables.SCORE)
_Record = tuple[int, str, str, float]  # the line, the query, the document, and the grade or score


class _BeirQuery(msgspec.Struct):
    id: str | int = msgspec.field(name="_id")
    text: str


def read_queries(path: Path) -> Queries:
    """Read `id TAB text` lines, TREC topics (their titles) or BEIR's JSON Lines."""
    text = _read_text(path)
    if re.search(r"(?im)^[ \t]*<top>", text):
        entries = _topics(path, text)
    elif text.lstrip().startswith("{"):
        entries = _beir_queries(path, text)
    else:
        entries = tables.tabulated_queries(path, text)
    listed = list(entries)
    whole = tables.whole_numbers(written_id for _, written_id, _ in listed)
    queries: Queries = {}
    for line, written_id, words in listed:
        query, words = _read_id(whole.get(written_id, written_id)), " ".join(words.split())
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
    for line, query, document, grade in _records(path, _JUDGMENT):
        if not grade.is_integer():
            raise InputError(path, f"the grade {grade} is not a whole number", line)
        if qrels.setdefault(query, {}).setdefault(document, int(grade)) != grade:
            raise InputError(path, f"{document!r} already has another grade for query {query!r}", line)
    if not qrels:
        raise InputError(path, "holds no judgments; write one a line, as: query 0 document grade")
    return qrels


def read_run(path: Path) -> Run:
    """Read `query Q0 document rank score name` lines. As in trec_eval, the rank is ignored."""
    scored: dict[str, dict[str, float]] = {}
    for line, query, document, score in _records(path, _RESULT):
        results = scored.setdefault(query, {})
        if document in results:
            raise InputError(path, f"{document!r} is ranked twice for query {query!r}", line)
        results[document] = score
    if not scored:
        raise InputError(path, "holds no results; write one a line, as: query Q0 document rank score name")
    return {query: ranked(results) for query, results in scored.items()}


def ranked(scores: Mapping[str, float]) -> list[str]:
    """trec_eval 10's order: by score, in double precision, and then by falling id."""
    return sorted(scores, key=lambda name: (scores[name], name.replace(" ", SPACE_SIGN)), reverse=True)


def write_run(rankings: Iterable[tuple[str, Mapping[str, float]]], file: IO[bytes], name: str) -> None:
    """Write the queries' results in their order and with their scores, a few at a time as they come."""
    lines = _run_lines(rankings, name)
    while some := list(islice(lines, QUERIES_A_WRITE)):
        file.write("".join(some).encode())


def _run_lines(rankings: Iterable[tuple[str, Mapping[str, float]]], name: str) -> Iterator[str]:
    ending = f" {_written_id(name)}\n"
    for query, scores in rankings:
        ranking, together = list(scores), "".join(scores)
        if " " in together or SPACE_SIGN in together or not together.isprintable() or not all(ranking):
            ranking = [_written_id(document) for document in ranking]
        if ranking:
            pieces = [f"{_written_id(query)} Q0 ", "", "", "", ending] * len(ranking)
            pieces[1::5], pieces[2::5] = ranking, _ranks(len(ranking))
            pieces[3::5] = msgspec.json.encode(list(scores.values()))[1:-1].decode().split(",")
            yield "".join(pieces)


def write_qrels(qrels: Mapping[str, Mapping[str, int]], file: IO[bytes]) -> None:
    for query, grades in qrels.items():
        for document, grade in grades.items():
            file.write(f"{_written_id(query)} 0 {_written_id(document)} {grade}\n".encode())


def write_queries(queries: Mapping[str, str], file: IO[bytes]) -> None:
    for query, text in queries.items():
        file.write(f"{_written_id(query)}\t{' '.join(text.split())}\n".encode())


@lru_cache(maxsize=128)
def _ranks(results: int) -> list[str]:
    return [f" {rank} " for rank in range(1, results + 1)]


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
        with open_bytes(path) as file:
            text = io.TextIOWrapper(file, "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(path, "is not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:
        raise InputError(path, "is not UTF-8 text; save it as UTF-8")
    return text.replace("\n\ufeff", "\n").removesuffix("\x1a")  # files that were joined, or ended by DOS


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, without empty rows."""
    return ((number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;|"'))


def _separators(line: str) -> tuple[str, ...]:
    """The likeliest first; " " is any white space. In TREC's own shape, a comma is part of an id."""
    return (
        (" ",)
        if line.split(" ")[1:2] in (["0"], ["Q0"]) and "\t" not in line and line.count(" ") > 2
        else (*tables.SEPARATORS, " ")
    )


def _number(written: str) -> float | None:
    try:
        number = float(written.replace(",", "."))
    except ValueError:
        return None
    return None if math.isnan(number) else number


def _records(path: Path, shape: _Shape) -> Iterator[_Record]:
    text = _read_text(path)
    wanted = (tables.QUERY_ID, tables.DOCUMENT, shape.headings)
    header = tables.find_header(
        text, (*tables.SEPARATORS, " "), lambda names: tables.named_columns(names, *wanted)
    )
    records = list(_named_records(path, text, shape, *header) if header else _bare_records(path, text, shape))
    queries = tables.whole_numbers(record[1] for record in records)
    documents = tables.whole_numbers(record[2] for record in records)
    for line, query, document, value in records:
        yield line, _read_id(queries.get(query, query)), _read_id(documents.get(document, document)), value


def _refusal(path: Path, shape: _Shape, number: int, line: str) -> InputError:
    return InputError(path, f"expected `{shape.description}`, but found {line.strip()[:80]!r}", number)


def _named_records(
    path: Path, text: str, shape: _Shape, separator: str, header: tables.Row, columns: list[int]
) -> Iterator[_Record]:
    for row in tables.rows(text, separator):
        if row.line > header.line and row.cells != header.cells:
            query, document, written = (row.cells[at] if at < len(row.cells) else "" for at in columns)
            if not query or not document:
                raise _refusal(path, shape, row.line, separator.join(row.written))
            if (value := _number(written)) is None:
                cause = f"expected a number under {header.cells[columns[2]]}, but found {written[:80]!r}"
                raise InputError(path, cause, row.line)
            yield row.line, query, document, value


def _bare_records(path: Path, text: str, shape: _Shape) -> Iterator[_Record]:
    """The first record fixes the separator and the width. Above it may stand titles and headings."""
    lines = ((number, line) for number, line in _lines(text) if not line.startswith("# "))
    if not (opening := list(islice(lines, tables.MOST_HEADINGS + 1))):
        return

    def split(line: str, separator: str) -> list[str]:
        if separator == " ":
            return line.split()
        return [cell for row in tables.rows(line, separator) for cell in row.cells if cell]

    layouts = (
        (place, separator, len(fields))
        for place, (_, line) in enumerate(opening)
        for separator in _separators(line)
        if len(fields := split(line, separator)) in shape.columns
        and _number(fields[shape.columns[len(fields)][2]]) is not None
    )
    if not (layout := next(layouts, None)):
        raise _refusal(path, shape, *opening[0])
    first, separator, width = layout
    for number, line in opening[:first]:  # a damaged record must not pass for a heading
        fields = split(line, separator)
        if fields[1:2] in (["0"], ["Q0"]) or (
            len(fields) > 1 and separator != " " and any(map(str.isdigit, fields))
        ):
            raise _refusal(path, shape, number, line)
    query, document, numeric = shape.columns[width]
    for number, line in chain(opening[first:], lines):
        fields = split(line, separator)
        if len(fields) != width:
            fields = line.split()  # tabs and spaces are often mixed
        value = _number(fields[numeric]) if len(fields) == width else None
        if value is None:
            raise _refusal(path, shape, number, line)
        yield number, fields[query], fields[document], value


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
