"""Indices outlive the settings and the archive that made them. Find those that still serve old posts."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from threadseek.forum.archive.reader import Archive
from threadseek.forum.arrays.files import replacing
from threadseek.forum.errors import IndexUnusableError, ThreadseekError
from threadseek.forum.settings import Settings
from threadseek.forum.text.terms import stable_hash
from threadseek.indexer.engine import Index, Manifest
from threadseek.indexer.schema.documents import decode_document

if TYPE_CHECKING:
    from threadseek.indexer.engines.cluster.engine import ClusterEngine

SAMPLED_THREADS = 30


class Publication(msgspec.Struct):
    """An index that was written from this data folder."""

    place: str  # holds no password
    prefix: str
    archive_id: str
    generation: str
    revision: int


def note_publication(settings: Settings, manifest: Manifest, previous: Manifest | None) -> None:
    """Also drops what an earlier archive of this data folder had put in the same place."""
    engine, prefix = _engine(settings), settings.elasticsearch.index_prefix
    place, known, others = engine.connection.place, _publications(settings), []
    for each in known:
        same_cluster = each.place == place or (previous and previous.generation == each.generation)
        if not same_cluster or each.prefix != prefix:
            others.append(each)
        elif each.archive_id != manifest.archive_id:
            _engine(settings, each.archive_id).drop()
    others.append(Publication(place, prefix, manifest.archive_id, manifest.generation, manifest.revision))
    if others != known:
        with replacing(_file(settings)) as file:
            file.write(msgspec.json.encode(others))


def has_used_a_cluster(settings: Settings) -> bool:
    return _file(settings).parent.is_dir()


def outdated_elsewhere(settings: Settings, archive: Archive) -> list[str]:
    """What to do about each cluster, other than the one in the settings, that serves posts that are gone."""
    publications = _publications(settings)
    if not publications and has_used_a_cluster(settings) and not settings.elasticsearch.url:
        publications = [Publication("cluster that it used", "", archive.archive_id, "", 0)]  # version 0.1
    here = settings.elasticsearch.url and (
        _engine(settings).connection.place,
        settings.elasticsearch.index_prefix,
    )
    return [
        f"The {each.place}{f' (index_prefix {each.prefix})' if each.prefix else ''} still serves posts that "
        "the archive no longer has. Run `threadseek reindex` with its elasticsearch.url set, "
        f"or delete {_file(settings).parent} if those indices are gone."
        for each in publications
        if (each.place, each.prefix) != here
        and (
            each.archive_id != archive.archive_id
            or archive.erased_at > each.revision
            or archive.superseded_since(each.revision)[1]
        )
    ]


def other_copies(settings: Settings, archive: Archive) -> list[str]:
    """What to do about each index under the same prefix that another archive made of this very forum."""
    if not settings.elasticsearch.url:
        return []
    found = []
    for archive_id in _engine(settings).archives():
        with suppress(IndexUnusableError):  # then no site can serve it
            if archive_id != archive.archive_id and _same_forum(
                _engine(settings, archive_id).open(), archive
            ):
                found.append(
                    f"The cluster also serves this forum from another archive, {archive_id}, "
                    "which no import or removal here reaches. If that one is lost, run "
                    f"`threadseek reindex --drop-archive {archive_id}`."
                )
    return found


def drop_archive(settings: Settings, archive_id: str) -> None:
    if not settings.elasticsearch.url:
        raise ThreadseekError("--drop-archive needs the cluster's address (elasticsearch.url).")
    if archive_id not in (archives := _engine(settings).archives()):
        raise ThreadseekError(
            f"The cluster has no archive {archive_id}. It has: {', '.join(archives) or 'none'}."
        )
    _engine(settings, archive_id).drop()


def _same_forum(index: Index, archive: Archive) -> bool:
    sample = list(archive.threads([size[0] for size in islice(archive.thread_sizes(), SAMPLED_THREADS)]))
    alike = 0
    for thread, stored in zip(
        sample, index.documents([stable_hash(t.thread_id) for t in sample]), strict=True
    ):
        theirs = {(post.post_id, post.body) for post in decode_document(stored).posts} if stored else set()
        alike += any((post.post_id, post.body) in theirs for post in thread.posts)
    return 2 * alike > min(len(sample), index.manifest.threads)


def _engine(settings: Settings, archive_id: str = "") -> "ClusterEngine":
    from threadseek.indexer.engines.cluster.engine import ClusterEngine

    return ClusterEngine(settings, archive_id)


def _file(settings: Settings) -> Path:
    return settings.data_folder / "cluster" / "published.json"


def _publications(settings: Settings) -> list[Publication]:
    with suppress(FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(_file(settings).read_bytes(), type=list[Publication])
    return []
