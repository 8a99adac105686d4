"""What is kept of a forum to learn from: each post's comment and links, for a bounded sample of threads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np

from threadseek.forum.arrays import ragged
from threadseek.forum.arrays.jit import Bools, Bytes, Floats, Int32s, Ints
from threadseek.forum.batch import Batch, analyse
from threadseek.forum.text.terms import stable_hash
from threadseek.forum.text.tokens import Tokens, tokenizer
from threadseek.forum.thread import NO_POST, Thread
from threadseek.recon.cpmi.mining import comments, mine_pairs

MOST_POSTS = 250_000
HIGHEST_LOT = 2**63 - 1
TEXTS_AT_ONCE = 10_000
# A long post takes up what was said in its opening, and asks for more at its close.
OPENING_CHARACTERS, CLOSING_CHARACTERS = 200, 100


@dataclass(slots=True)
class PairCorpus:
    """Posts lie in thread order. A link is the distance back to the parent, or 0: it survives selection."""

    texts: ragged.Values  # [posts] strings: the comment, or both ends of a long one
    lengths: Ints  # [posts] the characters of the whole comment
    lots: Ints  # [posts] a positive hash of the thread, by which threads are sampled and held out
    boards: Ints  # [posts] a hash of the site and forum
    times: Floats
    authors: Ints
    names: ragged.Values  # [posts] strings
    mined: Int32s  # [posts] the link that a cue gives
    cues: Bytes  # [posts] that cue's kind
    recorded: Int32s  # [posts] the link that the source gives

    def __len__(self) -> int:
        return len(self.lots)

    @classmethod
    def of(cls, batch: Batch) -> "PairCorpus":
        pairs, posts = mine_pairs(batch), np.arange(len(batch.posts), dtype=np.int32)
        mined, cues = np.zeros(len(posts), np.int32), np.zeros(len(posts), np.uint8)
        mined[pairs.later], cues[pairs.later] = pairs.later - pairs.earlier, pairs.kinds
        said, threads = comments(batch, pairs), ragged.owners(batch.thread_posts)
        roots = (thread.posts[0] for thread in batch.threads)
        return cls(
            np.array([_ends_of(comment) for comment in said], object),
            np.array([len(comment) for comment in said], np.int64),
            np.array([lot_of(thread) for thread in batch.threads], np.int64)[threads],
            np.array([stable_hash(f"{root.site}\n{root.forum}") for root in roots], np.int64)[threads],
            batch.times,
            batch.authors,
            np.array([post.author_name or "" for post in batch.posts], object),
            mined,
            cues,
            np.where(batch.stored_parents == NO_POST, 0, posts - batch.stored_parents).astype(np.int32),
        )

    @classmethod
    def gather(cls, batches: Iterable[Batch], most_posts: int = MOST_POSTS) -> "PairCorpus":
        """All threads, or the even sample of them that fits."""
        parts = [cls.of(analyse([]))]
        highest_lot = HIGHEST_LOT
        for batch in batches:
            part = cls.of(batch)
            parts.append(part.select(part.lots <= highest_lot))
            while sum(map(len, parts)) > most_posts:
                highest_lot -= highest_lot // 8
                parts = [part.select(part.lots <= highest_lot) for part in parts]
        return cls.join(parts)

    @classmethod
    def join(cls, parts: Sequence["PairCorpus"]) -> "PairCorpus":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def select(self, chosen: Bools) -> "PairCorpus":
        """`chosen` must take or leave whole threads."""
        return PairCorpus(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def shorter_than(self, characters: int | None) -> Bools:
        """[posts] whether the post says something, in fewer characters than this."""
        return (self.lengths > 0) & (self.lengths < (characters or np.inf))

    def tokenized(self, posts: Ints, language: str) -> Iterator[Tokens]:
        for start in range(0, len(posts), TEXTS_AT_ONCE):
            yield tokenizer(language).tokenize(self.texts[posts[start : start + TEXTS_AT_ONCE]].tolist())


def lot_of(thread: Thread) -> int:
    """The title counts too, since two forums' files may well use the same ids."""
    return stable_hash(f"{thread.thread_id}\n{thread.title}") & HIGHEST_LOT


def linked_posts(links: Int32s, usable: Bools) -> tuple[Ints, Ints]:
    """The earlier and the later post of each link between two usable posts."""
    later = np.flatnonzero((links > 0) & usable & usable[np.arange(len(links)) - links])
    return later - links[later], later


def _ends_of(comment: str) -> str:
    if len(comment) <= OPENING_CHARACTERS + CLOSING_CHARACTERS:
        return comment
    return f"{comment[:OPENING_CHARACTERS]} … {comment[-CLOSING_CHARACTERS:]}"
