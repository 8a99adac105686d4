"""Rankers with no reranking: BM25, and the smoothed language models alone."""

from functools import cached_property
from typing import Any

import numpy as np

from threadseek.forum.arrays.jit import Floats, Int32s, Ints, compiled, offsets
from threadseek.forum.text.terms import COMMON_BIT
from threadseek.forum.text.tokens import tokenizer
from threadseek.indexer.engine import TIE_MASK, Candidates, Index
from threadseek.indexer.schema.conditions import UNCONDITIONAL, Conditions
from threadseek.indexer.schema.documents import decode_document
from threadseek.indexer.schema.records import ABSENT, Records, find_term, occurrences
from threadseek.indexer.smoothing import (
    UNITS_A_NAT,
    Smoothing,
    blend,
    observe,
    scratch_space,
    stored_weight,
    weight,
)
from threadseek.search.query.terms import Words
from threadseek.search.rank.evidence import post_places, posts_at

BASELINES = ("bm25", "post", "thread", "dialogue")
POST, THREAD, DIALOGUE = range(3)
MODELS = {"post": POST, "thread": THREAD, "dialogue": DIALOGUE}
MOST_POSTS = 10_000  # that an engine returns for one query
POSTS_A_THREAD = 8
THREADS_AT_ONCE = 500


class Baselines:
    """Only the dialogue model is held by the engine. The others score every post, for comparison."""

    def __init__(self, index: Index, smoothing: Smoothing) -> None:
        self._index = index
        self._smoothing = smoothing

    def rank(self, ranker: str, words: Words, posts: bool, depth: int) -> Candidates:
        """Posts, or threads by their best post."""
        if ranker != "dialogue":
            return self.rank_among(self.everything, ranker, words, posts, depth)
        if posts:
            return self._index.top_posts(words.weighted(), depth)
        for limit in (min(POSTS_A_THREAD * depth, MOST_POSTS), MOST_POSTS):
            found = self._index.top_posts(words.weighted(), limit)
            threads = found.first_of_each_thread()
            if len(threads) >= depth or len(found) < limit or limit == MOST_POSTS:
                break
        return threads.take(slice(depth))

    def rank_among(
        self,
        threads: Candidates,
        ranker: str,
        words: Words,
        posts: bool,
        depth: int,
        conditions: Conditions = UNCONDITIONAL,
    ) -> Candidates:
        starts = offsets(threads.column("posts"))
        scores = self.post_scores(threads, ranker, words)
        ties = np.zeros(len(scores), np.int64)
        for records, places in threads.by_part():
            own = post_places(starts, places)
            rows = threads.rows[places]
            ties[own] = records.posts["key"][
                post_places(np.append(records.threads["first_post"], len(records.posts)), rows)
            ]
            if conditions:
                scores[own] *= conditions.passing_posts(records, rows)
        if posts:
            scored = np.flatnonzero(scores > 0)
        else:
            peaks = np.maximum.reduceat(scores, starts[:-1]) if len(scores) else scores
            scored = np.flatnonzero((scores > 0) & (scores == np.repeat(peaks, np.diff(starts))))
        order = scored[np.lexsort((-(ties[scored] & TIE_MASK), -scores[scored]))]
        found = posts_at(threads, starts, order)
        found.scores = scores[order]
        return (found if posts else found.first_of_each_thread()).take(slice(depth))

    def post_scores(self, threads: Candidates, ranker: str, words: Words) -> Floats:
        """For each post of each thread in turn, in the units of stored weights."""
        starts = offsets(threads.column("posts"))
        if ranker == "bm25":
            model, firsts = self._bm25
            everywhere = model.get_scores(
                [term for term in words.sequence if term in words.weights or not term & COMMON_BIT]
            )
            shifts = np.repeat(
                [firsts[key] for key in threads.column("key").tolist()] - starts[:-1], np.diff(starts)
            )
            bm25: Floats = UNITS_A_NAT * everywhere[shifts.astype(np.int64) + np.arange(starts[-1])]
            return bm25
        terms, counts, _ = words.weighted()
        backgrounds = self._index.statistics.backgrounds(terms)
        scores = np.zeros(starts[-1])
        for records, places in threads.by_part():
            scores[post_places(starts, places)] = _likelihoods(
                records, threads.rows[places], terms, counts, backgrounds, self._smoothing, MODELS[ranker]
            )
        return scores

    @cached_property
    def everything(self) -> Candidates:
        return self._index.everything()

    @cached_property
    def _bm25(self) -> tuple[Any, dict[int, int]]:
        """rank-bm25 over posts as a stock server would hold them: whole, with the title on the first."""
        from rank_bm25 import BM25Okapi

        keys = self.everything.column("key").tolist()
        corpus: list[list[int]] = []
        shared: dict[int, int] = {}
        for first in range(0, len(keys), THREADS_AT_ONCE):
            texts = []
            for stored in self._index.documents(keys[first : first + THREADS_AT_ONCE]):
                thread = decode_document(stored or b"")
                texts += [
                    f"{thread.title}\n{thread.posts[0].body}",
                    *(post.body for post in thread.posts[1:]),
                ]
            tokens = tokenizer(self._index.manifest.language).tokenize(texts)
            for terms in np.split(tokens.terms, tokens.text_tokens[1:-1]):
                corpus.append(
                    [shared.setdefault(term, term) for term in terms[terms & COMMON_BIT == 0].tolist()] or [0]
                )
        firsts = offsets(self.everything.column("posts")).tolist()
        return BM25Okapi(corpus or [[0]]), dict(zip(keys, firsts, strict=False))


@compiled
def _likelihoods(
    records: Records,
    rows: Int32s,
    terms: Ints,
    counts: Ints,
    backgrounds: Floats,
    smoothing: Smoothing,
    model: int,
) -> Floats:
    """POST has no context and a title on the first post only. THREAD has the whole thread for a dialogue."""
    threads, posts = records.threads, records.posts
    total = largest = 0
    for row in rows:
        total += threads[row]["posts"]
        largest = max(largest, threads[row]["posts"])
    scores = np.zeros(total)
    holders, own, passed_on, reached, mixed = scratch_space(largest)
    own_share = 1 - smoothing.dialogue - smoothing.title
    root = 0
    for row in rows:
        thread = threads[row]
        for term in range(len(terms)):
            slot = find_term(records.terms, thread["first_term"], thread["terms"], terms[term])
            if slot == ABSENT:
                continue
            first, end = occurrences(thread, records.term_ends, slot)
            seen = observe(thread, posts, records.positions, first, end, smoothing, holders, own)
            if model == DIALOGUE:
                count = blend(thread, posts, seen, holders, own, smoothing, passed_on, reached, mixed)
            else:
                count = int(thread["posts"])
                for number in range(count):
                    reached[number] = number
                    mixed[number] = smoothing.title * seen.title * (model == THREAD or number == 0)
                    mixed[number] += smoothing.dialogue * seen.thread * (model == THREAD)
                for at in range(seen.holders):
                    mixed[holders[at]] += own_share * own[at]
            for at in range(count):
                if mixed[at] > 0:
                    nats = weight(mixed[at], backgrounds[term], smoothing)
                    scores[root + reached[at]] += counts[term] * stored_weight(nats)
        root += thread["posts"]
    return scores
