"""Queries over the segments of one published state."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Bools, Int32s, Ints, compiled
from threadseek.indexer.engine import (
    NO_TERMS,
    TIE_BITS,
    TIE_MASK,
    Candidates,
    Manifest,
    Matches,
    WeightedTerms,
    no_posts,
)
from threadseek.indexer.engines.embedded.columns import holding_all, holding_any, weighted_for_any
from threadseek.indexer.engines.embedded.segment import Segment
from threadseek.indexer.engines.embedded.selection import top
from threadseek.indexer.schema.conditions import Conditions, Forms, hold_wording
from threadseek.indexer.schema.records import ABSENT, UNDATED
from threadseek.indexer.schema.statistics import Statistics
from threadseek.indexer.schema.vectors import Vectors
from threadseek.meaning.quantised import Int8s

YEARS, STATES = 10_000, 8
FIRST_TRY = 3
NO_ROWS = np.zeros(0, np.int32)


class EmbeddedIndex:
    def __init__(
        self, manifest: Manifest, statistics: Statistics, segments: list[Segment], forum_vectors: Arrays
    ) -> None:
        self._forum_vectors = forum_vectors
        self.manifest = manifest
        self.statistics = statistics
        self.segments = segments
        self._records = [segment.records for segment in segments]

    def top_threads(self, query: WeightedTerms, conditions: Conditions, limit: int) -> Candidates:
        query.check()
        found = []
        for segment in self.segments:
            rows, orders = _best_passing(segment, query, conditions, limit)
            found.append((rows, no_posts(len(rows)), orders))
        return self._best_of(found, limit)

    def top_posts(self, query: WeightedTerms, limit: int) -> Candidates:
        query.check()
        found, floor = [], 1
        for segment in self.segments:
            columns, allowed = segment.post_columns, segment.allowed_posts
            posts, orders = top(columns, query.terms, query.weights, segment.priors, 0, allowed, limit, floor)
            if 0 < limit == len(orders):  # a later segment's posts must do as well
                floor = orders.item(-1) >> TIE_BITS
            found.append((segment.post_rows.take(posts), segment.post_numbers.take(posts), orders))
        return self._best_of(found, limit)

    def count(self, held: Ints, conditions: Conditions) -> Matches:
        matches = Matches(0, Counter(), Counter(), Counter())
        for segment in self.segments:
            rows = _passing(segment, held, conditions)
            forums, years, states = _count_facets(segment.facets, rows, len(segment.forums))
            matches.total += len(rows)
            for code in np.flatnonzero(forums).tolist():
                if segment.forums[code]:
                    matches.forums[segment.forums[code]] += int(forums[code])
            for totals, counts, first in ((matches.years, years, 1), (matches.states, states, 0)):
                for code in (np.flatnonzero(counts[first:] > 0) + first).tolist():
                    totals[code] += int(counts[code])
        return matches

    def by_date(self, held: Ints, conditions: Conditions, newest: bool, limit: int) -> Candidates:
        matching = self._threads([_passing(segment, held, conditions) for segment in self.segments])
        started = matching.column("started")
        lateness = np.where(started == UNDATED, np.iinfo(np.int64).max, -started if newest else started)
        if len(lateness) > limit:
            early = np.flatnonzero(lateness <= np.partition(lateness, limit)[limit])
            matching, lateness = matching.take(early), lateness[early]
        return matching.take(np.lexsort((-(matching.column("key") & TIE_MASK), lateness))[:limit])

    def documents(self, keys: Sequence[int]) -> list[bytes | None]:
        documents: list[bytes | None] = [None] * len(keys)
        for segment in self.segments:
            for place, row in enumerate(segment.rows_of(np.array(keys, np.int64)).tolist()):
                if row != ABSENT:
                    documents[place] = segment.document(row)
        return documents

    def everything(self) -> Candidates:
        return self._threads([np.flatnonzero(segment.alive).astype(np.int32) for segment in self.segments])

    def forum_vectors(self) -> Arrays:
        return self._forum_vectors

    def nearest(self, vector: Int8s, limit: int) -> Candidates:
        none = NO_ROWS, np.zeros(0, np.int64)
        found = [s.vectors.nearest(vector, limit) if s.vectors else none for s in self.segments]
        threads = self._threads([rows for rows, _ in found])
        threads.scores = np.concatenate([none[1], *(products for _, products in found)])
        return threads.take(np.argsort(-threads.scores)[:limit]).best_distinct(limit)

    def vectors(self, threads: Candidates, dimensions: int) -> Vectors:
        keys, parts, places = threads.column("key"), [], []
        for segment in self.segments:
            if segment.vectors:
                rows = segment.rows_of(keys)
                places.append(np.flatnonzero(rows != ABSENT))
                parts.append(segment.vectors.of_threads.take(rows[places[-1]]))
        if len(parts) == 1 and len(places[0]) == len(keys):
            return parts[0]
        order = np.zeros(len(keys), np.int64)  # the first of the joined threads is an empty one
        order[np.concatenate([NO_ROWS, *places])] = 1 + np.arange(sum(map(len, places)))
        return Vectors.joined([Vectors.none(1, dimensions), *parts]).take(order)

    def without_vectors(self) -> Ints:
        lacking = [s.records.threads["key"][s.alive] for s in self.segments if not s.vectors]
        return np.concatenate([np.zeros(0, np.int64), *lacking])

    def _threads(self, rows: list[Int32s]) -> Candidates:
        parts = np.repeat(np.arange(len(rows), dtype=np.int32), [len(share) for share in rows])
        posts, scores = no_posts(len(parts)), np.zeros(len(parts), np.int64)
        return Candidates(self._records, parts, np.concatenate([NO_ROWS, *rows]), posts, scores)

    def _best_of(self, found: list[tuple[Int32s, Int32s, Ints]], limit: int) -> Candidates:
        """Merge each segment's rows, posts and orders."""
        if len(found) == 1:
            rows, posts, orders = found[0]
            return Candidates(self._records, np.zeros(len(rows), np.int32), rows, posts, orders >> TIE_BITS)
        merged = self._threads([rows for rows, _, _ in found])
        merged.posts = np.concatenate([NO_ROWS, *(posts for _, posts, _ in found)])
        orders = np.concatenate([merged.scores[:0], *(orders for _, _, orders in found)])
        merged.scores = orders >> TIE_BITS
        return merged.take(np.argsort(-orders)[:limit])


