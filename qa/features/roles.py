"""Where each post of a batch stands in its thread."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Bools, Ints
from threadseek.forum.batch import ANONYMOUS, Batch
from threadseek.qa.verdicts import NO_POST

Values = NDArray[Any]


@dataclass(slots=True)
class Roles:
    threads: Ints  # [posts] the post's thread
    roots: Ints  # [posts] that thread's first post
    is_reply: Bools  # [posts]
    by_asker: Bools  # [posts] true for a root too
    voices: Ints  # [posts] the first post of the same author in this thread

    @classmethod
    def of(cls, batch: Batch) -> "Roles":
        threads = np.repeat(np.arange(len(batch.threads)), np.diff(batch.thread_posts))
        roots = batch.thread_posts[threads]
        is_reply = roots != np.arange(len(roots))
        # Authors are hashes, so adding the thread's number to one does not give another.
        _, firsts, places = np.unique(batch.authors + threads, return_index=True, return_inverse=True)
        voices = np.where(batch.authors == ANONYMOUS, np.arange(len(roots)), firsts[places])
        return cls(threads, roots, is_reply, voices == roots, voices)

    def each_thread(self, reduction: np.ufunc, values: Values) -> Values:
        """[posts] the reduction, such as np.maximum, of the values in each post's thread."""
        reduced: Values = reduction.reduceat(values, np.flatnonzero(~self.is_reply))[self.threads]
        return reduced

    def count_so_far(self, chosen: Bools) -> Ints:
        """[posts] how many chosen replies the thread has up to and including this post."""
        totals = np.cumsum(chosen)
        counts: Ints = totals - totals[self.roots]
        return counts

    def next_of(self, chosen: Bools) -> Ints:
        """[posts] the first chosen post after this one in its thread, or NO_POST."""
        places = np.append(np.flatnonzero(chosen), NO_POST)
        following = places[np.cumsum(chosen)]
        return np.where(self.threads[following] == self.threads, following, NO_POST)

    def best_of(self, groups: Ints, values: Values, chosen: Bools) -> Ints:
        """[posts] for each post that numbers a group, the group's chosen post of most value, or NO_POST."""
        members = np.flatnonzero(chosen)[::-1]
        members = members[np.argsort(values[members], kind="stable")]
        best = np.full(len(groups), NO_POST)
        best[groups[members]] = members  # the last assignment stands
        return best

    def ranks(self, *keys: Values) -> Ints:
        """Each reply's place in its thread, from 1, by descending keys and then by time. A root gets 0."""
        descending = [-key.astype(np.float64) for key in reversed(keys)]
        order = np.lexsort((*descending, self.is_reply, self.threads))
        ranks = np.empty(len(order), np.int64)
        ranks[order] = np.arange(len(order)) - self.roots
        return ranks
