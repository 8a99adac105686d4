"""One transaction on the archive: posts are added, replaced and deleted, and only the net change counts."""

import secrets
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from threadseek.forum.archive.corrections import Correction, store_correction
from threadseek.forum.archive.reader import THREAD_RECORDS
from threadseek.forum.archive.schema import decode_post, encode_post, open_for_writing
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.limits import MAX_THREAD_POSTS
from threadseek.forum.post import Post

BATCH_POSTS = 500
OPENING_POSTS = 500  # of a thread, enough to tell how it begins
CONTENT = "characters, members_only, record, checksum"


class Stored(NamedTuple):
    position: int
    origin: int
    record: bytes


class Tally(NamedTuple):
    added: int
    changed: int
    removed: int


class Changes:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        database.execute("CREATE TEMP TABLE touched (thread INTEGER PRIMARY KEY)")
        # The posts that were stored at the start and have been replaced or deleted since, as they were.
        database.execute("CREATE TEMP TABLE former (post_id TEXT PRIMARY KEY, thread INTEGER, digest BLOB)")
        database.execute("BEGIN IMMEDIATE")
        self.last_position = self.value("SELECT coalesce(max(position), 0) FROM posts")
        self._last_former_position = self.last_position
        self._corrected = False

    def value(self, query: str, *values: object) -> int:
        return int(self.database.execute(query, values).fetchone()[0])

    def origin(self, site: str | None, platform: str) -> int:
        """The number that stands for this pair in the posts' rows."""
        pair = (site or "", platform)
        self.database.execute("INSERT OR IGNORE INTO origins (site, platform) VALUES (?, ?)", pair)
        return self.value("SELECT number FROM origins WHERE site = ? AND platform = ?", *pair)

    def find(self, post_ids: Sequence[str]) -> dict[str, Stored]:
        """Those that are stored, of at most BATCH_POSTS ids."""
        marks = ",".join("?" * len(post_ids))
        query = f"SELECT post_id, position, origin, record FROM posts WHERE post_id IN ({marks})"
        return {row[0]: Stored(*row[1:]) for row in self.database.execute(query, post_ids)}

    def thread_posts(self, thread_id: str) -> list[Post]:
        return [decode_post(record) for (record,) in self.database.execute(THREAD_RECORDS, [thread_id])]

    def has_posts(self, thread_id: str) -> bool:
        return bool(self.database.execute(f"{THREAD_RECORDS} LIMIT 1", [thread_id]).fetchone())

    def joined_threads(self, position: int) -> Iterator[tuple[list[Post], list[Post]]]:
        """For each thread with posts on both sides of `position`: the first up to it, and after it."""
        joined = """SELECT thread FROM posts AS later NOT INDEXED WHERE position > ?1 GROUP BY thread
            HAVING EXISTS (SELECT 1 FROM posts WHERE thread = later.thread AND position <= ?1)"""
        members = "SELECT record FROM posts WHERE thread = ? AND position BETWEEN ? AND ? ORDER BY position"

        def side(thread: int, first: int, last: int) -> list[Post]:
            rows = self.database.execute(f"{members} LIMIT {OPENING_POSTS}", (thread, first, last))
            return [decode_post(record) for (record,) in rows]

        for (thread,) in self.database.execute(joined, [position]) if position else ():
            yield side(thread, 0, position), side(thread, position + 1, self.last_position)

    def locate(self, post_ids: Iterable[str], thread_ids: Iterable[str]) -> set[tuple[str, int, int]]:
        """The id, position and origin of these posts, and of the posts of these threads."""
        query = "SELECT post_id, position, origin FROM posts JOIN threads ON thread = number WHERE"
        return {
            row
            for column, ids in (("post_id", post_ids), ("thread_id", thread_ids))
            for id_ in ids
            for row in self.database.execute(f"{query} {column} = ?", [id_])
        }

    def threads_of(self, post_ids: Iterable[str]) -> Iterator[tuple[str, str]]:
        query = "SELECT post_id, thread_id FROM posts JOIN threads ON thread = number WHERE post_id = ?"
        return (row for post_id in post_ids for row in self.database.execute(query, [post_id]))

    def all_posts(self) -> Iterator[Post]:
        return (decode_post(record) for (record,) in self.database.execute("SELECT record FROM posts"))

    def add(self, posts: Sequence[Post], origin: int) -> None:
        numbers = {id_: self._thread_number(id_) for id_ in dict.fromkeys(post.thread_id for post in posts)}
        self.database.executemany("INSERT OR IGNORE INTO touched VALUES (?)", zip(numbers.values()))
        self.database.executemany(
            f"INSERT INTO posts (position, post_id, thread, origin, {CONTENT}) VALUES (?,?,?,?,?,?,?,?)",
            [
                (position, post.post_id, numbers[post.thread_id], origin, *_content(post))
                for position, post in enumerate(posts, self.last_position + 1)
            ],
        )
        self.last_position += len(posts)

    def replace(self, post: Post) -> None:
        self._remember(post.post_id)
        self.database.execute(
            f"UPDATE posts SET (thread, {CONTENT}) = (?, ?, ?, ?, ?) WHERE post_id = ?",
            (self._thread_number(post.thread_id), *_content(post), post.post_id),
        )
        self.database.execute(
            "INSERT OR IGNORE INTO touched SELECT thread FROM posts WHERE post_id = ? AND position > ?",
            (post.post_id, self._last_former_position),
        )

    def move_to_origin(self, position: int, origin: int) -> None:
        self.database.execute("UPDATE posts SET origin = ? WHERE position = ?", (origin, position))

    def delete(self, post_ids: Iterable[str]) -> None:
        for post_id in post_ids:
            self._remember(post_id)
            self.database.execute("DELETE FROM posts WHERE post_id = ?", [post_id])

    def correct(self, correction: Correction) -> int | None:
        """Its number, unless the archive already had it."""
        if number := store_correction(self.database, correction):
            self._touch_corrected(correction)
        return number

    def undo(self, correction: Correction) -> None:
        self.database.execute("UPDATE corrections SET undone = 1 WHERE number = ?", [correction.number])
        self._touch_corrected(correction)

    def _touch_corrected(self, correction: Correction) -> None:
        self._corrected = True
        if correction.kind in ("answer", "hide"):  # the others change no thread
            query = "INSERT OR IGNORE INTO touched SELECT number FROM threads WHERE thread_id = ?"
            self.database.execute(query, [correction.thread_id])

    def commit(self, erasing: bool = False) -> Tally:
        """Bring the threads' sizes and revisions up to date. Without a net change the revision stays."""
        execute = self.database.execute
        replaced = execute("SELECT post_id, digest, record FROM former CROSS JOIN posts USING (post_id)")
        restored = [[post_id] for post_id, digest, record in replaced if digest == _digest(record)]
        self.database.executemany("DELETE FROM former WHERE post_id = ?", restored)
        execute("INSERT OR IGNORE INTO touched SELECT thread FROM former")
        execute(
            "INSERT OR IGNORE INTO touched SELECT posts.thread FROM former CROSS JOIN posts USING (post_id)"
        )
        changed = self.value("SELECT count(*) FROM former CROSS JOIN posts USING (post_id)")
        removed = self.value("SELECT count(*) FROM former") - changed
        threads_before, posts_before = self._touched_sizes()
        execute(
            """UPDATE threads SET (posts, characters) =
               (SELECT count(*), coalesce(sum(characters), 0) FROM posts WHERE thread = number)
               WHERE number IN touched"""
        )
        self._refuse_overlong_threads()
        threads, posts = self._touched_sizes()
        tally = Tally(posts - posts_before + removed, changed, removed)
        if any(tally) or erasing or self._corrected:
            execute(
                "UPDATE archive SET revision = revision + 1, threads = threads + ?, posts = posts + ?",
                (threads - threads_before, posts - posts_before),
            )
            execute("UPDATE threads SET revision = (SELECT revision FROM archive) WHERE number IN touched")
            execute(
                "INSERT INTO revisions SELECT revision, ?, ?, ?, ? FROM archive",
                (secrets.token_hex(6), time.time(), changed, removed),
            )
        if erasing:  # the index is rebuilt whole, so emptied threads need not leave their ids behind
            execute("UPDATE archive SET erased_at = revision")
            execute("DELETE FROM threads WHERE posts = 0")
        execute("COMMIT")
        return tally

    def _thread_number(self, thread_id: str) -> int:
        cursor = self.database.execute("INSERT OR IGNORE INTO threads (thread_id) VALUES (?)", [thread_id])
        if cursor.rowcount and cursor.lastrowid:
            return cursor.lastrowid
        return self.value("SELECT number FROM threads WHERE thread_id = ?", thread_id)

    def _remember(self, post_id: str) -> None:
        query = "SELECT thread, record FROM posts WHERE post_id = ? AND position <= ?"
        if row := self.database.execute(query, (post_id, self._last_former_position)).fetchone():
            former = (post_id, row[0], _digest(row[1]))
            self.database.execute("INSERT OR IGNORE INTO former VALUES (?, ?, ?)", former)

    def _touched_sizes(self) -> tuple[int, int]:
        query = "SELECT count(*), coalesce(sum(posts), 0) FROM threads WHERE number IN touched AND posts > 0"
        threads, posts = self.database.execute(query).fetchone()
        return threads, posts

    def _refuse_overlong_threads(self) -> None:
        query = "SELECT thread_id FROM threads WHERE number IN touched AND posts > ?"
        if row := self.database.execute(query, [MAX_THREAD_POSTS]).fetchone():
            raise ThreadseekError(f"Thread {row[0]} would be over the limit of {MAX_THREAD_POSTS:,} posts.")


def _content(post: Post) -> tuple[int, bool, bytes, int]:
    record = encode_post(post)
    return len(post.body), post.members_only, record, zlib.crc32(record)


def _digest(record: bytes) -> bytes:
    return blake2b(record, digest_size=16).digest()


@contextmanager
def changing(folder: Path) -> Iterator[Changes]:
    """Nothing is kept unless `commit` is called."""
    with open_for_writing(folder) as database:
        yield Changes(database)
