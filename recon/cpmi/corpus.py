"""What is kept of a forum to learn from: each post's bags and links, for a bounded sample of threads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bools, Bytes, Int32s, Ints, compiled, find_slot, offsets, table_size
from threadseek.forum.batch import ANONYMOUS, Batch, analyse
from threadseek.forum.text.terms import stable_hash
from threadseek.forum.thread import NO_POST, Thread
from threadseek.recon.cpmi.bags import FLAGS, Bags, content_words, excerpts, token_flags
from threadseek.recon.cpmi.mining import mine_pairs, revealing_tokens

MOST_POSTS = 250_000  # about 0.8 kB each
HIGHEST_LOT = 2**63 - 1
LEAST_AUTHORS = 10
NAME_SHARE = 0.25  # a phrase written as a name, or inside a cue, this often is taken for one


@dataclass(slots=True)
class PairCorpus:
    """Posts lie in thread order. A link is the distance back to the parent, or 0: it survives selection."""

    phrases: Bags
    words: Bags
    lots: Ints  # [posts] a positive hash of the thread, by which threads are sampled and held out
    authors: Ints
    mined: Int32s  # [posts] the link that a cue gives
    cues: Bytes  # [posts] that cue's kind
    recorded: Int32s  # [posts] the link that the source gives

    def __len__(self) -> int:
        return len(self.lots)

    @classmethod
    def of(cls, batch: Batch) -> "PairCorpus":
        pairs = mine_pairs(batch)
        flags = token_flags(batch, revealing_tokens(batch, pairs))
        posts = np.arange(len(batch.posts), dtype=np.int32)
        mined, cues = np.zeros(len(posts), np.int32), np.zeros(len(posts), np.uint8)
        mined[pairs.later], cues[pairs.later] = pairs.later - pairs.earlier, pairs.kinds
        lots = np.array([lot_of(thread) for thread in batch.threads], np.int64)
        return cls(
            excerpts(batch).phrases(flags).without_gaps(),
            content_words(batch, flags).without_gaps(),
            np.repeat(lots, np.diff(batch.thread_posts)),
            batch.authors,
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
        return cls(
            Bags.join([part.phrases for part in parts]),
            Bags.join([part.words for part in parts]),
            *(np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS),
        )

    def select(self, chosen: Bools) -> "PairCorpus":
        """`chosen` must take or leave whole threads."""
        columns = (getattr(self, name)[chosen] for name in _COLUMNS)
        return PairCorpus(self.phrases.select(chosen), self.words.select(chosen), *columns)

    def thread_numbers(self) -> Ints:
        return offsets(np.diff(self.lots) != 0)[: len(self)]

    def widely_used(self, bags: Bags, most: int) -> Int32s:
        """The keys that the most authors use, if at least LEAST_AUTHORS do, and that are no names."""
        by_author = np.argsort(self.authors, kind="stable")
        by_author = by_author[self.authors[by_author] != ANONYMOUS]
        keys, writers, uses, as_names = _count_authors(bags.starts, bags.items, self.authors, by_author)
        fit = (writers >= LEAST_AUTHORS) & (as_names < NAME_SHARE * uses)
        return keys[fit][np.lexsort((keys[fit], -writers[fit]))[:most]].astype(np.int32)


_COLUMNS = ("lots", "authors", "mined", "cues", "recorded")


def lot_of(thread: Thread) -> int:
    """The title counts too, since two forums' files may well use the same ids."""
    return stable_hash(f"{thread.thread_id}\n{thread.title}") & HIGHEST_LOT


def linked_posts(links: Int32s) -> tuple[Int32s, Int32s]:
    """The earlier and the later post of each link."""
    later = np.flatnonzero(links).astype(np.int32)
    return later - links[later], later


@compiled
def _count_authors(
    starts: Ints, keys: Int32s, authors: Ints, by_author: Ints
) -> tuple[Ints, Int32s, Int32s, Int32s]:
    """Each frequent key, its distinct authors, its uses, and its uses as a name.

    Most phrases occur once. A first pass of lossy counts keeps them out of the exact table.
    """
    rough = np.zeros(table_size(len(keys) // 2), np.uint8)
    mask = len(rough) - 1
    frequent = 0
    for key in keys:
        if rough[key >> 2 & mask] < LEAST_AUTHORS:
            rough[key >> 2 & mask] += 1
            frequent += rough[key >> 2 & mask] == LEAST_AUTHORS
    table = np.zeros(table_size(2 * frequent), np.int64)
    writers, uses = np.zeros(len(table), np.int32), np.zeros(len(table), np.int32)
    as_names, last_author = np.zeros(len(table), np.int32), np.zeros(len(table), np.int64)
    room = len(table) * 3 // 4
    for post in by_author:
        for key in keys[starts[post] : starts[post + 1]]:
            if rough[key >> 2 & mask] < LEAST_AUTHORS:
                continue
            slot = find_slot(table, key | FLAGS)
            if table[slot] == 0:
                if room == 0:
                    continue
                table[slot] = key | FLAGS
                room -= 1
            uses[slot] += 1
            as_names[slot] += key & FLAGS != 0
            writers[slot] += last_author[slot] != authors[post]
            last_author[slot] = authors[post]
    return table, writers, uses, as_names
