"""Read the archive: every post as it was imported, and nothing derived."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

from threadseek.forum.archive.corrections import (
    Correction,
    read_corrections,
    with_chosen_answer,
    with_corrections,
)
from threadseek.forum.archive.openings import with_stand_in
from threadseek.forum.archive.schema import ARCHIVE_FILE, damaged, decode_post, explained, open_for_reading
from threadseek.forum.archive.tombstones import salted_key
from threadseek.forum.post import Post
from threadseek.forum.thread import Thread

THREAD_RECORDS = """
SELECT record FROM threads JOIN posts ON thread = number WHERE thread_id = ? ORDER BY position
"""


class Archive:
    """Each call sees the latest finished write, and an iterator keeps to the one it began with.

    Threads and counts are as the owner corrected them, unless `corrected` is off. Posts are as imported.
    """

    def __init__(self, folder: Path, corrected: bool = True) -> None:
        self._corrected = corrected
        self.path = folder / ARCHIVE_FILE
        self._database = open_for_reading(folder)

    @classmethod
    def open(cls, folder: Path | str, corrected: bool = True) -> Self:
        return cls(Path(folder), corrected)

    @staticmethod
    def exists(folder: Path | str) -> bool:
        return Path(folder, ARCHIVE_FILE).exists()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    @property
    def archive_id(self) -> str:
        return str(self._facts("id")[0])

    @property
    def revision(self) -> int:
        """Rises with each change."""
        return int(self._facts("revision")[0])

    @property
    def erased_at(self) -> int:
        """The revision of the last `remove`. Whatever was derived before it holds removed words."""
        return int(self._facts("erased_at")[0])

    @property
    def private(self) -> bool:
        """Whether any post is for members only."""
        return any(self._rows("SELECT 1 FROM posts WHERE members_only LIMIT 1"))

    def is_private(self, site: str | None) -> bool:
        query = """SELECT 1 FROM posts WHERE members_only
            AND origin IN (SELECT number FROM origins WHERE site = ?) LIMIT 1"""
        return any(self._rows(query, [site or ""]))

    def mark(self, revision: int) -> str:
        """Tells this revision from one of the same number that a restored backup has reached."""
        query = "SELECT mark FROM revisions WHERE revision = ?"
        return next((mark for (mark,) in self._rows(query, [revision])), "")

    def made_at(self, revision: int) -> float:
        """Seconds since 1970; 0 for a revision from before format 2."""
        query = "SELECT made FROM revisions WHERE revision = ?"
        return next((made for (made,) in self._rows(query, [revision])), 0.0)

    def superseded_since(self, revision: int) -> tuple[int, int]:
        """How many posts were changed, and how many removed, after `revision`."""
        query = "SELECT total(changed), total(removed) FROM revisions WHERE revision > ?"
        ((changed, removed),) = self._rows(query, [revision])
        return int(changed), int(removed)

    def verify(self) -> None:
        """Read the whole file. ArchiveError if any of it is damaged."""
        ((verdict,),) = self._rows("PRAGMA integrity_check(1)")
        if verdict != "ok":
            raise damaged(self.path, verdict.splitlines()[-1])
        for post_id, record, checksum in self._rows(
            "SELECT post_id, CAST(record AS BLOB), checksum FROM posts"
        ):
            if zlib.crc32(record) != checksum:
                raise damaged(self.path, f"post {post_id} is not as it was stored")
        counted = "(SELECT count(*) FROM posts), (SELECT total(posts) FROM threads)"
        if len(set(self._facts(f"posts, {counted}"))) > 1:
            raise damaged(self.path, "its counts of posts disagree")

    def counts(self) -> tuple[int, int]:
        """Threads and posts."""
        threads, posts = self._facts("threads, posts")
        query = "SELECT posts FROM threads WHERE posts > 0 AND thread_id = ?"
        hidden = [size for thread_id in self.hidden() for (size,) in self._rows(query, [thread_id])]
        return threads - len(hidden), posts - sum(hidden)

    def corrections(self) -> list[Correction]:
        with explained(self.path):
            return read_corrections(self._database) if self._corrected else []

    def hidden(self) -> set[str]:
        """The ids of the threads that the owner hid."""
        return {each.thread_id for each in self.corrections() if each.kind == "hide" and each.thread_id}

    def thread_sizes(self, ids: Iterable[str] | None = None) -> Iterator[tuple[str, int, int]]:
        """The id, posts and characters of all threads in storage order, or of those of `ids` that exist."""
        query = "SELECT thread_id, posts, characters FROM threads WHERE posts > 0"
        if ids is None:
            sizes = self._rows(f"{query} ORDER BY number")
        else:
            sizes = (size for id_ in ids for size in self._rows(f"{query} AND thread_id = ?", [id_]))
        hidden = self.hidden()
        return (size for size in sizes if size[0] not in hidden)

    def thread_of(self, post_id: str) -> str | None:
        query = "SELECT thread_id FROM threads JOIN posts ON thread = number WHERE post_id = ?"
        return next((thread_id for (thread_id,) in self._rows(query, [post_id])), None)

    def changed_since(self, revision: int) -> list[str]:
        """The ids of the threads that changed after `revision`, emptied ones too."""
        query = "SELECT number, thread_id FROM threads WHERE revision > ? AND revision > 0"
        return [thread_id for _, thread_id in sorted(self._rows(query, [revision]))]

    def posts(self) -> Iterator[Post]:
        """Every post, in the order of first import."""
        return self._posts("SELECT record FROM posts ORDER BY position")

    def exported_posts(self) -> Iterator[Post]:
        """Every post, some of them carrying the corrections."""
        corrections = self.corrections()
        query = "SELECT 1 FROM threads WHERE posts > 0 AND thread_id = ?"
        named = {each.thread_id for each in corrections if each.thread_id}
        return with_corrections(
            self.posts(), corrections, {id_ for id_ in named if any(self._rows(query, [id_]))}
        )

    def threads(self, ids: Iterable[str] | None = None, stand_ins: bool = False) -> Iterator[Thread]:
        """All threads in storage order, or those of `ids` that exist.

        With `stand_ins`, one whose opening post is gone has an empty root in its place.
        """
        salt, lost = self.archive_id.encode(), "SELECT 1 FROM lost_openings WHERE thread = ?"
        hidden, choices = self.hidden(), defaultdict(list)
        for each in self.corrections():
            if each.kind == "answer":
                choices[each.thread_id].append(each.post_id)
        stand_ins = stand_ins and any(self._rows("SELECT 1 FROM lost_openings LIMIT 1"))
        for thread in self._imported_threads(ids):
            if stand_ins and any(self._rows(lost, [salted_key(salt, "thread", thread.thread_id)])):
                thread = with_stand_in(thread)
            if thread.thread_id not in hidden:
                yield (
                    with_chosen_answer(thread, choices[thread.thread_id])
                    if thread.thread_id in choices
                    else thread
                )

    def _imported_threads(self, ids: Iterable[str] | None) -> Iterator[Thread]:
        if ids is None:
            everything = self._posts("SELECT record FROM posts ORDER BY thread, position")
            for _, members in groupby(everything, attrgetter("thread_id")):
                yield Thread.from_posts(list(members))
            return
        with explained(self.path):
            for thread_id in ids:
                if records := self._database.execute(THREAD_RECORDS, [thread_id]).fetchall():
                    yield Thread.from_posts([decode_post(record) for (record,) in records])

    def _facts(self, columns: str) -> tuple[Any, ...]:
        rows: list[tuple[Any, ...]] = list(self._rows(f"SELECT {columns} FROM archive"))
        if not rows:
            raise damaged(self.path, "its header row is missing")
        return rows[0]

    def _rows(self, query: str, values: Sequence[object] = ()) -> Iterator[Any]:
        with explained(self.path):
            for row in self._database.execute(query, values):  # noqa: UP028 (`yield from` would close the cursor)
                yield row

    def _posts(self, query: str, values: Sequence[object] = ()) -> Iterator[Post]:
        with explained(self.path):
            for (record,) in self._database.execute(query, values):
                yield decode_post(record)
