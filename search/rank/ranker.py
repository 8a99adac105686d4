"""The default ranker: the engine's best threads, reordered by a small linear model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bools, Floats, Int32s, Ints, offsets
from threadseek.indexer.engine import Candidates, Index
from threadseek.indexer.schema.conditions import Conditions
from threadseek.indexer.schema.search_model import SearchModel
from threadseek.search.query.terms import SHORT_TEXT, Words
from threadseek.search.rank import features
from threadseek.search.rank.features import POST_FEATURES, THREAD_FEATURES, QueryTerms, describe

# Candidates are reranked a window at a time, so that a page does not depend on how deep one asks.
SHORT_WINDOW, LONG_WINDOW = 100, 200
SHORT_QUERY, LONG_QUERY = 4, 32  # terms
PRIOR_SHARE = 0.9  # of a query's weight over the root of its length, as scores spread by about that


@dataclass(slots=True)
class CandidateFeatures:
    """The features of some threads, and of all their posts in turn."""

    threads: Candidates
    of_threads: Floats
    of_posts: Floats
    post_starts: Ints  # [threads + 1]
    held: Ints  # [threads] bit i: the thread holds the query's term i
    longness: float  # 0 for a short query, 1 for a long one

    def thread_of_posts(self) -> Ints:
        return np.repeat(np.arange(len(self.threads)), np.diff(self.post_starts))

    def as_posts(self, places: Ints) -> Candidates:
        """Rows of `of_posts` as candidates."""
        return posts_at(self.threads, self.post_starts, places)

    def passing(self, conditions: Conditions) -> Bools:
        """[posts] whether the post meets the conditions."""
        passing = np.ones(len(self.of_posts), np.bool_)
        if conditions:
            for records, places in self.threads.by_part():
                passing[post_places(self.post_starts, places)] = conditions.passing_posts(
                    records, self.threads.rows[places]
                )
        return passing

    def best_posts(self, passing: Bools) -> Ints:
        """[threads] the post that itself says most of the query. A matching title points to the first."""
        roots = self.post_starts[:-1]
        merits = 2 * self.of_posts[:, features.WORDS_IN_POST] + self.of_posts[:, features.OWN]
        merits[roots] += (
            2 * self.of_threads[:, features.WORDS_IN_TITLE] * self.of_threads[:, features.TITLE_COVERED]
        )
        best: Ints = np.lexsort((np.where(passing, -merits, 1), self.thread_of_posts()))[roots] - roots
        return best


@dataclass(slots=True)
class Ranking:
    found: Candidates  # threads or posts, in order
    scores: Floats
    evidence: CandidateFeatures | None = (
        None  # of at least these threads, so that a page need not gather it again
    )


class Weights:
    """A linear model whose weights slide from a short query's to a long one's."""

    def __init__(self, names: Sequence[str], pairs: Mapping[str, tuple[float, float]]) -> None:
        self.names = names
        self._short, long = np.array([pairs.get(name, (0.0, 0.0)) for name in names], np.float64).T
        self._change = long - self._short

    def at(self, longness: float) -> Floats:
        weights: Floats = self._short + longness * self._change
        return weights

    def shares(self, row: Floats, longness: float) -> dict[str, float]:
        return {
            name: share
            for name, share in zip(self.names, (row * self.at(longness)).tolist(), strict=True)
            if share
        }


class Ranker:
    def __init__(self, index: Index, model: SearchModel) -> None:
        self.index = index
        self.smoothing = model.mixture()
        self.thread_weights = Weights(THREAD_FEATURES, model.thread_weights)
        self.post_weights = Weights(POST_FEATURES, model.post_weights)
        self.answer_weights = Weights(POST_FEATURES, model.answer_weights)

    def candidates(self, words: Words, conditions: Conditions, depth: int = 1) -> Candidates:
        """As many whole windows as reach this depth."""
        window = _window(words)
        prior_weight = round(PRIOR_SHARE * sum(words.weights.values()) / math.sqrt(len(words.weights) or 1))
        return self.index.top_threads(
            words.sought(prior_weight), conditions, math.ceil(depth / window) * window
        )

    def gather(self, words: Words, threads: Candidates) -> CandidateFeatures:
        query_terms = QueryTerms.of(words, self.index.statistics, self.smoothing)
        post_starts = offsets(threads.column("posts"))
        merged = words.merged(threads)
        if len(merged.records) == 1:
            of_threads, of_posts, held = describe(merged.records[0], merged.rows, query_terms, self.smoothing)
        else:
            of_threads, held = (
                np.empty((len(threads), len(THREAD_FEATURES))),
                np.empty(len(threads), np.int64),
            )
            of_posts = np.empty((post_starts[-1], len(POST_FEATURES)))
            for records, places in merged.by_part():
                found = describe(records, merged.rows[places], query_terms, self.smoothing)
                of_threads[places], of_posts[post_places(post_starts, places)], held[places] = found
        longness = math.log(max(len(words.weights), 1) / SHORT_QUERY) / math.log(LONG_QUERY / SHORT_QUERY)
        return CandidateFeatures(threads, of_threads, of_posts, post_starts, held, min(max(longness, 0), 1))

    def thread_scores(self, evidence: CandidateFeatures) -> Floats:
        return evidence.of_threads @ self.thread_weights.at(evidence.longness)

    def post_scores(self, evidence: CandidateFeatures, as_answers: bool = False) -> Floats:
        own = evidence.of_posts @ (self.answer_weights if as_answers else self.post_weights).at(
            evidence.longness
        )
        return own + self.thread_scores(evidence).repeat(evidence.post_starts[1:] - evidence.post_starts[:-1])

    def threads(self, words: Words, conditions: Conditions, depth: int) -> Ranking:
        evidence = self.gather(words, self.candidates(words, conditions, depth))
        places = np.arange(len(evidence.threads))
        order, scores = _by_window(places, places // _window(words), self.thread_scores(evidence), depth)
        return Ranking(evidence.threads.take(order), scores, evidence)

    def posts(self, words: Words, conditions: Conditions, depth: int) -> Ranking:
        """The posts that the query's words reach, in themselves or through their dialogue or title."""
        evidence = self.gather(words, self.candidates(words, conditions, depth))
        reached = evidence.of_posts[:, features.DIALOGUE] > 0
        (places,) = (reached & evidence.passing(conditions) if conditions else reached).nonzero()
        windows = evidence.post_starts[_window(words) : -1 : _window(words)].searchsorted(places, "right")
        order, scores = _by_window(places, windows, self.post_scores(evidence)[places], depth)
        return Ranking(evidence.as_posts(order), scores, evidence)


