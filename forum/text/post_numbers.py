"""Posts that name an earlier post by its id or number."""

import re

import numpy as np

from threadseek.forum.arrays.jit import Int32s
from threadseek.forum.batch import Batch
from threadseek.forum.structure import Turns
from threadseek.forum.text.line_shapes import GREATER, NINE, SPACE
from threadseek.forum.text.own_text import OwnText
from threadseek.forum.text.tokens import HASH, tokenizer
from threadseek.forum.thread import NO_POST

OPEN_SQUARE = ord("[")
POST_WORDS = "post comment reply message no"
_ID_NUMBER = re.compile(r"(?:^|\D)0*(\d{1,12})$")


class PostNumbers:
    """Boards number a thread's posts either through the site, as the ids do, or from 1 in the thread."""

    def __init__(self, batch: Batch, root: int, end: int) -> None:
        ids = (_ID_NUMBER.search(post.post_id[-20:]) for post in batch.posts[root:end])
        self._root, self._by_id = root, {int(match[1]): post for post, match in enumerate(ids, root) if match}

    def resolve(self, number: int, writer: int) -> int:
        """The post before `writer` that has this number, or NO_POST."""
        post = self._by_id.get(number, self._root + number - 1)
        return post if self._root <= post < writer else NO_POST


def find_numbers(batch: Batch, turns: Turns, text: OwnText) -> tuple[Int32s, Int32s]:
    """For each post, the first earlier post that it cites, and one that a looser "#12" may mean; or NO_POST.

    A post cites what its source lists in `cites`, or what it anchors with >>119.
    """
    characters = batch.bodies.characters
    tokens = np.flatnonzero(characters[text.starts] <= NINE)
    before = characters[(text.starts[tokens, None] - np.arange(1, 4)) % len(characters)]
    anchored = (before[:, :2] == GREATER).all(axis=1) & ((before[:, 2] <= SPACE) | (before[:, 2] > 127))
    worded = np.isin(text.terms[tokens - 1], tokenizer(batch.language).terms(POST_WORDS))
    chosen = anchored | worded | (before[:, 0] == HASH) | (before[:, 0] == OPEN_SQUARE)
    tokens, anchored, worded = tokens[chosen], anchored[chosen], worded[chosen]
    posts = text.post_tokens.searchsorted(tokens, "right") - 1
    cited, hinted = _listed_citations(batch), np.full(len(turns), NO_POST, np.int32)
    numbered: dict[int, PostNumbers] = {}
    spans = np.column_stack(
        (posts, turns.roots[posts], text.starts[tokens], text.ends[tokens], anchored, worded)
    )
    for post, root, start, end, is_anchor, is_worded in spans.tolist():
        digits, found = batch.bodies.text[start:end], cited if is_anchor else hinted
        if found[post] != NO_POST or len(digits) > 12 or not digits.isdecimal():
            continue
        if not is_anchor and not is_worded and len(digits) < 3:
            continue  # far more often an item of a list, or an index
        if root not in numbered:
            numbered[root] = PostNumbers(batch, root, int(turns.ends[root]))
        found[post] = numbered[root].resolve(int(digits), post)
    return cited, hinted


def _listed_citations(batch: Batch) -> Int32s:
    cited = np.full(len(batch.posts), NO_POST, np.int32)
    for thread, root in zip(batch.threads, batch.thread_posts.tolist(), strict=False):
        if any(post.cites for post in thread.posts):
            earlier: dict[str, int] = {}
            for number, post in enumerate(thread.posts, root):
                cited[number] = next((earlier[name] for name in post.cites if name in earlier), NO_POST)
                earlier[post.post_id] = number
    return cited