def _best_passing(
    segment: Segment, query: WeightedTerms, conditions: Conditions, limit: int
) -> tuple[Int32s, Ints]:
    def best(allowed: Bools, count: int) -> tuple[Int32s, Ints]:
        terms, weights, prior_weight = query
        return top(segment.thread_columns, terms, weights, segment.priors, prior_weight, allowed, count, 1)

    if not conditions:
        return best(segment.allowed_threads, limit)
    allowed = _possible(segment, NO_TERMS, conditions)
    if not conditions.concern_posts:
        return best(allowed, limit)
    # Most conditions let enough of the best few threads through, which spares testing all the others.
    rows, orders = best(allowed, FIRST_TRY * limit)
    (passing,) = conditions.some_post_passes(segment.records, rows).nonzero()
    if len(passing) >= limit or len(rows) < FIRST_TRY * limit:
        return rows[passing[:limit]], orders[passing[:limit]]
    rows = np.flatnonzero(allowed & weighted_for_any(segment.thread_columns, query.terms)).astype(np.int32)
    allowed[rows] = conditions.some_post_passes(segment.records, rows)
    return best(allowed, limit)


def _passing(segment: Segment, held: Ints, conditions: Conditions) -> Int32s:
    rows = np.flatnonzero(_possible(segment, held, conditions)).astype(np.int32)
    return rows[conditions.some_post_passes(segment.records, rows)] if conditions.concern_posts else rows


def _possible(segment: Segment, held: Ints, conditions: Conditions) -> Bools:
    """[threads, padded] those that pass, but for the tests of their posts, which many are spared."""
    possible = segment.with_facets(conditions.facets)
    if conditions.threads:
        possible &= _marked(segment, conditions.threads)
    if len(held):
        possible &= holding_all(segment.thread_columns, held)
    for phrase in conditions.required + conditions.in_title:
        possible &= segment.may_have(phrase)
    if conditions.wording:
        possible &= _worded(segment, conditions.wording, possible) | _marked(segment, conditions.spared)
    return possible


def _marked(segment: Segment, keys: Sequence[int]) -> Bools:
    marked = np.zeros(len(segment.thread_columns.ties), np.bool_)
    rows = segment.rows_of(np.array(keys, np.int64))
    marked[rows[rows != ABSENT]] = True
    return marked


def _worded(segment: Segment, wording: Sequence[Forms], among: Bools) -> Bools:
    """[threads, padded] Records are read only where a form of several words may be all that a thread has."""
    columns = segment.thread_columns
    worded, doubts = among.copy(), []
    for forms in wording:
        sure = holding_any(columns, np.array([form[0] for form in forms if len(form) == 1], np.int64))
        phrases = tuple(form for form in forms if len(form) > 1)
        possible = sure
        for phrase in phrases:
            possible = possible | segment.may_have(phrase)
        worded &= possible
        doubts += [(sure, phrases)] if phrases else []
    for sure, phrases in doubts:
        rows = np.flatnonzero(worded & ~sure).astype(np.int32)
        worded[rows] = hold_wording(segment.records, rows, [phrases])
    return worded


@compiled
def _count_facets(facets: Int32s, rows: Int32s, forum_count: int) -> tuple[Int32s, Int32s, Int32s]:
    forums, years, states = (
        np.zeros(forum_count, np.int32),
        np.zeros(YEARS, np.int32),
        np.zeros(STATES, np.int32),
    )
    for row in rows:
        forums[facets[row, 0]] += 1
        years[facets[row, 1]] += 1
        states[facets[row, 2]] += 1
    return forums, years, states
