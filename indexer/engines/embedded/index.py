"""Queries over the segments of one published state."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Bools, Int32s, Ints, compiled
from threadseek.indexer.engine import TIE_BITS, TIE_MASK, Candidates, Manifest, Matches, WeightedTerms
from threadseek.indexer.engines.embedded.columns import Scores, add_up, best, holding_all, holding_any
from threadseek.indexer.engines.embedded.segment import Segment
from threadseek.indexer.schema.conditions import Conditions, hold_wording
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
            columns = segment.thread_columns
            scores = add_up(
                columns, query.terms, query.weights, segment.priors, query.prior_weight, segment.dead_threads
            )
            rows, orders = (
                _best_passing(segment, scores, conditions, limit)
                if conditions
                else best(scores, columns.ties, limit)
            )
            found.append((rows, np.full(len(rows), ABSENT, np.int32), orders))
        return self._best_of(found, limit)

    def top_posts(self, query: WeightedTerms, limit: int) -> Candidates:
        query.check()
        found = []
        for segment in self.segments:
            columns = segment.post_columns
            scores = add_up(columns, query.terms, query.weights, segment.priors, 0, segment.dead_posts)
            posts, orders = best(scores, columns.ties, limit)
            found.append((segment.post_rows[posts], segment.post_numbers[posts], orders))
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
        posts, scores = np.full(len(parts), ABSENT, np.int32), np.zeros(len(parts), np.int64)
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
    segment: Segment, scores: Scores, conditions: Conditions, limit: int
) -> tuple[Int32s, Ints]:
    """Most conditions let enough of the best few threads through, which spares testing all the others."""
    ties = segment.thread_columns.ties
    if (holding := _holding(segment, NO_ROWS, conditions)) is not None:
        scores *= holding
    if conditions.wording:
        conditions = replace(conditions, wording=(), spared=())
    rows, _ = best(scores, ties, FIRST_TRY * limit)
    passing = conditions.passing_threads(segment.records, rows)
    if len(passing) >= limit or len(rows) < FIRST_TRY * limit:
        return passing[:limit], scores[passing[:limit]].astype(np.int64) << TIE_BITS | ties[passing[:limit]]
    passing = conditions.passing_threads(segment.records, np.flatnonzero(scores > 0).astype(np.int32))
    kept = np.zeros_like(scores)
    kept[passing] = scores[passing]
    return best(kept, ties, limit)


def _passing(segment: Segment, held: Ints, conditions: Conditions) -> Int32s:
    holding = _holding(segment, held, conditions)
    eligible = segment.alive if holding is None else segment.alive & holding[: len(segment.alive)]
    rows = np.flatnonzero(eligible).astype(np.int32)
    conditions = replace(conditions, wording=(), spared=())
    return conditions.passing_threads(segment.records, rows) if conditions else rows


def _holding(segment: Segment, held: Ints | Int32s, conditions: Conditions) -> Bools | None:
    """The weights rule out threads that lack a required word before any record is read. Settles `wording`."""
    phrases = conditions.required + conditions.in_title
    required = {*held.tolist(), *(term for phrase in phrases for term in phrase)}
    holding = holding_all(segment.thread_columns, np.array(list(required), np.int64)) if required else None
    if not conditions.wording:
        return holding
    worded = _worded(segment, conditions)
    return worded if holding is None else worded & holding


def _worded(segment: Segment, conditions: Conditions) -> Bools:
    """[threads, padded] Records are read only where a form of several words may be all that a thread has."""
    columns = segment.thread_columns
    worded, doubts = np.ones(len(columns.ties), np.bool_), []
    for forms in conditions.wording:
        sure = holding_any(columns, np.array([form[0] for form in forms if len(form) == 1], np.int64))
        phrases = tuple(form for form in forms if len(form) > 1)
        possible = sure
        for phrase in phrases:
            possible = possible | holding_all(columns, np.array(phrase, np.int64))
        worded &= possible
        doubts += [(sure, phrases)] if phrases else []
    for sure, phrases in doubts:
        rows = np.flatnonzero(worded & ~sure).astype(np.int32)
        worded[rows] = hold_wording(segment.records, rows, [phrases])
    if conditions.spared:
        rows = segment.rows_of(np.array(conditions.spared, np.int64))
        worded[rows[rows != ABSENT]] = True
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
