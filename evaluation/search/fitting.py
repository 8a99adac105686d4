"""Fit a ranker's weights: a softmax over each query's candidates, with a Gaussian prior."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from threadseek.evaluation.search.judged import Judged
from threadseek.forum.arrays.jit import Bools, Float32s, Floats
from threadseek.indexer.schema.conditions import UNCONDITIONAL
from threadseek.indexer.schema.search_model import WORDS, Pairs, RankerModel, SearchModel
from threadseek.learning.softmax import Choices
from threadseek.search.asking import Replies
from threadseek.search.query.terms import read_words
from threadseek.search.rank import confidence
from threadseek.search.rank.evidence import CandidateFeatures, Features
from threadseek.search.rank.exact_features import CODES_HELD, NAMES_MISSING, RAREST_MISSING
from threadseek.search.rank.ranker import POST_FEATURES, THREAD_FEATURES, Ranker, Weights

PRIOR_STRENGTH = 5.0  # on standardised features
LENGTH_TIE = 50.0  # pulls a feature's two weights together
RIVALS = {"threads": 80, "posts": 200, "answers": 200}  # of a query's candidates, the strongest are enough
CONFIDENCE_DEPTH, CONFIDENCE_PRIOR = 5, 2.0
CONFIDENCE_BOUNDS: dict[str, tuple[float | None, float | None]] = {
    **dict.fromkeys(["always", "long query", "forum size"], (None, None)),
    **dict.fromkeys([NAMES_MISSING, RAREST_MISSING], (None, 0)),
}
UNJUDGED, ANSWERS = -1, 2  # grades; 1 helps in part
PARTIAL_ANSWER = 0.2  # its gain, where a whole answer has 3

# A feature is good news unless named here. Keeping its weight from going negative carries over better to
# other forums. The last four are promises: a title finds its thread and opens its first post, and so does a
# pasted message or a code.
LOWEST_WEIGHTS = {
    **dict.fromkeys(["number of posts", "thread length", "question length"], -math.inf),
    **dict.fromkeys(["no words in the post", "is the first post", "post length", "by the asker"], -math.inf),
    **dict.fromkeys(["place in the thread", "about a later question", "has no vector"], -math.inf),
    NAMES_MISSING: -math.inf,
    "exact title": 3.0,
    "opens the exact title": 4.0,
    "the very wording": 2.5,
    CODES_HELD: 2.0,
}
# Judgments made from links teach these. With vectors, they count only for threads that are near the query.
POPULARITY = ("links here", "is linked to", "links to the post")
NOT_FOR_ANSWERS = (
    "exact title",
    "opens the exact title",
    "words around links here",
    "words in links here",
    "questions that link here",
    "near, and linked to",
    "near, and the post is linked to",
)


@dataclass(slots=True)
class Lesson:
    """One query's candidates."""

    query: str
    evidence: CandidateFeatures
    grades: Floats  # [threads], or [posts]; UNJUDGED where there is no judgment
    level: int = 1  # the lowest grade that is relevant
    weight: float = 1.0

    @property
    def gains(self) -> Floats:
        return np.where(self.grades >= self.level, 2.0**self.grades - 1, 0)


def lessons_from(judged: Judged, ranker: Ranker, weight: float = 1.0) -> list[Lesson]:
    lessons = []
    for query, words in zip(
        judged.queries, read_words(list(judged.queries.values()), judged.index), strict=True
    ):
        if judged.given is None:
            evidence = ranker.candidates(words, UNCONDITIONAL, for_posts=judged.unit != "threads")
        else:
            evidence = ranker.gather(words, judged.given_threads(query))
        found = (
            evidence.threads
            if judged.unit == "threads"
            else evidence.as_posts(np.arange(evidence.post_starts[-1]))
        )
        grades = np.array([judged.qrels[query].get(name, UNJUDGED) for name in found.ids()], np.float64)
        lessons.append(
            Lesson(query, _compact(evidence, judged.unit != "threads"), grades, judged.level, weight)
        )
    return lessons


