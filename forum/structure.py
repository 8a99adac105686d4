"""Where each post of a batch stands in its thread: who wrote it, when, and after whom."""

from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bools, Floats, Int32s, Ints, compiled
from threadseek.forum.arrays.ragged import Values, owners
from threadseek.forum.batch import ANONYMOUS, Batch
from threadseek.forum.thread import NO_POST

TICK = 1e-3  # seconds between posts whose dates are equal, missing or out of order


@dataclass(slots=True)
class Turns:
    thread_posts: Ints  # [threads + 1]
    threads: Ints  # [posts] the post's thread
    is_reply: Bools  # [posts]
    by_asker: Bools  # [posts] true for a root too
    roots: Int32s  # [posts]
    ends: Int32s  # [posts] the post after the thread's last
    people: Int32s  # [posts] the author's first post in the thread; an anonymous post stands for itself
    anonymous: Bools  # [posts]
    previous_own: Int32s  # [posts] the author's previous post in the thread, or NO_POST
    next_own: Int32s  # [posts]
    ordinals: Int32s  # [posts] how many posts the author has made in the thread before this one
    times: Floats  # [posts] seconds, or NaN
    clock: Floats  # [posts] seconds since the root, strictly rising

    @classmethod
    def of(cls, batch: Batch) -> "Turns":
        sizes, posts = np.diff(batch.thread_posts), len(batch.posts)
        roots = np.repeat(batch.thread_posts[:-1], sizes).astype(np.int32)
        order = np.lexsort((batch.authors, roots))
        authors = batch.authors[order]
        continues = np.zeros(posts, bool)
        continues[1:] = (authors[1:] == authors[:-1]) & (np.diff(roots[order]) == 0)
        continues &= authors != ANONYMOUS
        firsts = np.maximum.accumulate(np.where(continues, 0, np.arange(posts)))
        people, previous_own, next_own, ordinals = np.full((4, posts), NO_POST, np.int32)
        people[order], ordinals[order] = order[firsts], np.arange(posts) - firsts
        following = np.flatnonzero(continues)
        previous_own[order[following]], next_own[order[following - 1]] = (
            order[following - 1],
            order[following],
        )
        return cls(
            batch.thread_posts,
            owners(batch.thread_posts),
            roots != np.arange(posts),
            people == roots,
            roots,
            np.repeat(batch.thread_posts[1:], sizes).astype(np.int32),
            people,
            batch.authors == ANONYMOUS,
            previous_own,
            next_own,
            ordinals,
            batch.times,
            _run_clock(batch.times, roots),
        )

    def __len__(self) -> int:
        return len(self.roots)

    def each_thread(self, reduction: np.ufunc, values: Values) -> Values:
        """[posts] the reduction, such as np.maximum, of the values in each post's thread."""
        reduced: Values = reduction.reduceat(values, self.thread_posts[:-1])[self.threads]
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

    def best_of(self, groups: Ints | Int32s, values: Values, chosen: Bools) -> Ints:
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


@compiled
def _run_clock(times: Floats, roots: Int32s) -> Floats:
    clock = np.zeros(len(times))
    start = np.nan
    for post in range(len(times)):
        if post == roots[post] or np.isnan(start):
            start = times[post]
        if post > roots[post]:
            elapsed = times[post] - start
            clock[post] = elapsed if elapsed > clock[post - 1] else clock[post - 1] + TICK
    return clock