def _window(words: Words) -> int:
    return LONG_WINDOW if len(words.weights) > SHORT_TEXT else SHORT_WINDOW


def _by_window(places: Ints, windows: Ints, scores: Floats, depth: int) -> tuple[Ints, Floats]:
    """Order by score within each window. A later window's scores are lowered to follow the one before."""
    if not len(windows) or windows[-1] == 0:
        top = np.arange(len(scores))
        if len(scores) > 4 * depth:
            top = np.flatnonzero(scores >= np.partition(scores, -depth)[-depth])
        order = top[np.argsort(-scores[top], kind="stable")[:depth]]
        return places[order], scores[order]
    order = np.lexsort((-scores, windows))[:depth]
    scores = scores[order]
    scores[1:] -= np.cumsum(np.maximum(np.diff(scores), 0))
    return places[order], scores


def post_places(post_starts: Ints, places: Ints | Int32s | slice) -> Ints:
    """Where the posts of some of the threads stand among the posts of all."""
    firsts, sizes = post_starts[:-1][places], np.diff(post_starts)[places]
    found: Ints = np.repeat(firsts - offsets(sizes)[:-1], sizes) + np.arange(sizes.sum())
    return found


def posts_at(threads: Candidates, post_starts: Ints, places: Ints) -> Candidates:
    """The posts at these places among the posts of all the threads."""
    owners = post_starts.searchsorted(places, "right") - 1
    posts = threads.take(owners)
    posts.posts = (places - post_starts[owners]).astype(np.int32)
    return posts
