"""Which threads link to which: a generation's working table, kept up to date by the builder."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from threadseek.forum.archive.reader import Archive
from threadseek.forum.batch import Batch
from threadseek.forum.text.terms import fold, stable_hash
from threadseek.forum.thread import Thread
from threadseek.indexer.build.permalinks import find_links, split_address

FILE_NAME = "links.sqlite"
QUESTION_CHARACTERS = 400
HOST_SAMPLE = 40  # links tried for each host that might be the forum's own
BLANK_SLUG = "topic"  # Discourse's, for a title without Latin letters
FEWEST_BARE_LINKS = 2  # without slugs to compare with titles, fewer links than this prove nothing
SCHEMA = """
    CREATE TABLE IF NOT EXISTS hosts (host TEXT, site TEXT, PRIMARY KEY (host, site));
    CREATE TABLE IF NOT EXISTS addresses (address INTEGER PRIMARY KEY, thread TEXT, post TEXT);
    CREATE TABLE IF NOT EXISTS links (
        source_thread TEXT, source_post TEXT, source_question TEXT, context TEXT, target_thread TEXT,
        target_post TEXT, number INTEGER, site TEXT, host TEXT, address INTEGER, named_thread TEXT,
        named_post TEXT, slug TEXT, is_new INTEGER
    );
    CREATE INDEX IF NOT EXISTS links_from ON links (source_thread);
    CREATE INDEX IF NOT EXISTS links_to ON links (target_thread);
    CREATE INDEX IF NOT EXISTS new_links ON links (is_new) WHERE is_new;
    -- The archive's revision at which the links to a thread last changed.
    CREATE TABLE IF NOT EXISTS relinked (thread TEXT PRIMARY KEY, revision INTEGER);
