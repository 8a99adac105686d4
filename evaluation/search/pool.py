"""The pooled top results of several runs, and the file that holds their grades."""

import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from threadseek.evaluation.trec import SPACE_SIGN, Qrels, write_qrels
from threadseek.forum.arrays.files import replacing
from threadseek.forum.errors import InputError
from threadseek.forum.text.terms import stable_hash

_JUDGMENT = re.compile(rb"\s*(\S+)\s+Q?0\s+(\S+)\s+(-?[0-9]{1,9})\s*")


class Item(NamedTuple):
    query: str
    result: str


def pool(runs: Iterable[Mapping[str, Sequence[str]]], queries: Iterable[str], depth: int) -> list[Item]:
    """Query by query, in an order that tells neither the run nor the rank."""
    results: dict[str, set[str]] = {query: set() for query in queries}
    for run in runs:
        for query, names in results.items():
            names.update(run.get(query, ())[:depth])
    return [
        Item(query, name)
        for query, names in results.items()
        for name in sorted(names, key=lambda name: stable_hash(f"{query} {name}"))
    ]


class Grades:
    """A qrels file that is replaced, whole, at each grade. What else it holds or gains meanwhile stays."""

    def __init__(self, path: Path, earlier: Qrels) -> None:
        """`earlier` are judgments from another file, which fill the gaps of this one."""
        self.path, self._writing = path, threading.Lock()
        qrels = self.read()
        for query, grades in earlier.items():
            qrels[query] = grades | qrels.get(query, {})
        self._write(qrels)  # a folder that takes no writes is reported before anything is judged

    def read(self) -> Qrels:
        """Only the form that is written back is read, so that no comment or column is lost."""
        qrels: Qrels = {}
        content = self.path.read_bytes().removeprefix(b"\xef\xbb\xbf") if self.path.exists() else b""
        for number, line in enumerate(content.splitlines(), 1):
            if not line.strip():
                continue
            try:
                query, result, grade = _judgment(line)
                if qrels.setdefault(query, {}).setdefault(result, grade) != grade:
                    raise ValueError(f"{result!r} already has another grade for query {query!r}")
            except ValueError as error:
                remedy = "name a new file with --qrels, and give this one as --start-from"
                raise InputError(self.path, f"{error}; {remedy}", number) from error
        return qrels

    def set(self, item: Item, grade: int) -> Qrels:
        with self._writing:
            qrels = self.read()
            qrels.setdefault(item.query, {})[item.result] = grade
            self._write(qrels)
        return qrels

    def _write(self, qrels: Qrels) -> None:
        with replacing(self.path.resolve()) as file:
            write_qrels(qrels, file)


def _judgment(line: bytes) -> tuple[str, str, int]:
    if not (match := _JUDGMENT.fullmatch(line)):
        raise ValueError("this is not a plain `query 0 document grade`, and would be lost in saving")
    query, result = (written.decode().replace(SPACE_SIGN, " ") for written in match.group(1, 2))
    return query, result, int(match[3])
