"""Fit the reranker's weights: a softmax over each query's candidates, with a Gaussian prior."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from scipy.optimize import minimize

from threadseek.evaluation.search.judged import Judged
from threadseek.forum.arrays.jit import Bools, Floats, offsets
from threadseek.forum.text.tokens import tokenizer
from threadseek.indexer.engine import Index
from threadseek.indexer.schema.conditions import UNCONDITIONAL
from threadseek.indexer.schema.documents import own_text
from threadseek.indexer.schema.search_model import SearchModel
from threadseek.search.query.terms import read_words
from threadseek.search.rank import features
from threadseek.search.rank.features import LOWEST_WEIGHTS, POST_FEATURES, THREAD_FEATURES
from threadseek.search.rank.ranker import CandidateFeatures, Weights
from threadseek.search.snapshot import Snapshot

Pairs = dict[str, tuple[float, float]]

PRIOR_STRENGTH = 5.0  # on standardised features
LENGTH_TIE = 50.0  # pulls a feature's two weights together
KNOWN_ITEMS, KNOWN_ITEM_WEIGHT, PASSAGE_WORDS = 300, 0.3, (3, 8)


@dataclass(slots=True)
class Lesson:
    """One query's candidates."""

    query: str
    evidence: CandidateFeatures
    relevant: Bools  # [threads], or [posts]
    weight: float = 1.0


def lessons_from(judged: Judged, model: SearchModel, weight: float = 1.0) -> list[Lesson]:
    """Queries with nothing relevant among their first window of candidates teach nothing."""
    ranker = Snapshot(judged.index, model).ranker
    lessons = []
    for query, words in zip(
        judged.queries, read_words(list(judged.queries.values()), judged.index), strict=True
    ):
        evidence = ranker.gather(words, ranker.candidates(words, UNCONDITIONAL))
        found = (
            evidence.threads
            if judged.unit == "threads"
            else evidence.as_posts(np.arange(len(evidence.of_posts)))
        )
        wanted = judged.relevant(query)
        relevant = np.array([name in wanted for name in found.ids()], np.bool_)
        if relevant.any():
            lessons.append(Lesson(query, evidence, relevant, weight))
    return lessons


def known_items(index: Index, answers: bool = False) -> Judged:
    """Searches for what one has read: a title for its first post, and a few words for the post they are from.

    Links alone would teach that a popular thread beats the very one that was asked for. With `answers`,
    the words come from the question, and what is wanted is the thread's answer.
    """
    chance = random.Random(0)
    everything = index.everything()
    chosen = chance.sample(np.argsort(everything.column("key")).tolist(), min(KNOWN_ITEMS, len(everything)))
    queries, qrels = {}, {}
    for thread in filter(None, Snapshot(index).documents(everything.take(np.array(chosen, np.int64)))):
        post = thread.posts[0] if answers else chance.choice(thread.posts)
        text, length = own_text(post), chance.randint(*PASSAGE_WORDS)
        tokens = tokenizer(index.manifest.language).tokenize([text])
        if chance.random() < 0.5 or len(tokens.terms) <= length:
            post, text = thread.posts[0], thread.title
        else:
            first = chance.randrange(len(tokens.terms) - length)
            text = text[tokens.starts[first] : tokens.ends[first + length]]
        if wanted := thread.answer_id if answers else post.post_id:
            queries[f"known {wanted}"], qrels[f"known {wanted}"] = text, {wanted: 1}
    return Judged(index, queries, qrels, "answers" if answers else "posts")


def fit_threads(lessons: Sequence[Lesson], start: SearchModel) -> SearchModel:
    rows = ((lesson, lesson.evidence.of_threads, lesson.relevant, 0.0) for lesson in lessons)
    return msgspec.structs.replace(start, thread_weights=_fit(rows, THREAD_FEATURES, start.thread_weights))


def fit_posts(lessons: Sequence[Lesson], start: SearchModel) -> SearchModel:
    """What a post adds to its thread's score."""
    fitted = _fit(_post_rows(lessons, start, False), POST_FEATURES, start.post_weights)
    return msgspec.structs.replace(start, post_weights=fitted)


def fit_answers(lessons: Sequence[Lesson], start: SearchModel) -> SearchModel:
    """What a reply adds to its thread's score, as an answer."""
    fitted = _fit(_post_rows(lessons, start, True), POST_FEATURES, start.answer_weights)
    return msgspec.structs.replace(start, answer_weights=fitted)


def _post_rows(
    lessons: Sequence[Lesson], model: SearchModel, replies_only: bool
) -> Iterator[tuple[Lesson, Floats, Bools, Floats]]:
    of_threads = Weights(THREAD_FEATURES, model.thread_weights)
    for lesson in lessons:
        evidence = lesson.evidence
        scores = (evidence.of_threads @ of_threads.at(evidence.longness))[evidence.thread_of_posts()]
        kept = (evidence.of_posts[:, features.IS_FIRST] == 0) | (not replies_only)
        if lesson.relevant[kept].any():
            yield lesson, evidence.of_posts[kept], lesson.relevant[kept], scores[kept]


def _fit(
    examples: Iterator[tuple[Lesson, Floats, Bools, Floats | float]],
    names: Sequence[str],
    start: Mapping[str, tuple[float, float]],
) -> Pairs:
    """Each example is a lesson, its candidates' features, which are relevant, and their scores so far."""
    listed = list(examples)
    if not listed:
        return dict(start)
    sizes = [len(relevant) for _, _, relevant, _ in listed]
    firsts, owners = offsets(sizes)[:-1], np.repeat(np.arange(len(listed)), sizes)
    rows = np.vstack([(found - found.mean(0)).astype(np.float32) for _, found, _, _ in listed])
    spread = rows.std(0).astype(np.float64) + 0.01
    given = np.concatenate([np.broadcast_to(scores, len(relevant)) for _, _, relevant, scores in listed])
    lesson_weights = np.array([lesson.weight for lesson, *_ in listed])
    longness = np.array([lesson.evidence.longness for lesson, *_ in listed])[owners]
    blend = np.column_stack((1 - longness, longness))
    targets = (
        np.concatenate([relevant / relevant.sum() for _, _, relevant, _ in listed]) * lesson_weights[owners]
    )
    centre = np.array([start.get(name, (0.0, 0.0)) for name in names]) * spread[:, None]

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(-1, 2)
        scores = given + ((rows @ (weights / spread[:, None]).astype(np.float32)) * blend).sum(1)
        scores -= np.maximum.reduceat(scores, firsts)[owners]
        totals = np.add.reduceat(np.exp(scores), firsts)
        errors = np.exp(scores) * (lesson_weights / totals)[owners] - targets
        moved = weights - centre
        apart = moved - moved[:, ::-1]
        penalty = PRIOR_STRENGTH * (moved**2).sum() / 2 + LENGTH_TIE * (apart**2).sum() / 4
        gradient = rows.T @ (errors[:, None] * blend).astype(np.float32) / spread[:, None]
        value = lesson_weights @ np.log(totals) - targets @ scores + penalty
        return float(value), (gradient + PRIOR_STRENGTH * moved + LENGTH_TIE * apart).ravel()

    bounds = [
        (lowest, None) for lowest in ([LOWEST_WEIGHTS.get(name, 0) for name in names] * spread).repeat(2)
    ]
    best = minimize(
        loss, centre.ravel(), jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}
    ).x
    pairs = (best.reshape(-1, 2) / spread[:, None]).round(3).tolist()
    return {name: (short, long) for name, (short, long) in zip(names, pairs, strict=True) if short or long}
