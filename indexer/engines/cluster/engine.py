"""Finds, checks and publishes the states of an archive's index in the cluster."""

import threading
import time
import zlib
from binascii import a2b_base64
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import msgspec

from threadseek.forum.archive.reader import Archive
from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Ints
from threadseek.forum.errors import EngineError, IndexUnusableError
from threadseek.forum.settings import Settings
from threadseek.indexer.engine import INDEX_FORMAT, Embed, IndexedBatch, Manifest, statistics_file
from threadseek.indexer.engines.cluster.connection import AbsentError, Connection
from threadseek.indexer.engines.cluster.counting import Contents
from threadseek.indexer.engines.cluster.encoding import index_action
from threadseek.indexer.engines.cluster.index import ClusterIndex, missing_part
from threadseek.indexer.engines.cluster.layout import (
    LEASE_SECONDS,
    POSTS,
    STATE_ID,
    Json,
    Names,
    State,
    StoredFile,
)
from threadseek.indexer.engines.cluster.queries import BY_SCORE
from threadseek.indexer.engines.cluster.words import Words
from threadseek.indexer.engines.cluster.writer import Writer
from threadseek.indexer.schema.pack import unpack
from threadseek.indexer.schema.statistics import Statistics
from threadseek.indexer.schema.vectors import TABLE_FILE, Space

IMPORTS_ID = "imports"


