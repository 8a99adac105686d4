"""Forget posts, threads or an author for good, and clear the files of their words."""

import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from threadseek.forum.archive.changes import Changes, changing
from threadseek.forum.archive.corrections import erase_corrections
from threadseek.forum.archive.lock import writer_lock
from threadseek.forum.archive.openings import forget_headings
from threadseek.forum.archive.quotations import (
    blank_stored_quotations,
    distinctive_lines,
    quotations_elsewhere,
)
from threadseek.forum.archive.reader import Archive
from threadseek.forum.archive.schema import ArchiveError, decode_post, open_for_writing
from threadseek.forum.archive.summary import counted
from threadseek.forum.archive.tombstones import QUOTE_MARKS, Tombstones, author_key
from threadseek.forum.errors import NotFoundError, ThreadseekError
from threadseek.forum.importers.mail.senders import SENDER_ID, sender_id
from threadseek.forum.post import Post
from threadseek.forum.settings import Settings
from threadseek.forum.text.line_kinds import ATTRIBUTION, QUOTE
from threadseek.forum.thread import Thread

NOT_THERE = "Nothing was removed. If the source has already deleted it, add --absent."


@dataclass(slots=True)
class RemovalSummary:
    removed: int = 0
    blanked: int = 0
    deleted_folders: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        lines = [f"Removed {counted(self.removed, 'post')}, and blanked quotations in {self.blanked:,} more."]
        lines += [f"Deleted {folder}, which could hold the removed words." for folder in self.deleted_folders]
        return "\n".join(lines)


def remove(
    settings: Settings,
    *,
    posts: Sequence[str] = (),
    threads: Sequence[str] = (),
    authors: Sequence[str] = (),
    site: str | None = None,
    absent: bool = False,
    scrubbing: bool = True,
) -> RemovalSummary:
    """All or nothing. The index still holds the words until it is rebuilt, which `erased_at` asks for.

    Without `scrubbing`, the other files hold them too, until `finish_removal`.
    """
    Archive.open(settings.data_folder).close()  # there must be one
    summary = RemovalSummary()
    with writer_lock(settings), changing(settings.data_folder) as changes:
        forgotten = Tombstones(changes.database)
        post_ids, thread_ids = [[_with_site(site, id_) for id_ in ids] for ids in (posts, threads)]
        if absent:
            _remember(forgotten, post_ids, thread_ids, authors, site)
        doomed = _select(changes, forgotten, post_ids, thread_ids)
        for author in authors:
            for post_id, thread_id in _posts_by(changes, forgotten, author, site):
                doomed[thread_id].add(post_id)
        _erase(changes, forgotten, doomed, settings.language)
        erase_corrections(changes.database, forgotten.has)
        _, summary.blanked, summary.removed = changes.commit(erasing=absent or bool(doomed))
        summary.deleted_folders = scrub(changes.database, settings) if scrubbing else []
    return summary


def finish_removal(settings: Settings) -> list[str]:
    with writer_lock(settings), open_for_writing(settings.data_folder) as database:
        return scrub(database, settings)


def scrub(database: sqlite3.Connection, settings: Settings) -> list[str]:
    """Clear the files of what committed removals took out, also if one was interrupted before this step."""
    if not database.execute("SELECT erased_at > scrubbed_at FROM archive").fetchone()[0]:
        return []
    learned = {
        settings.models_folder: "the models trained on this forum (run `threadseek train` again)",
        settings.reports_folder: "the saved evaluation reports",
        settings.cache_folder: "the copies kept of live sources",
    }
    present = [folder for folder in learned if folder.exists()]
    for folder in present:
        shutil.rmtree(folder)
    if not _rewrite(database):
        raise ArchiveError(
            "A running export still reads the archive's old pages, with the removed words. "
            "Repeat this command when it has ended, to clear the files."
        )
    database.execute("UPDATE archive SET scrubbed_at = erased_at")
    return [learned[folder] for folder in present]


def compact(settings: Settings) -> None:
    """Clear the archive's file of the text that imports have deleted or replaced."""
    with writer_lock(settings), open_for_writing(settings.data_folder) as database:
        _rewrite(database)


def _rewrite(database: sqlite3.Connection) -> bool:
    """False if a reader still holds the old pages, which then go when it ends."""
    database.execute("PRAGMA cache_size = 1000")  # VACUUM's copy would take a multiple of the writer's
    database.execute("VACUUM")  # secure_delete misses the copies left when rows move between pages
    return not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def _with_site(site: str | None, id_: str) -> str:
    return f"{site}:{id_.removeprefix(f'{site}:')}" if site else id_


def _remember(
    forgotten: Tombstones,
    post_ids: list[str],
    thread_ids: list[str],
    authors: Sequence[str],
    site: str | None,
) -> None:
    """Keep these out of later imports, whether or not the archive has them now."""
    names = {name for author in authors for name in (author, sender_id(author))}
    keys = [author_key(Post("", "", "", author_id=name, site=site)) for name in names]
    for kind, ids in (("post", post_ids), ("thread", thread_ids), ("request", authors), ("author", keys)):
        for id_ in ids:
            forgotten.add(kind, id_)


