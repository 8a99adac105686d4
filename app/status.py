"""Whether the archive and the index agree."""

import msgspec
import numpy as np

from threadseek.forum.archive.reader import Archive
from threadseek.forum.errors import EngineError
from threadseek.forum.settings import Settings
from threadseek.indexer.engines.choice import open_engine
from threadseek.indexer.schema.conditions import UNCONDITIONAL
from threadseek.pipeline import can_be_updated, models_fingerprint

REMEDY = "Run `threadseek reindex`."


class Status(msgspec.Struct, kw_only=True):
    threads: int = 0
    posts: int = 0
    engine: str
    data: str | None = None
    archive_id: str | None = None
    indexed_threads: int = 0
    indexed_posts: int = 0
    in_sync: bool = False
    problem: str | None = None


def read_status(settings: Settings) -> Status:
    """A web server that has only a cluster reports the cluster's counts."""
    engine = open_engine(settings)
    status, revision = Status(engine=engine.name), None
    if Archive.exists(settings.data_folder) or not settings.elasticsearch.url:
        with Archive.open(settings.data_folder) as archive:
            status.threads, status.posts = archive.counts()
            status.data, status.archive_id, revision = (
                str(settings.data_folder),
                archive.archive_id,
                archive.revision,
            )
    try:
        engine.verify()
        index = engine.open()
        status.indexed_threads = index.count(np.zeros(0, np.int64), UNCONDITIONAL).total
    except EngineError as error:
        status.engine, status.problem = engine.name, str(error)
        return status
    manifest = index.manifest
    status.engine, status.indexed_posts = engine.name, manifest.posts
    if revision is None:
        status.threads, status.posts, status.archive_id = (
            manifest.threads,
            manifest.posts,
            manifest.archive_id,
        )
    elif (manifest.archive_id, manifest.revision) != (status.archive_id, revision):
        status.problem = (
            f"The index does not match the archive: an import is running or was interrupted. {REMEDY}"
        )
    elif (manifest.language, manifest.fingerprint) != (settings.language, models_fingerprint(settings)):
        status.problem = f"The index was built with another language setting or other models. {REMEDY}"
    elif not can_be_updated(engine, manifest):
        status.problem = f"The index's table of links, or its statistics, are missing or damaged. {REMEDY}"
    if status.indexed_threads != status.threads and not status.problem:
        status.problem = f"The index does not hold the threads it should. {REMEDY}"
    status.in_sync = status.problem is None
    return status
