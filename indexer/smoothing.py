"""The language models, for one term of one thread. The indexer and the reranker both call these.

With the collection's share fixed at λ, query likelihood ranks as the sum over the query's words of
log(1 + (1 − λ) · P_mix(w | d) / (λ · P(w | collection))). A post's P_mix blends its own words, its
dialogue (Seo, Croft and Smith's name for its ancestors) and the thread's title.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Floats, Int32s, compiled, inlined
from threadseek.indexer.schema.records import post_at

UNITS_A_NAT = 16  # a stored weight of 255 is a likelihood ratio of nine million
CONTEXT_FLOOR = 0.002  # a word rarer than this in a post's dialogue is dropped, which bounds the index
CONTEXT_REACH = 256  # and a word is not passed to replies more than this many posts later
QUOTED_COUNT = 0.25  # words quoted from outside the thread count for this much
STUFFING_COUNT, STUFFING_SHARE = 10, 0.3


class Smoothing(NamedTuple):
    """Paddings are added to a text's length, so that a very short text is not taken at its word."""

    collection: float = 0.6  # λ
    dialogue: float = 0.3  # shares of a post's P_mix; its own words have the rest
    title: float = 0.3
    fade: float = 0.5  # each ancestor counts for this much of the one below it
    saturation: float = 3.0  # repeating a word raises its count towards 1 + this
    post_padding: float = 30.0
    thread_padding: float = 200.0
    title_padding: float = 4.0
    link_padding: float = 40.0


class Likelihoods(NamedTuple):
    """P(term | ·) under a thread's parts."""

    title: float
    thread: float
    link_words: float
    linking_questions: float
    held: bool  # whether the title or a post's own words have the term
    holders: int  # how many posts have it


@inlined
def weight(probability: float, background: float, smoothing: Smoothing) -> float:
    """One summand of the query likelihood, in nats."""
    return math.log(1 + (1 - smoothing.collection) * probability / (smoothing.collection * background))


@inlined
def stored_weight(nats: float) -> int:
    return min(max(int(nats * UNITS_A_NAT + 0.5), 1), 255)


@inlined
def _damped(count: float, saturation: float) -> float:
    return count * (1 + saturation) / (count + saturation)


@inlined
def observe(
    thread: Any,
    posts: NDArray[Any],
    positions: Int32s,
    first: int,
    end: int,
    smoothing: Smoothing,
    holders: Int32s,
    own: Floats,
) -> Likelihoods:
    """Read a term's positions[first:end]. Lists the posts that have it, with P(term | post) for each."""
    root = thread["first_post"]
    in_title = in_link_words = in_linking_questions = 0
    at = first
    while at < end and positions[at] < posts[root]["start"]:
        if positions[at] < thread["link_words_start"]:
            in_title += 1
        elif positions[at] < thread["linking_questions_start"]:
            in_link_words += 1
        else:
            in_linking_questions += 1
        at += 1
    count, total, held = 0, 0.0, in_title > 0
    while at < end:
        number = post_at(thread, posts, positions[at])
        post = posts[root + number]
        post_end = posts[root + number + 1]["start"] if number + 1 < thread["posts"] else 1 << 31
        said = quoted = 0
        while at < end and positions[at] < post_end:
            if positions[at] < post["quoted_start"]:
                said += 1
            else:
                quoted += 1
            at += 1
        if said >= STUFFING_COUNT and said > STUFFING_SHARE * post["length"]:
            said = 1
        damped = _damped(said if said else QUOTED_COUNT, smoothing.saturation)
        holders[count], own[count] = number, damped / (post["length"] + smoothing.post_padding)
        held |= said > 0
        total += damped
        count += 1
    link_saturation = 4 * smoothing.saturation  # repeats here come from different people
    return Likelihoods(
        min(in_title, 1) / (thread["title_length"] + smoothing.title_padding),
        total / (thread["length"] + smoothing.thread_padding),
        _damped(in_link_words, link_saturation) / (thread["link_words_length"] + smoothing.link_padding),
        _damped(in_linking_questions, link_saturation)
        / (thread["linking_questions_length"] + smoothing.link_padding),
        held,
        count,
    )


@inlined
def blend(
    thread: Any,
    posts: NDArray[Any],
    seen: Likelihoods,
    holders: Int32s,
    own: Floats,
    smoothing: Smoothing,
    passed_on: Floats,
    reached: Int32s,
    mixed: Floats,
    last_replies: Int32s | None = None,
) -> int:
    """List the posts whose P_mix is above zero in `reached`, with P_mix in `mixed`, and count them.

    `passed_on` is scratch space for each post, all zeros before and after. `last_replies` saves looking
    through all the posts within reach.
    """
    own_share = 1 - smoothing.dialogue - smoothing.title
    count = holder = number = 0
    last_reached = thread["posts"] if seen.title > 0 else -1
    while number < thread["posts"]:
        if number > last_reached:
            if holder == seen.holders:
                break
            number = holders[holder]
        parent = posts[thread["first_post"] + number]["parent"]
        context = passed_on[parent] if parent >= 0 and number - parent <= CONTEXT_REACH else 0.0
        probability = 0.0
        if holder < seen.holders and holders[holder] == number:
            probability = own[holder]
            holder += 1
        blended = own_share * probability + smoothing.dialogue * context + smoothing.title * seen.title
        if blended > 0:
            reached[count], mixed[count] = number, blended
            count += 1
            onward = (1 - smoothing.fade) * probability + smoothing.fade * context
            if onward >= CONTEXT_FLOOR:
                passed_on[number] = onward
                if last_replies is None:
                    last_reached = max(last_reached, number + CONTEXT_REACH)
                else:
                    last_reached = max(last_reached, int(last_replies[thread["first_post"] + number]))
        number += 1
    for place in range(count):
        passed_on[reached[place]] = 0.0
    return count


@compiled
def find_last_replies(threads: NDArray[Any], posts: NDArray[Any]) -> Int32s:
    """[posts] the number of the last reply that a post passes words to, or 0."""
    last_replies = np.zeros(len(posts), np.int32)
    for row in range(len(threads)):
        root = threads[row]["first_post"]
        for number in range(1, threads[row]["posts"]):
            parent = posts[root + number]["parent"]
            if parent >= 0 and number - parent <= CONTEXT_REACH:
                last_replies[root + parent] = number
    return last_replies


@compiled
def scratch_space(posts: int) -> tuple[Int32s, Floats, Floats, Int32s, Floats]:
    """holders, own, passed_on, reached and mixed, for threads of up to this many posts."""
    return (
        np.zeros(posts, np.int32),
        np.zeros(posts, np.float64),
        np.zeros(posts, np.float64),
        np.zeros(posts, np.int32),
        np.zeros(posts, np.float64),
    )
