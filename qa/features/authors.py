"""What each author has done across the whole forum. Accepted marks play no part."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Int32s, Ints
from threadseek.forum.batch import ANONYMOUS, Batch, batches
from threadseek.forum.structure import Turns
from threadseek.forum.thread import Thread

# Threads started; others' threads joined; replies in those; and of these, how many the asker wrote next
# after, and how many were the last word of anyone but the asker.
ASKED, JOINED, REPLIED, ANSWERED_BACK, LAST_WORD = range(5)
COLUMNS = 5


@dataclass(slots=True)
class AuthorRecords:
    authors: Ints  # sorted hashes, as in Batch.authors
    counts: Int32s  # [authors, COLUMNS]

    @classmethod
    def count(cls, batch: Batch) -> "AuthorRecords":
        return cls._summed(batch.authors, _contributions(Turns.of(batch)))

    @classmethod
    def of_threads(cls, threads: Iterable[Thread]) -> "AuthorRecords":
        """Quicker than counting analysed batches, since the records need none of the text."""
        bare = (
            replace(thread, posts=[structs.replace(post, body="") for post in thread.posts])
            for thread in threads
        )
        return cls.merge(map(cls.count, batches(bare)))

    @classmethod
    def merge(cls, parts: Iterable["AuthorRecords"]) -> "AuthorRecords":
        """The records of all these batches together. No parts give empty records."""
        records = [cls(np.zeros(0, np.int64), np.zeros((0, COLUMNS), np.int32)), *parts]
        return cls._summed(
            np.concatenate([part.authors for part in records]),
            np.concatenate([part.counts for part in records]),
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "AuthorRecords":
        return cls(arrays["authors.hashes"], arrays["authors.counts"])

    def to_arrays(self) -> Arrays:
        return {"authors.hashes": self.authors, "authors.counts": self.counts}

    def look_up(self, authors: Ints) -> Int32s:
        """[authors, COLUMNS], with zeros for strangers and the anonymous."""
        counts = np.zeros((len(authors), COLUMNS), np.int32)
        if len(self.authors):
            places = np.minimum(self.authors.searchsorted(authors), len(self.authors) - 1)
            known = self.authors[places] == authors
            counts[known] = self.counts[places[known]]
        return counts

    @classmethod
    def _summed(cls, authors: Ints, counts: Int32s) -> "AuthorRecords":
        named = authors != ANONYMOUS
        distinct, places = np.unique(authors[named], return_inverse=True)
        sums = np.zeros((len(distinct), COLUMNS), np.int32)
        np.add.at(sums, places, counts[named])
        return cls(distinct, sums)


def _contributions(turns: Turns) -> Int32s:
    """[posts, COLUMNS] what each post adds to its author's record."""
    counts = np.zeros((len(turns.roots), COLUMNS), np.int32)
    helping = np.flatnonzero(~turns.by_asker)
    threads = turns.threads[helping]
    counts[:, ASKED] = ~turns.is_reply
    counts[helping, JOINED] = turns.people[helping] == helping
    counts[helping, REPLIED] = 1
    counts[helping, ANSWERED_BACK] = np.append(turns.by_asker & turns.is_reply, False)[helping + 1]
    counts[helping, LAST_WORD] = np.diff(threads, append=-1) != 0
    return counts
