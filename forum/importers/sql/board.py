"""What every SQL platform's mapping yields, and how that becomes posts."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from threadseek.forum.errors import InputError
from threadseek.forum.importers.censor import Censor
from threadseek.forum.importers.guest_access import (
    DELETED,
    ORPHANED,
    UNSEARCHABLE,
    Forum,
    leave_post_out,
    naming_error,
    public_forums,
    why_closed,
)
from threadseek.forum.importers.io.dates import from_unix_time
from threadseek.forum.importers.markup.bbcode import bbcode_to_text, with_characters
from threadseek.forum.importers.markup.extras import NO_FILES, Files, with_poll
from threadseek.forum.importers.markup.text import Attachment, LimitError, Text, check_size
from threadseek.forum.importers.source import Source
from threadseek.forum.importers.sql.custom_tags import HidingTags
from threadseek.forum.importers.sql.extras import File, Poll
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
    poll: Poll | None = None
    solution: str = ""


class PostRow(NamedTuple):
    post_id: str
    thread_id: str
    author_id: str | None  # None for a guest
    author_name: str | None
    seconds: str
    hidden: str | None
    stored: str
    convert: Callable[[str, Files], Text]
    files: Sequence[File]
    parent_id: str = "0"
    subject: str = ""  # where threads have no title of their own


@dataclass(frozen=True)
class Board:
    forums: dict[str, Forum]
    threads: Iterable[ThreadRow]
    posts: Iterable[PostRow]  # read last, and never held whole
    base_url: str
    censor: Censor
    hiding_tags: HidingTags = field(default_factory=HidingTags)
    escaped: bool = False  # whether posts are stored as HTML or XML
    searchable: bool = True  # whether our reader may use the board's search at all
    without_files: Collection[str] = ()  # the forums where our reader is not shown attachments
    doubt: str | None = None  # why the owner has to name the public forums

    def shown(self, stored: str) -> str:
        """The stored markup, less what the board keeps from our reader. Every form of a post starts here."""
        check_size(len(stored))
        return (self.censor.html if self.escaped else self.censor.bbcode)(self.hiding_tags.mark(stored))


@dataclass(frozen=True)
class Platform:
    name: str
    posts_table: str
    telltale_columns: str  # of the posts table
    threads_table: str
    permalink: str  # with {} for the post's id
    read: Callable[[Tables, bool], Board]  # as a member if true, else as a guest


def unless_visible(state: str, deleted: str, visible: str = "1") -> str | None:
    """The reason for hiding a row. A state that we do not know hides it too."""
    return None if state == visible else DELETED if state == deleted else UNAPPROVED


def typed_text(stored: str, files: Files) -> Text:
    """As MyBB and vBulletin store a post."""
    return bbcode_to_text(stored, with_characters, files)


def member(user_id: str, guest: str = "0") -> str | None:
    return None if user_id in (guest, "0", "") else user_id


def public_posts(
    platform: Platform, tables: Tables, settings: ImportSettings, source: Source
) -> Iterator[Post]:
    board = platform.read(tables, settings.as_member)
    forums = _open_forums(board, settings, source)
    threads = {thread.thread_id: _judged(thread, board, forums) for thread in board.threads}
    # A thread whose forum's row is absent may only be missing from the dump.
    source.withdrawn_threads += [
        thread.thread_id for thread in threads.values() if thread.hidden and thread.forum_id in board.forums
    ]
    may_lack_threads = tables.may_be_cut(platform.threads_table)
    base_url = (settings.base_url or board.base_url).rstrip("/")
    titles = _Titles()
    for row in board.posts:
        thread = threads.get(row.thread_id)
        if thread is None and may_lack_threads:
            raise InputError(source.name, f"thread {row.thread_id} is missing: {CUT_SHORT}")
        if thread is None or thread.forum_id not in board.forums:
            source.left_out[ORPHANED] += 1
        elif reason := thread.hidden or row.hidden:
            leave_post_out(source, row.post_id, reason)
        else:
            try:
                post = _post(row, _text(row, thread, board, base_url), thread, forums[thread.forum_id])
                title = board.censor.text(thread.title or row.subject) if titles.awaits(post) else ""
            except LimitError as error:  # one outlandish post must not block every later import
                leave_post_out(source, row.post_id, error.reason)
                continue
            post.url = f"{base_url}/{platform.permalink.format(row.post_id)}" if base_url else None
            yield from titles.release(post, thread.first_post, title)
    yield from titles.release_rest()


def _open_forums(board: Board, settings: ImportSettings, source: Source) -> dict[str, str]:
    if not board.forums:
        raise InputError(source.name, "it holds no forums; was only the structure dumped?")
    if board.doubt and not settings.public_forums:
        raise naming_error(source.name, board.forums, f"nothing was imported, as {board.doubt}")
    forums = public_forums(source.name, board.forums, settings.public_forums)
    if board.searchable or settings.public_forums or not forums:
        return forums
    source.notes.append(
        f"The board does not let {'members' if settings.as_member else 'guests'} search. If that is only to "
        f"spare the server, name the forums to import with --public-forum: {', '.join(forums)}."
    )
    board.forums.update((each, board.forums[each]._replace(excluded=UNSEARCHABLE)) for each in forums)
    return {}


def _judged(thread: ThreadRow, board: Board, open_forums: dict[str, str]) -> ThreadRow:
    if thread.forum_id in open_forums:
        return thread
    return thread._replace(hidden=why_closed(board.forums.get(thread.forum_id)), title="", poll=None)


def _text(row: PostRow, thread: ThreadRow, board: Board, base_url: str) -> Text:
    files = {}
    for file in () if thread.forum_id in board.without_files else row.files:
        name, path = board.censor.text(file.name), file.path.replace("{thread}", row.thread_id)
        address = base_url and f"{base_url}/{path}"
        files[file.key or name] = Attachment(name, address, board.censor.text(file.comment))
    text = row.convert(board.shown(row.stored), files)
    if thread.poll and row.post_id == thread.first_post:
        lines = (thread.poll.question, *thread.poll.options)
        question, *options = (row.convert(board.shown(line), NO_FILES).body for line in lines)
        return with_poll(text, question, options)
    return text


def _post(row: PostRow, text: Text, thread: ThreadRow, forum: str) -> Post:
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
        formatting=text.formatting,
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

    def awaits(self, post: Post) -> bool:
        return post.thread_id not in self._titled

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