class ClusterEngine:
    def __init__(self, settings: Settings, archive_id: str = "") -> None:
        """With an `archive_id`, it is that archive's index rather than the data folder's."""
        self._named = archive_id
        self.name = "elasticsearch"  # until the server has said otherwise
        self.folder = settings.data_folder / "cluster"
        self.connection = Connection(settings.elasticsearch)
        self._settings = settings
        self._discovered = ""
        self._index: ClusterIndex | None = None
        self._loading = threading.Lock()

    def open(self) -> ClusterIndex:
        index = self._index
        return index if index and time.monotonic() < index.current_at + LEASE_SECONDS else self._latest()

    def verify(self) -> None:
        """The server has checksums of its own files, so it remains to check that nothing is missing."""
        self._latest(thoroughly=True)

    def rebuild(self, manifest: Manifest, batches: Iterable[IndexedBatch]) -> None:
        self.name = self.connection.product  # reports a cluster that is down sooner than a writer would
        statistics = statistics_file(self, manifest.generation).read_bytes()
        self._writer(manifest).rebuild(manifest, statistics, batches)
        self._index = None

    def update(self, manifest: Manifest, replaced: Ints, batches: Iterable[IndexedBatch]) -> None:
        index = self._latest()
        state = index.state
        if self._local(state, state.statistics) is None:
            raise IndexUnusableError(
                f"The index file {statistics_file(self, manifest.generation)} is damaged."
            )
        self._writer(manifest).update(state, manifest, index.words, replaced.tolist(), batches)

    def add_vectors(self, space: Space, embed: Embed) -> None:
        index = self._latest()
        state, batches = index.state, embed(index.without_vectors().tolist())
        table_file = self.folder / state.manifest.generation / TABLE_FILE
        table = b"" if state.forum_vectors else table_file.read_bytes()
        self._writer(state.manifest).add_vectors(state, space, table, batches)
        self._index = None

    def tidy(self) -> None:
        """Delete what a killed writer left in the cluster. The caller holds the archive's lock."""
        state = self._latest().state
        self._writer(state.manifest).tidy(state)

    def worth_rewriting(self) -> list[str]:
        """The server merges its own segments."""
        return []

    def keep_import_record(self, record: bytes) -> None:
        manifest = self._published().manifest
        home = self._names(manifest.archive_id).index(manifest.generation, POSTS)
        self.connection.bulk([index_action(home, IMPORTS_ID, {"content": record})])

    def import_record(self) -> bytes:
        return self._content(self._names(self._archive_id()).alias, IMPORTS_ID)

    @contextmanager
    def recording(self) -> Iterator[list[tuple[str, Json]]]:
        """Afterwards, the list holds the index and the body of each ranking request that was sent."""
        sent: list[tuple[str, Json]] = []
        self.connection.searches = sent
        try:
            yield sent
        finally:
            self.connection.searches = None
            sent[:] = [(index, body) for index, body in sent if BY_SCORE in body.get("sort", ())]

    def archives(self) -> list[str]:
        """The ids of those that have an index under the prefix."""
        prefix = self._settings.elasticsearch.index_prefix
        return sorted(
            archive_id
            for index, details in self.connection.request("GET", f"/{prefix}-*-{POSTS}/_alias").items()
            for archive_id in [index.removeprefix(f"{prefix}-").partition("-")[0]]
            if f"{prefix}-{archive_id}" in details["aliases"]
        )

    def drop(self) -> None:
        """Delete all of the archive's indices."""
        Writer(self._names(self._archive_id()), self._settings.elasticsearch).drop()

    def _writer(self, manifest: Manifest) -> Writer:
        return Writer(self._names(manifest.archive_id), self._settings.elasticsearch)

    def _names(self, archive_id: str) -> Names:
        return Names(self._settings.elasticsearch.index_prefix, archive_id)

    def _latest(self, thoroughly: bool = False) -> ClusterIndex:
        while True:
            asked_at = time.monotonic()
            state = self._published()
            try:
                index = self._index_of(state, thoroughly)
            except (AbsentError, IndexUnusableError) as error:
                if self._published().version != state.version:
                    continue  # a writer published, and tidied up, meanwhile
                raise error if isinstance(error, IndexUnusableError) else missing_part(error) from None
            index.state, index.current_at = state, asked_at  # `replaced` empties within one version
            return index

    def _index_of(self, state: State, thoroughly: bool) -> ClusterIndex:
        with self._loading:
            index, names = self._index, self._names(state.manifest.archive_id)
            if thoroughly:
                for file in filter(None, (state.statistics, state.words, state.forum_vectors)):
                    self._download(state, file)
            if index and index.state.version == state.version:
                if thoroughly:
                    Contents(self.connection, names, state).check()
                return index
            Contents(self.connection, names, state).check()
            if index and index.manifest.generation == state.manifest.generation:
                statistics, words, table = index.statistics, index.words, index.forum_vectors()
            else:
                statistics, table = Statistics(self._arrays(state, state.statistics)), {}
                words = Words.from_arrays(self._arrays(state, state.words))
            if state.forum_vectors and not table:
                table = self._arrays(state, state.forum_vectors)
            self._index = ClusterIndex(self.connection, names, state, statistics, words, table, self._latest)
            return self._index

    def _published(self) -> State:
        self.name = self.connection.product
        alias = self._names(self._archive_id()).alias
        try:
            state = msgspec.json.decode(self._content(alias, STATE_ID), type=State)
        except AbsentError as error:
            self._discovered = ""
            raise IndexUnusableError(f"There is no index {alias} in the {self.connection.place}.") from error
        except msgspec.DecodeError as error:
            raise IndexUnusableError(f"The index {alias} is damaged, or from another version.") from error
        if state.manifest.format != INDEX_FORMAT:
            raise IndexUnusableError(f"The index {alias} is from another version of Threadseek.")
        return state

    def _archive_id(self) -> str:
        if self._named:
            return self._named
        if Archive.exists(self._settings.data_folder):
            with Archive.open(self._settings.data_folder) as archive:
                return archive.archive_id
        archive_id = self._settings.elasticsearch.archive_id or self._discovered
        if not archive_id:
            archive_id = self._discovered = self._only_archive()
        return archive_id

    def _only_archive(self) -> str:
        prefix, found = self._settings.elasticsearch.index_prefix, self.archives()
        if not found:
            raise IndexUnusableError(
                f"There is no index with the prefix {prefix} in the {self.connection.place}."
            )
        if len(found) > 1:
            raise EngineError(
                f"The {self.connection.place} holds several archives. "
                f"Set elasticsearch.archive_id to one of: {', '.join(found)}."
            )
        return found[0]

    def _content(self, index: str, document_id: str) -> bytes:
        reply = self.connection.request("GET", f"/{index}/_doc/{document_id}?stored_fields=content")
        return a2b_base64(reply.get("fields", {}).get("content", [""])[0])

    def _arrays(self, state: State, file: StoredFile) -> Arrays:
        return unpack(bytearray(self._local(state, file) or self._download(state, file)))

    def _local(self, state: State, file: StoredFile) -> bytes | None:
        with suppress(OSError):
            content = (self.folder / state.manifest.generation / file.name).read_bytes()
            if zlib.crc32(content) == file.checksum:
                return content
        return None

    def _download(self, state: State, file: StoredFile) -> bytes:
        index = self._names(state.manifest.archive_id).index(state.manifest.generation, POSTS)
        content = b"".join(self._content(index, file.chunk_id(number)) for number in range(file.chunks))
        if zlib.crc32(content) != file.checksum:
            raise IndexUnusableError(f"The copy of {file.name} in the index {index} is damaged.")
        return content
