"""Search models that have not seen the queries they are measured on, and the encoder alone beside them."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from threadseek.evaluation.measures import means
from threadseek.evaluation.search.judged import FOLDS, Judged, scratch_index
from threadseek.evaluation.search.tuning import Run
from threadseek.forum.text.terms import stable_hash
from threadseek.indexer.build.builder import Variation
from threadseek.indexer.engine import Index
from threadseek.indexer.schema.search_model import BOTH, FORUM, WORDS, SearchModel
from threadseek.search.snapshot import Snapshot
from training.search import Course, snapshot_of, sources, untrained
from training.search_data import Forums

NAMES = {WORDS: "`words`", FORUM: '`default`, with `model = "none"`', BOTH: "**`default`**"}


class HeldOut:
    """Five models of each kind, fitted as the shipped one is. Each has missed a fifth of every set."""

    def __init__(self, forums: Forums) -> None:
        self.forums, taught, start = forums, list(sources(forums)), untrained(forums)
        # Queries that share a target share a fold.
        grouped = {"links": forums.links()[0].folds(), "travel": forums.travel().folds()}
        self._folds = {
            (name, query): at for name in grouped for at, fold in enumerate(grouped[name]) for query in fold
        }
        queries = [(source.name, query) for source in taught for query in source.judged.queries]
        self.models: dict[str, list[SearchModel]] = {}
        for kind in NAMES:
            course = Course(taught, start, kind)
            self.models[kind] = [
                course.fit({key for key in queries if self.fold(*key) == at}) for at in range(FOLDS)
            ]

    def fold(self, name: str, query: str) -> int:
        return self._folds.get((name, query), stable_hash(query) % FOLDS)

    def parts(self, name: str, judged: Judged, kind: str) -> Iterator[tuple[Snapshot, Judged]]:
        for at, model in enumerate(self.models[kind]):
            part = judged.only([query for query in judged.queries if self.fold(name, query) == at])
            yield snapshot_of(judged, model, kind), part

    def run(self, name: str, judged: Judged, kind: str) -> Run:
        parts = self.parts(name, judged, kind)
        return {query: found for snapshot, part in parts for query, found in part.run_on(snapshot).items()}


@cache
def held_out(data: Path) -> HeldOut:
    return HeldOut(Forums(data))


def without_trees(forums: Forums, measure: Callable[[Index], list[float]]) -> list[float]:
    """On a full rebuild of the Slicer forum in which every reply's parent is the first post."""
    like = forums.index("slicer").manifest
    with scratch_index(forums.settings("slicer"), like, Variation(trees="first")) as index:
        return measure(index)


def score(run: Run, judged: Judged, measure: str = "MAP") -> float:
    return means(run, judged.qrels, [measure], judged.level)[measure]
