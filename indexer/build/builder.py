"""Build an index from the archive, or bring one up to date. The caller holds the archive's lock."""

import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from threadseek.forum.archive.reader import Archive
from threadseek.forum.arrays.files import replacing
from threadseek.forum.batch import BATCH_CHARACTERS
from threadseek.forum.progress import progress
from threadseek.forum.settings import Settings
from threadseek.forum.text.terms import stable_hash
from threadseek.indexer.build.links import BatchLinks, LinkTable
from threadseek.indexer.build.passes import Job
from threadseek.indexer.build.runs import LONG_THREAD_POSTS
from threadseek.indexer.build.survey import Survey
from threadseek.indexer.build.workers import Workers
from threadseek.indexer.engine import STATISTICS_FILE, Engine, IndexedBatch, Manifest
from threadseek.indexer.schema.curation import Curation
from threadseek.indexer.schema.pack import pack
from threadseek.indexer.schema.search_model import SearchModel

POST_CHARACTERS = 200  # a post costs about this much besides its text
BATCHES_A_WORKER = 4  # starting a process is not worth less work than this
SMALL_FORUM_POSTS = 100_000  # up to here, even a word used once is offered as a spelling
MOST_NEW_SPELLINGS = 5_000  # the latest; every reader loads them with the manifest


@dataclass(frozen=True, slots=True)
class Variation:
    """How an experiment's index differs from the real one."""

    without_threads: Collection[str] = ()
    trees: str = "default"
    links: bool = True


def rebuild(
    settings: Settings,
    archive: Archive,
    engine: Engine,
    model: SearchModel,
    fingerprint: str = "",
    variation: Variation = Variation(),
) -> None:
    sizes = [size for size in archive.thread_sizes() if size[0] not in variation.without_threads]
    tasks, posts = list(_tasks(sizes)), sum(size[1] for size in sizes)
    manifest = Manifest(
        archive_id=archive.archive_id,
        revision=archive.revision,
        mark=archive.mark(archive.revision),
        private=archive.private,
        generation=f"{archive.revision}x{secrets.token_hex(4)}",
        built_at_revision=archive.revision,
        threads=len(sizes),
        posts=posts,
        language=settings.language,
        fingerprint=fingerprint,
        model=model,
        curation=Curation.of(archive.corrections()),
    )
    del sizes
    job = _job(settings, engine, manifest, variation)
    job.generation_folder.mkdir(parents=True)
    with _workers(settings, tasks) as workers:
        try:
            _survey(job, workers, tasks, posts, archive, settings.importing.base_url)
        except BaseException:
            shutil.rmtree(job.generation_folder, ignore_errors=True)
            raise
        engine.rebuild(manifest, _indexed(job, workers, tasks, posts))
    drop_other_generations(engine, manifest.generation)


def update(settings: Settings, archive: Archive, engine: Engine, changed: list[str]) -> None:
    """Reprocess the changed threads, and those whose incoming links they changed."""
    index = engine.open()
    job = _job(settings, engine, index.manifest, Variation())
    affected = {*changed, *engine.worth_rewriting()}
    tasks = list(_tasks(archive.thread_sizes(changed)))
    known, new_spellings = set(index.statistics.spellings), dict.fromkeys(index.manifest.new_spellings)
    with _workers(settings, tasks) as workers:

        def found_links() -> Iterator[BatchLinks]:
            for links, spellings in workers.map(job.find_links_and_spellings, tasks):
                new_spellings.update(dict.fromkeys(word for word in spellings if word not in known))
                yield links

        with closing(LinkTable(job.generation_folder)) as table:
            table.replace(changed, found_links(), archive, settings.importing.base_url)
            affected.update(table.relinked_since(index.manifest.revision))
        sizes = list(archive.thread_sizes(sorted(affected)))
        threads, posts = archive.counts()
        manifest = msgspec.structs.replace(
            index.manifest,
            revision=archive.revision,
            mark=archive.mark(archive.revision),
            threads=threads,
            posts=posts,
            updated_posts=updated_posts(index.manifest, archive),
            curation=Curation.of(archive.corrections()),
            new_spellings=list(new_spellings)[-MOST_NEW_SPELLINGS:],
        )
        replaced = np.array([stable_hash(thread_id) for thread_id in affected], np.int64)
        engine.update(
            manifest, replaced, _indexed(job, workers, _tasks(sizes), sum(size[1] for size in sizes))
        )


def updated_posts(manifest: Manifest, archive: Archive) -> int:
    """How many posts the archive has gained, changed or lost since this index's statistics were counted."""
    changed, removed = archive.superseded_since(manifest.revision)
    return manifest.updated_posts + changed + removed + abs(archive.counts()[1] + removed - manifest.posts)


def drop_other_generations(engine: Engine, generation: str) -> None:
    """Older generations, and what interrupted builds left behind."""
    for folder in engine.folder.glob("*/"):
        if folder.is_dir() and folder.name != generation:
            shutil.rmtree(folder, ignore_errors=True)


def drop_generations_before(engine_folder: Path, revision: int) -> None:
    for folder in engine_folder.glob("[0-9]*x*"):
        if int(folder.name.partition("x")[0]) < revision:
            shutil.rmtree(folder)


def _job(settings: Settings, engine: Engine, manifest: Manifest, variation: Variation) -> Job:
    folders = settings.data_folder, settings.models_folder, engine.folder / manifest.generation
    fewest_uses = 1 if manifest.posts <= SMALL_FORUM_POSTS else 2
    return Job(
        *folders, manifest.language, manifest.model.mixture(), variation.trees, variation.links, fewest_uses
    )


def _workers(settings: Settings, tasks: list[list[str]]) -> Workers:
    return Workers(min(settings.worker_count, len(tasks) // BATCHES_A_WORKER))


def _tasks(sizes: Iterable[tuple[str, int, int]]) -> Iterator[list[str]]:
    task: list[str] = []
    load = 0
    for thread_id, posts, characters in sizes:
        if posts >= LONG_THREAD_POSTS:  # a stand-in root may add one
            yield [thread_id]
            continue
        task.append(thread_id)
        load += characters + POST_CHARACTERS * posts
        if load >= BATCH_CHARACTERS:
            yield task
            task, load = [], 0
    if task:
        yield task


def _survey(
    job: Job, workers: Workers, tasks: list[list[str]], posts: int, archive: Archive, base_url: str
) -> None:
    survey = Survey()
    with closing(LinkTable(job.generation_folder)) as table, progress("Counting words", posts) as advance:
        for part, links in workers.map(job.survey, tasks):
            survey.add(part)
            table.add(links)
            advance(part.posts)
        table.resolve(archive, base_url)
    with replacing(job.generation_folder / STATISTICS_FILE) as file:
        file.write(pack(survey.arrays()))


def _indexed(job: Job, workers: Workers, tasks: Iterable[list[str]], posts: int) -> Iterator[IndexedBatch]:
    with progress("Trees, answers, index", posts) as advance:
        for batch in workers.map(job.index, tasks):
            advance(len(batch.records.posts))
            yield batch
