"""A thread: its posts in an order in which every known parent precedes its child."""

import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from threadseek.forum.post import Post

NO_POST = -1  # wherever a post's number is missing: no parent, an unknown one, no answer
STAND_IN_ID = "(removed)"  # the empty root that the index gives a thread whose opening post is gone


@dataclass(slots=True)
class Thread:
    posts: list[Post]  # the root first
    times: list[float]  # seconds since 1970; NaN where the source has no date
    stored_parents: list[int]  # the recorded parent's index in `posts`, or NO_POST
    curated: bool = False  # the owner, not the source, says which post is accepted, if any
    places: Sequence[int] = ()  # in an excerpt, each post's index in the whole thread

    @property
    def thread_id(self) -> str:
        return self.posts[0].thread_id

    @property
    def title(self) -> str:
        return self.posts[0].title or ""

    @classmethod
    def from_posts(cls, posts: Sequence[Post]) -> "Thread":
        """Order one thread's posts, given in file order.

        The titled post is the root, else the earliest. Equal or missing dates keep file order. A parent
        that is absent, or closes a cycle, counts as unknown.
        """
        times = [math.nan if (time := post.timestamp) is None else time for post in posts]
        position = {post.post_id: index for index, post in enumerate(posts)}
        parents = [position.get(post.parent_id or "", NO_POST) for post in posts]
        by_time = sorted(range(len(posts)), key=_with_gaps_filled(times).__getitem__)
        # Where every post repeats the title, as in mail, one that has a parent is not the root.
        root = min(by_time, key=lambda index: (not posts[index].title, parents[index] != NO_POST))
        parents[root] = NO_POST
        if root == 0 and by_time == sorted(by_time) and all(map(operator.lt, parents, by_time)):
            return cls(list(posts), times, parents)  # as most files have it
        order = _parents_first([root, *by_time], parents)
        rank = {index: place for place, index in enumerate(order)}
        return cls(
            [posts[index] for index in order],
            [times[index] for index in order],
            [rank.get(parents[index], NO_POST) for index in order],
        )


def group_threads(posts: Iterable[Post]) -> list[Thread]:
    """All the threads of these posts, in order of first appearance."""
    grouped: dict[str, list[Post]] = {}
    for post in posts:
        grouped.setdefault(post.thread_id, []).append(post)
    return [Thread.from_posts(members) for members in grouped.values()]


def _with_gaps_filled(times: list[float]) -> list[float]:
    """An undated post sorts just after the post that precedes it in the file."""
    latest = -math.inf
    return [latest := (latest if math.isnan(time) else time) for time in times]


def _parents_first(preferred: list[int], parents: list[int]) -> list[int]:
    """The preferred order, with ancestors pulled ahead of their children. Cuts cycles in `parents`."""
    placed: dict[int, None] = {}
    for start in preferred:
        lineage: dict[int, None] = {}
        index = start
        while index != NO_POST and index not in placed:
            lineage[index] = None
            if parents[index] in lineage:
                # Cut the cycle at the post that was met first, and walk up again.
                parents[parents[index]] = NO_POST
                lineage, index = {}, start
            else:
                index = parents[index]
        placed.update(dict.fromkeys(reversed(lineage)))
    return list(placed)
