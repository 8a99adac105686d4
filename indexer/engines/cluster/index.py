"""Queries over one published state of the cluster."""

import time
from binascii import a2b_base64
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Ints
from threadseek.forum.errors import EngineError, IndexUnusableError
from threadseek.indexer.engine import Candidates, Matches, WeightedTerms
from threadseek.indexer.engines.cluster.connection import AbsentError, Connection
from threadseek.indexer.engines.cluster.layout import (
    GRACE_SECONDS,
    NO_LIMIT,
    POSTS,
    THREADS,
    VECTORS,
    Json,
    Names,
    State,
    keys_of,
)
from threadseek.indexer.engines.cluster.queries import (
    BEST_FIRST,
    BY_SCORE,
    BY_TIE,
    HAS_CONTENT,
    IS_PIECE,
    Queries,
    visible,
)
from threadseek.indexer.engines.cluster.record_cache import RecordCache, decode_records, join
from threadseek.indexer.engines.cluster.vectors import NO_VECTORS, decode_vectors, join_vectors
from threadseek.indexer.engines.cluster.words import Words
from threadseek.indexer.schema.conditions import UNCONDITIONAL, Conditions
from threadseek.indexer.schema.records import ABSENT
from threadseek.indexer.schema.statistics import Statistics
from threadseek.indexer.schema.vectors import Vectors, nearest_rows
from threadseek.meaning.quantised import Int8s

THREADS_A_REQUEST = 1_000
SPARE_HITS = 10  # room for pieces, so that one request is mostly enough
MOST_LABELS = 50_000  # the servers allow 65,535 buckets in all

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
Method = Callable[Concatenate["ClusterIndex", Arguments], Answer]


