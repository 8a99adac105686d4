"""A query's candidates with their features, and the named blocks that the features come in."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Bools, Floats, Int32s, Ints, offsets
from threadseek.indexer.engine import Candidates, Index, WeightedTerms
from threadseek.indexer.schema.conditions import Conditions
from threadseek.indexer.smoothing import Smoothing
from threadseek.search.query.terms import Words
from threadseek.search.query.vectors import QueryVector

Value = TypeVar("Value", bound=np.generic)


@dataclass(slots=True)
class Search:
    """What retrievers and blocks of features work from."""

    index: Index
    smoothing: Smoothing
    words: Words
    vector: QueryVector | None
    weighted: WeightedTerms  # the words'
    frequencies: Int32s  # of those terms


class Features(Mapping[str, Floats]):
    """Named rows of a few tables, each of which a linear model weighs at once."""

    def __init__(self) -> None:
        self.tables: list[tuple[tuple[str, ...], Floats]] = []

    def add(self, names: tuple[str, ...], table: Floats) -> None:
        self.tables.append((names, table))

    def __getitem__(self, name: str) -> Floats:
        for names, table in self.tables:
            if name in names:
                row: Floats = table[names.index(name)]
                return row
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return (name for names, _ in self.tables for name in names)

    def __len__(self) -> int:
        return sum(len(names) for names, _ in self.tables)


@dataclass(slots=True)
class CandidateFeatures:
    """The features of some threads, and of all their posts in turn. One that a block left unset is zero."""

    threads: Candidates
    post_starts: Ints  # [threads + 1]
    head: int  # how many of the threads, from the first, are judged by meaning too
    longness: float  # 0 for a short query, 1 for a long one
    of_threads: Features
    of_posts: Features
    held: Ints  # [threads] bit i: the thread holds the query's term i
    close: Bools  # [posts] near enough in meaning to be shown without any of the words
    agreement: Callable[[int, int], bool] | None = None  # whether two posts say the same
    deferred: list[Callable[["CandidateFeatures"], None]] = field(default_factory=list)  # only posts need it

    def finish_posts(self) -> None:
        while self.deferred:
            self.deferred.pop(0)(self)

    def thread_of_posts(self) -> Ints:
        return self.for_each_post(np.arange(len(self.threads)))

    def for_each_post(self, of_threads: NDArray[Value]) -> NDArray[Value]:
        return of_threads.repeat(self.post_starts[1:] - self.post_starts[:-1])

    def close_threads(self) -> Bools:
        return np.logical_or.reduceat(self.close, self.post_starts[:-1]) if len(self.close) else self.close

    def as_posts(self, places: Ints) -> Candidates:
        """Places among the posts as candidates."""
        return posts_at(self.threads, self.post_starts, places)

    def passing(self, conditions: Conditions) -> Bools:
        """[posts] whether the post meets the conditions."""
        passing = np.ones(self.post_starts[-1], np.bool_)
        if conditions.concern_posts:
            for records, places in self.threads.by_part():
                passing[post_places(self.post_starts, places)] = conditions.passing_posts(
                    records, self.threads.rows[places]
                )
        return passing

    def best_posts(self, passing: Bools) -> Ints:
        """[threads] the post that itself says most of the query. A matching title points to the first."""
        roots, of_threads = self.post_starts[:-1], self.of_threads
        merits = 2 * self.of_posts["words in the post"] + self.of_posts["post alone"]
        merits[roots] += 2 * of_threads["words in the title"] * of_threads["title covered"]
        best: Ints = np.lexsort((np.where(passing, -merits, 1), self.thread_of_posts()))[roots] - roots
        return best


@dataclass(frozen=True, slots=True)
class Block:
    """Features that are computed together. A block may read those of the blocks before it."""

    thread_features: tuple[str, ...]
    post_features: tuple[str, ...]
    describe: Callable[[Search, CandidateFeatures], None]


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
