"""Posts that name an earlier post by its id or number."""

import re
from collections.abc import Iterator

import numpy as np

from threadseek.forum.arrays.jit import Int32s
from threadseek.forum.batch import Batch
from threadseek.forum.post import Post
from threadseek.forum.structure import Turns
from threadseek.forum.text.line_shapes import GREATER, NINE, SPACE
from threadseek.forum.text.own_text import OwnText
from threadseek.forum.text.tokens import HASH, tokenizer
from threadseek.forum.thread import NO_POST, Thread

OPEN_SQUARE = ord("[")
POST_WORDS = "post comment reply message no"
_ID_NUMBER = re.compile(r"(?:^|\D)0*(\d{1,12})$")


class PostNumbers:
    """Boards number a thread's posts either through the site, as the ids do, or from 1 in the thread."""

    def __init__(self, thread: Thread, root: int) -> None:
        places = thread.places or range(len(thread.posts))
        self._posts: dict[int | None, int] = {place + 1: post for post, place in enumerate(places, root)}
        self._posts |= {id_number(post): at for at, post in enumerate(thread.posts, root)}

    def resolve(self, number: int, writer: int) -> int:
        """The post before `writer` that has this number, or NO_POST."""
        post = self._posts.get(number, NO_POST)
        return post if post < writer else NO_POST


def id_number(post: Post) -> int | None:
    match = _ID_NUMBER.search(post.post_id[-20:])
    return int(match[1]) if match else None


def find_numbers(batch: Batch, turns: Turns, text: OwnText) -> tuple[Int32s, Int32s]:
    """For each post, the first earlier post that it cites, and one that a looser "#12" may mean; or NO_POST.

    A post cites what its source lists in `cites`, or what it anchors with >>119.
    """
    cited, hinted = _listed_citations(batch), np.full(len(turns), NO_POST, np.int32)
    numbered: dict[int, PostNumbers] = {}
    for post, number, is_anchor in written_numbers(batch, text):
        found, row = cited if is_anchor else hinted, int(turns.threads[post])
        if found[post] == NO_POST:
            if row not in numbered:
                numbered[row] = PostNumbers(batch.threads[row], int(turns.roots[post]))
            found[post] = numbered[row].resolve(number, post)
    return cited, hinted


def written_numbers(batch: Batch, text: OwnText) -> Iterator[tuple[int, int, bool]]:
    """Each number that may mean a post: the post that has it, the number, and whether it is an anchor."""
    characters = batch.bodies.characters
    tokens = np.flatnonzero(characters[text.starts] <= NINE)
    before = characters[(text.starts[tokens, None] - np.arange(1, 4)) % len(characters)]
    anchored = (before[:, :2] == GREATER).all(axis=1) & ((before[:, 2] <= SPACE) | (before[:, 2] > 127))
    worded = np.isin(text.terms[tokens - 1], tokenizer(batch.language).terms(POST_WORDS))
    chosen = anchored | worded | (before[:, 0] == HASH) | (before[:, 0] == OPEN_SQUARE)
    tokens, anchored, worded = tokens[chosen], anchored[chosen], worded[chosen]
    posts = text.post_tokens.searchsorted(tokens, "right") - 1
    spans = np.column_stack((posts, text.starts[tokens], text.ends[tokens], anchored, worded))
    for post, start, end, is_anchor, is_worded in spans.tolist():
        digits = batch.bodies.text[start:end]
        # A short number by itself is far more often an item of a list, or an index.
        if len(digits) <= 12 and digits.isdecimal() and (is_anchor or is_worded or len(digits) >= 3):
            yield post, int(digits), bool(is_anchor)


def _listed_citations(batch: Batch) -> Int32s:
    cited = np.full(len(batch.posts), NO_POST, np.int32)
    for thread, root in zip(batch.threads, batch.thread_posts.tolist(), strict=False):
        if any(post.cites for post in thread.posts):
            earlier: dict[str, int] = {}
            for number, post in enumerate(thread.posts, root):
                cited[number] = next((earlier[name] for name in post.cites if name in earlier), NO_POST)
                earlier[post.post_id] = number
    return cited