def _select(
    changes: Changes, forgotten: Tombstones, post_ids: list[str], thread_ids: list[str]
) -> defaultdict[str, set[str]]:
    """The ids of the posts to remove, by thread. Naming what is already forgotten is no error."""
    doomed: defaultdict[str, set[str]] = defaultdict(set)
    for post_id in post_ids:
        if stored := changes.find([post_id]).get(post_id):
            doomed[decode_post(stored.record).thread_id].add(post_id)
        elif not forgotten.has("post", post_id):
            raise NotFoundError(f"There is no post {post_id}. {NOT_THERE}")
    for thread_id in thread_ids:
        if members := changes.thread_posts(thread_id):
            doomed[thread_id].update(post.post_id for post in members)
            forgotten.add("thread", thread_id)
        elif not forgotten.has("thread", thread_id):
            raise NotFoundError(f"There is no thread {thread_id}. {NOT_THERE}")
    return doomed


def _posts_by(
    changes: Changes, forgotten: Tombstones, author: str, site: str | None
) -> list[tuple[str, str]]:
    """The post and thread ids of the one person with this id, mail address or name."""
    ids, name = {author, sender_id(author)}, author.casefold()
    by_id: list[Post] = []
    by_name: list[Post] = []
    without_id: list[Post] = []
    for post in changes.all_posts():
        if site in (None, post.site or ""):
            if post.author_id in ids:
                by_id.append(post)
            elif post.author_name and post.author_name.casefold() == name:
                by_name.append(post)
            elif post.author_name and not post.author_id:
                without_id.append(post)
            post.body = ""
    # A guest who typed the same name is taken for the member; two members with one name are not.
    matches = by_id + [post for post in by_name if not (by_id and post.author_id)]
    # A list that rewrites From may leave only the sender's name, in earlier mails or in later ones.
    senders = [replace(post, author_id=None) for post in matches if SENDER_ID.fullmatch(post.author_id or "")]
    sender_keys = {author_key(post) for post in senders if not (post.author or "…").endswith("…")}
    matches += [post for post in without_id if author_key(post) in sender_keys]
    if not matches and not forgotten.has("request", author):
        raise NotFoundError(f"There is no post by {author}. {NOT_THERE}")
    if len(sites := {post.site or "" for post in matches}) > 1:
        choices = " or ".join(f"--site {name!r}" for name in sorted(sites))
        raise ThreadseekError(f"{author} posts on several sites, and may be different people. Add {choices}.")
    if len(members := {post.author_id for post in matches if post.author_id}) > 1:
        choices = ", ".join(sorted(members)[:20])
        raise ThreadseekError(f"Several authors are called {author}. Name them by their ids: {choices}.")
    forgotten.add("request", author)
    for key in sender_keys | {author_key(post) for post in matches}:
        forgotten.add("author", key)
    return [(post.post_id, post.thread_id) for post in matches]


def _erase(changes: Changes, forgotten: Tombstones, doomed: dict[str, set[str]], language: str) -> None:
    if not doomed:
        return
    from threadseek.forum.batch import batches

    gone: dict[str, Post] = {}
    writers: dict[str, Post] = {}  # distinctive lines, each with the removed post that it is from
    for batch in batches((Thread.from_posts(changes.thread_posts(id_)) for id_ in doomed), language):
        layout = batch.layout
        leaving = {index for index, post in enumerate(batch.posts) if post.post_id in doomed[post.thread_id]}
        for thread in batch.threads:
            forget_headings(forgotten, thread.posts, doomed[thread.thread_id])
        for index, post in enumerate(batch.posts):
            span = slice(layout.post_lines[index], layout.post_lines[index + 1])
            lines = list(
                zip(
                    post.body.split("\n"),
                    layout.kinds[span].tolist(),
                    layout.sources[span].tolist(),
                    strict=True,
                )
            )
            if index in leaving:
                own = [line for line, kind, _ in lines if kind not in (QUOTE, ATTRIBUTION)]
                forgotten.add_post(post, own)
                writers |= distinctive_lines(own, post)
                gone[post.post_id] = post
            else:
                forgotten.add_quoted_lines(post, _quoting_lines(lines, leaving))
    changes.delete(gone)
    elsewhere = quotations_elsewhere(changes, gone, writers)
    for quotation in elsewhere:
        forgotten.add_quoter(quotation.post_id, quotation.quoted_id)
    blank_stored_quotations(changes, forgotten, {*doomed, *(each.thread_id for each in elsewhere)})


def _quoting_lines(lines: list[tuple[str, int, int]], leaving: set[int]) -> list[str]:
    """The lines that repeat a leaving post, with the attribution above them."""
    found: list[str] = []
    attribution: list[str] = []
    for line, kind, source in lines:
        if not line.strip(QUOTE_MARKS + "\r"):
            continue
        if source in leaving:
            found += [*attribution, line]
        attribution = [*attribution[-10:], line] if kind == ATTRIBUTION else []
    return found
