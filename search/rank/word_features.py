"""The evidence of words and structure. It is computed from records, and so is the same on every engine."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Floats, Int32s, Ints, compiled, inlined
from threadseek.forum.arrays.prefetch import prefetch
from threadseek.indexer.schema.records import ABSENT, Records, locate
from threadseek.indexer.smoothing import Smoothing, blend, observe, scratch_space, weight
from threadseek.qa.verdicts import ANSWERED, PROBABLY_SOLVED
from threadseek.search.rank.evidence import Block, CandidateFeatures, Search, post_places

_thread_names: list[str] = []
_post_names: list[str] = []


def _column(names: list[str], name: str) -> int:
    names.append(name)
    return len(names) - 1


# Language model scores, scaled so that a typical post with every word scores 1.
BEST_DIALOGUE = _column(_thread_names, "best post in its dialogue")
BEST_POST = _column(_thread_names, "best post alone")
FIRST_POST = _column(_thread_names, "first post")
BEST_REPLY = _column(_thread_names, "best reply")  # by someone other than the asker
WHOLE_THREAD = _column(_thread_names, "whole thread")
TITLE = _column(_thread_names, "title")
LINK_WORDS = _column(_thread_names, "words around links here")
LINKING_QUESTIONS = _column(_thread_names, "questions that link here")
# Shares of the query, rare words counting for more.
WORDS_IN_THREAD = _column(_thread_names, "words in the thread")
WORDS_IN_TITLE = _column(_thread_names, "words in the title")
WORDS_IN_ONE_POST = _column(_thread_names, "words in one post")
WORDS_IN_LINKS = _column(_thread_names, "words in links here")
SPREAD = _column(_thread_names, "words in many posts")
TITLE_COVERED = _column(_thread_names, "title covered")
EXACT_TITLE = _column(_thread_names, "exact title")
PHRASES = _column(_thread_names, "words in order")
PROXIMITY = _column(_thread_names, "words close together")
WORDING = _column(_thread_names, "the very wording")
TITLE_PHRASES = _column(_thread_names, "words in order in the title")
# Whatever the query.
LINKS_IN = _column(_thread_names, "links here")
LINKED = _column(_thread_names, "is linked to")
LINKS_OUT = _column(_thread_names, "links elsewhere")
PARTICIPANTS = _column(_thread_names, "participants")
IS_ANSWERED = _column(_thread_names, "answered")
IS_SOLVED = _column(_thread_names, "solved")
ANSWER_PROBABILITY = _column(_thread_names, "has a likely answer")
LIFETIME = _column(_thread_names, "long-lived")
STARTER = _column(_thread_names, "started by a regular")
SIZE = _column(_thread_names, "number of posts")
LENGTH = _column(_thread_names, "thread length")
FIRST_LENGTH = _column(_thread_names, "question length")

DIALOGUE = _column(_post_names, "post in its dialogue")
OWN = _column(_post_names, "post alone")
WORDS_IN_POST = _column(_post_names, "words in the post")
HAS_ALL_WORDS = _column(_post_names, "all words in the post")
HAS_NO_WORDS = _column(_post_names, "no words in the post")
OPENS_MATCHING_TITLE = _column(_post_names, "opens a matching title")
OPENS_EXACT_TITLE = _column(_post_names, "opens the exact title")
IS_FIRST = _column(_post_names, "is the first post")
ANSWER = _column(_post_names, "likely answer")
ANSWER_ODDS = _column(_post_names, "not chatter")
POST_LINKS_IN = _column(_post_names, "links to the post")
POST_LENGTH = _column(_post_names, "post length")
BY_ASKER = _column(_post_names, "by the asker")
POSITION = _column(_post_names, "place in the thread")
LATER_EXCHANGE = _column(_post_names, "about a later question")

THREAD_FEATURES, POST_FEATURES = tuple(_thread_names), tuple(_post_names)
THREAD_FEATURE_COUNT, POST_FEATURE_COUNT = len(THREAD_FEATURES), len(POST_FEATURES)

TYPICAL_PROBABILITY = 0.01  # of a word in a post that has it
WIDEST_GAP, NEAR = 3, 8  # tokens between words that are neighbours in the query, and that are close in a post
MOST_NEIGHBOURS = 48
PREFETCHED_POSTS = 16


class QueryTerms(NamedTuple):
    """A query, ready for the loops."""

    terms: Ints
    backgrounds: Floats
    weights: Floats
    shares: Floats  # adding up to 1
    neighbours: Ints  # [pairs] two places in `terms`, and how far apart the query has them
    neighbour_shares: Floats


def describe(search: Search, evidence: CandidateFeatures) -> None:
    terms, counts, _ = search.weighted
    backgrounds = search.frequencies / search.index.statistics.size
    query = terms, counts, backgrounds, np.array(search.words.sequence, np.int64), search.smoothing
    merged = search.words.merged(evidence.threads)
    if len(merged.records) == 1:
        of_threads, of_posts, evidence.held = _describe(merged.records[0], merged.rows, *query)
    else:
        of_threads = np.empty((len(merged), THREAD_FEATURE_COUNT))
        of_posts = np.empty((evidence.post_starts[-1], POST_FEATURE_COUNT))
        for records, places in merged.by_part():
            found = _describe(records, merged.rows[places], *query)
            of_threads[places], of_posts[post_places(evidence.post_starts, places)], evidence.held[places] = (
                found
            )
    evidence.of_threads.add(THREAD_FEATURES, of_threads.T)
    evidence.of_posts.add(POST_FEATURES, of_posts.T)


BLOCK = Block(THREAD_FEATURES, POST_FEATURES, describe)


@compiled
def _prepare(
    terms: Ints, counts: Ints, backgrounds: Floats, sequence: Ints, smoothing: Smoothing
) -> QueryTerms:
    weights, shares = np.zeros(len(counts)), np.zeros(len(counts))
    total = 0.0
    for term in range(len(counts)):
        shares[term] = counts[term] * weight(TYPICAL_PROBABILITY, backgrounds[term], smoothing)
        total += shares[term]
    for term in range(len(counts)):
        weights[term], shares[term] = counts[term] / total, shares[term] / total
    neighbours, neighbour_shares = np.zeros((MOST_NEIGHBOURS, 3), np.int64), np.zeros(MOST_NEIGHBOURS)
    size, left, left_position = 0, ABSENT, 0
    for position in range(len(sequence)):
        for right in range(len(terms)):
            if terms[right] != sequence[position]:
                continue
            is_new = (
                left not in (ABSENT, right)
                and position - left_position <= WIDEST_GAP
                and size < MOST_NEIGHBOURS
            )
            for pair in range(size):
                is_new &= neighbours[pair, 0] != left or neighbours[pair, 1] != right
            if is_new:
                neighbours[size, 0], neighbours[size, 1], neighbours[size, 2] = (
                    left,
                    right,
                    position - left_position,
                )
                neighbour_shares[size] = math.sqrt(shares[left] * shares[right])
                size += 1
            left, left_position = right, position
    return QueryTerms(terms, backgrounds, weights, shares, neighbours[:size], neighbour_shares[:size])


@compiled
def _describe(
    records: Records,
    rows: Int32s,
    terms: Ints,
    counts: Ints,
    backgrounds: Floats,
    sequence: Ints,
    smoothing: Smoothing,
) -> tuple[Floats, Floats, Ints]:
    """Features of each thread, features of each of their posts in turn, and as bits the terms each holds."""
    threads, posts, positions = records.threads, records.posts, records.positions
    query, total, largest = _prepare(terms, counts, backgrounds, sequence, smoothing), 0, 0
    for row in rows:
        total += threads[row]["posts"]
        largest = max(largest, threads[row]["posts"])
    of_threads, of_posts = np.zeros((len(rows), THREAD_FEATURE_COUNT)), np.zeros((total, POST_FEATURE_COUNT))
    holders, own, passed_on, reached, mixed = scratch_space(largest)
    held, all_ranges = np.zeros(len(rows), np.int64), locate(records, rows, query.terms)
    root = 0
    for place in range(len(rows)):
        thread, found, ranges = threads[rows[place]], of_threads[place], all_ranges[place]
        title_words = 0
        if place + 1 < len(rows):
            _prefetch_thread(threads[rows[place + 1]], posts, positions, all_ranges[place + 1])
        for term in range(len(query.terms)):
            if ranges[term, 0] == ranges[term, 1]:
                continue
            scale, share, background = query.weights[term], query.shares[term], query.backgrounds[term]
            seen = observe(
                thread, posts, positions, ranges[term, 0], ranges[term, 1], smoothing, holders, own
            )
            for at in range(seen.holders):
                of_posts[root + holders[at], OWN] += scale * weight(own[at], background, smoothing)
                of_posts[root + holders[at], WORDS_IN_POST] += share
            probability = nats = 0.0
            for at in range(blend(thread, posts, seen, holders, own, smoothing, passed_on, reached, mixed)):
                if mixed[at] != probability:  # the title alone gives many posts the same
                    probability, nats = mixed[at], weight(mixed[at], background, smoothing)
                of_posts[root + reached[at], DIALOGUE] += scale * nats
            found[WHOLE_THREAD] += scale * weight(seen.thread, background, smoothing)
            found[WORDS_IN_THREAD] += share * seen.held
            found[SPREAD] += share * seen.holders / (thread["posts"] + 1)
            held[place] |= int(seen.held) << term
            if seen.title > 0:
                found[TITLE] += scale * weight(seen.title, background, smoothing)
                found[WORDS_IN_TITLE] += share
                of_posts[root, WORDS_IN_POST] += share * (seen.holders == 0 or holders[0] != 0)
                title_words += 1
            if seen.link_words + seen.linking_questions > 0:
                found[LINK_WORDS] += scale * weight(seen.link_words, background, smoothing)
                found[LINKING_QUESTIONS] += scale * weight(seen.linking_questions, background, smoothing)
                found[WORDS_IN_LINKS] += share
        verbatim, pairs = 0, len(query.neighbours)
        for pair in range(pairs):
            left, right, gap = query.neighbours[pair, 0], query.neighbours[pair, 1], query.neighbours[pair, 2]
            in_title, in_order, near = _closeness(
                thread, positions, ranges[left, 0], ranges[left, 1], ranges[right, 0], ranges[right, 1], gap
            )
            found[TITLE_PHRASES] += query.neighbour_shares[pair] * min(in_title, 1)
            found[PHRASES] += query.neighbour_shares[pair] * in_order / (in_order + 1)
            found[PROXIMITY] += query.neighbour_shares[pair] * near / (near + 2)
            verbatim += in_order > 0
        if pairs > 1:  # a remembered passage, or a pasted message
            found[WORDING] = (verbatim / pairs) ** 4 * (min(pairs, 5) - 1) / 4
        found[TITLE_COVERED] = min(title_words / max(thread["title_length"], 1), 1.0)
        _summarise(thread, posts, found, of_posts, root)
        root += thread["posts"]
    return of_threads, of_posts, held


@inlined
def _prefetch_thread(thread: Any, posts: NDArray[Any], positions: Int32s, ranges: Ints) -> None:
    for term in range(len(ranges)):
        prefetch(positions, ranges[term, 0])
    for number in range(min(thread["posts"], PREFETCHED_POSTS)):
        prefetch(posts, thread["first_post"] + number)


@inlined
def _closeness(
    thread: Any, positions: Int32s, left: int, left_end: int, right: int, right_end: int, gap: int
) -> tuple[int, int, int]:
    """How often two words follow as in the query, in the title and anywhere, and how often they are close."""
    in_title = in_order = near = 0
    while left < left_end and right < right_end:
        distance = int(positions[right]) - int(positions[left])
        in_order += 0 < distance <= gap
        in_title += 0 < distance <= gap and positions[left] < thread["link_words_start"]
        near += 0 < abs(distance) <= NEAR
        if distance > 0:
            left += 1
        else:
            right += 1
    return in_title, in_order, near


@inlined
def _summarise(thread: Any, posts: NDArray[Any], found: Floats, of_posts: Floats, root: int) -> None:
    first_day = last_day = int(posts[thread["first_post"]]["day"])
    for number in range(thread["posts"]):
        post, at = posts[thread["first_post"] + number], root + number
        found[BEST_DIALOGUE] = max(found[BEST_DIALOGUE], of_posts[at, DIALOGUE])
        found[BEST_POST] = max(found[BEST_POST], of_posts[at, OWN])
        found[WORDS_IN_ONE_POST] = max(found[WORDS_IN_ONE_POST], of_posts[at, WORDS_IN_POST])
        if not post["by_asker"]:
            found[BEST_REPLY] = max(found[BEST_REPLY], of_posts[at, OWN])
        of_posts[at, HAS_ALL_WORDS] = of_posts[at, WORDS_IN_POST] > 0.999
        of_posts[at, HAS_NO_WORDS] = of_posts[at, WORDS_IN_POST] == 0
        last_day = max(last_day, int(post["day"]))
        of_posts[at, POST_LENGTH] = math.log(1 + min(post["length"], 200))
        if number:
            of_posts[at, ANSWER] = max(post["answer_probability"], post["exchange_probability"])
            of_posts[at, ANSWER_ODDS] = math.log(of_posts[at, ANSWER] + 0.01)
            of_posts[at, LATER_EXCHANGE] = post["question"] > 0
            of_posts[at, POST_LINKS_IN] = math.log(1 + post["links_in"]) if post["links_in"] else 0.0
            of_posts[at, BY_ASKER] = post["by_asker"]
            of_posts[at, POSITION] = math.log(number)
    of_posts[root, IS_FIRST] = 1
    of_posts[root, OPENS_MATCHING_TITLE] = found[WORDS_IN_TITLE] * found[TITLE_COVERED] ** 2
    found[FIRST_POST] = of_posts[root, OWN]
    found[EXACT_TITLE] = found[WORDS_IN_TITLE] > 0.999 and found[TITLE_COVERED] > 0.999
    of_posts[root, OPENS_EXACT_TITLE] = found[EXACT_TITLE]
    found[LINKS_IN] = math.log(1 + thread["links_in"])
    found[LINKED] = thread["links_in"] > 0
    found[LINKS_OUT] = thread["links_out"] > 0
    found[PARTICIPANTS] = math.log(min(thread["participants"], 10))
    found[IS_ANSWERED] = thread["state"] >= ANSWERED
    found[IS_SOLVED] = thread["state"] >= PROBABLY_SOLVED
    found[ANSWER_PROBABILITY] = thread["answer_probability"]
    found[LIFETIME] = math.log(1 + min(last_day - first_day, 2000))
    found[STARTER] = math.log(1 + min(thread["starter_replies"], 1000))
    found[SIZE] = math.log(min(thread["posts"], 50))
    found[LENGTH] = math.log(1 + min(thread["length"], 3000))
    found[FIRST_LENGTH] = of_posts[root, POST_LENGTH]
