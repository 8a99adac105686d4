"""Threads analysed together, as flat arrays that compiled loops can walk.

Every later stage takes a Batch. Its results for a thread never depend on the batch's other threads.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from threadseek.forum.arrays.jit import Floats, Int32s, Ints, offsets
from threadseek.forum.post import Post
from threadseek.forum.text.layout import Layout, lay_out
from threadseek.forum.text.terms import stable_hash
from threadseek.forum.text.tokens import Tokens, tokenizer
from threadseek.forum.thread import NO_POST, Thread

BATCH_CHARACTERS = 2_000_000
ANONYMOUS = 0


@dataclass(slots=True)
class Batch:
    """Posts are numbered through the whole batch, and every index of a post is such a number."""

    language: str
    threads: Sequence[Thread]
    posts: list[Post]
    thread_posts: Ints  # [threads + 1] each thread's root
    authors: Ints  # [posts] a hash of the author, or ANONYMOUS, which is equal to nobody
    times: Floats  # [posts] seconds, or NaN
    stored_parents: Int32s  # [posts] or NO_POST
    bodies: Tokens  # a text for each post
    titles: Tokens  # a text for each thread
    layout: Layout  # which lines and tokens of `bodies` are the author's own


def analyse(threads: Sequence[Thread], language: str = "english") -> Batch:
    posts = [post for thread in threads for post in thread.posts]
    thread_posts = offsets([len(thread.posts) for thread in threads])
    parents = np.array([parent for thread in threads for parent in thread.stored_parents], np.int32)
    roots = np.repeat(thread_posts[:-1], np.diff(thread_posts))
    bodies = tokenizer(language).tokenize([post.body for post in posts])
    return Batch(
        language=language,
        threads=threads,
        posts=posts,
        thread_posts=thread_posts,
        authors=np.array([author_hash(post) for post in posts], np.int64),
        times=np.array([time for thread in threads for time in thread.times], np.float64),
        stored_parents=np.where(parents == NO_POST, NO_POST, parents + roots).astype(np.int32),
        bodies=bodies,
        titles=tokenizer(language).tokenize([thread.title for thread in threads]),
        layout=lay_out(bodies, thread_posts, language),
    )


def author_hash(post: Post) -> int:
    return _author_hash(post.site, post.author)


@lru_cache(maxsize=1 << 14)
def _author_hash(site: str | None, author: str | None) -> int:
    return stable_hash(f"{site or ''}\n{author}") if author else ANONYMOUS


def batches(threads: Iterable[Thread], language: str = "english") -> Iterator[Batch]:
    """Analyse a stream of threads in batches of bounded size."""
    group: list[Thread] = []
    characters = 0
    for thread in threads:
        group.append(thread)
        characters += sum(len(post.body) + 100 for post in thread.posts)
        if characters >= BATCH_CHARACTERS:
            yield analyse(group, language)
            group, characters = [], 0
    if group:
        yield analyse(group, language)
