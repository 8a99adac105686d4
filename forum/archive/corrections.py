"""The owner's corrections, as the archive stores them and as an export carries them."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Literal

import msgspec
from msgspec.structs import astuple, replace

from threadseek.forum.errors import InputError
from threadseek.forum.limits import MAX_QUERY_CHARACTERS, MAX_SYNONYMS
from threadseek.forum.post import Post
from threadseek.forum.thread import Thread

EXPORT_KEY = "threadseek_corrections"

Text = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_QUERY_CHARACTERS)]


class Correction(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: Literal["answer", "hide", "pin", "synonyms"]
    thread_id: Text | None = None
    post_id: Text | None = None  # the answer; None says that the thread has none
    query: Text | None = None
    words: Annotated[tuple[Text, ...], msgspec.Meta(max_length=MAX_SYNONYMS)] = ()
    made_at: str = ""  # ISO 8601, in UTC
    number: int = 0

    def __post_init__(self) -> None:
        if bool(self.thread_id) == (self.kind == "synonyms") or bool(self.query) != (self.kind == "pin"):
            raise ValueError(f"a correction of the kind {self.kind} has the wrong fields")

    def __str__(self) -> str:
        answer = f"is post {self.post_id}" if self.post_id else "is none"
        return {
            "answer": f"The answer of thread {self.thread_id} {answer}",
            "hide": f"Thread {self.thread_id} is hidden",
            "pin": f"Thread {self.thread_id} is pinned to “{self.query}”",
            "synonyms": f"Synonyms: {', '.join(self.words)}",
        }[self.kind]


def read_corrections(database: sqlite3.Connection) -> list[Correction]:
    """Those in force, the oldest first."""
    rows = database.execute(
        """SELECT kind, thread_id, post_id, query, words, made_at, number FROM corrections
        WHERE NOT undone ORDER BY number"""
    )
    return [
        Correction(kind, thread_id, post_id, query, tuple(msgspec.json.decode(words)), made_at, number)
        for kind, thread_id, post_id, query, words, made_at, number in rows
    ]


def store_correction(database: sqlite3.Connection, correction: Correction) -> int | None:
    """Its number, or None if the archive has seen it: an export brings back nothing that was undone."""
    fields = (*astuple(correction)[:4], msgspec.json.encode(correction.words).decode(), correction.made_at)
    columns = "kind, thread_id, post_id, query, words, made_at"
    if database.execute(
        f"SELECT 1 FROM corrections WHERE ({columns}) IS (?, ?, ?, ?, ?, ?)", fields
    ).fetchone():
        return None
    return database.execute(
        f"INSERT INTO corrections ({columns}) VALUES (?, ?, ?, ?, ?, ?)", fields
    ).lastrowid


def erase_corrections(database: sqlite3.Connection, is_forgotten: Callable[[str, str], bool]) -> None:
    """Delete, undone ones too, those about a forgotten post or thread, or a thread just emptied."""
    emptied = """SELECT thread_id FROM threads WHERE number IN (SELECT thread FROM former)
        AND NOT EXISTS (SELECT 1 FROM posts WHERE thread = number)"""
    database.execute(f"DELETE FROM corrections WHERE thread_id IN ({emptied})")
    for number, *ids in database.execute("SELECT number, thread_id, post_id FROM corrections").fetchall():
        if _concerns_forgotten(is_forgotten, *ids):
            database.execute("DELETE FROM corrections WHERE number = ?", [number])


def with_chosen_answer(thread: Thread, choices: Sequence[str | None]) -> Thread:
    """The owner's latest choice replaces the source's marks. A post that has gone is passed over."""
    replies = {post.post_id for post in thread.posts[1:]}
    for choice in reversed(choices):
        if choice is None or choice in replies:
            thread.posts = [replace(post, accepted=post.post_id == choice) for post in thread.posts]
            thread.curated = True
            break
    return thread


def with_corrections(
    posts: Iterable[Post], corrections: Sequence[Correction], stored: set[str]
) -> Iterator[Post]:
    """For an export. Every row is still a post: the first of each thread carries the thread's corrections.

    The very first row also carries those about none of the `stored` threads.
    """
    waiting: defaultdict[str | None, list[Correction]] = defaultdict(list)
    for correction in corrections:
        waiting[correction.thread_id if correction.thread_id in stored else None].append(correction)
    for post in posts:
        if waiting and (carried := waiting.pop(None, []) + waiting.pop(post.thread_id, [])):
            post = replace(post, extra={**(post.extra or {}), EXPORT_KEY: msgspec.to_builtins(carried)})
        yield post


def take_corrections(posts: Iterable[Post], source: str, site: str | None) -> Iterator[Correction]:
    """Take out of exported posts what they carry. Under a `site`, ids get its prefix as the posts' did."""
    for post in posts:
        if not post.extra or EXPORT_KEY not in post.extra:
            continue
        carried = post.extra.pop(EXPORT_KEY) or []
        post.extra = post.extra or None
        try:
            # It is text in an export that was turned into a table.
            rows = msgspec.json.decode(carried) if isinstance(carried, str) else carried
            corrections = msgspec.convert(rows, list[Correction], strict=False)
        except msgspec.DecodeError as error:
            raise InputError(
                source, f"the {EXPORT_KEY} of post {post.post_id} cannot be read: {error}"
            ) from error
        for each in corrections:
            if site and each.thread_id and not each.thread_id.startswith(f"{site}:"):
                each = replace(
                    each,
                    thread_id=f"{site}:{each.thread_id}",
                    post_id=each.post_id and f"{site}:{each.post_id}",
                )
            yield each


def restorable(
    corrections: Iterable[Correction], is_forgotten: Callable[[str, str], bool]
) -> list[Correction]:
    """Those of an export that may enter the archive, in the order in which they were made."""
    kept = (
        each for each in corrections if not _concerns_forgotten(is_forgotten, each.thread_id, each.post_id)
    )
    return sorted(kept, key=lambda each: each.number)


def _concerns_forgotten(
    is_forgotten: Callable[[str, str], bool], thread_id: str | None, post_id: str | None
) -> bool:
    return any(id_ and is_forgotten(kind, id_) for kind, id_ in (("thread", thread_id), ("post", post_id)))
