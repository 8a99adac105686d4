"""Where each post of a batch stands in its thread."""

from dataclasses import dataclass

import numpy as np

from forum.batch import ANONYMOUS, Batch
from forum.compiled import Bools, Ints


@dataclass(slots=True)
class Roles:
    threads: Ints  # [posts] the post's thread
    roots: Ints  # [posts] that thread's first post
    is_reply: Bools  # [posts]
    by_asker: Bools  # [posts] true for a root too

    @classmethod
    def of(cls, batch: Batch) -> "Roles":
        threads = np.repeat(np.arange(len(batch.threads)), np.diff(batch.thread_posts))
        roots = batch.thread_posts[threads]
        is_reply = roots != np.arange(len(roots))
        same_author = (batch.authors == batch.authors[roots]) & (batch.authors != ANONYMOUS)
        return cls(threads, roots, is_reply, same_author | ~is_reply)

    def ranks(self, *keys: np.ndarray) -> Ints:
        """Each reply's place in its thread, from 1, by descending keys and then by time. A root gets 0."""
        descending = [-key.astype(np.float64) for key in reversed(keys)]
        order = np.lexsort((*descending, self.is_reply, self.threads))
        ranks = np.empty(len(order), np.int64)
        ranks[order] = np.arange(len(order)) - self.roots
        return ranks
