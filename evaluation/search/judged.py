"""Judged queries over an index, and folds of them."""

import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from threadseek.forum.archive.reader import Archive
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.settings import Settings
from threadseek.forum.text.terms import stable_hash
from threadseek.indexer.build import builder as build
from threadseek.indexer.build.vectors import add_vectors
from threadseek.indexer.engine import Candidates, Index, Manifest
from threadseek.indexer.engines.embedded.engine import EmbeddedEngine
from threadseek.indexer.schema.search_model import SearchModel
from threadseek.search import runs
from threadseek.search.methods import Unit
from threadseek.search.runs import thread_places, threads_holding
from threadseek.search.snapshot import Snapshot

FOLDS = 5
Qrels = dict[str, dict[str, int]]


@dataclass(frozen=True)
class Judged:
    index: Index
    queries: dict[str, str]  # those that have judgments
    qrels: Qrels
    unit: Unit
    level: int = 1  # the lowest relevant grade
    given: Mapping[str, Sequence[str]] | None = None  # each query's candidates, if the task is to rerank them

    @classmethod
    def of(cls, index: Index, queries: dict[str, str], qrels: Qrels, unit: Unit, level: int = 1) -> "Judged":
        return cls(index, {query: queries[query] for query in qrels if query in queries}, qrels, unit, level)

    def relevant(self, query: str) -> set[str]:
        return {name for name, grade in self.qrels[query].items() if grade >= self.level}

    def only(self, queries: Collection[str]) -> "Judged":
        kept = {query: text for query, text in self.queries.items() if query in queries}
        return replace(self, queries=kept, qrels={query: self.qrels[query] for query in kept})

    def run(self, model: SearchModel | None = None, ranker: str = "default") -> dict[str, list[str]]:
        return self.run_on(Snapshot(self.index, model), ranker)

    def run_on(self, snapshot: Snapshot, ranker: str = "default") -> dict[str, list[str]]:
        if self.given is None:
            rankings = runs.run(snapshot, self.queries, self.unit, ranker)
        else:
            given = {query: self.given.get(query, []) for query in self.queries}
            rankings = runs.rerank(snapshot, self.queries, given, self.unit, ranker)
        return {query: list(scores) for query, scores in rankings}

    def given_threads(self, query: str) -> Candidates:
        return threads_holding(*self._places, (self.given or {}).get(query, ()))

    @cached_property
    def _places(self) -> tuple[Candidates, dict[int, int]]:
        everything = self.index.everything()
        return everything, thread_places(everything, self.unit)

    def by_thread(self, graded: bool = False) -> "Judged":
        """The same queries, with a relevant post standing for its thread; if `graded`, with its grade."""
        if self.unit == "threads":
            return self
        qrels: Qrels = {query: {} for query in self.qrels}
        for query, grades in self.qrels.items():
            for grade in sorted(set(grades.values())):
                if graded or grade >= self.level:
                    posts = (name for name in grades if grades[name] == grade)
                    threads = threads_holding(*self._places, posts).ids()
                    qrels[query] |= dict.fromkeys(threads, grade if graded else self.level)
        return replace(self, qrels=qrels, unit="threads", given=None)

    def folds(self) -> list[set[str]]:
        """Queries that share a relevant thread share a fold, so none is learned from another."""
        threads = self.by_thread()
        groups: list[tuple[set[str], set[str]]] = []
        for query in self.queries:
            members, targets = {query}, threads.relevant(query)
            for group in [group for group in groups if group[1] & targets]:
                groups.remove(group)
                members, targets = members | group[0], targets | group[1]
            groups.append((members, targets))
        random.Random(0).shuffle(groups)
        folds: list[set[str]] = [set() for _ in range(FOLDS)]
        for members, _ in sorted(groups, key=lambda group: -len(group[0])):
            min(folds, key=len).update(members)
        return [fold for fold in folds if fold]


def fitting_unit(index: Index, qrels: Qrels, asked: Unit | None, source: object) -> tuple[Unit, list[str]]:
    """Whether the judgments name threads or posts, and a warning if some name nothing."""
    names = {name for grades in qrels.values() for name in grades}
    everything = index.everything()
    unknown: dict[Unit, set[str]] = {}
    for unit in (asked,) if asked else ("threads", "posts"):
        places = thread_places(everything, unit)
        unknown[unit] = {name for name in names if stable_hash(name) not in places}
        if not unknown[unit]:
            break
    unit = min(unknown, key=lambda unit: len(unknown[unit]))
    kind = "thread" if unit == "threads" else "post"
    if len(unknown[unit]) == len(names):
        example = f", such as {min(names)!r}," if names else ""
        raise ThreadseekError(
            f"{source}: none of its ids{example} matches a {kind if asked else 'thread or post'} "
            "in the archive. Under --site NAME, ids read NAME:ID."
        )
    if unknown[unit]:
        count, example = len(unknown[unit]), min(unknown[unit])
        return unit, [
            f"{source}: {count} of {len(names)} ids, such as {example!r}, match no {kind} in the archive."
        ]
    return unit, []


@contextmanager
def scratch_index(settings: Settings, like: Manifest, variation: build.Variation) -> Iterator[Index]:
    """A temporary embedded index of the archive."""
    with TemporaryDirectory(prefix="threadseek-", ignore_cleanup_errors=True) as folder:
        engine = EmbeddedEngine(Path(folder))
        with Archive.open(settings.data_folder) as archive:
            build.rebuild(settings, archive, engine, like.model, like.fingerprint, variation)
        if like.space:
            add_vectors(settings, engine, cached_for=like.generation)
        yield engine.open()
