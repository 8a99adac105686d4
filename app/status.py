"""Whether the archive and the index are whole, agree, and keep up with the source."""

import msgspec
import numpy as np

from threadseek import clusters
from threadseek.forum.archive.reader import Archive
from threadseek.forum.archive.schema import ArchiveError
from threadseek.forum.errors import EngineError
from threadseek.forum.settings import Settings
from threadseek.indexer.engine import Engine, Manifest
from threadseek.indexer.engines.choice import open_engine
from threadseek.indexer.freshness import Freshness, read_freshness
from threadseek.indexer.schema.conditions import UNCONDITIONAL
from threadseek.pipeline import can_be_updated, has_same_history, models_fingerprint

REMEDY = "Run `threadseek reindex`."


class Status(Freshness, kw_only=True):
    threads: int = 0
    posts: int = 0
    hidden_threads: int = 0
    private: bool = False
    engine: str
    data: str | None = None
    archive_id: str | None = None
    indexed_threads: int = 0
    indexed_posts: int = 0
    vectors: str | None = None  # whose: "forum", or "forum and " with the pretrained model's name
    awaiting_vectors: int = 0  # threads that only their words can find so far
    awaiting_purge: int = 0  # deleted or edited posts whose old text is still in the index's files
    in_sync: bool = False
    problem: str | None = None


def read_status(settings: Settings) -> Status:
    """Reads all of both. A web server that has only a cluster reports the cluster's counts."""
    engine = open_engine(settings)
    status = Status(engine=engine.name, **msgspec.structs.asdict(read_freshness(settings, engine)))
    try:
        if Archive.exists(settings.data_folder) or not settings.elasticsearch.url:
            status.data = str(settings.data_folder)
            with Archive.open(settings.data_folder) as archive:
                problems = _check_both(status, settings, archive, engine)
        else:
            manifest = _check_index(status, engine)
            status.threads, status.posts = manifest.threads, manifest.posts
            status.archive_id, status.private = manifest.archive_id, manifest.private
            problems = []
    except (ArchiveError, EngineError) as error:
        if isinstance(error, ArchiveError) and not Archive.exists(settings.data_folder):
            raise
        problems = [str(error)]
    if status.indexed_threads != status.threads and not problems:
        problems = [f"The index does not hold the threads it should. {REMEDY}"]
    status.engine, status.in_sync = engine.name, not problems
    status.problem = " ".join(filter(None, [*problems, status.stale])) or None
    return status


def _check_index(status: Status, engine: Engine) -> Manifest:
    engine.verify()
    index = engine.open()
    status.indexed_threads = index.count(np.zeros(0, np.int64), UNCONDITIONAL).total
    status.indexed_posts = index.manifest.posts
    status.awaiting_vectors = len(index.without_vectors())
    if space := index.manifest.space:
        status.vectors = f"forum and {space.asked_for}" if space.encoder else "forum"
    return index.manifest


def _check_both(status: Status, settings: Settings, archive: Archive, engine: Engine) -> list[str]:
    status.threads, status.posts = archive.counts()
    status.archive_id, status.private = archive.archive_id, archive.private
    status.hidden_threads = len(archive.hidden())
    archive.verify()
    problems = clusters.outdated_elsewhere(settings, archive)
    try:
        manifest = _check_index(status, engine)
    except EngineError as error:
        return [*problems, str(error)]
    status.awaiting_purge = sum(archive.superseded_since(manifest.built_at_revision))
    if not has_same_history(manifest, archive):
        problems.append(f"The index was built from another archive, or another copy of this one. {REMEDY}")
    elif manifest.revision != archive.revision:
        problems.append(
            f"The index does not match the archive: a command is running or was interrupted. {REMEDY}"
        )
    elif (manifest.language, manifest.fingerprint) != (settings.language, models_fingerprint(settings)):
        problems.append(f"The index was built with another language setting or other models. {REMEDY}")
    elif not can_be_updated(engine, manifest):
        problems.append(f"The index's table of links, or its statistics, are missing or damaged. {REMEDY}")
    return problems + clusters.other_copies(settings, archive)
