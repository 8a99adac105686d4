"""The learned ranker: candidates from words and vectors, ordered by a small linear model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Floats, Ints, offsets
from threadseek.indexer.engine import Candidates, Index
from threadseek.indexer.schema.conditions import Conditions
from threadseek.indexer.schema.search_model import BOTH, FORUM, WORDS, RankerModel, SearchModel
from threadseek.search.query.terms import SHORT_TEXT, Words
from threadseek.search.query.vectors import QueryVectors
from threadseek.search.rank import exact_features, meaning_features, retrievers, word_features
from threadseek.search.rank.evidence import CandidateFeatures, Features, Search

BLOCKS = (word_features.BLOCK, meaning_features.BLOCK, exact_features.BLOCK)
THREAD_FEATURES = tuple(name for block in BLOCKS for name in block.thread_features)
POST_FEATURES = tuple(name for block in BLOCKS for name in block.post_features)

# Candidates are reranked a window at a time, so that a page does not depend on how deep one asks.
SHORT_WINDOW, LONG_WINDOW = 100, 200
SHORT_QUERY, LONG_QUERY = 4, 32  # terms

Retriever = Callable[[Search, Conditions], Candidates | None]


@dataclass(slots=True)
class Ranking:
    found: Candidates  # threads or posts, in order
    scores: Floats
    evidence: CandidateFeatures | None = None  # of at least these threads, so that a page gathers it once


class Weights:
    """A linear model whose weights slide from a short query's to a long one's."""

    def __init__(self, pairs: Mapping[str, tuple[float, float]]) -> None:
        self._pairs = pairs
        self._vectors: dict[tuple[tuple[str, ...], float], Floats] = {}

    def scores(self, features: Features, longness: float) -> Floats:
        (names, table), *others = features.tables
        scores: Floats = self._at(names, longness).dot(table)
        for names, table in others:
            scores += self._at(names, longness).dot(table)
        return scores

    def shares(self, features: Features, place: int, longness: float) -> dict[str, float]:
        return {
            name: share
            for names, table in features.tables
            for name, share in zip(names, (self._at(names, longness) * table[:, place]).tolist(), strict=True)
        }

    def _at(self, names: tuple[str, ...], longness: float) -> Floats:
        if (vector := self._vectors.get((names, longness))) is None:
            short, long = np.array([self._pairs.get(name, (0.0, 0.0)) for name in names]).T
            vector = self._vectors[names, longness] = short + longness * (long - short)
        return vector


class Ranker:
    def __init__(self, index: Index, model: SearchModel, vectors: QueryVectors | None = None) -> None:
        self.index, self.smoothing, self.vectors = index, model.mixture(), vectors
        self.kind = WORDS if vectors is None else BOTH if vectors.has_encoder else FORUM
        self.model = model.rankers.get(self.kind, RankerModel())
        self.thread_weights = Weights(self.model.threads)
        self.post_weights = Weights(self.model.posts)
        self.answer_weights = Weights(self.model.answers)

    def search(self, words: Words) -> Search:
        vector, weighted = self.vectors.of(words) if self.vectors else None, words.weighted()
        frequencies = self.index.statistics.frequencies(weighted.terms)
        return Search(self.index, self.smoothing, words, vector, weighted, frequencies)

    def candidates(
        self, words: Words, conditions: Conditions, depth: int = 1, for_posts: bool = False
    ) -> CandidateFeatures:
        """As many whole windows as reach this depth. The other retrievers add to the first."""
        search, window = self.search(words), _window(words)
        windows = math.ceil(depth / window)
        found = retrievers.by_words(search, conditions, (windows + (windows > 1)) * window)
        # A window that is not full holds every thread that has a word, so their posts can add none.
        by_posts = for_posts and len(found) >= window
        others: Sequence[Retriever] = retrievers.FOR_POSTS if by_posts else retrievers.FOR_THREADS
        head = found.take(slice(window)) if windows > 1 else found
        if more := [threads for retrieve in others if (threads := retrieve(search, conditions))]:
            head = Candidates.union([head, *more])
            found = Candidates.union([head, found]) if len(found) > window else head
        if words.thread:
            head, found = (
                some.take(np.flatnonzero(some.column("key") != words.thread)) for some in (head, found)
            )
        wanted = found.take(slice(len(head) + (windows - 1) * window)) if windows > 1 else head
        return self._describe(search, wanted, len(head))

    def gather(self, words: Words, threads: Candidates) -> CandidateFeatures:
        """The features of threads that were found some other way."""
        evidence = self._describe(self.search(words), threads, len(threads))
        evidence.finish_posts()
        return evidence

    def thread_scores(self, evidence: CandidateFeatures) -> Floats:
        return self.thread_weights.scores(evidence.of_threads, evidence.longness)

    def post_scores(self, evidence: CandidateFeatures) -> Floats:
        evidence.finish_posts()
        own = self.post_weights.scores(evidence.of_posts, evidence.longness)
        return own + evidence.for_each_post(self.thread_scores(evidence))

    def answer_scores(self, evidence: CandidateFeatures) -> Floats:
        """[posts] of each reply as an answer to the query."""
        evidence.finish_posts()
        weights, longness = self.answer_weights, evidence.longness
        of_threads = weights.scores(evidence.of_threads, longness)
        return weights.scores(evidence.of_posts, longness) + evidence.for_each_post(of_threads)

    def threads(self, words: Words, conditions: Conditions, depth: int) -> Ranking:
        evidence = self.candidates(words, conditions, depth)
        worded = evidence.of_threads["whole thread"] + evidence.of_threads["words in links here"] > 0
        (places,) = (worded | (evidence.held != 0) | evidence.close_threads()).nonzero()
        order, scores = by_window(
            places, _later_windows(words, evidence), self.thread_scores(evidence), depth
        )
        return Ranking(evidence.threads.take(order), scores, evidence)

    def posts(self, words: Words, conditions: Conditions, depth: int) -> Ranking:
        """The posts that the query reaches: in themselves, through their dialogue or title, or by meaning."""
        evidence = self.candidates(words, conditions, depth, for_posts=True)
        reached = (evidence.of_posts["post in its dialogue"] > 0) | evidence.close
        (places,) = (
            reached & evidence.passing(conditions) if conditions.concern_posts else reached
        ).nonzero()
        later = [evidence.post_starts[first] for first in _later_windows(words, evidence)]
        order, scores = by_window(places, later, self.post_scores(evidence), depth)
        return Ranking(evidence.as_posts(order), scores, evidence)

    def _describe(self, search: Search, threads: Candidates, head: int) -> CandidateFeatures:
        starts = offsets(threads.column("posts"))
        terms = max(len(search.words.weights), 1)
        longness = min(max(math.log(terms / SHORT_QUERY) / math.log(LONG_QUERY / SHORT_QUERY), 0), 1)
        held, close = np.zeros(len(threads), np.int64), np.zeros(starts[-1], np.bool_)
        evidence = CandidateFeatures(threads, starts, head, longness, Features(), Features(), held, close)
        for block in BLOCKS:
            block.describe(search, evidence)
        return evidence


def _window(words: Words) -> int:
    return LONG_WINDOW if len(words.weights) > SHORT_TEXT else SHORT_WINDOW


def _later_windows(words: Words, evidence: CandidateFeatures) -> range:
    """Where each begins among the threads. The head is the first window, whatever its size."""
    return range(evidence.head, len(evidence.threads), _window(words))


def by_window(places: Ints, later: Sequence[int], all_scores: Floats, depth: int) -> tuple[Ints, Floats]:
    """Order some places by score within each window; `later` has where all but the first begin.

    A later window's scores are lowered to follow the one before.
    """
    scores = all_scores[places]
    if not later:
        if len(scores) > 4 * depth:
            scores.partition(-depth)
            places = places[all_scores[places] >= scores[-depth]]
            scores = all_scores[places]
        order = (-scores).argsort(kind="stable")[:depth]
        return places[order], scores[order]
    order = np.lexsort((-scores, np.searchsorted(later, places, "right")))[:depth]
    scores = scores[order]
    scores[1:] -= np.cumsum(np.maximum(np.diff(scores), 0))
    return places[order], scores
