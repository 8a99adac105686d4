"""Changes an archive's indices. Readers see nothing of a change until one last request publishes it."""

import time
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import msgspec

from threadseek.forum.errors import EngineError
from threadseek.forum.settings import ClusterSettings
from threadseek.indexer.engine import STATISTICS_FILE, IndexedBatch, Manifest
from threadseek.indexer.engines.cluster.blocks import Blocks
from threadseek.indexer.engines.cluster.connection import AbsentError, Action, Connection, ExistsError
from threadseek.indexer.engines.cluster.counting import Contents
from threadseek.indexer.engines.cluster.encoding import Encoder, delete_action, index_action
from threadseek.indexer.engines.cluster.layout import (
    GRACE_SECONDS,
    POSTS,
    STATE_ID,
    THREADS,
    VECTORS,
    Json,
    Names,
    State,
    StoredFile,
    index_definition,
)
from threadseek.indexer.engines.cluster.queries import IS_POST, invisible, visible
from threadseek.indexer.engines.cluster.vectors import vector_actions
from threadseek.indexer.engines.cluster.words import WORDS_FILE, Words
from threadseek.indexer.schema.pack import unpack
from threadseek.indexer.schema.statistics import Statistics
from threadseek.indexer.schema.vectors import TABLE_FILE, Space, VectorBatch

BULK_BYTES = 4_000_000
PARALLEL_BULKS = 4
CHUNK_BYTES = 2_000_000
DELETIONS_AT_ONCE = 20_000


