"""What every SQL platform's mapping yields, and how that becomes posts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from threadseek.forum.errors import InputError
from threadseek.forum.importers.guest_access import (
    DELETED,
    PRIVATE_FORUM,
    Forum,
    leave_post_out,
    naming_error,
    public_forums,
)
from threadseek.forum.importers.io.dates import from_unix_time
from threadseek.forum.importers.markup.text import LimitError, Text
from threadseek.forum.importers.source import Source
from threadseek.forum.importers.sql.tables import CUT_SHORT, Tables
from threadseek.forum.post import Post
from threadseek.forum.settings import ImportSettings

UNAPPROVED = "unapproved"
MOVED = "notice of a move"
_LAST_SECOND = 253_402_300_799  # of the year 9999


class ThreadRow(NamedTuple):
    thread_id: str
    forum_id: str
    title: str
    first_post: str
    hidden: str | None  # why guests do not see it
    solution: str = ""


class PostRow(NamedTuple):
    post_id: str
    thread_id: str
    author_id: str | None  # None for a guest
    author_name: str | None
    seconds: str
    hidden: str | None
    text: Callable[[], Text]  # called only for a public post
    parent_id: str = "0"
    subject: str = ""  # where threads have no title of their own


@dataclass(frozen=True)
class Board:
    forums: dict[str, Forum]
    threads: Iterable[ThreadRow]
    posts: Iterable[PostRow]  # read last, and never held whole
    base_url: str
    doubt: str | None = None  # why the owner has to name the public forums


@dataclass(frozen=True)
class Platform:
    name: str
    posts_table: str
    telltale_columns: str  # of the posts table
    threads_table: str
    permalink: str  # with {} for the post's id
    read: Callable[[Tables], Board]


def unless_visible(state: str, deleted: str, visible: str = "1") -> str | None:
    """The reason for hiding a row. A state that we do not know hides it too."""
    return None if state == visible else DELETED if state == deleted else UNAPPROVED


def member(user_id: str, guest: str = "0") -> str | None:
    return None if user_id in (guest, "0", "") else user_id


def public_posts(
    platform: Platform, tables: Tables, settings: ImportSettings, source: Source
) -> Iterator[Post]:
    board = platform.read(tables)
    if not board.forums:
        raise InputError(source.name, "it holds no forums; was only the structure dumped?")
    if board.doubt and not settings.public_forums:
        raise naming_error(source.name, board.forums, f"nothing was imported, as {board.doubt}")
    forums = public_forums(source.name, board.forums, settings.public_forums)
    threads = {thread.thread_id: thread for thread in board.threads}
    may_lack_threads = tables.database.doubtful_table == tables.prefix + platform.threads_table
    base_url = (settings.base_url or board.base_url).rstrip("/")
    titles, leave_out = _Titles(), partial(leave_post_out, source)
    for row in board.posts:
        thread = threads.get(row.thread_id)
        if thread is None:
            if may_lack_threads:
                raise InputError(source.name, f"thread {row.thread_id} is missing: {CUT_SHORT}")
            leave_out(row.post_id, DELETED)
        elif reason := PRIVATE_FORUM if thread.forum_id not in forums else thread.hidden or row.hidden:
            leave_out(row.post_id, reason)
        else:
            try:
                post = _post(row, thread, forums[thread.forum_id])
            except LimitError as error:  # one outlandish post must not block every later import
                leave_out(row.post_id, error.reason)
                continue
            post.url = f"{base_url}/{platform.permalink.format(row.post_id)}" if base_url else None
            yield from titles.release(post, thread.first_post, thread.title or row.subject)
    yield from titles.release_rest()


def _post(row: PostRow, thread: ThreadRow, forum: str) -> Post:
    text = row.text()
    return Post(
        thread_id=row.thread_id,
        post_id=row.post_id,
        body=text.body,
        author_id=row.author_id,
        author_name=row.author_name or None,
        created_at=_iso_date(row.seconds),
        # MyBB and vBulletin fill in the first post when the author chose no parent.
        parent_id=None if row.parent_id in ("", "0", thread.first_post, row.post_id) else row.parent_id,
        accepted=row.post_id == thread.solution,
        forum=forum,
        cites=text.cites,
    )


def _iso_date(seconds: str) -> str | None:
    if not (seconds.isdecimal() and len(seconds) <= 12 and 0 < int(seconds) <= _LAST_SECOND):
        return None
    return from_unix_time(int(seconds))


class _Titles:
    """Puts a thread's title on its first post or, if that never comes, on the earliest public one."""

    def __init__(self) -> None:
        self._titled: set[str] = set()
        self._stand_ins: dict[str, tuple[Post, str]] = {}

    def release(self, post: Post, first_post: str, title: str) -> Iterator[Post]:
        if post.thread_id in self._titled:
            yield post
            return
        waiting = self._stand_ins.pop(post.thread_id, None)
        if first_post in (post.post_id, "0"):
            self._titled.add(post.thread_id)
            post.title = title or None
            yield from [post, waiting[0]] if waiting else [post]
        elif waiting and (waiting[0].created_at or "") <= (post.created_at or ""):
            self._stand_ins[post.thread_id] = waiting
            yield post
        else:
            self._stand_ins[post.thread_id] = post, title
            yield from [waiting[0]] if waiting else []

    def release_rest(self) -> Iterator[Post]:
        for post, title in self._stand_ins.values():
            post.title = title or None
            yield post