"""


class ThreadLink(NamedTuple):
    source_thread: str
    source_post: str
    source_question: str
    context: str
    target_thread: str
    target_post: str | None
    number: int | None


def grouped(links: Iterable[ThreadLink], field: str) -> dict[str, list[ThreadLink]]:
    groups = defaultdict(list)
    for link in links:
        groups[getattr(link, field)].append(link)
    return groups


def posts_named(links: Sequence[ThreadLink], thread: Thread) -> list[int]:
    """The index of the post that each link names in this, its target thread; 0 if it names none."""
    by_id = {post.post_id: index for index, post in enumerate(thread.posts)}
    by_number: dict[str, int] = {}
    if any(link.number for link in links):
        # Deleted posts leave gaps in the numbering, so an id or url that ends in the number is surer.
        numbered = re.compile(rf"{re.escape(thread.thread_id.rpartition(':')[2])}\D(\d+)$")
        for index, post in enumerate(thread.posts):
            for match in filter(None, map(numbered.search, (post.post_id, post.url or ""))):
                by_number.setdefault(match[1], index)

    def named(link: ThreadLink) -> int:
        if link.target_post in by_id:
            return by_id[link.target_post]
        if not link.number or link.number == 1:
            return 0
        return by_number.get(str(link.number), link.number - 1 if link.number <= len(by_id) else 0)

    return list(map(named, links))


@dataclass(slots=True)
class BatchLinks:
    links: list[tuple[object, ...]]
    addresses: list[tuple[int, str, str]]
    hosts: set[tuple[str, str]]


def collect_links(batch: Batch) -> BatchLinks:
    found = BatchLinks([], [], set())
    for post in batch.posts:
        if post.url:
            host, address = split_address(post.url)
            found.addresses.append((stable_hash(address), post.thread_id, post.post_id))
            found.hosts.add((host, post.site or ""))
    for link in find_links(batch):
        post = batch.posts[link.post]
        thread = batch.threads[int(batch.thread_posts.searchsorted(link.post, "right")) - 1]
        question = f"{thread.title}\n{thread.posts[0].body[:QUESTION_CHARACTERS]}"
        source = (post.thread_id, post.post_id, question, link.context, link.number, post.site or "")
        found.links.append(
            (*source, link.host, stable_hash(link.address), link.thread_id, link.post_id, link.slug)
        )
    return found


def links_are_whole(generation_folder: Path) -> bool:
    try:
        with closing(
            sqlite3.connect(f"{(generation_folder / FILE_NAME).resolve().as_uri()}?mode=rw", uri=True)
        ) as database:
            database.execute("SELECT 1 FROM links")
            return bool(database.execute("PRAGMA quick_check").fetchone() == ("ok",))
    except (sqlite3.DatabaseError, UnicodeDecodeError):  # SQLite's message may quote a damaged name
        return False


class LinkTable:
    def __init__(self, generation_folder: Path) -> None:
        self._database = sqlite3.connect(generation_folder / FILE_NAME)
        self._database.executescript(SCHEMA)

    def close(self) -> None:
        self._database.close()

    def replace(
        self, thread_ids: Sequence[str], found: Iterable[BatchLinks], archive: Archive, base_url: str
    ) -> None:
        """Put `found` in place of these threads' links, note whose incoming links that changes, and save."""
        before = grouped(self.leaving(thread_ids), "target_thread")
        self._database.executemany("DELETE FROM links WHERE source_thread = ?", zip(thread_ids))
        for part in found:
            self.add(part)
        self._resolve(archive, base_url)
        after, revision = grouped(self.leaving(thread_ids), "target_thread"), archive.revision
        changed = [(target, revision) for target in {*before, *after} if before[target] != after[target]]
        self._database.executemany("REPLACE INTO relinked VALUES (?, ?)", changed)
        self._database.commit()

    def relinked_since(self, revision: int) -> list[str]:
        """The threads whose incoming links have changed, also by an update that was then interrupted."""
        query = "SELECT thread FROM relinked WHERE revision > ?"
        return [thread_id for (thread_id,) in self._database.execute(query, [revision])]

    def add(self, found: BatchLinks) -> None:
        insert = self._database.executemany
        insert("INSERT INTO links VALUES (?, ?, ?, ?, NULL, NULL, ?, ?, ?, ?, ?, ?, ?, 1)", found.links)
        insert("INSERT OR REPLACE INTO addresses VALUES (?, ?, ?)", found.addresses)
        insert("INSERT OR IGNORE INTO hosts VALUES (?, ?)", found.hosts)

    def resolve(self, archive: Archive, base_url: str) -> None:
        """Find where the new links lead, and save."""
        self._resolve(archive, base_url)
        self._database.commit()

    def _resolve(self, archive: Archive, base_url: str) -> None:
        database = self._database
        self._learn_hosts(archive, split_address(base_url + "/")[0])
        new_links = database.execute(
            """SELECT links.rowid, source_thread, hosts.site, named_thread, named_post, thread, post
            FROM links JOIN hosts USING (host) LEFT JOIN addresses USING (address) WHERE is_new
            ORDER BY links.rowid, hosts.site = links.site"""
        ).fetchall()
        targets = {}
        for row, source, site, named_thread, named_post, thread, post in new_links:
            if thread is None:
                thread, post = _named(archive, site, named_thread, named_post)
            if thread is not None and thread != source:
                targets[row] = (thread, post, row)
        database.executemany(
            "UPDATE links SET target_thread = ?, target_post = ? WHERE rowid = ?", targets.values()
        )
        database.execute("UPDATE links SET is_new = NULL WHERE is_new")

    def sources(self) -> list[str]:
        query = "SELECT DISTINCT source_thread FROM links WHERE target_thread IS NOT NULL ORDER BY 1"
        return [thread_id for (thread_id,) in self._database.execute(query)]

    def leading_to(self, thread_ids: Iterable[str]) -> list[ThreadLink]:
        return self._select("target_thread", thread_ids)

    def leaving(self, thread_ids: Iterable[str]) -> list[ThreadLink]:
        return self._select("source_thread", thread_ids)

    def _select(self, column: str, thread_ids: Iterable[str]) -> list[ThreadLink]:
        rows = self._database.execute(
            f"""SELECT {", ".join(ThreadLink._fields)} FROM links
            WHERE {column} IN (SELECT value FROM json_each(?)) AND target_thread IS NOT NULL
            ORDER BY source_thread, rowid""",
            [msgspec.json.encode(list(thread_ids)).decode()],
        )
        return [ThreadLink(*row) for row in rows]

    def _learn_hosts(self, archive: Archive, given_host: str) -> None:
        """Another forum's ids may exist here too, so slugs must agree with the titles they lead to.

        Without slugs, only a site with no known host takes one: that whose links resolve most often.
        """
        database = self._database
        unknown = (
            "SELECT DISTINCT site, host FROM links WHERE is_new AND host NOT IN (SELECT host FROM hosts)"
        )
        guesses = []
        for site, host in database.execute(unknown).fetchall():
            query = "SELECT DISTINCT named_thread, named_post, slug FROM links WHERE site = ? AND host = ?"
            sample = database.execute(query, [site, host]).fetchmany(HOST_SAMPLE)
            targets = [(_named(archive, site, thread, post)[0], slug) for thread, post, slug in sample]
            titles = {found.thread_id: found.title for found in archive.threads({t for t, _ in targets if t})}
            resolved = [(titles[target], slug) for target, slug in targets if target in titles]
            agreements = [_agrees(slug, title) for title, slug in resolved if slug not in (None, BLANK_SLUG)]
            if host == given_host or 2 * sum(agreements) > len(agreements):
                database.execute("INSERT INTO hosts VALUES (?, ?)", [host, site])
            elif not agreements and len(resolved) >= max(FEWEST_BARE_LINKS, len(sample) / 2):
                guesses.append((len(resolved), host, site))
        for _, host, site in sorted(guesses, reverse=True):
            if not database.execute("SELECT 1 FROM hosts WHERE site = ?", [site]).fetchone():
                database.execute("INSERT INTO hosts VALUES (?, ?)", [host, site])


def _named(
    archive: Archive, site: str, thread_id: str | None, post_id: str | None
) -> tuple[str | None, str | None]:
    """A named thread need not exist yet: it gets its links when it arrives."""
    prefix = f"{site}:" if site else ""
    if post_id and (holder := archive.thread_of(prefix + post_id)):
        return holder, prefix + post_id
    return (prefix + thread_id if thread_id else None), None


def _agrees(slug: str, title: str) -> bool:
    slug_words, title_words = (set(re.findall(r"[^\W_]+", fold(text))) for text in (unquote(slug), title))
    return 2 * len(slug_words & title_words) >= len(slug_words)
