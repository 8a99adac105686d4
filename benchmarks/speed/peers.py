"""Other search tools behind one interface: posts in, then text in and ids out, on one core."""

import re
import sqlite3
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import Stemmer

from threadseek.forum.post import Post

Rankings = list[list[str]]


class Peer:
    """A kind of query that a tool lacks is None."""

    name = ""
    index_seconds = 0.0
    phrase = filtered = None

    @contextmanager
    def _timed(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.index_seconds = time.perf_counter() - start


def _text(post: Post) -> str:
    return f"{post.title}\n{post.body}" if post.title else post.body


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


class Bm25s(Peer):
    name = "bm25s (numba)"

    def __init__(self, posts: Sequence[Post]) -> None:
        import bm25s

        stemmer = Stemmer.Stemmer("english")
        self._tokenize = lambda texts: bm25s.tokenize(texts, stemmer=stemmer, show_progress=False)
        self._ids, forums = (
            np.array([post.post_id for post in posts], object),
            np.array([p.forum or "" for p in posts]),
        )
        self._masks = {forum: (forums == forum).astype(np.float32) for forum in set(forums)}
        self._model, texts = bm25s.BM25(backend="numba"), [_text(post) for post in posts]
        with self._timed():
            self._model.index(self._tokenize(texts), show_progress=False)

    def plain(self, queries: Sequence[str], depth: int, mask: np.ndarray | None = None) -> Rankings:
        found, _ = self._model.retrieve(
            self._tokenize(queries), k=depth, n_threads=1, weight_mask=mask, show_progress=False
        )
        return self._ids[found].tolist()

    def filtered(self, queries: Sequence[tuple[str, str]], depth: int) -> Rankings:
        by_forum: dict[str, list[str]] = {}
        for text, forum in queries:
            by_forum.setdefault(forum, []).append(text)
        return [
            found
            for forum, texts in by_forum.items()
            for found in self.plain(texts, depth, self._masks.get(forum))
        ]


class Tantivy(Peer):
    name = "tantivy"

    def __init__(self, posts: Iterable[Post]) -> None:
        import tantivy

        schema = tantivy.SchemaBuilder()
        schema.add_text_field("text", tokenizer_name="en_stem")
        schema.add_text_field("forum", tokenizer_name="raw")
        schema.add_text_field("id", stored=True, tokenizer_name="raw")
        self._folder = tempfile.TemporaryDirectory()
        self._index = tantivy.Index(schema.build(), self._folder.name)
        with self._timed():
            writer = self._index.writer(512_000_000)
            for post in posts:
                writer.add_document(
                    tantivy.Document(text=_text(post), forum=post.forum or "", id=post.post_id)
                )
            writer.commit()
            writer.wait_merging_threads()
        self._index.reload()

    def plain(self, queries: Sequence[str], depth: int) -> Rankings:
        return self._search((" ".join(_words(text)) for text in queries), depth)

    def phrase(self, queries: Sequence[str], depth: int) -> Rankings:
        return self._search((f'"{text}"' for text in queries), depth)

    def filtered(self, queries: Sequence[tuple[str, str]], depth: int) -> Rankings:
        return self._search(
            (f'+({" ".join(_words(text))}) +forum:"{forum}"' for text, forum in queries), depth
        )

    def _search(self, queries: Iterable[str], depth: int) -> Rankings:
        searcher = self._index.searcher()
        hits = (
            searcher.search(self._index.parse_query(query, ["text"]), depth, count=False).hits
            for query in queries
        )
        return [[searcher.doc(address)["id"][0] for _, address in found] for found in hits]


class Fts5(Peer):
    name = "SQLite FTS5"

    def __init__(self, posts: Iterable[Post]) -> None:
        self._database = sqlite3.connect("")  # a temporary file
        self._database.execute(
            "CREATE VIRTUAL TABLE posts USING fts5(text, forum UNINDEXED, id UNINDEXED, tokenize=porter)"
        )
        with self._timed(), self._database:
            rows = ((_text(post), post.forum, post.post_id) for post in posts)
            self._database.executemany("INSERT INTO posts VALUES (?, ?, ?)", rows)

    def plain(self, queries: Sequence[str], depth: int) -> Rankings:
        return self.filtered([(text, None) for text in queries], depth)

    def phrase(self, queries: Sequence[str], depth: int) -> Rankings:
        return [self._search(f'"{text}"', None, depth) for text in queries]

    def filtered(self, queries: Sequence[tuple[str, str | None]], depth: int) -> Rankings:
        return [
            self._search(" OR ".join(f'"{word}"' for word in _words(text)), forum, depth)
            for text, forum in queries
        ]

    def _search(self, match: str, forum: str | None, depth: int) -> list[str]:
        query = (
            "SELECT id FROM posts WHERE text MATCH ?1 AND (?2 IS NULL OR forum = ?2) ORDER BY rank LIMIT ?3"
        )
        return [found for (found,) in self._database.execute(query, [match, forum, depth])]


class RankBm25(Peer):
    name = "rank-bm25"

    def __init__(self, posts: Sequence[Post]) -> None:
        from rank_bm25 import BM25Okapi

        self._stem, self._ids = Stemmer.Stemmer("english").stemWords, [post.post_id for post in posts]
        with self._timed():
            self._model = BM25Okapi([self._stem(_words(_text(post))) for post in posts])

    def plain(self, queries: Sequence[str], depth: int) -> Rankings:
        return [self._model.get_top_n(self._stem(_words(text)), self._ids, depth) for text in queries]
