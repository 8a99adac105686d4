"""True pairs of comments, and false ones to tell them from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays import ragged
from threadseek.forum.arrays.jit import Bools, Int32s, Ints
from threadseek.forum.text.tokens import Tokens
from threadseek.recon.cpmi.corpus import PairCorpus, linked_posts

NEARBY_POSTS = 20
DRAWS = 8


@dataclass(frozen=True, slots=True)
class Task:
    language: str = "english"
    false_replies: str = "later"
    shorter_than: int | None = None  # characters, of every comment that is learned from or judged


@dataclass(slots=True)
class Examples:
    """True pairs, then as many false ones: the same earlier posts, each with a reply to another post."""

    corpus: PairCorpus
    language: str
    earlier: Ints
    later: Ints

    def __len__(self) -> int:
        return len(self.later)

    @property
    def truth(self) -> Bools:
        return np.arange(len(self)) < len(self) // 2

    def tokenized(self) -> Iterator[Tokens]:
        return self.corpus.tokenized(np.concatenate((self.earlier, self.later)), self.language)

    @classmethod
    def draw(cls, corpus: PairCorpus, links: Int32s, task: Task) -> "Examples":
        """A false reply is a nearby post that is not known to answer the earlier post.

        "later" takes one of the thread's linked replies that follow the earlier post, so that both kinds are
        replies and have had a cue masked. "previous" takes any post of the thread before the true reply,
        and "board" any of the whole board, as the paper does.
        """
        usable = corpus.shorter_than(task.shorter_than)
        parents, replies = linked_posts(links, usable)
        pool = replies if task.false_replies == "later" else np.flatnonzero(usable)
        groups = ragged.owners(ragged.starts_of(corpus.lots))
        if task.false_replies == "board":
            pool, groups = pool[np.lexsort((corpus.times[pool], corpus.boards[pool]))], corpus.boards
        if task.false_replies == "later":
            first = pool.searchsorted(parents, "right")
            end = np.minimum(groups[pool].searchsorted(groups[replies], "right"), first + NEARBY_POSTS)
        else:
            end = np.argsort(pool)[np.sort(pool).searchsorted(replies)]
            first = np.maximum(groups[pool].searchsorted(groups[replies]), end - NEARBY_POSTS)
        others, random = np.full(len(replies), -1), np.random.default_rng(0)
        for _ in range(DRAWS):
            drawn = pool[random.integers(first, np.maximum(end, first + 1))]
            related = [drawn - known[drawn] == parents for known in (links, corpus.recorded)]
            others = np.where(related[0] | related[1] | (drawn == parents), others, drawn)
        kept = others >= 0
        return cls(
            corpus, task.language, np.tile(parents[kept], 2), np.concatenate((replies[kept], others[kept]))
        )
