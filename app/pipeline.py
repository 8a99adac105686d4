"""Keep the index in step with the archive."""

import hashlib
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from msgspec.structs import replace

from threadseek import clusters
from threadseek.forum.archive.lock import writer_lock
from threadseek.forum.archive.reader import Archive
from threadseek.forum.archive.removal import compact
from threadseek.forum.errors import EngineError, IndexUnusableError, ThreadseekError
from threadseek.forum.settings import Settings
from threadseek.indexer.build import builder as build
from threadseek.indexer.build import vectors
from threadseek.indexer.build.links import links_are_whole
from threadseek.indexer.engine import Engine, Manifest, statistics_file
from threadseek.indexer.engines.choice import open_engine
from threadseek.indexer.freshness import share_record
from threadseek.indexer.model import load_search_model

STALE_SHARE = 0.4  # once this much of the forum has changed, its statistics are counted afresh
QUICK_REBUILD_POSTS = 20_000  # up to here a rebuild takes seconds, so deleted text need not wait
MODEL_PACKAGES = ("threadseek.recon", "threadseek.qa", "threadseek.indexer")
ENGINE_FOLDERS = ("index", "cluster")
ENCODER_LOCK_FILE = "encoder.lock"
PATIENCE_SECONDS = 3600  # for the writer's lock, once the encoding is done

Outcome = TypeVar("Outcome")


def refresh_index(settings: Settings, rebuild: bool = False) -> None:
    refresh_words(settings, rebuild)
    refresh_vectors(settings)


def refresh_vectors(settings: Settings) -> None:
    """Add the vectors that the index lacks. Other writers need not wait: whoever encodes does theirs too."""
    engine = open_engine(settings)
    if len(engine.open().without_vectors()):
        patient = replace(settings, importing=replace(settings.importing, lock_wait_seconds=PATIENCE_SECONDS))
        with suppress(Timeout), FileLock(settings.data_folder / ENCODER_LOCK_FILE, timeout=0):
            vectors.add_vectors(settings, engine, partial(writer_lock, patient))


def refresh_words(settings: Settings, rebuild: bool = False) -> None:
    """Update the index, or rebuild it if it is missing, damaged, stale or made by other models."""
    with Archive.open(settings.data_folder) as archive, writer_lock(settings):
        engine = open_engine(settings)
        fingerprint = models_fingerprint(settings)
        if manifest := _usable_manifest(engine):
            build.drop_other_generations(engine, manifest.generation)
        hours = 0 if rebuild else settings.importing.purge_hours
        purging = manifest and _purge_is_due(manifest, archive, hours)
        follows = (
            manifest and not (rebuild or purging) and _can_follow(manifest, archive, settings, fingerprint)
        )
        with _leaving_nothing_behind(engine):
            if not (manifest and follows and _update(settings, archive, engine, manifest)):
                for name in set(ENGINE_FOLDERS) - {engine.folder.name}:  # its files hold removed words too
                    oldest_kept = archive.revision if purging else archive.erased_at
                    build.drop_generations_before(settings.data_folder / name, oldest_kept)
                model = load_search_model(settings.models_folder)
                build.rebuild(settings, archive, engine, model, fingerprint)
                share_record(settings, engine)
        vectors.erase_unused_vectors(settings, engine.open())
        if settings.elasticsearch.url:
            clusters.note_publication(settings, engine.open().manifest, manifest)
        if manifest and purging and archive.erased_at <= manifest.revision:  # `remove` does this itself
            compact(settings)


def purge_if_due(settings: Settings) -> None:
    """For a site that runs on when no import comes to do it."""
    if Archive.exists(settings.data_folder):
        with Archive.open(settings.data_folder) as archive:
            due = _purge_is_due(
                open_engine(settings).open().manifest, archive, settings.importing.purge_hours
            )
        if due:
            refresh_index(settings)


def can_be_served(settings: Settings) -> bool:
    """Whether there is a whole index that, if behind, shows nothing that the archive has taken back."""
    with suppress(ThreadseekError), Archive.open(settings.data_folder) as archive:
        manifest = open_engine(settings).open().manifest
        return has_same_history(manifest, archive) and not (
            archive.erased_at > manifest.revision or archive.superseded_since(manifest.revision)[1]
        )
    return False


def has_same_history(manifest: Manifest, archive: Archive) -> bool:
    """False for another archive, and for a backup that has replaced the one that the index knew."""
    ours = (archive.archive_id, archive.mark(manifest.revision))
    return (manifest.archive_id, manifest.mark) == ours and manifest.revision <= archive.revision


def applied(settings: Settings, change: Callable[[Settings], Outcome]) -> Outcome:
    """Change the archive, and let the index follow before another writer comes."""
    with writer_lock(settings):
        outcome = change(settings)
        refresh_words(settings)
    refresh_vectors(settings)
    return outcome


def models_fingerprint(settings: Settings) -> str:
    """Changes when a shipped model, or one trained on this forum, does."""
    packages = [
        Path(spec.origin).parent for name in MODEL_PACKAGES if (spec := find_spec(name)) and spec.origin
    ]
    digest = hashlib.sha256()
    for folder in (*packages, settings.models_folder):
        for path in sorted([*folder.rglob("*.npz"), *folder.rglob("*.json")]):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def can_be_updated(engine: Engine, manifest: Manifest) -> bool:
    """Whether the builder's working files are there and sound."""
    statistics = statistics_file(engine, manifest.generation)
    return statistics.exists() and links_are_whole(statistics.parent)


def _usable_manifest(engine: Engine) -> Manifest | None:
    try:
        manifest = engine.open().manifest
    except IndexUnusableError:
        return None
    return manifest if can_be_updated(engine, manifest) else None


def _can_follow(manifest: Manifest, archive: Archive, settings: Settings, fingerprint: str) -> bool:
    made_alike = (manifest.language, manifest.fingerprint) == (settings.language, fingerprint)
    shows_alike = manifest.private == archive.private and archive.erased_at <= manifest.built_at_revision
    made_alike = made_alike and vectors.is_as_asked(manifest.space, settings)
    return made_alike and shows_alike and has_same_history(manifest, archive)


def _purge_is_due(manifest: Manifest, archive: Archive, hours: float) -> bool:
    """An update only hides the old text of the threads that it replaces. A rebuild takes it off the disk."""
    changed, removed = archive.superseded_since(manifest.built_at_revision)
    if removed and manifest.posts <= QUICK_REBUILD_POSTS:
        return True
    return (
        bool(changed or removed) and time.time() >= archive.made_at(manifest.built_at_revision) + 3600 * hours
    )


def _update(settings: Settings, archive: Archive, engine: Engine, manifest: Manifest) -> bool:
    """False, with nothing done, if so much has changed that a rebuild is better."""
    engine.tidy()
    if manifest.revision == archive.revision:
        return True
    if build.updated_posts(manifest, archive) > STALE_SHARE * manifest.posts:
        return False
    build.update(settings, archive, engine, archive.changed_since(manifest.revision))
    return True


@contextmanager
def _leaving_nothing_behind(engine: Engine) -> Iterator[None]:
    """A build that fails, most likely on a full disk, must not keep the space that it took."""
    earlier = set(engine.folder.glob("*/"))
    try:
        yield
    except BaseException as error:
        with suppress(ThreadseekError, OSError):
            earlier.add(engine.folder / engine.open().manifest.generation)
            engine.tidy()
        for folder in set(engine.folder.glob("*/")) - earlier:
            shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, sqlite3.OperationalError):  # from the builder's working tables
            raise EngineError(f"{engine.folder}: {error}. Free some space, and try again.") from error
        raise