def _whole(method: Method[Arguments, Answer]) -> Method[Arguments, Answer]:
    """Ask the newer state instead, if a writer may have deleted part of this one before the answer came."""

    @wraps(method)
    def ask(index: "ClusterIndex", /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Answer:
        while True:
            try:
                answer = method(index, *arguments, **options)
            except (AbsentError, IndexUnusableError) as error:
                if (latest := index.latest()) is index:
                    raise error if isinstance(error, IndexUnusableError) else missing_part(error) from None
            else:
                if time.monotonic() < index.current_at + GRACE_SECONDS or (latest := index.latest()) is index:
                    return answer
            index = latest

    return ask


def missing_part(error: AbsentError) -> IndexUnusableError:
    return IndexUnusableError(f"Part of the index is missing. {error}")


class ClusterIndex:
    def __init__(
        self,
        connection: Connection,
        names: Names,
        state: State,
        statistics: Statistics,
        words: Words,
        forum_vectors: Arrays,
        latest: Callable[[], "ClusterIndex"],
    ) -> None:
        self.manifest = state.manifest
        self.statistics = statistics
        self.words = words
        self.state = state
        self.latest = latest
        self.current_at = 0.0  # when the state was last known to be the published one
        self.threads_index = names.index(state.manifest.generation, THREADS)
        self.posts_index = names.index(state.manifest.generation, POSTS)
        self.vectors_index = names.index(state.manifest.generation, VECTORS)
        self._connection = connection
        self._forum_vectors = forum_vectors
        self._vector_cache = RecordCache()
        self._exchanges: tuple[Ints, Int8s] | None = None
        self.cache = RecordCache()
        self._everything: Candidates | None = None

    @property
    def _queries(self) -> Queries:
        return Queries(self._connection.product, self.state, self.words, self._in_pieces)

    @cached_property
    def _has_pieces(self) -> bool:
        request = _sorted(visible(self.state, IS_PIECE, pieces=True), ["thread"], 1)
        return bool(self._sort_values(self.threads_index, request)[0])

    def _in_pieces(self, queries: list[Json]) -> list[list[int]]:
        if not self._has_pieces:
            return [[] for _ in queries]
        keys = {"keys": {"terms": {"field": "thread", "size": NO_LIMIT}}}
        asked = {str(at): {"filter": query, "aggs": keys} for at, query in enumerate(queries)}
        request = {"query": visible(self.state, IS_PIECE, pieces=True), "size": 0, "aggs": asked}
        found = self._connection.search(self.threads_index, request)["aggregations"]
        return [[bucket["key"] for bucket in found[name]["keys"]["buckets"]] for name in asked]

    def thread_request(self, query: WeightedTerms, conditions: Conditions, limit: int) -> Json:
        return _sorted(self._queries.ranking(query, conditions), BEST_FIRST, limit)

    def post_request(self, query: WeightedTerms, limit: int) -> Json:
        ranking = self._queries.ranking(query._replace(prior_weight=0), UNCONDITIONAL)
        return _sorted(ranking, [*BEST_FIRST, "thread", "number"], limit)

    @_whole
    def top_threads(self, query: WeightedTerms, conditions: Conditions, limit: int) -> Candidates:
        request = self.thread_request(query, conditions, limit if query.weights.any() else 0)
        scores, ties = self._sort_values(self.threads_index, request)
        return self._candidates(keys_of(ties), scores=scores)

    @_whole
    def top_posts(self, query: WeightedTerms, limit: int) -> Candidates:
        request = self.post_request(query, limit if query.weights.any() else 0)
        scores, _, keys, numbers = self._sort_values(self.posts_index, request)
        return self._candidates(keys, numbers, scores)

    @_whole
    def count(self, held: Ints, conditions: Conditions) -> Matches:
        facets = {
            name: {"terms": {"field": name, "size": MOST_LABELS}} for name in ("forum_name", "year", "state")
        }
        request = {"query": self._queries.matching(held, conditions), "size": 0, "aggs": facets}
        reply = self._connection.search(self.threads_index, request | {"track_total_hits": False})
        if reply["aggregations"]["forum_name"]["sum_other_doc_count"]:
            raise EngineError(f"The cluster cannot count threads in more than {MOST_LABELS:,} forums.")
        forums, years, states = (
            {bucket["key"]: bucket["doc_count"] for bucket in reply["aggregations"][name]["buckets"]}
            for name in facets
        )
        return Matches(
            sum(states.values()),
            forums,
            {int(year): count for year, count in years.items() if int(year)},
            {int(state): count for state, count in states.items()},
        )

    @_whole
    def by_date(self, held: Ints, conditions: Conditions, newest: bool, limit: int) -> Candidates:
        date = {"started": {"order": "desc" if newest else "asc", "missing": "_last"}}
        request = _sorted(self._queries.matching(held, conditions), [date, BY_TIE], limit)
        return self._candidates(keys_of(self._sort_values(self.threads_index, request)[1]))

    @_whole
    def documents(self, keys: Sequence[int]) -> list[bytes | None]:
        found = self._stored("document", [int(key) for key in keys])
        return [found.get(key) for key in keys]

    @_whole
    def everything(self) -> Candidates:
        if self._everything is None:
            self._everything = self._candidates(self._all_keys())
        return self._everything

    def forum_vectors(self) -> Arrays:
        return self._forum_vectors

    @_whole
    def nearest(self, vector: Int8s, limit: int) -> Candidates:
        if not self._has_vectors(len(vector)):
            return self._candidates([])
        if self._connection.product == "elasticsearch":
            knn = {"field": "vector", "query_vector": vector.tolist(), "k": limit, "num_candidates": limit}
            request = _sorted({"knn": knn}, [BY_SCORE, "thread"], limit)
            scores, keys = self._sort_values(self.vectors_index, request)
            products = [score - 1 if score >= 1 else 1 - 1 / score for score in scores]  # max_inner_product
        else:
            threads, table = self._all_exchanges(len(vector))
            rows, found = nearest_rows(table, vector, limit)
            keys, products = threads[rows].tolist(), found.tolist()
        stale = set(self.state.without_vectors)
        kept = [place for place, key in enumerate(keys) if key not in stale]
        nearest = self._candidates([keys[at] for at in kept], scores=[round(products[at]) for at in kept])
        return nearest.best_distinct(limit)

    @_whole
    def vectors(self, threads: Candidates, dimensions: int) -> Vectors:
        keys = threads.column("key").tolist()
        if not self._has_vectors(dimensions):
            return Vectors.none(len(keys), dimensions)
        found = self._vector_cache.find(keys)
        wanted = list({*keys}.difference(found, self.state.without_vectors))
        fetched = decode_vectors(self._stored("vectors", wanted, self.vectors_index, {"term": {"number": 0}}))
        self._vector_cache.keep(fetched)
        found |= fetched
        return join_vectors([found.get(key, NO_VECTORS) for key in keys], dimensions)

    def without_vectors(self) -> Ints:
        return np.array(self.state.without_vectors if self.manifest.space else self._all_keys(), np.int64)

    def _has_vectors(self, dimensions: int) -> bool:
        """A question for an older state may be passed on to one that has just been rebuilt."""
        return self.manifest.space is not None and self.manifest.space.dimensions == dimensions

    def _all_keys(self) -> list[int]:
        request = _sorted(visible(self.state), ["thread"], 10 * THREADS_A_REQUEST)
        return [hit["sort"][0] for hit in self._all_hits(self.threads_index, request)]

    def _all_exchanges(self, dimensions: int) -> tuple[Ints, Int8s]:
        """For a server with no vector search. They are read once for each state."""
        if self._exchanges is None:
            request = _sorted({"bool": {"must_not": IS_PIECE}}, ["thread", "number"], 5 * THREADS_A_REQUEST)
            keys, table = [], bytearray()
            for hit in self._all_hits(self.vectors_index, request | {"docvalue_fields": ["vector"]}):
                keys.append(hit["sort"][0])
                table += _content(hit, "vector")
            self._exchanges = np.array(keys, np.int64), np.frombuffer(table, np.int8).reshape(-1, dimensions)
        return self._exchanges

    def _all_hits(self, index: str, request: Json) -> Iterator[Json]:
        while hits := self._connection.search(index, request)["hits"]["hits"]:
            yield from hits
            if len(hits) < request["size"]:
                return
            request = request | {"search_after": hits[-1]["sort"]}

    def _sort_values(self, index: str, request: Json) -> list[Sequence[Any]]:
        """For each of the request's sort fields, its values in the hits."""
        hits = self._connection.search(index, request)["hits"]["hits"] if request["size"] else []
        return list(zip(*(hit["sort"] for hit in hits), strict=True)) or [()] * len(request["sort"])

    def _stored(self, field: str, keys: Sequence[int], index: str = "", *filters: Json) -> dict[int, bytes]:
        found: dict[int, list[bytes]] = {}
        for first in range(0, len(keys), THREADS_A_REQUEST):
            some = keys[first : first + THREADS_A_REQUEST]
            query = visible(self.state, {"terms": {"thread": some}}, HAS_CONTENT, *filters, pieces=True)
            request = _sorted(query, ["thread", {"piece": {"missing": 0}}], len(some) + SPARE_HITS)
            for hit in self._all_hits(index or self.threads_index, request | {"docvalue_fields": [field]}):
                found.setdefault(hit["sort"][0], []).append(_content(hit, field))
        return {key: b"".join(pieces) for key, pieces in found.items()}

    def _candidates(
        self, keys: Sequence[int], numbers: Sequence[int] | None = None, scores: Sequence[float] | None = None
    ) -> Candidates:
        rows = {key: row for row, key in enumerate(dict.fromkeys(keys))}
        records = self.cache.find(list(rows))
        fetched = decode_records(self._stored("record", [key for key in rows if key not in records]))
        self.cache.keep(fetched)
        records |= fetched
        if len(records) < len(rows):
            raise IndexUnusableError(f"Threads are missing from the index {self.threads_index}.")
        return Candidates(
            [join([records[key] for key in rows])],
            np.zeros(len(keys), np.int32),
            np.array([rows[key] for key in keys], np.int32),
            np.full(len(keys), ABSENT, np.int32) if numbers is None else np.array(numbers, np.int32),
            np.zeros(len(keys), np.int64) if scores is None else np.array(scores, np.int64),
        )


def _content(hit: Json, field: str) -> bytes:
    return a2b_base64(hit.get("fields", {}).get(field, [""])[0] + "==")


def _sorted(query: Json, order: Sequence[Json | str], limit: int) -> Json:
    """The hits' sort values say all that is needed, which spares the server reading any stored field."""
    return {
        "query": query,
        "sort": order,
        "size": limit,
        "stored_fields": "_none_",
        "track_total_hits": False,
    }
