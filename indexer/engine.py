"""What an engine is: a store of weights, records, documents and vectors that adds up integers.

Given the same batches, every engine returns the same candidates in the same order.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Floats, Int32s, Ints
from threadseek.forum.arrays.key_table import first_places
from threadseek.indexer.schema.conditions import Conditions
from threadseek.indexer.schema.curation import Curation
from threadseek.indexer.schema.postings import Postings
from threadseek.indexer.schema.records import ABSENT, Records, ids_of
from threadseek.indexer.schema.search_model import SearchModel
from threadseek.indexer.schema.statistics import Statistics
from threadseek.indexer.schema.vectors import Space, VectorBatch, Vectors
from threadseek.meaning.quantised import Int8s

INDEX_FORMAT = 3
STATISTICS_FILE = "statistics.pack"
TIE_BITS = 40  # equal scores are ordered by the low bits of the record's key, the highest first
TIE_MASK = (1 << TIE_BITS) - 1
NO_TERMS = np.zeros(0, np.int64)
MAX_QUERY_WEIGHT = 256  # of all a query's weights together, so that a score fits 16 bits

Embed = Callable[[Sequence[int]], Iterator[VectorBatch]]  # from threads' keys, in their order


class Manifest(msgspec.Struct, kw_only=True):
    """Describes one state of an index. Publishing it is what makes that state current."""

    format: int = INDEX_FORMAT
    archive_id: str
    revision: int  # of the archive
    mark: str = ""  # of that revision
    generation: str  # letters and digits; new at each rebuild
    built_at_revision: int
    threads: int
    posts: int
    updated_posts: int = 0  # reprocessed since the rebuild
    new_spellings: list[str] = []  # words that came since the rebuild, and that its statistics lack
    language: str
    fingerprint: str  # of the models that made it
    model: SearchModel
    space: Space | None = None  # once the generation has vectors
    curation: Curation = Curation()
    private: bool = False  # it holds posts that only members may read


@dataclass(slots=True)
class IndexedBatch:
    """Whole threads, ready to store."""

    records: Records
    post_weights: Postings
    thread_weights: Postings
    documents: list[bytes]  # [threads] see indexer.documents.decode_document
    forums: list[str]  # [threads] the name to count the thread under; empty for none


class WeightedTerms(NamedTuple):
    """score = Σ weights[i] · stored weight of terms[i]; for threads, plus prior_weight · priors(thread)."""

    terms: Ints  # distinct
    weights: Ints
    prior_weight: int = 0

    def check(self) -> None:
        """Past the limit, the embedded engine's scores would wrap round."""
        if (total := sum(self.weights.tolist()) + self.prior_weight) > MAX_QUERY_WEIGHT:
            raise ValueError(f"The query's weights add up to {total}; the limit is {MAX_QUERY_WEIGHT}.")


@dataclass(slots=True)
class Candidates:
    """Threads or posts, in order. Each is in row `rows[i]` of `records[parts[i]]`."""

    records: Sequence[Records]
    parts: Int32s
    rows: Int32s
    posts: Int32s  # counted from the thread's root; ABSENT where the candidate is a thread
    scores: Ints | Floats  # an engine's are whole numbers

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, places: Ints | slice) -> "Candidates":
        return Candidates(
            self.records, self.parts[places], self.rows[places], self.posts[places], self.scores[places]
        )

    def by_part(self) -> Iterator[tuple[Records, Ints | slice]]:
        """Each Records that holds candidates, with their places."""
        if len(self.records) == 1:
            yield self.records[0], slice(None)
        else:
            for part in set(self.parts.tolist()):
                yield self.records[part], np.flatnonzero(self.parts == part)

    def column(self, name: str) -> Ints:
        """An integer field of each candidate's thread."""
        if len(self.records) == 1:
            return self.records[0].threads[name][self.rows].astype(np.int64, copy=False)
        values = np.zeros(len(self), np.int64)
        for records, places in self.by_part():
            values[places] = records.threads[name][self.rows[places]]
        return values

    def post_column(self, name: str) -> Ints:
        """An integer field of each candidate, which must be a post."""
        values = np.zeros(len(self), np.int64)
        for records, places in self.by_part():
            values[places] = records.posts[name][
                records.threads["first_post"][self.rows[places]] + self.posts[places]
            ]
        return values

    def ids(self) -> list[str]:
        if len(self.records) == 1:
            return ids_of(self.records[0], self.rows, self.posts)
        ids = np.empty(len(self), object)
        for records, places in self.by_part():
            ids[places] = ids_of(records, self.rows[places], self.posts[places])
        return list(ids)

    def best_distinct(self, limit: int) -> "Candidates":
        """Each thread once, by its best score and then by tie."""
        keys = self.column("key")
        order = np.lexsort((-(keys & TIE_MASK), -self.scores))
        return self.take(order[np.sort(np.unique(keys[order], return_index=True)[1])][:limit])

    @classmethod
    def union(cls, lists: Sequence["Candidates"]) -> "Candidates":
        """The lists' threads in turn, each once."""
        records, parts = lists[0].records, [found.parts for found in lists]
        if any(found.records is not records for found in lists):
            records = list({id(part): part for found in lists for part in found.records}.values())
            numbers = {id(part): number for number, part in enumerate(records)}
            parts = [
                np.array([numbers[id(part)] for part in found.records], np.int32)[found.parts]
                for found in lists
            ]
        rows = np.concatenate([found.rows for found in lists])
        scores: Any = np.concatenate([found.scores for found in lists])
        joined = cls(records, np.concatenate(parts), rows, no_posts(len(rows)), scores)
        return joined.first_of_each_thread()

    def first_of_each_thread(self) -> "Candidates":
        return self.take(first_places(self.column("key")))

    def threads(self) -> "Candidates":
        return Candidates(self.records, self.parts, self.rows, no_posts(len(self.rows)), self.scores)