def fit_threads(lessons: Sequence[Lesson], start: SearchModel, kind: str) -> SearchModel:
    names = _names(THREAD_FEATURES, kind)
    examples = [
        _Example(
            lesson, _columns(lesson.evidence.of_threads, names), lesson.gains, np.zeros(len(lesson.grades))
        )
        for lesson in lessons
        if lesson.gains.any()
    ]
    return start.with_ranker(kind, threads=_fit(examples, names, _of(start, kind).threads, RIVALS["threads"]))


def fit_posts(lessons: Sequence[Lesson], start: SearchModel, kind: str) -> SearchModel:
    """What a post adds to its thread's score."""
    names, of_threads, examples = _names(POST_FEATURES, kind), Weights(_of(start, kind).threads), []
    for lesson in lessons:
        if lesson.gains.any():
            evidence = lesson.evidence
            scores = of_threads.scores(evidence.of_threads, evidence.longness)[evidence.thread_of_posts()]
            examples.append(_Example(lesson, _columns(evidence.of_posts, names), lesson.gains, scores))
    return start.with_ranker(kind, posts=_fit(examples, names, _of(start, kind).posts, RIVALS["posts"]))


def fit_answers(lessons: Sequence[Lesson], start: SearchModel, kind: str) -> SearchModel:
    """Of a reply's features and its thread's."""
    of_threads, of_posts = (
        [name for name in names if name not in POPULARITY + NOT_FOR_ANSWERS]
        for names in (THREAD_FEATURES, POST_FEATURES)
    )
    examples = []
    for lesson in lessons:
        evidence = lesson.evidence
        replies = np.flatnonzero(evidence.of_posts["is the first post"] == 0)
        if lesson.gains[replies].any():
            threads = _columns(evidence.of_threads, of_threads)[evidence.thread_of_posts()[replies]]
            rows = np.hstack((threads, _columns(evidence.of_posts, of_posts)[replies]))
            gains = lesson.gains[replies]
            examples.append(
                _Example(lesson, rows, np.where(gains == 1, PARTIAL_ANSWER, gains), np.zeros(len(rows)))
            )
    fitted = _fit(examples, of_threads + of_posts, _of(start, kind).answers, RIVALS["answers"])
    return start.with_ranker(kind, answers=fitted)


def fit_confidence(taught: Sequence[tuple[Replies, Floats, float]]) -> list[dict[str, float]]:
    """From each query's replies, their grades, and the query's weight."""
    parts = []
    for replies, grades, weight in taught:
        judged = np.flatnonzero(grades[:CONFIDENCE_DEPTH] != UNJUDGED)
        # The first reply decides whether there is an answer at all.
        parts.append((replies.inputs[judged], grades[judged], weight / np.sqrt(judged + 1)))
    rows, grades, weights = map(np.concatenate, zip(*parts, strict=True))
    helps = grades > 0
    return [_logistic(rows, helps, weights), _logistic(rows[helps], grades[helps] >= ANSWERS, weights[helps])]


