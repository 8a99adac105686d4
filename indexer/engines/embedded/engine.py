"""Publishes states of the embedded index. One small file lists the current files, and is replaced at once."""

import secrets
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from threadseek.forum.arrays.files import replacing
from threadseek.forum.arrays.jit import Ints
from threadseek.forum.errors import IndexUnusableError
from threadseek.indexer.engine import INDEX_FORMAT, Embed, IndexedBatch, Manifest, statistics_file
from threadseek.indexer.engines.embedded.index import EmbeddedIndex
from threadseek.indexer.engines.embedded.segment import Seal, Segment
from threadseek.indexer.engines.embedded.vectors import write_vectors
from threadseek.indexer.engines.embedded.writing import write_segments
from threadseek.indexer.schema.pack import pack
from threadseek.indexer.schema.records import ABSENT
from threadseek.indexer.schema.statistics import Statistics
from threadseek.indexer.schema.vectors import TABLE_FILE, Space

MOST_UPDATE_SEGMENTS = 6
RECHECK_SECONDS = 0.02  # a mapped file that is cut or overwritten in place would crash its reader


class Listing(msgspec.Struct):
    manifest: Manifest
    statistics: Seal
    segments: list[Seal]
    built_segments: int  # how many of them the rebuild wrote
    deaths: Seal | None = None  # for each segment, the keys of its threads that were replaced since
    checksum: int = 0

    def own_checksum(self) -> int:
        return zlib.crc32(msgspec.json.encode(msgspec.structs.replace(self, checksum=0)))

    forum_vectors: Seal | None = None
    vectors: dict[str, Seal] = {}  # by the name of their segment

    def seals(self) -> list[Seal]:
        optional = filter(None, (self.deaths, self.forum_vectors))
        return [self.statistics, *self.segments, *optional, *self.vectors.values()]