def no_posts(count: int) -> Int32s:
    """The `posts` of so many candidates that are threads."""
    posts = np.empty(count, np.int32)
    posts.fill(ABSENT)
    return posts


@dataclass(slots=True)
class Matches:
    """Exact counts of threads. A thread with no forum or year is counted in `total` and `states` only."""

    total: int
    forums: dict[str, int]
    years: dict[int, int]
    states: dict[int, int]


class Index(Protocol):
    """One published state. Methods raise EngineError rather than return part of an answer."""

    manifest: Manifest
    statistics: Statistics

    def top_threads(self, query: WeightedTerms, conditions: Conditions, limit: int) -> Candidates:
        """The passing threads that have a weight for any of the terms, by score and then by tie."""

    def top_posts(self, query: WeightedTerms, limit: int) -> Candidates:
        """The posts that have a weight for any of the terms, by score and then by the post's tie."""

    def count(self, held: Ints, conditions: Conditions) -> Matches:
        """The passing threads that hold all of these terms (see postings.HELD_BIT); there may be none."""

    def by_date(self, held: Ints, conditions: Conditions, newest: bool, limit: int) -> Candidates:
        """The same threads by `started`, undated ones last, and then by tie. Scores are zero."""

    def documents(self, keys: Sequence[int]) -> list[bytes | None]:
        """The stored document for each thread key, or None if there is no such thread."""

    def everything(self) -> Candidates:
        """All threads, in any order. The baseline rankers score them one by one."""

    def forum_vectors(self) -> Arrays:
        """The arrays of the forum's own term vectors; none until the manifest has a space."""

    def nearest(self, vector: Int8s, limit: int) -> Candidates:
        """The threads of the `limit` exchanges with the highest inner product, by that and then by tie."""

    def vectors(self, threads: Candidates, dimensions: int) -> Vectors: ...

    def without_vectors(self) -> Ints:
        """The keys of the threads whose vectors have yet to be added."""


class Engine(Protocol):
    """Readers may share one between threads. Writers hold the archive's lock."""

    name: str  # "embedded", "elasticsearch" or "opensearch"
    folder: Path  # the builder keeps its working files in `folder / generation`

    def open(self) -> Index:
        """The current state; cheap while it is unchanged. IndexUnusableError if a rebuild would help."""

    def verify(self) -> None:
        """Check all that is stored against the manifest; IndexUnusableError if it is damaged."""

    def rebuild(self, manifest: Manifest, batches: Iterable[IndexedBatch]) -> None:
        """Store a new generation, whose statistics are in its folder, publish it, and drop the others."""

    def update(self, manifest: Manifest, replaced: Ints, batches: Iterable[IndexedBatch]) -> None:
        """Drop the threads with the `replaced` keys, store the batches, and publish. Safe to repeat."""

    def add_vectors(self, space: Space, embed: Embed) -> None:
        """Store the vectors of the threads that lack them, and publish. TABLE_FILE is in the folder."""

    def tidy(self) -> None:
        """Delete what a killed writer left beside the current state."""

    def worth_rewriting(self) -> list[str]:
        """Ids of unchanged threads that the next update should include, to keep the index compact."""

    def keep_import_record(self, record: bytes) -> None:
        """Store it for web servers that have no data folder to read it from."""

    def import_record(self) -> bytes: ...


def statistics_file(engine: Engine, generation: str) -> Path:
    """A pack of the arrays that Statistics reads."""
    return engine.folder / generation / STATISTICS_FILE