class Writer:
    def __init__(self, names: Names, settings: ClusterSettings) -> None:
        self._connection = Connection(settings, patience_seconds=settings.timeout_seconds)
        self._names = names
        self._settings = settings

    def rebuild(self, manifest: Manifest, statistics: bytes, batches: Iterable[IndexedBatch]) -> None:
        words = _words(manifest, Statistics(unpack(bytearray(statistics))).spellings)
        packed = words.packed()
        state = State(
            manifest=manifest,
            statistics=_described(STATISTICS_FILE, statistics),
            words=_described(WORDS_FILE, packed),
        )
        home, alias = self._index(state, POSTS), self._names.alias
        self._drop_unpublished_indices()
        try:
            for kind in (THREADS, POSTS):
                product = self._connection.product
                definition = index_definition(self._names, manifest.generation, kind, product, self._settings)
                with suppress(ExistsError):  # the request arrived twice
                    self._connection.request("PUT", f"/{self._index(state, kind)}", definition)
            self._copy(state, state.statistics, statistics)
            self._copy(state, state.words, packed)
            state = self._store(state, words, batches, Blocks())
            self._write_state(state)
        except BaseException:
            self._connection.patience_seconds = 0
            with suppress(EngineError):
                self._drop_unpublished_indices()
            raise
        leaving = [
            {"remove": {"index": index, "alias": name}}
            for index, aliases in self._indices().items()
            for name in (alias, self._names.posts)
            if name in aliases and index != home
        ]
        actions = [*leaving, {"add": {"index": home, "alias": alias}}, *self._showing(state)]
        self._connection.request("POST", "/_aliases", {"actions": actions})
        self._drop_unpublished_indices()

    def update(
        self,
        state: State,
        manifest: Manifest,
        words: Words,
        replaced: list[int],
        batches: Iterable[IndexedBatch],
    ) -> None:
        self.tidy(state)
        lacking = sorted({*state.without_vectors, *replaced}) if manifest.space else []
        contents, theirs = Contents(self._connection, self._names, state), {"terms": {"thread": replaced}}
        state = msgspec.structs.replace(
            state,
            manifest=manifest,
            edition=state.edition + 1,
            replaced=replaced,
            without_vectors=lacking,
            pieces=state.pieces - contents.pieces(theirs),
            vectors=state.vectors - contents.vectors(theirs),
        )
        state = self._store(state, words, batches, Blocks(contents.blocks(theirs)))
        self._write_state(state)
        self.tidy(state)
        if not replaced:
            time.sleep(GRACE_SECONDS)

    def add_vectors(self, state: State, space: Space, table: bytes, batches: Iterable[VectorBatch]) -> None:
        """`table` is the file of the forum's own vectors, which goes with a generation's first vectors."""
        self.tidy(state)
        index, product, stored = self._index(state, VECTORS), self._connection.product, state.forum_vectors
        if stored is None:
            with suppress(AbsentError):  # what an interrupted attempt left
                self._connection.request("DELETE", f"/{index}")
            definition = index_definition(
                self._names, state.manifest.generation, VECTORS, product, self._settings, space.dimensions
            )
            with suppress(ExistsError):
                self._connection.request("PUT", f"/{index}", definition)
            self._copy(state, stored := _described(TABLE_FILE, table), table)
        actions = (action for batch in batches for action in vector_actions(batch, index, product))
        vectors = state.vectors + send_in_parallel(self._connection, actions)
        self._refresh(index)
        manifest = msgspec.structs.replace(state.manifest, space=space)
        self._write_state(
            msgspec.structs.replace(
                state,
                manifest=manifest,
                forum_vectors=stored,
                without_vectors=[],
                replaced=[],
                kept=[],
                vectors=vectors,
            )
        )

    def tidy(self, state: State) -> None:
        """Delete all that is no part of the published state."""
        self._drop_unpublished_indices()
        if state.replaced:
            if showing := self._showing(state):
                self._connection.request("POST", "/_aliases", {"actions": showing})
            time.sleep(GRACE_SECONDS)
        for kind in (THREADS, POSTS):
            self._delete(self._index(state, kind), {"bool": {"should": invisible(state)}})
        if state.replaced and state.manifest.space:
            self._delete(self._index(state, VECTORS), {"terms": {"thread": state.replaced}})
        if state.replaced:
            self._write_state(msgspec.structs.replace(state, replaced=[], kept=[]))

    def drop(self) -> None:
        for index in self._indices():
            with suppress(AbsentError):
                self._connection.request("DELETE", f"/{index}")

    def _showing(self, state: State) -> list[Json]:
        """The action that makes the alias of readable posts show this state's, and nothing else."""
        alias = {"index": self._index(state, POSTS), "alias": self._names.posts}
        return [] if state.manifest.private else [{"add": alias | {"filter": visible(state, IS_POST)}}]

    def _delete(self, index: str, query: Json) -> None:
        request = {"query": query, "size": DELETIONS_AT_ONCE, "sort": "_doc", "_source": False}
        self._refresh(index)
        while hits := self._connection.search(index, request)["hits"]["hits"]:
            send_in_parallel(self._connection, (delete_action(index, hit["_id"]) for hit in hits))
            self._refresh(index)

    def _copy(self, state: State, file: StoredFile, content: bytes) -> None:
        for number in range(file.chunks):
            chunk = {"content": content[number * CHUNK_BYTES : (number + 1) * CHUNK_BYTES]}
            self._connection.bulk([index_action(self._index(state, POSTS), file.chunk_id(number), chunk)])

    def _index(self, state: State, kind: str) -> str:
        return self._names.index(state.manifest.generation, kind)

    def _store(self, state: State, words: Words, batches: Iterable[IndexedBatch], blocks: Blocks) -> State:
        """Returns the state that shows the batches."""
        threads, posts, manifest = self._index(state, THREADS), self._index(state, POSTS), state.manifest
        encoder = Encoder(
            state.edition, words, _words(manifest, manifest.new_spellings), manifest.private, blocks
        )

        def actions() -> Iterator[Action]:
            for batch in batches:
                yield from encoder.thread_actions(batch, threads)
                yield from encoder.post_actions(batch, posts)

        send_in_parallel(self._connection, actions())
        self._refresh(threads)
        self._refresh(posts)
        state = msgspec.structs.replace(state, kept=sorted(blocks.kept), pieces=state.pieces + encoder.pieces)
        Contents(self._connection, self._names, state).check()
        return state

    def _write_state(self, state: State) -> None:
        home = self._index(state, POSTS)
        self._connection.bulk([index_action(home, STATE_ID, {"content": msgspec.json.encode(state)})])

    def _refresh(self, index: str) -> None:
        self._connection.request("POST", f"/{index}/_refresh")

    def _indices(self) -> dict[str, Json]:
        """The indices that were made for this archive, each with its aliases."""
        found = self._connection.request("GET", f"/{self._names.alias}-*?expand_wildcards=open,closed")
        return {
            index: details["aliases"]
            for index, details in found.items()
            if details["mappings"].get("_meta") == self._names.mark(index)
        }

    def _drop_unpublished_indices(self) -> None:
        indices = self._indices()
        published = tuple(
            index.removesuffix(POSTS) for index in indices if self._names.alias in indices[index]
        )
        unpublished = [index for index in indices if not index.startswith(published)]
        if unpublished:
            time.sleep(GRACE_SECONDS)
        for index in unpublished:
            with suppress(AbsentError):
                self._connection.request("DELETE", f"/{index}")


def _words(manifest: Manifest, spellings: list[str]) -> Words:
    """A private archive's terms stay hashes."""
    return Words.of([] if manifest.private else spellings, manifest.language)


def _described(name: str, content: bytes) -> StoredFile:
    return StoredFile(name, -(-len(content) // CHUNK_BYTES), zlib.crc32(content))


def send_in_parallel(connection: Connection, actions: Iterable[Action]) -> int:
    """Returns how many there were."""
    count = 0
    with ThreadPoolExecutor(PARALLEL_BULKS) as pool:
        under_way: deque[Future[None]] = deque()
        try:
            for bulk in _bulks(actions):
                if len(under_way) == PARALLEL_BULKS:
                    under_way.popleft().result()
                under_way.append(pool.submit(connection.bulk, bulk))
                count += len(bulk)
            for sent in under_way:
                sent.result()
        except BaseException:
            connection.patience_seconds = 0  # or Ctrl-C would wait for the other requests' retries
            raise
    return count


def _bulks(actions: Iterable[Action]) -> Iterator[list[Action]]:
    bulk: list[Action] = []
    size = 0
    for action in actions:
        if bulk and size + len(action.lines) > BULK_BYTES:
            yield bulk
            bulk, size = [], 0
        bulk.append(action)
        size += len(action.lines)
    if bulk:
        yield bulk
