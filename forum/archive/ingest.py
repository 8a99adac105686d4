"""Bring sources into the archive: all of one command's, or only the deletions that they prove."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from msgspec.structs import replace

from threadseek.forum.archive.changes import BATCH_POSTS, Changes, changing
from threadseek.forum.archive.deletion import delete_with_quotations
from threadseek.forum.archive.lock import writer_lock
from threadseek.forum.archive.mail_threads import Mail
from threadseek.forum.archive.reader import Archive
from threadseek.forum.archive.removal import scrub
from threadseek.forum.archive.summary import ImportSummary, counted
from threadseek.forum.archive.tombstones import Tombstones
from threadseek.forum.archive.update import Update
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.importers.discovery import find_sources
from threadseek.forum.importers.post_file import breached_limit
from threadseek.forum.importers.source import Source
from threadseek.forum.post import Post
from threadseek.forum.progress import progress
from threadseek.forum.settings import Settings

SITE_NAME = re.compile(r"\w[\w.-]{0,63}")
BATCH_CHARACTERS = 4_000_000


def ingest(
    settings: Settings,
    sources: Sequence[str] | Source,
    *,
    site: str | None = None,
    format: str | None = None,
    complete: bool = False,
    allow_deletions: bool = False,
) -> ImportSummary:
    """Read the files, folders and addresses in `sources`. `complete` says that they are the whole site."""
    given, locations = (
        ([sources], []) if isinstance(sources, Source) else ([], sources)
    )  # a program's own posts
    found = find_sources(locations, format)
    with writer_lock(settings):
        settings = _with_stored_view(settings, site)
        summary = store(
            settings,
            chain(given, found.read(settings)),
            site=site,
            complete=complete,
            allow_deletions=allow_deletions,
        )
    summary.skipped_files = found.skipped_files
    return summary


def _with_stored_view(settings: Settings, site: str | None) -> Settings:
    """A forgotten --read-as must neither publish a members' forum nor delete it."""
    if settings.importing.read_as == "auto" and Archive.exists(settings.data_folder):
        with Archive.open(settings.data_folder) as archive:
            if archive.is_private(site):
                return replace(settings, importing=replace(settings.importing, read_as="member"))
    return settings


def store(
    settings: Settings,
    sources: Iterable[Source],
    *,
    site: str | None = None,
    complete: bool = False,
    allow_deletions: bool = False,
) -> ImportSummary:
    if site is not None and not SITE_NAME.fullmatch(site):
        raise ThreadseekError(
            f"--site {site!r}: use up to 64 letters, digits, dots, hyphens and underscores."
        )
    run = _Import(site, complete, allow_deletions, settings.importing.as_member)
    with writer_lock(settings):
        try:
            with changing(settings.data_folder) as changes:
                summary = run.take(changes, sources)
                scrub(changes.database, settings)
        except ThreadseekError as error:
            if removed := _withdraw(settings, run.withdrawn):
                error.add_note(f"Removed all the same, as private or deleted: {counted(removed, 'post')}.")
            raise
    return summary


@dataclass(slots=True)
class _Import:
    site: str | None
    complete: bool
    allow_deletions: bool
    as_member: bool
    withdrawn: list[str] = field(default_factory=list)  # these go even if the rest is refused

    def take(self, changes: Changes, sources: Iterable[Source]) -> ImportSummary:
        summary, forgotten = ImportSummary(), Tombstones(changes.database)
        new_update = partial(Update, changes, forgotten, self.site, summary, time.time())
        together, withdrawn_by_parts = new_update(whole_site=self.complete), 0
        with progress("Reading posts") as advance:
            for source in sources:
                update = new_update(whole_site=True) if source.whole_site else together
                update.begin_source(source)
                try:
                    for batch in _batches(source, self.site, self.as_member):
                        update.take(source, batch)
                        advance(len(batch))
                    update.end_source(source)
                except ThreadseekError:
                    self.withdrawn += update.withdrawn(source)
                    raise
                self.withdrawn += (withdrawn := update.withdrawn(source))
                delete_with_quotations(changes, forgotten, withdrawn)
                if source.whole_site:
                    update.remove_the_rest(len(withdrawn), self.allow_deletions)
                else:
                    withdrawn_by_parts += len(withdrawn)
        if self.complete:
            together.remove_the_rest(withdrawn_by_parts, self.allow_deletions)
        summary.added, summary.changed, summary.removed = changes.commit()
        summary.threads = changes.value("SELECT threads FROM archive")
        summary.posts = changes.value("SELECT posts FROM archive")
        summary.private = bool(changes.value("SELECT EXISTS (SELECT 1 FROM posts WHERE members_only)"))
        return summary


def _withdraw(settings: Settings, post_ids: list[str]) -> int:
    if not post_ids or not Archive.exists(settings.data_folder):
        return 0
    with changing(settings.data_folder) as changes:
        delete_with_quotations(changes, Tombstones(changes.database), post_ids)
        return changes.commit().removed


def _batches(source: Source, site: str | None, as_member: bool) -> Iterator[list[Post]]:
    """Checked and prefixed posts. No batch holds an id twice."""
    batch: dict[str, Post] = {}
    characters = 0
    for post in source.posts:
        if reason := breached_limit(post.body):
            source.left_out[reason] += 1
            continue
        if as_member:
            post = replace(post, members_only=True)
        if site and post.site != site:
            post = _under_site(post, site)
        if len(batch) == BATCH_POSTS or characters > BATCH_CHARACTERS or post.post_id in batch:
            yield list(batch.values())
            batch, characters = {}, 0
        batch[post.post_id] = post
        characters += len(post.body)
    if batch:
        yield list(batch.values())


def _prefixed(site: str | None, id_: str) -> str:
    return f"{site}:{id_}" if site else id_


def _under_site(post: Post, site: str) -> Post:
    extra = post.extra
    if extra and "site" in extra:  # the file's own column makes way
        extra = {"source_site" if key == "site" else key: value for key, value in extra.items()}
    if isinstance(post, Mail):
        post = replace(post, references=tuple(_prefixed(site, post_id) for post_id in post.references))
    return replace(
        post,
        thread_id=_prefixed(site, post.thread_id),
        post_id=_prefixed(site, post.post_id),
        parent_id=post.parent_id and _prefixed(site, post.parent_id),
        cites=tuple(_prefixed(site, cited) for cited in post.cites),
        site=site,
        extra=extra,
    )