class EmbeddedEngine:
    name = "embedded"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._listing_file = folder / "current.json"
        self._opened: tuple[tuple[int, int], Listing, EmbeddedIndex] | None = None
        self._checked_at = 0.0

    def open(self) -> EmbeddedIndex:
        return self._current()[1]

    def verify(self) -> None:
        listing, _ = self._current()
        for seal in listing.seals():
            try:
                seal.check(self.folder / listing.manifest.generation, thoroughly=True)
            except FileNotFoundError as error:
                raise IndexUnusableError(f"The index file {error.filename} is missing.") from error

    def rebuild(self, manifest: Manifest, batches: Iterable[IndexedBatch]) -> None:
        segments = list(write_segments(self.folder / manifest.generation, "built", batches))
        statistics = Seal.of(statistics_file(self, manifest.generation))
        self._publish(Listing(manifest, statistics, segments, len(segments)))

    def update(self, manifest: Manifest, replaced: Ints, batches: Iterable[IndexedBatch]) -> None:
        listing, index = self._current()
        folder, name = self.folder / manifest.generation, secrets.token_hex(4)
        seals, deaths = [], {}
        for number, (seal, segment) in enumerate(zip(listing.segments, index.segments, strict=True)):
            rows = segment.rows_of(replaced)
            dead = np.union1d(segment.dead_threads, rows[rows != ABSENT])
            if len(dead) < len(segment.alive) or number < listing.built_segments:
                seals.append(seal)
                deaths[seal.name] = segment.records.threads["key"][dead]
        seals += write_segments(folder, f"update-{name}", batches)
        deaths_file = folder / f"deaths-{name}.pack"
        with replacing(deaths_file) as file:
            file.write(pack(deaths))
        vectors = {seal.name: listing.vectors[seal.name] for seal in seals if seal.name in listing.vectors}
        self._publish(
            replace(listing, manifest=manifest, segments=seals, deaths=Seal.of(deaths_file), vectors=vectors)
        )

    def add_vectors(self, space: Space, embed: Embed) -> None:
        listing, index = self._current()
        folder, vectors = self.folder / listing.manifest.generation, dict(listing.vectors)
        for seal, segment in zip(listing.segments, index.segments, strict=True):
            if not segment.vectors and len(rows := np.flatnonzero(segment.alive)):
                path = folder / f"vectors-{seal.name}"
                batches = embed(segment.records.threads["key"][rows].tolist())
                vectors[seal.name] = Seal.of(path, write_vectors(path, batches, rows, len(segment.alive)))
        table = listing.forum_vectors or Seal.of(folder / TABLE_FILE)
        manifest = replace(listing.manifest, space=space)
        self._publish(replace(listing, manifest=manifest, forum_vectors=table, vectors=vectors))

    def worth_rewriting(self) -> list[str]:
        """Every segment costs each query a little, so the updates' segments are joined now and then.

        One that outweighs all the smaller ones is left alone, or every seventh reply would pay for it.
        """
        listing, index = self._current()
        if len(listing.segments) - listing.built_segments < MOST_UPDATE_SEGMENTS:
            return []
        threads = index.everything()
        sizes = np.bincount(threads.parts, threads.column("posts"), len(listing.segments))
        joined = sorted(range(listing.built_segments, len(sizes)), key=sizes.__getitem__)
        while len(joined) > 2 and sizes[joined[-1]] > sizes[joined[:-1]].sum():
            joined.pop()
        return threads.take(np.flatnonzero(np.isin(threads.parts, joined))).ids()

    def keep_import_record(self, record: bytes) -> None:
        """Whoever can read this index has the data folder."""

    def import_record(self) -> bytes:
        return b""

    def _publish(self, listing: Listing) -> None:
        listing.checksum = listing.own_checksum()
        with replacing(self._listing_file) as file:
            file.write(msgspec.json.encode(listing))
        self._drop_unlisted(listing)

    def tidy(self) -> None:
        self._drop_unlisted(self._current()[0])

    def _drop_unlisted(self, listing: Listing) -> None:
        listed = {seal.name for seal in listing.seals()}
        for path in (self.folder / listing.manifest.generation).glob("*.pack*"):
            if path.name not in listed:
                with suppress(PermissionError):  # Windows keeps a mapped file; the next update tries again
                    path.unlink()

    def _version(self) -> tuple[int, int]:
        try:
            status = self._listing_file.stat()
        except (FileNotFoundError, NotADirectoryError) as error:
            raise IndexUnusableError(f"There is no index in {self.folder.parent}.") from error
        return status.st_ino, status.st_mtime_ns

    def _current(self) -> tuple[Listing, EmbeddedIndex]:
        while True:
            version, opened = self._version(), self._opened
            try:
                if opened and opened[0] == version:
                    self._recheck(opened[1])
                    return opened[1:]
                self._opened = (version, *self._load())
            except FileNotFoundError as error:
                if self._version() == version:  # otherwise a writer published, and tidied up, meanwhile
                    raise IndexUnusableError(f"The index file {error.filename} is missing.") from error

    def _recheck(self, listing: Listing) -> None:
        if (now := time.monotonic()) > self._checked_at + RECHECK_SECONDS:
            for seal in listing.seals():
                seal.check(self.folder / listing.manifest.generation)
            self._checked_at = now

    def _load(self) -> tuple[Listing, EmbeddedIndex]:
        try:
            listing = msgspec.json.decode(self._listing_file.read_bytes(), type=Listing)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise IndexUnusableError(f"{self._listing_file} is damaged, or from another version.") from error
        if listing.manifest.format != INDEX_FORMAT:
            raise IndexUnusableError(f"The index in {self.folder} is from another version of Threadseek.")
        if listing.checksum != listing.own_checksum():
            raise IndexUnusableError(f"{self._listing_file} is damaged, or from another version.")
        folder = self.folder / listing.manifest.generation
        deaths = listing.deaths.open(folder) if listing.deaths else {}
        vectors = {name: seal.open(folder) for name, seal in listing.vectors.items()}
        segments = [
            Segment(seal.open(folder), deaths.get(seal.name, np.zeros(0, np.int64)), vectors.get(seal.name))
            for seal in listing.segments
        ]
        statistics = Statistics(listing.statistics.open(folder))
        table = listing.forum_vectors.open(folder) if listing.forum_vectors else {}
        return listing, EmbeddedIndex(listing.manifest, statistics, segments, table)
