"""The posts and queries that speed is measured on."""

import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import msgspec
import zstandard

from threadseek.forum.archive.export import write_posts
from threadseek.forum.importers.post_file import read_posts
from threadseek.forum.post import Post

SMALL_POSTS = 5_000
LONG_QUERY_CHARACTERS = 600
NEW_SPELLINGS = "xzjq7"


@dataclass(frozen=True)
class Queries:
    """From threads that are in no corpus, and that nothing about search was tuned on."""

    short: list[str]  # titles
    long: list[str]  # titles with the start of their question
    phrase: list[str]  # three words in a row
    filtered: list[tuple[str, str]]  # a title and its forum


def large_posts(data: Path) -> Iterator[Post]:
    for file in [*sorted(data.glob("forums/*.jsonl.zst")), data / "search/slicer/posts.jsonl.zst"]:
        for post in read_posts(file):
            yield msgspec.structs.replace(post, parent_id=None)


def small_posts(data: Path) -> Iterator[Post]:
    posts = islice(read_posts(data / "forums/r-help.jsonl.zst"), 50_000, 50_000 + SMALL_POSTS)
    return (msgspec.structs.replace(post, parent_id=None) for post in posts)


def tenfold_posts(data: Path) -> Iterator[Post]:
    """Each copy has its own ids and authors, and its own spelling of words with a rare letter."""
    yield from large_posts(data)
    for tag in "abcdefghi":
        for post in large_posts(data):
            post.thread_id, post.post_id = tag + post.thread_id, tag + post.post_id
            post.author_id = post.author_id and tag + post.author_id
            for letter in NEW_SPELLINGS:
                post.body = post.body.replace(letter, letter + tag)
                post.title = post.title and post.title.replace(letter, letter + tag)
            yield post


def save(posts: Iterable[Post], file: Path) -> Path:
    with zstandard.open(file, "wb", zstandard.ZstdCompressor(level=1)) as stream:
        write_posts(posts, stream)
    return file


def unseen_posts(data: Path) -> list[Post]:
    files = sorted(file for file in data.glob("replies/*.jsonl.zst") if "noquotes" not in file.name)
    return [post for file in files for post in read_posts(file)]


def read_queries(data: Path) -> Queries:
    roots = [post for post in unseen_posts(data) if post.title and re.search(r"\w", post.title)]
    random.Random(0).shuffle(roots)
    titles = [_plain(post.title) for post in roots]
    triples = (re.findall(r"\b[a-z]{4,} [a-z]{2,} [a-z]{4,}\b", post.body) for post in roots)
    return Queries(
        titles,
        [_plain(f"{post.title} {post.body[:LONG_QUERY_CHARACTERS]}") for post in roots],
        [found[len(found) // 2] for found in triples if found],
        [(title, post.forum) for title, post in zip(titles, roots, strict=True)],
    )


def _plain(text: str) -> str:
    """Without the marks that any of the tools would read as syntax."""
    return " ".join(re.sub(r'["+:-]', " ", text).split())
