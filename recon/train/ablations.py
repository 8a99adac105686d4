"""Copies of threads with some evidence taken away, for training and for honest measurement."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as with_fields

from threadseek.forum.batch import Batch
from threadseek.forum.text.line_kinds import ATTRIBUTION, QUOTE
from threadseek.forum.text.line_shapes import POINTER
from threadseek.forum.thread import NO_POST, Thread

CHAT_SECONDS, CHAT_WORDS, CHAT_CHARACTERS = 40, 14, 90


def without_quotations(batch: Batch) -> list[Thread]:
    """The threads as a forum whose members never quote would hold them."""
    layout = batch.layout
    quoting = (layout.kinds >= QUOTE) & (layout.kinds <= ATTRIBUTION) & (layout.shapes & POINTER == 0)
    kept = iter((~quoting & (layout.depths == 0)).tolist())
    return [
        with_bodies(
            thread,
            ("\n".join([line for line in post.body.split("\n") if next(kept)]) for post in thread.posts),
        )
        for thread in batch.threads
    ]


def with_bodies(thread: Thread, bodies: Iterable[str]) -> Thread:
    posts = [with_fields(post, body=body, cites=()) for post, body in zip(thread.posts, bodies, strict=True)]
    return replace(thread, posts=posts)


def without_times(thread: Thread) -> Thread:
    return replace(thread, times=[float("nan")] * len(thread.posts))


def with_dates_only(thread: Thread) -> Thread:
    return replace(thread, times=[time - time % 86_400 for time in thread.times])


def without_authors(thread: Thread) -> Thread:
    return replace(
        thread, posts=[with_fields(post, author_id=None, author_name=None) for post in thread.posts]
    )


def as_chat(thread: Thread) -> Thread:
    """The thread cut to a line a post and sped up, so that a model does not rely on the pace of mail."""
    pace = float(np.median(np.abs(np.diff(thread.times)))) + 1
    times = [(time - thread.times[0]) * CHAT_SECONDS / pace // 60 * 60 for time in thread.times]
    lines = (" ".join(post.body.split()[:CHAT_WORDS])[:CHAT_CHARACTERS] for post in thread.posts)
    return replace(with_bodies(thread, lines), times=times)


def without_parents(thread: Thread) -> tuple[Thread, list[int]]:
    """The thread as it reads with `parent_id` hidden, and its true parents in that order.

    Recorded parents decide the order of posts whose dates are wrong, so the thread is ordered afresh.
    """
    hidden = Thread.from_posts([with_fields(post, parent_id=None) for post in thread.posts])
    places = {post.post_id: place for place, post in enumerate(hidden.posts)}
    parents = {
        post.post_id: places[thread.posts[parent].post_id]
        for post, parent in zip(thread.posts, thread.stored_parents, strict=True)
        if parent != NO_POST
    }
    return hidden, [parents.get(post.post_id, NO_POST) for post in hidden.posts]
