"""Fit the shipped search model: one set of weights for every kind of query."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from threadseek.evaluation.search import fitting
from threadseek.evaluation.search.fitting import Lesson, lessons_from
from threadseek.evaluation.search.judged import Judged
from threadseek.evaluation.search.known_items import known_items
from threadseek.evaluation.search.tuning import SmoothingSearch
from threadseek.forum.progress import progress
from threadseek.forum.settings import MeaningSettings
from threadseek.indexer.model import SEARCH
from threadseek.indexer.schema.search_model import BOTH, FORUM, WORDS, SearchModel
from threadseek.indexer.smoothing import Smoothing
from threadseek.learning.model_file import Seen
from threadseek.search.asking import Replies
from threadseek.search.rank.ranker import Ranker
from threadseek.search.snapshot import Snapshot
from training.search_data import Forums

KINDS = (BOTH, FORUM, WORDS)
# How much one query of each set counts. The few graded needs are what members mostly ask.
NEED, LINK, DUPLICATE, KNOWN_ITEM = 4.0, 1.0, 0.4, 0.3
ASKED, KNOWN_ANSWER, COMMENT, UNCOVERED = 2.0, 0.15, 0.5, 2.0


@dataclass(frozen=True)
class Source:
    name: str  # sets of the same name are forms of the same questions, and share their folds
    judged: Judged
    weight: float
    calibrates: bool = False  # its judgments are full enough to tell how often a best reply is right


def sources(forums: Forums) -> Iterator[Source]:
    """Redash and SemEval's development set are left out, to report on."""
    for judged in forums.links():
        yield Source("links", judged, LINK)
    yield Source("links", forums.whole_questions(), LINK, calibrates=True)
    graded = {
        "everyday": forums.everyday(),
        "slicer": forums.needs("slicer"),
        "urho3d": forums.needs("urho3d"),
    }
    for name, needs in graded.items():
        yield from (Source(name, judged, NEED) for judged in needs.forms("threads"))
        short, questions = needs.forms("answers")
        yield Source(name, short, ASKED / 2, calibrates=True)
        yield Source(name, questions, ASKED, calibrates=True)
        nothing = replace(questions, queries=needs.uncovered, qrels={query: {} for query in needs.uncovered})
        yield Source(f"{name} uncovered", nothing, UNCOVERED, calibrates=True)
    yield Source("travel", forums.travel(), DUPLICATE)
    yield Source("yahoo", forums.yahoo(), DUPLICATE)
    yield Source("semeval", forums.semeval("train2016-part2"), COMMENT, calibrates=True)
    for forum in ("slicer", "urho3d"):
        known = known_items(forums.index(forum))
        yield from (Source("known", judged, KNOWN_ITEM) for judged in (known, known.by_thread()))
        solved = known_items(forums.index(forum), answers=True)
        titles = {query for query, text in solved.queries.items() if query.startswith("title")}
        yield Source("known", solved.only(titles), KNOWN_ANSWER, calibrates=True)


def ranker_of(judged: Judged, model: SearchModel, kind: str) -> Ranker:
    return snapshot_of(judged, model, kind).ranker


def snapshot_of(judged: Judged, model: SearchModel, kind: str) -> Snapshot:
    """The index as it would be with only this kind of evidence."""
    snapshot = Snapshot(judged.index, model, MeaningSettings() if kind == BOTH else MeaningSettings("none"))
    if kind == WORDS:
        snapshot.ranker = snapshot.rankers["default"] = snapshot.rankers["words"]
    return snapshot


class Course:
    """The candidates of every query, as one kind of ranker sees them."""

    def __init__(self, taught: list[Source], start: SearchModel, kind: str) -> None:
        self._taught, self._start, self._kind = taught, start, kind
        self._lessons: list[tuple[Source, Lesson]] = []
        with progress(
            f"Candidates: {kind}", sum(len(each.judged.queries) for each in taught), "queries"
        ) as advance:
            for source in taught:
                lessons = lessons_from(source.judged, ranker_of(source.judged, start, kind), source.weight)
                self._lessons += [(source, lesson) for lesson in lessons]
                advance(len(lessons))

    def fit(self, held_out: Collection[tuple[str, str]] = ()) -> SearchModel:
        """`held_out` has a source's name with each query id."""
        kept = [
            (source, lesson)
            for source, lesson in self._lessons
            if (source.name, lesson.query) not in held_out
        ]
        model = self._start
        fits = {"threads": fitting.fit_threads, "posts": fitting.fit_posts, "answers": fitting.fit_answers}
        for unit, fit in fits.items():
            model = fit([lesson for source, lesson in kept if source.judged.unit == unit], model, self._kind)
        rankers = {id(source): ranker_of(source.judged, model, self._kind) for source in self._taught}
        outcomes = []
        for source, lesson in kept:
            if source.calibrates:
                replies = Replies.of(rankers[id(source)], lesson.evidence)
                grades = lesson.grades[replies.places] * bool(source.judged.qrels[lesson.query])
                outcomes.append((replies, grades, lesson.weight))
        return model.with_ranker(self._kind, confidence=fitting.fit_confidence(outcomes))


def untrained(forums: Forums) -> SearchModel:
    return SearchModel(smoothing=SmoothingSearch(forums.links()[0], Smoothing()).best()._asdict())


def train(data: Path) -> None:
    forums = Forums(data)
    taught, model = list(sources(forums)), untrained(forums)
    for kind in KINDS:
        model = Course(taught, model, kind).fit()
    seen = Seen.of(queries=(text for source in taught for text in source.judged.queries.values()))
    SEARCH.save(SEARCH.shipped, model, seen)