def _logistic(rows: Floats, right: Bools, weights: Floats) -> dict[str, float]:
    """The first input is the constant. The others keep their natural sign, as the ranker's do."""
    centre, spread = np.append(0, rows.mean(0)[1:]), np.append(1, rows.std(0)[1:] + 0.01)
    standard = (rows - centre) / spread

    def posterior(slopes: Floats) -> tuple[float, Floats]:
        odds, pull = standard @ slopes, CONFIDENCE_PRIOR * np.append(0, slopes[1:])
        loss = weights @ (np.logaddexp(0, odds) - right * odds) + pull @ slopes / 2
        return loss, standard.T @ (weights * (expit(odds) - right)) + pull

    bounds = [CONFIDENCE_BOUNDS.get(name, (0, None)) for name in confidence.INPUTS]
    slopes = minimize(posterior, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x / spread
    slopes[0] -= slopes @ centre
    return {
        name: slope for name, slope in zip(confidence.INPUTS, slopes.round(4).tolist(), strict=True) if slope
    }


@dataclass(slots=True)
class _Example:
    lesson: Lesson
    rows: Float32s  # [candidates, features]
    gains: Floats
    scores: Floats  # so far


def _compact(evidence: CandidateFeatures, with_posts: bool) -> CandidateFeatures:
    """Thousands are held at once, so they keep no vectors, and their features at half the size."""
    if with_posts:
        evidence.finish_posts()
    of_threads, of_posts = (
        _halved(evidence.of_threads),
        _halved(evidence.of_posts if with_posts else Features()),
    )
    return replace(evidence, of_threads=of_threads, of_posts=of_posts, agreement=None, deferred=[])


def _halved(features: Features) -> Features:
    halved = Features()
    for names, table in features.tables:
        halved.add(names, cast(Floats, table.astype(np.float32)))
    return halved


def _of(model: SearchModel, kind: str) -> RankerModel:
    return model.rankers.get(kind, RankerModel())


def _names(features: Sequence[str], kind: str) -> list[str]:
    return [name for name in features if kind == WORDS or name not in POPULARITY]


def _columns(features: Mapping[str, Floats], names: Sequence[str]) -> Float32s:
    zeros = np.zeros_like(next(iter(features.values())))
    return np.array([features.get(name, zeros) for name in names], np.float32).T


def _fit(examples: Sequence[_Example], names: Sequence[str], start: Pairs, rivals: int) -> Pairs:
    """A first fit, on some of the queries, tells which candidates are worth fitting on."""
    if not examples:
        return dict(start)
    centre = np.array([start.get(name, (0.0, 0.0)) for name in names])
    rough = _minimise(examples[:: max(len(examples) // 150, 1)], names, centre, 1e-4)
    strongest = []
    for example in examples:
        longness = example.lesson.evidence.longness
        scores = example.scores + example.rows @ (rough @ (1 - longness, longness))
        kept = np.lexsort((-scores, example.gains == 0))[:rivals]
        strongest.append(
            _Example(example.lesson, example.rows[kept], example.gains[kept], example.scores[kept])
        )
    pairs = _minimise(strongest, names, centre, 1e-6).round(3).tolist()
    return {name: (short, long) for name, (short, long) in zip(names, pairs, strict=True) if short or long}


def _minimise(examples: Sequence[_Example], names: Sequence[str], centre: Floats, tolerance: float) -> Floats:
    sizes = np.array([len(example.gains) for example in examples])
    rows = np.vstack([example.rows - example.rows.mean(0) for example in examples])
    varies, spread = rows.any(0), rows.std(0).astype(np.float64) + 0.01
    choices = Choices(
        rows[:, varies] / spread[varies].astype(np.float32),
        np.concatenate([example.gains / example.gains.sum() for example in examples]),
        np.concatenate([example.scores for example in examples]),
        np.repeat([example.lesson.weight for example in examples], sizes),
        sizes,
    )
    longness = np.repeat([example.lesson.evidence.longness for example in examples], sizes)
    blend = np.column_stack((1 - longness, longness)).astype(np.float32)
    prior = (centre * spread[:, None])[varies]

    def posterior(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(-1, 2)
        loss, slopes = choices.loss(np.einsum("ij,ij->i", choices.rows @ weights.astype(np.float32), blend))
        moved = weights - prior
        apart = moved - moved[:, ::-1]
        penalty = PRIOR_STRENGTH * (moved**2).sum() / 2 + LENGTH_TIE * (apart**2).sum() / 4
        gradient = choices.rows.T @ (slopes.astype(np.float32)[:, None] * blend)
        return loss + penalty, (gradient + PRIOR_STRENGTH * moved + LENGTH_TIE * apart).ravel()

    lowest = ([LOWEST_WEIGHTS.get(name, 0) for name in names] * spread)[varies].repeat(2)
    bounds = [(bound, None) for bound in lowest]
    best = minimize(
        posterior, prior.ravel(), jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": tolerance}
    )
    fitted = centre.copy()
    fitted[varies] = best.x.reshape(-1, 2) / spread[varies, None]
    return fitted
