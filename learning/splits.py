"""Samples and folds by hash, so that a thread falls on the same side in every run and in every copy."""

from collections.abc import Iterable, Mapping

import numpy as np

from threadseek.forum.arrays.jit import Ints
from threadseek.forum.text.terms import stable_hash
from threadseek.forum.thread import Thread


def lot(key: str, purpose: str) -> float:
    """A number in [0, 1). Lots for different purposes are independent."""
    return stable_hash(f"{purpose} {key}") % 2**32 / 2**32


def folds(keys: Iterable[str], count: int, purpose: str) -> Ints:
    """A number below `count` for each key."""
    return np.array([stable_hash(f"{purpose} {key}") % count for key in keys], np.int64)


def split(threads: Iterable[Thread], share: float, purpose: str) -> tuple[list[Thread], list[Thread]]:
    """The threads to learn from, and the `share` of them that is held out."""
    sides: tuple[list[Thread], list[Thread]] = [], []
    for thread in threads:
        sides[lot(thread.thread_id, purpose) < share].append(thread)
    return sides


def draw(sizes: Mapping[str, int], posts: int) -> list[str]:
    """Thread ids drawn by lot until their threads hold this many posts."""
    chosen = []
    for thread_id in sorted(sizes, key=lambda thread_id: lot(thread_id, "sample")):
        if posts <= 0:
            break
        chosen.append(thread_id)
        posts -= sizes[thread_id]
    return chosen


def sample(threads: Iterable[Thread], posts: int) -> list[Thread]:
    by_id = {thread.thread_id: thread for thread in threads}
    return [by_id[name] for name in draw({name: len(thread.posts) for name, thread in by_id.items()}, posts)]
