"""What a researcher brings: queries, judgments and methods, as files or as Python's own values."""

import math
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from threadseek.evaluation import trec
from threadseek.evaluation.report import files_by_name
from threadseek.forum.errors import InputError, ThreadseekError

Input = TypeVar("Input")

File = str | os.PathLike[str]
Ranking = Iterable[str] | Mapping[str, float]  # ids in order, or with scores
GivenQueries = File | Mapping[str, str]
GivenQrels = File | Mapping[str, Mapping[str, int]]
GivenRun = File | Mapping[str, Ranking] | Iterator[tuple[str, Ranking]]


def as_path(given: object) -> Path | None:
    return Path(given) if isinstance(given, str | os.PathLike) else None


def as_queries(given: GivenQueries) -> trec.Queries:
    if path := as_path(given):
        return trec.read_queries(path)
    queries = _by_id(given, "queries", "query ids to texts")
    for query, text in queries.items():
        if not isinstance(text, str):
            raise InputError("queries", f"query {query!r} is {type(text).__name__}, not text")
    return queries


def as_qrels(given: GivenQrels) -> trec.Qrels:
    if path := as_path(given):
        return trec.read_qrels(path)
    qrels: trec.Qrels = {}
    for query, judged in _by_id(given, "qrels", "query ids to their grades").items():
        source = f"qrels, query {query!r}"
        grades = _numbers(_by_id(judged, source, "ids to grades"), source)
        if not all(grade.is_integer() for grade in grades.values()):
            raise InputError(source, "a grade is not a whole number")
        qrels[query] = {name: int(grade) for name, grade in grades.items()}
    return qrels


def as_run(given: GivenRun, name: str) -> trec.Run:
    if path := as_path(given):
        return trec.read_run(path)
    rankings = _by_id(dict(given) if isinstance(given, Iterator) else given, name, "query ids to rankings")
    return {query: _ranking(found, f"{name}, query {query!r}") for query, found in rankings.items()}


def run_of(
    method: GivenRun | Callable[[Input], Ranking], name: str, inputs: Iterable[tuple[str, Input]]
) -> trec.Run:
    """A function is called on the input of each query id."""
    return as_run({query: method(each) for query, each in inputs} if callable(method) else method, name)


def named_runs(files: Sequence[Path], taken: Collection[str]) -> dict[str, Path]:
    """Run files under their names, or their whole paths where a name would stand for two systems."""
    names = [*taken, *(file.name for file in set(files))]
    return {file.name if names.count(file.name) == 1 else str(file.resolve()): file for file in files}


def data_files(data: Mapping[str, object], own: Mapping[str, object] = {}) -> dict[str, Path | str]:
    """For a report's provenance: the files, own runs among them, and a digest of the data that is no file."""
    paths = [path for given in (*data.values(), *own.values()) if (path := as_path(given))]
    return {
        **files_by_name(paths),
        **{
            name: "sha256:" + sha256(msgspec.json.encode(given)).hexdigest()
            for name, given in data.items()
            if given is not None and not as_path(given)
        },
    }


def choose_methods(
    built_in: Sequence[str], asked: Iterable[str], own: Mapping[str, object], baseline: str | None
) -> tuple[list[str], str | None]:
    """The built-in methods to run, the baseline among them, and the baseline's name. A run's path will do."""
    if clash := [name for name in own if name in built_in]:
        raise ThreadseekError(f"{clash[0]!r} is the name of a built-in method. Call yours something else.")
    asked = [asked] if isinstance(asked, str) else list(asked)
    if unknown := [name for name in asked if name not in built_in]:
        raise ThreadseekError(f"The method {unknown[0]!r} is not one of: {', '.join(built_in)}.")
    if baseline is not None and baseline not in own:
        files = {path.resolve(): name for name, method in own.items() if (path := as_path(method))}
        baseline = baseline.lower() if baseline.lower() in built_in else files.get(Path(baseline).resolve())
        if baseline is None:
            raise ThreadseekError(f"The baseline must be one of: {', '.join([*built_in, *own])}.")
    return [name for name in built_in if name in (*asked, baseline)], baseline


def _ranking(found: Any, source: str) -> list[str]:
    if hasattr(found, "items"):
        return trec.ranked(_numbers(_by_id(found, source, "ids to scores"), source))
    ranking = list(found) if isinstance(found, Iterable) and not isinstance(found, str | set) else [None]
    if not all(isinstance(name, str) or hasattr(name, "__index__") for name in ranking):
        raise InputError(source, "expected a list of ids, the best first, or a dict of ids to scores")
    if len(set(ranking)) < len(ranking):
        raise InputError(source, "an id is ranked twice")
    return list(map(str, ranking))


def _by_id(given: Any, source: str, contents: str) -> dict[str, Any]:
    if not hasattr(given, "items"):
        raise InputError(source, f"expected a dict of {contents}, not {type(given).__name__}")
    return {str(key): value for key, value in given.items()}


def _numbers(values: Mapping[str, Any], source: str) -> dict[str, float]:
    for name, value in values.items():
        if not hasattr(value, "__float__") or math.isnan(value):
            raise InputError(source, f"{name!r} has {value!r}, which is not a number")
    return {name: float(value) for name, value in values.items()}
