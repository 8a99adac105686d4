"""What a crawl of a Discourse site remembers, so that it can resume and refresh cheaply.

Text is kept only until the crawl ends. After that an unchanged topic is taken from the archive, so a post
that the owner has removed does not live on here.
"""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import msgspec
from msgspec.structs import replace

from threadseek.forum.archive.reader import Archive
from threadseek.forum.errors import InputError
from threadseek.forum.post import Post
from threadseek.forum.settings import Settings

_SCHEMA = """
PRAGMA secure_delete = ON;
PRAGMA auto_vacuum = FULL;
PRAGMA synchronous = OFF;  -- a lost topic is only fetched again
CREATE TABLE IF NOT EXISTS topics (id INTEGER PRIMARY KEY, entry BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS unstored (id INTEGER PRIMARY KEY, posts BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS refused (id INTEGER PRIMARY KEY, state BLOB NOT NULL);  -- unlisted ids we tried
"""


class Entry(msgspec.Struct, array_like=True):
    listing: bytes  # a digest of what the list of topics said
    content: bytes  # a digest of the posts
    fetched_at: float
    post_ids: list[str]
    left_out: list[str]  # a reason for each hidden post
    withdrawn: list[str] = []  # posts that the topic shows as hidden, or no longer has
    unlisted_in: int | None = None  # its category, if no list of topics shows it


def digest(value: object) -> bytes:
    return hashlib.blake2b(msgspec.msgpack.encode(value), digest_size=16).digest()


def content_digest(posts: list[Post]) -> bytes:
    return digest(sorted(posts, key=lambda post: post.post_id))


class Cache:
    def __init__(self, database: sqlite3.Connection, archive: Archive | None) -> None:
        self._database, self._archive = database, archive
        self.entries = {
            topic: msgspec.msgpack.decode(entry, type=Entry)
            for topic, entry in database.execute("SELECT id, entry FROM topics")
        }
        self.unstored = {topic for (topic,) in database.execute("SELECT id FROM unstored")}
        self.refused = dict[int, bytes](database.execute("SELECT id, state FROM refused"))
        self._thread_ids = defaultdict(list)  # with whatever --site prefix they have
        for thread_id, _, _ in archive.thread_sizes() if archive else ():
            self._thread_ids[thread_id.rpartition(":")[2]].append(thread_id)

    def stored_topics(self, base_url: str) -> set[int]:
        """This site's in the archive, which may have come from a backup or outlived the cache."""
        by_site: defaultdict[str, dict[int, str]] = defaultdict(dict)
        for topic, thread_ids in self._thread_ids.items():
            for thread_id in thread_ids if topic.isdecimal() else ():
                by_site[thread_id.removesuffix(topic)][int(topic)] = thread_id
        ours = f"{base_url.partition('://')[2]}/t/"
        return {
            topic
            for topics in by_site.values()
            for sample in (self._archive.threads([topics[max(topics)]]) if self._archive else ())
            if (sample.posts[0].url or "").partition("://")[2].startswith(ours)
            for topic in topics
        }

    def posts(self, topic: int) -> list[Post] | None:
        """The topic as it was last fetched, or None if no exact copy is at hand."""
        if row := self._database.execute("SELECT posts FROM unstored WHERE id = ?", [topic]).fetchone():
            return msgspec.msgpack.decode(row[0], type=list[Post])
        threads = self._archive.threads(self._thread_ids[str(topic)]) if self._archive else ()
        copies = [[], *([_without_site(post) for post in thread.posts] for thread in threads)]
        return next((posts for posts in copies if content_digest(posts) == self.entries[topic].content), None)

    def keep(self, topic: int, entry: Entry, posts: list[Post]) -> None:
        self.entries[topic] = entry
        with self._database as database:
            database.execute("REPLACE INTO topics VALUES (?, ?)", [topic, msgspec.msgpack.encode(entry)])
            database.execute("REPLACE INTO unstored VALUES (?, ?)", [topic, msgspec.msgpack.encode(posts)])

    def keep_refusal(self, topic: int, state: bytes) -> None:
        with self._database as database:
            database.execute("REPLACE INTO refused VALUES (?, ?)", [topic, state])

    def finish(self, gone: set[int]) -> None:
        with self._database as database:
            database.executemany("DELETE FROM topics WHERE id = ?", [[topic] for topic in gone])
            database.execute("DELETE FROM unstored")


@contextmanager
def open_cache(address: str, settings: Settings) -> Iterator[Cache]:
    path = settings.cache_folder / f"discourse-{digest(address).hex()[:16]}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path)) as database, ExitStack() as opened:
            database.executescript(_SCHEMA)
            folder = settings.data_folder
            yield Cache(
                database,
                opened.enter_context(Archive.open(folder, corrected=False))
                if Archive.exists(folder)
                else None,
            )
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise InputError(path, f"{error}. It is only a cache: if it is damaged, delete it.") from error


def _without_site(post: Post) -> Post:
    prefix = f"{post.site}:" if post.site else ""
    return replace(
        post,
        thread_id=post.thread_id.removeprefix(prefix),
        post_id=post.post_id.removeprefix(prefix),
        parent_id=post.parent_id and post.parent_id.removeprefix(prefix),
        cites=tuple(cited.removeprefix(prefix) for cited in post.cites),
        site=None,
    )
