"""Tune the smoothing and the reranker, and measure the result by cross-validation."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import msgspec
import numpy as np

from threadseek.evaluation.measures import per_query
from threadseek.evaluation.search import fitting
from threadseek.evaluation.search.judged import Judged
from threadseek.evaluation.search.known_items import KNOWN_ITEM_WEIGHT, known_items
from threadseek.forum.progress import progress
from threadseek.indexer.schema.conditions import UNCONDITIONAL
from threadseek.indexer.schema.search_model import SearchModel
from threadseek.indexer.smoothing import Smoothing
from threadseek.search.query.terms import read_words
from threadseek.search.rank.baselines import Baselines
from threadseek.search.snapshot import Snapshot

GRID: Mapping[str, Sequence[float]] = {
    "collection": (0.3, 0.6, 0.85),
    "dialogue": (0.1, 0.3),
    "title": (0.1, 0.3),
    "post_padding": (12.0, 30.0, 120.0),
}
POOL_THREADS = 100
Run = dict[str, list[str]]


class SmoothingSearch:
    """The average precision of each query under each smoothing of a grid, among the engine's best threads."""

    def __init__(
        self,
        judged: Judged,
        start: Smoothing,
        ranker: str = "dialogue",
        grid: Mapping[str, Sequence[float]] = GRID,
    ) -> None:
        """If the grid gains nothing, the first choice stays."""
        self._choices = [
            start._replace(**dict(zip(grid, values, strict=True))) for values in product(*grid.values())
        ]
        if all(len(values) > 1 for values in grid.values()):
            self._choices.insert(0, start)
        self._queries = list(judged.queries)
        index, rankers = judged.index, [Baselines(judged.index, smoothing) for smoothing in self._choices]
        found: list[Run] = [{} for _ in rankers]
        with progress("Tuning the smoothing", len(self._queries), "queries") as advance:
            for query, words in zip(
                self._queries, read_words(list(judged.queries.values()), index), strict=True
            ):
                pool = index.top_threads(words.weighted(), UNCONDITIONAL, POOL_THREADS)
                for baselines, run in zip(rankers, found, strict=True):
                    best = baselines.rank_among(pool, ranker, words, judged.unit != "threads", POOL_THREADS)
                    run[query] = (best.threads() if judged.unit == "threads" else best).ids()
                advance(1)
        qrels = judged.only(self._queries).qrels
        self._precisions = np.array([per_query(run, qrels, ["MAP"], judged.level)["MAP"] for run in found])

    def best(self, held_out: Collection[str] = ()) -> Smoothing:
        training = [query not in held_out for query in self._queries]
        return self._choices[int(self._precisions[:, training].sum(1).argmax())]


@dataclass(slots=True)
class _Lessons:
    threads: list[fitting.Lesson]
    posts: list[fitting.Lesson]


class Tuner:
    """Fits a model to sets of judged queries. A query id names the same question in every set."""

    def __init__(
        self, sets: Sequence[Judged], start: SearchModel, tune_smoothing: bool = True, ranker: str = "default"
    ) -> None:
        """The smoothing is tuned on the first set."""
        self._sets, self._start, self._ranker = sets, start, ranker
        self._search = SmoothingSearch(sets[0], start.mixture()) if tune_smoothing else None
        self._known = known_items(sets[0].index)
        self._kind = Snapshot(sets[0].index).rankers[ranker].kind
        self._lessons: dict[Smoothing, _Lessons] = {}

    def fit(self, held_out: Collection[str] = ()) -> SearchModel:
        smoothing = self._search.best(held_out) if self._search else self._start.mixture()
        model = msgspec.structs.replace(self._start, smoothing=smoothing._asdict())
        if smoothing not in self._lessons:
            self._lessons = {smoothing: self._gather(model)}
        lessons = self._lessons[smoothing]
        model = fitting.fit_threads(
            [lesson for lesson in lessons.threads if lesson.query not in held_out], model, self._kind
        )
        return fitting.fit_posts(
            [lesson for lesson in lessons.posts if lesson.query not in held_out], model, self._kind
        )

    def cross_validate(self, folds: Sequence[set[str]], sets: Sequence[Judged]) -> list[Run]:
        """For each set, every query's ranking by a model that was fitted without its fold."""
        found: list[Run] = [{} for _ in sets]
        with progress("Cross-validating", len(folds), "folds") as advance:
            for fold in folds:
                model = self.fit(fold)
                for judged, run in zip(sets, found, strict=True):
                    run.update(judged.only(fold).run(model, self._ranker))
                advance(1)
        return found

    def _gather(self, model: SearchModel) -> _Lessons:
        ranker = Snapshot(self._sets[0].index, model).rankers[self._ranker]
        by_thread = [judged for judged in self._sets if judged.unit == "threads"] or [
            self._sets[0].by_thread()
        ]
        by_post = [judged for judged in self._sets if judged.unit != "threads"]
        threads = [lesson for judged in by_thread for lesson in fitting.lessons_from(judged, ranker)]
        posts = [lesson for judged in by_post for lesson in fitting.lessons_from(judged, ranker)]
        threads += fitting.lessons_from(self._known.by_thread(), ranker, KNOWN_ITEM_WEIGHT)
        if posts:
            posts += fitting.lessons_from(self._known, ranker, KNOWN_ITEM_WEIGHT)
        return _Lessons(threads, posts)
