"""The one set of matches that a page's heading, rows, counts and sorts describe, and the looser results.

A match holds every word. Few threads hold every word of a long question, and seldom the best ones, so there
the ranker's best join the set, as they do wherever they are close in meaning. They are chosen with the forum,
year and state filters lifted, so that choosing one of those leaves exactly as many matches as its count said.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from threadseek.forum.limits import MAX_RESULTS
from threadseek.indexer.engine import NO_TERMS, Candidates, Index, Matches
from threadseek.indexer.schema.conditions import Conditions
from threadseek.indexer.smoothing import UNITS_A_NAT
from threadseek.search.post_lists import count_posts, matching_posts, posts_by_date
from threadseek.search.query.filters import with_some_word
from threadseek.search.query.terms import Words
from threadseek.search.rank.baselines import BASELINES
from threadseek.search.rank.evidence import CandidateFeatures
from threadseek.search.rank.ranker import Ranking
from threadseek.search.snapshot import Snapshot

HEAD = 100  # the ranker's first results, which every page starts from so that pages join up
CLOSE_AMONG, ALIKE_AMONG = 20, 10
FEWEST_WORDS, FEWEST_TOKENS = 4, 5  # a query is long if it reaches either; tokens include function words
# From this many words on, a thread is a match by itself if it holds this share of them.
ENOUGH = ((9, 1 / 3), (4, 1 / 2), (0, 1.0))


class Row(NamedTuple):
    found: Candidates
    at: int  # in `found`
    key: int  # its thread's
    post: int  # ABSENT for a thread
    score: float = 0.0
    evidence: CandidateFeatures | None = None
    place: int = 0  # of its thread in `evidence`
    looser: bool = False


@dataclass(frozen=True, slots=True)
class Counts:
    matches: Matches  # of posts if those are listed and the count is exact, and otherwise of threads
    total: int
    is_exact: bool = True


class Matching:
    def __init__(
        self,
        snapshot: Snapshot,
        words: Words,
        conditions: Conditions,
        posts: bool,
        ranker: str,
        pinned: Sequence[int] = (),
    ) -> None:
        self._snapshot, self._words, self._conditions = snapshot, words, conditions
        self._posts, self._ranker, self._pinned = posts, ranker, tuple(pinned)
        self._rankings: dict[Conditions, tuple[int, Ranking]] = {}
        self._worded = with_some_word(conditions, words) if posts else conditions
        self._word_bits = words.word_bits()
        self._all_bits = sum(self._word_bits)
        self._spared = (*self._pinned, *self._close())
        self.conditions = replace(self._worded, wording=words.wording(), spared=self._spared)

    @cached_property
    def counts(self) -> Counts:
        return self.count(self.conditions)

    def count(self, conditions: Conditions) -> Counts:
        index = self._snapshot.index
        threads = index.count(NO_TERMS, conditions)
        if not self._posts:
            return Counts(threads, threads.total)
        posts = matching_posts(index, conditions, True, MAX_RESULTS)
        if threads.total > MAX_RESULTS:
            return Counts(threads, max(len(posts), threads.total), False)
        return Counts(count_posts(posts, threads), len(posts))

    @property
    def head(self) -> Ranking:
        """The ranker's best, whether they match or not."""
        return self._ranked(self._conditions, HEAD)

    def rows(self, sort: str, depth: int, looser: bool) -> list[Row]:
        """The matches, and after the last of them the looser results, which go by relevance in any sort."""
        if sort == "relevance" and self._words.weights:
            rows = self._best(depth)
        else:
            listing = posts_by_date if self._posts else _threads_by_date
            rows = _plain_rows(listing(self._snapshot.index, self.conditions, sort != "oldest", depth))
        if looser and len(rows) < depth and self._words.weights:
            listed = {(row.key, row.post) for row in rows}
            others = (
                row
                for row in _rows(self._ranked(self._conditions, depth))
                if (row.key, row.post) not in listed
            )
            rows += [row._replace(looser=True) for row in islice(others, depth - len(rows))]
        return rows

    def _best(self, depth: int) -> list[Row]:
        wanted = min(depth, self.counts.total)
        rows = {(row.key, row.post): row for row in self._pinned_rows()}
        for row in islice(self._matches_among(self.head), wanted):
            rows.setdefault((row.key, row.post), row)
        if len(rows) < wanted:
            for row in _rows(self._ranked(self.conditions, depth)):
                rows.setdefault((row.key, row.post), row)
        return list(rows.values())[:depth]

    def _pinned_rows(self) -> list[Row]:
        keys = tuple(key for key in self._pinned if key in (self.conditions.threads or self._pinned))
        if not keys:
            return []
        found = self._snapshot.index.by_date(
            NO_TERMS, replace(self.conditions, threads=keys), True, len(keys)
        )
        return sorted(_plain_rows(found), key=lambda row: keys.index(row.key))

    def _matches_among(self, ranking: Ranking) -> Iterator[Row]:
        rows = self._with_a_word(ranking)
        return (
            row for row in rows if row.key in self._spared or _held(row) & self._all_bits == self._all_bits
        )

    def _with_a_word(self, ranking: Ranking) -> Iterable[Row]:
        """A reply may be ranked for what it replies to, and have none of the words itself."""
        if not self._posts or ranking.evidence is None:
            return (row for row in _rows(ranking) if _held(row) & self._all_bits)
        passing, starts = ranking.evidence.passing(self._worded), ranking.evidence.post_starts
        return (row for row in _rows(ranking) if passing[starts[row.place] + row.post])

    def _close(self) -> list[int]:
        """Keys of the best few threads, down to the last that holds enough of the words or means the same."""
        count = len(self._word_bits)
        # Every result has the quoted words, so they do not make a query long.
        quoted = sum(map(len, self._conditions.required + self._conditions.in_title))
        is_long = count - quoted >= FEWEST_WORDS or self._words.length() - quoted >= FEWEST_TOKENS
        learned = self._snapshot.rankers.get(self._ranker)
        if count < 2 or not (is_long or (learned and learned.vectors)):
            return []
        lifted = replace(self._conditions, forums=(), years=(), states=(), post_years=())
        ranking = self._ranked(lifted, HEAD)
        assert ranking.evidence is not None
        enough = count * next(share for fewest, share in ENOUGH if count >= fewest)
        rows = [row for row in _rows(ranking) if _held(row) & self._all_bits]
        alike = ranking.evidence.close_threads()
        is_enough = (
            at
            for at in reversed(range(len(rows)))
            if (at < ALIKE_AMONG and alike[rows[at].place])
            or (is_long and sum(_held(rows[at]) & bits == bits for bits in self._word_bits) >= enough)
        )
        best = rows[: min(next(is_enough, -1) + 1, CLOSE_AMONG)]
        return list(dict.fromkeys(row.key for row in best if _held(row) & self._all_bits != self._all_bits))

    def _ranked(self, conditions: Conditions, depth: int) -> Ranking:
        """At least this deep. A deeper ranking begins as a shallower one does."""
        if conditions not in self._rankings or self._rankings[conditions][0] < depth:
            depth = max(depth, HEAD)
            self._rankings[conditions] = depth, self._rank(conditions, depth)
        return self._rankings[conditions][1]

    def _rank(self, conditions: Conditions, depth: int) -> Ranking:
        snapshot, words, ranker = self._snapshot, self._words, self._snapshot.rankers["words"]
        if self._ranker not in BASELINES:
            ranker = snapshot.rankers[self._ranker]
            return (ranker.posts if self._posts else ranker.threads)(words, conditions, depth)
        if conditions:
            passing = snapshot.index.top_threads(words.sought(), conditions, MAX_RESULTS)
            found = snapshot.baselines.rank_among(
                passing, self._ranker, words, self._posts, depth, conditions
            )
        else:
            found = snapshot.baselines.rank(self._ranker, words, self._posts, depth)
        return Ranking(found, found.scores / UNITS_A_NAT, ranker.gather(words, distinct_threads(found)))


def distinct_threads(found: Candidates) -> Candidates:
    return found.take(np.unique(found.column("key"), return_index=True)[1]).threads()


def _threads_by_date(index: Index, conditions: Conditions, newest: bool, depth: int) -> Candidates:
    return index.by_date(NO_TERMS, conditions, newest, depth)


def _plain_rows(found: Candidates) -> list[Row]:
    columns = zip(found.column("key").tolist(), found.posts.tolist(), strict=True)
    return [Row(found, at, key, post) for at, (key, post) in enumerate(columns)]


def _rows(ranking: Ranking) -> Iterator[Row]:
    found, evidence = ranking.found, ranking.evidence
    assert evidence is not None
    places = {key: place for place, key in enumerate(evidence.threads.column("key").tolist())}
    columns = zip(found.column("key").tolist(), found.posts.tolist(), ranking.scores.tolist(), strict=True)
    for at, (key, post, score) in enumerate(columns):
        yield Row(found, at, key, post, score, evidence, places[key])


def _held(row: Row) -> int:
    return int(row.evidence.held[row.place]) if row.evidence else 0
