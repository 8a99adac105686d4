"""Keep the index in step with the archive."""

import hashlib
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from threadseek.forum.archive.lock import writer_lock
from threadseek.forum.archive.reader import Archive
from threadseek.forum.errors import IndexUnusableError
from threadseek.forum.settings import Settings
from threadseek.indexer.build import builder as build
from threadseek.indexer.build.links import links_are_whole
from threadseek.indexer.engine import Engine, Manifest, statistics_file
from threadseek.indexer.engines.choice import open_engine
from threadseek.indexer.schema.search_model import load_search_model

STALE_SHARE = 0.4  # once this much of the forum has changed, its statistics are counted afresh
MODEL_PACKAGES = ("threadseek.recon", "threadseek.qa", "threadseek.indexer")
ENGINE_FOLDERS = ("index", "cluster")

Outcome = TypeVar("Outcome")


def refresh_index(settings: Settings, rebuild: bool = False) -> None:
    """Update the index, or rebuild it if it is missing, damaged, stale or made by other models."""
    with Archive.open(settings.data_folder) as archive, writer_lock(settings):
        engine = open_engine(settings)
        fingerprint = models_fingerprint(settings)
        manifest = None if rebuild else _usable_manifest(engine)
        if manifest and _can_follow(manifest, archive, settings, fingerprint):
            build.drop_other_generations(engine, manifest.generation)
            engine.tidy()
            if manifest.revision == archive.revision:
                return
            changed = archive.changed_since(manifest.revision)
            arriving = sum(posts for _, posts, _ in archive.thread_sizes(changed))
            leaving = max(manifest.posts - archive.counts()[1], 0)
            if manifest.updated_posts + arriving + leaving <= STALE_SHARE * manifest.posts:
                build.update(settings, archive, engine, changed)
                return
        for name in set(ENGINE_FOLDERS) - {
            engine.folder.name
        }:  # the other engine's files hold removed words too
            build.drop_generations_before(settings.data_folder / name, archive.erased_at)
        build.rebuild(settings, archive, engine, load_search_model(settings.models_folder), fingerprint)


def applied(settings: Settings, change: Callable[[Settings], Outcome]) -> Outcome:
    """Change the archive, and let the index follow before another writer comes."""
    with writer_lock(settings):
        outcome = change(settings)
        refresh_index(settings)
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
    same_history = manifest.archive_id == archive.archive_id and manifest.revision <= archive.revision
    same_history = same_history and manifest.private == archive.private
    return made_alike and same_history and archive.erased_at <= manifest.built_at_revision
