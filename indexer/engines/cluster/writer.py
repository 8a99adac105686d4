"""Changes an archive's indices. Readers see nothing of a change until one last request publishes it."""

import time
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import msgspec

from threadseek.forum.errors import EngineError, IndexUnusableError
from threadseek.forum.settings import ClusterSettings
from threadseek.indexer.engine import IndexedBatch, Manifest
from threadseek.indexer.engines.cluster.connection import AbsentError, Connection, ExistsError
from threadseek.indexer.engines.cluster.encoding import (
    delete_action,
    index_action,
    post_actions,
    thread_actions,
)
from threadseek.indexer.engines.cluster.layout import (
    GRACE_SECONDS,
    POSTS,
    STATE_ID,
    THREADS,
    Names,
    State,
    index_definition,
)
from threadseek.indexer.engines.cluster.queries import IS_POST, Queries, invisible

BULK_BYTES = 4_000_000
PARALLEL_BULKS = 4
CHUNK_BYTES = 2_000_000
DELETIONS_AT_ONCE = 20_000


def chunk_id(number: int) -> str:
    return f"statistics.{number}"


def check_counts(connection: Connection, names: Names, state: State) -> None:
    request = {
        "query": Queries(connection.product, state).visible(IS_POST),
        "size": 0,
        "track_total_hits": True,
    }
    for kind, expected in ((THREADS, state.manifest.threads), (POSTS, state.manifest.posts)):
        index = names.index(state.manifest.generation, kind)
        found = connection.search(index, request)["hits"]["total"]["value"]
        if found != expected:
            raise IndexUnusableError(f"The index {index} holds {found:,} {kind} instead of {expected:,}.")


class Writer:
    def __init__(self, names: Names, settings: ClusterSettings) -> None:
        self._connection = Connection(settings, patience_seconds=settings.timeout_seconds)
        self._names = names
        self._settings = settings

    def rebuild(self, manifest: Manifest, statistics: bytes, batches: Iterable[IndexedBatch]) -> None:
        chunks = [statistics[first : first + CHUNK_BYTES] for first in range(0, len(statistics), CHUNK_BYTES)]
        state = State(
            manifest=manifest, statistics_chunks=len(chunks), statistics_checksum=zlib.crc32(statistics)
        )
        home, alias = self._index(state, POSTS), self._names.alias
        self._drop_unpublished_indices()
        try:
            for kind in (THREADS, POSTS):
                product = self._connection.product
                definition = index_definition(self._names, manifest.generation, kind, product, self._settings)
                with suppress(ExistsError):  # the request arrived twice
                    self._connection.request("PUT", f"/{self._index(state, kind)}", definition)
            for number, chunk in enumerate(chunks):
                self._connection.bulk([index_action(home, chunk_id(number), {"content": chunk})])
            self._store(state, batches)
            self._write_state(state)
        except BaseException:
            self._connection.patience_seconds = 0
            with suppress(EngineError):
                self._drop_unpublished_indices()
            raise
        leaving = [
            {"remove": {"index": index, "alias": alias}} for index, live in self._indices().items() if live
        ]
        self._connection.request(
            "POST", "/_aliases", {"actions": [*leaving, {"add": {"index": home, "alias": alias}}]}
        )
        self._drop_unpublished_indices()

    def update(
        self, state: State, manifest: Manifest, replaced: list[int], batches: Iterable[IndexedBatch]
    ) -> None:
        self.tidy(state)
        state = msgspec.structs.replace(
            state, manifest=manifest, edition=state.edition + 1, replaced=replaced
        )
        self._store(state, batches)
        self._write_state(state)
        self.tidy(state)
        if not replaced:
            time.sleep(GRACE_SECONDS)

    def tidy(self, state: State) -> None:
        """Delete all that is no part of the published state."""
        self._drop_unpublished_indices()
        if state.replaced:
            time.sleep(GRACE_SECONDS)
        request = {"query": {"bool": {"should": invisible(state)}}, "size": DELETIONS_AT_ONCE, "sort": "_doc"}
        for kind in (THREADS, POSTS):
            index = self._index(state, kind)
            self._refresh(index)
            while hits := self._connection.search(index, request)["hits"]["hits"]:
                send_in_parallel(self._connection, (delete_action(index, hit["_id"]) for hit in hits))
                self._refresh(index)
        if state.replaced:
            self._write_state(msgspec.structs.replace(state, replaced=[]))

    def drop(self) -> None:
        for index in self._indices():
            with suppress(AbsentError):
                self._connection.request("DELETE", f"/{index}")

    def _index(self, state: State, kind: str) -> str:
        return self._names.index(state.manifest.generation, kind)

    def _store(self, state: State, batches: Iterable[IndexedBatch]) -> None:
        threads, posts = self._index(state, THREADS), self._index(state, POSTS)

        def actions() -> Iterator[bytes]:
            for batch in batches:
                yield from thread_actions(batch, threads, state.edition)
                yield from post_actions(batch, posts, state.edition)

        send_in_parallel(self._connection, actions())
        self._refresh(threads)
        self._refresh(posts)
        check_counts(self._connection, self._names, state)

    def _write_state(self, state: State) -> None:
        home = self._index(state, POSTS)
        self._connection.bulk([index_action(home, STATE_ID, {"content": msgspec.json.encode(state)})])

    def _refresh(self, index: str) -> None:
        self._connection.request("POST", f"/{index}/_refresh")

    def _indices(self) -> dict[str, bool]:
        """The indices that were made for this archive, and whether the alias points to each."""
        found = self._connection.request("GET", f"/{self._names.alias}-*?expand_wildcards=open,closed")
        return {
            index: self._names.alias in details["aliases"]
            for index, details in found.items()
            if details["mappings"].get("_meta") == self._names.mark(index)
        }

    def _drop_unpublished_indices(self) -> None:
        indices = self._indices()
        published = tuple(index.removesuffix(POSTS) for index, live in indices.items() if live)
        unpublished = [index for index in indices if not index.startswith(published)]
        if unpublished:
            time.sleep(GRACE_SECONDS)
        for index in unpublished:
            with suppress(AbsentError):
                self._connection.request("DELETE", f"/{index}")


def send_in_parallel(connection: Connection, actions: Iterable[bytes]) -> None:
    with ThreadPoolExecutor(PARALLEL_BULKS) as pool:
        under_way: deque[Future[None]] = deque()
        try:
            for bulk in _bulks(actions):
                if len(under_way) == PARALLEL_BULKS:
                    under_way.popleft().result()
                under_way.append(pool.submit(connection.bulk, bulk))
            for sent in under_way:
                sent.result()
        except BaseException:
            connection.patience_seconds = 0  # or Ctrl-C would wait for the other requests' retries
            raise


def _bulks(actions: Iterable[bytes]) -> Iterator[list[bytes]]:
    bulk: list[bytes] = []
    size = 0
    for action in actions:
        if bulk and size + len(action) > BULK_BYTES:
            yield bulk
            bulk, size = [], 0
        bulk.append(action)
        size += len(action)
    if bulk:
        yield bulk
