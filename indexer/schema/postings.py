"""The integer weights that an engine stores and adds up: one set for posts, one for threads."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Bytes, Floats, Int32s, Ints, compiled
from threadseek.indexer.schema.records import Records, occurrences
from threadseek.indexer.schema.statistics import Statistics
from threadseek.indexer.smoothing import (
    UNITS_A_NAT,
    Smoothing,
    blend,
    find_last_replies,
    observe,
    scratch_space,
    stored_weight,
    weight,
)

HELD_BIT = 1  # a thread's weight is odd exactly when its title or its posts' own words have the term

# Shares of a thread's P_mix. They only choose the candidates, which the reranker then orders.
BEST_POST_SHARE, THREAD_SHARE, LINK_SHARE = 0.3, 0.5, 0.1


class Postings(NamedTuple):
    """A sparse matrix by columns. Documents are rows of a Records' posts, or of its threads."""

    terms: Ints  # ascending
    starts: Ints  # [terms + 1]
    documents: Int32s  # ascending within a term
    weights: Bytes  # 1 to 255


def weigh(records: Records, statistics: Statistics, smoothing: Smoothing) -> tuple[Postings, Postings]:
    """The posts' and the threads' weights."""
    order = np.argsort(records.terms, kind="stable")
    ordered = records.terms[order]
    thread_starts = np.append(np.flatnonzero(np.diff(ordered, prepend=~ordered[:1])), len(ordered))
    terms = ordered[thread_starts[:-1]]
    rows = np.repeat(np.arange(len(records.threads), dtype=np.int32), records.threads["terms"])[order]
    backgrounds = statistics.backgrounds(terms)
    capacity = 4 * len(records.positions)
    while True:
        post_starts, documents, post_weights, thread_weights = _weigh(
            records, order, rows, thread_starts, backgrounds, smoothing, capacity
        )
        if post_starts[-1] <= capacity:
            break
        capacity = int(post_starts[-1])
    return (
        Postings(
            terms, post_starts, documents[: post_starts[-1]].copy(), post_weights[: post_starts[-1]].copy()
        ),
        Postings(terms, thread_starts, rows, thread_weights),
    )


def priors(threads: NDArray[Any]) -> Bytes:
    """What a thread adds to its candidate score whatever the query, times the query's `prior_weight`."""
    nats = np.log1p(threads["links_in"]) + 0.4 * np.log(np.minimum(threads["participants"], math.e**2))
    units: Bytes = np.clip(np.rint(nats * UNITS_A_NAT), 1, 255).astype(np.uint8)
    return units


@compiled
def _weigh(
    records: Records,
    slots: Ints,
    rows: Int32s,
    starts: Ints,
    backgrounds: Floats,
    smoothing: Smoothing,
    capacity: int,
) -> tuple[Ints, Int32s, Bytes, Bytes]:
    """Counts all the posts' weights, but stores only the first `capacity`."""
    threads, posts, _, term_ends, positions, _ = records
    holders, own, passed_on, reached, mixed = scratch_space(len(posts))
    last_replies = find_last_replies(threads, posts)
    post_starts = np.zeros(len(starts), np.int64)
    documents, post_weights = np.empty(capacity, np.int32), np.empty(capacity, np.uint8)
    thread_weights = np.empty(len(slots), np.uint8)
    size = 0
    for term in range(len(backgrounds)):
        for entry in range(starts[term], starts[term + 1]):
            thread = threads[rows[entry]]
            first, end = occurrences(thread, term_ends, slots[entry])
            seen = observe(thread, posts, positions, first, end, smoothing, holders, own)
            best = 0.0
            for place in range(
                blend(thread, posts, seen, holders, own, smoothing, passed_on, reached, mixed, last_replies)
            ):
                best = max(best, mixed[place])
                if size < capacity:
                    documents[size] = thread["first_post"] + reached[place]
                    post_weights[size] = stored_weight(weight(mixed[place], backgrounds[term], smoothing))
                size += 1
            linked = seen.link_words + seen.linking_questions
            probability = BEST_POST_SHARE * best + THREAD_SHARE * seen.thread + LINK_SHARE * linked
            units = max(stored_weight(weight(probability, backgrounds[term], smoothing)), 2)
            thread_weights[entry] = units & ~HELD_BIT | int(seen.held)
        post_starts[term + 1] = size
    return post_starts, documents, post_weights, thread_weights
