"""Who wrote each post of a batch, and when."""

from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bools, Floats, Int32s, Ints, compiled
from threadseek.forum.batch import ANONYMOUS, Batch

NONE = -1
TICK = 1e-3  # seconds between posts whose dates are equal, missing or out of order


@dataclass(slots=True)
class Turns:
    thread_posts: Ints  # [threads + 1]
    roots: Int32s  # [posts]
    ends: Int32s  # [posts] the post after the thread's last
    people: Int32s  # [posts] the author's first post in the thread; an anonymous post stands for itself
    anonymous: Bools  # [posts]
    previous_own: Int32s  # [posts] the author's previous post in the thread, or NONE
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
        people, previous_own, next_own, ordinals = np.full((4, posts), NONE, np.int32)
        people[order], ordinals[order] = order[firsts], np.arange(posts) - firsts
        following = np.flatnonzero(continues)
        previous_own[order[following]], next_own[order[following - 1]] = (
            order[following - 1],
            order[following],
        )
        return cls(
            batch.thread_posts,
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
