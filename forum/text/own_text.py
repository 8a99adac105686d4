"""The tokens that a post's author wrote, without quotations, attributions and signatures."""

from typing import NamedTuple

import numpy as np

from threadseek.forum.arrays.jit import Bools, Int32s, Ints, compiled
from threadseek.forum.batch import Batch
from threadseek.forum.text.line_kinds import LAST_OWN_KIND
from threadseek.forum.text.line_shapes import FIRST_UNSPACED
from threadseek.forum.text.terms import COMMON_BIT
from threadseek.forum.text.tokens import Tokens

MAX_TOKENS = 1_000  # of a post's own; what follows is a log or a listing


class OwnText(NamedTuple):
    post_tokens: Ints  # [posts + 1]
    terms: Ints  # [tokens]
    words: Ints  # [tokens] the term; in a script without spaces, the pair it begins, or 0
    starts: Int32s  # [tokens] offsets in the batch's text
    ends: Int32s

    @property
    def content_words(self) -> Ints:
        """[tokens] the words, with 0 for each function word."""
        return np.where(self.words & COMMON_BIT, 0, self.words)


def own_text(batch: Batch, limits: Ints | int = MAX_TOKENS) -> OwnText:
    """The first `limits` own tokens of each post."""
    layout = batch.layout
    limits = np.zeros(len(batch.posts), np.int64) + limits
    own = layout.kinds <= LAST_OWN_KIND
    return _chosen(batch.bodies, *_own_tokens(layout.post_lines, layout.line_tokens, own, limits))


def plain_text(texts: Tokens) -> OwnText:
    """For texts that are all their author's own."""
    return _chosen(texts, texts.text_tokens, np.arange(len(texts.terms)))


def _chosen(texts: Tokens, post_tokens: Ints, tokens: Ints) -> OwnText:
    terms, starts = texts.terms[tokens], texts.starts[tokens]
    words = np.where(texts.characters[starts] >= FIRST_UNSPACED, texts.pairs[tokens], terms)
    return OwnText(post_tokens, terms, words, starts, texts.ends[tokens])


@compiled
def _own_tokens(post_lines: Ints, line_tokens: Ints, own_lines: Bools, limits: Ints) -> tuple[Ints, Ints]:
    post_tokens, tokens = np.zeros(len(post_lines), np.int64), np.empty(line_tokens[-1], np.int64)
    count = 0
    for post in range(len(post_lines) - 1):
        for line in range(post_lines[post], post_lines[post + 1]):
            if own_lines[line]:
                room = limits[post] - (count - post_tokens[post])
                for token in range(line_tokens[line], min(line_tokens[line + 1], line_tokens[line] + room)):
                    tokens[count] = token
                    count += 1
        post_tokens[post + 1] = count
    return post_tokens, tokens[:count]
