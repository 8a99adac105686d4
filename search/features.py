"""The evidence that the reranker weighs, computed from records, and so the same on every engine."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forum.compiled import Floats, Int32s, Ints, compiled
from indexer.records import ABSENT, Records, find_term, occurrences
from indexer.smoothing import Smoothing, blend, observe, scratch_space, weight
from indexer.statistics import Statistics
from qa.verdicts import ANSWERED, DISCUSSION, PROBABLY_SOLVED
from search.terms import Words

THREAD_FEATURES = (
    "best dialogue", "best post", "first post", "best reply", "whole thread", "title", "link words", "linking titles",
    "words in thread", "words in title", "words in one post", "title covered", "all words", "exact title",
    "phrases", "proximity", "title phrases", "link phrases",
    "links in", "linked", "links out", "size", "length", "participants", "answered", "solved", "discussion", "answer probability",
    "spread", "words in links", "first length",
)  # fmt: skip
(
    BEST_DIALOGUE, BEST_POST, FIRST_POST, BEST_REPLY, WHOLE_THREAD, TITLE, LINK_WORDS, LINKING_TITLES,
    WORDS_IN_THREAD, WORDS_IN_TITLE, WORDS_IN_ONE_POST, TITLE_COVERED, ALL_WORDS, EXACT_TITLE,
    PHRASES, PROXIMITY, TITLE_PHRASES, LINK_PHRASES,
    LINKS_IN, LINKED, LINKS_OUT, SIZE, LENGTH, PARTICIPANTS, IS_ANSWERED, IS_SOLVED, IS_DISCUSSION, ANSWER_PROBABILITY,
    SPREAD, WORDS_IN_LINKS, FIRST_LENGTH,
) = range(len(THREAD_FEATURES))  # fmt: skip
THREAD_FEATURE_COUNT = len(THREAD_FEATURES)

POST_FEATURES = (
    "dialogue",
    "own words",
    "words in post",
    "is first",
    "answer",
    "post links in",
    "post linked",
    "post length",
    "by asker",
    "replies",
    "position",
)
(
    DIALOGUE,
    OWN,
    WORDS_IN_POST,
    IS_FIRST,
    ANSWER,
    POST_LINKS_IN,
    POST_LINKED,
    POST_LENGTH,
    BY_ASKER,
    REPLIES,
    POSITION,
) = range(len(POST_FEATURES))
POST_FEATURE_COUNT = len(POST_FEATURES)

TYPICAL_PROBABILITY = 0.01  # of a word in a post that has it
NEAR = 8


class Needles(NamedTuple):
    """A query, ready for the loops."""

    terms: Ints
    weights: Floats  # scaled so that a typical post with every word scores 1
    shares: Floats  # each term's share of that score
    backgrounds: Floats
    gaps: Ints  # tokens from the previous term to this one in the query; 0 if they are not neighbours

    @classmethod
    def of(cls, words: Words, statistics: Statistics, smoothing: Smoothing) -> "Needles":
        terms, counts, _ = words.weighted()
        backgrounds = statistics.backgrounds(terms)
        places = {term: place for place, term in reversed(list(enumerate(words.sequence)))}
        positions = np.array([places.get(term, ABSENT) for term in words.weights], np.int64)
        return cls(terms, *_scaled(counts, backgrounds, smoothing), backgrounds, _gaps(positions))


@compiled
def _scaled(counts: Ints, backgrounds: Floats, smoothing: Smoothing) -> tuple[Floats, Floats]:
    weights, shares = np.zeros(len(counts)), np.zeros(len(counts))
    total = 0.0
    for term in range(len(counts)):
        shares[term] = counts[term] * weight(TYPICAL_PROBABILITY, backgrounds[term], smoothing)
        total += shares[term]
    for term in range(len(counts)):
        weights[term], shares[term] = counts[term] / total, shares[term] / total
    return weights, shares


@compiled
def _gaps(positions: Ints) -> Ints:
    gaps = np.zeros(len(positions), np.int64)
    for term in range(1, len(positions)):
        if positions[term - 1] != ABSENT and 0 < positions[term] - positions[term - 1] <= 4:
            gaps[term] = positions[term] - positions[term - 1]
    return gaps


@compiled
def describe(
    records: Records, rows: Int32s, query: Needles, smoothing: Smoothing
) -> tuple[Floats, Floats, Ints]:
    """Features for each thread, features for each of their posts in turn, and the terms each holds, as bits."""
    threads, posts, terms, term_ends, positions, _ = records
    total = largest = 0
    for row in rows:
        total += threads[row]["posts"]
        largest = max(largest, threads[row]["posts"])
    of_threads, of_posts = np.zeros((len(rows), THREAD_FEATURE_COUNT)), np.zeros((total, POST_FEATURE_COUNT))
    holders, own, passed_on, reached, mixed = scratch_space(largest)
    held = np.zeros(len(rows), np.int64)
    root = 0
    for place in range(len(rows)):
        thread, found = threads[rows[place]], of_threads[place]
        previous_first = previous_end = title_words = 0
        for term in range(len(query.terms)):
            slot = find_term(terms, thread["first_term"], thread["terms"], query.terms[term])
            first, end = occurrences(thread, term_ends, slot)
            scale, share, background = query.weights[term], query.shares[term], query.backgrounds[term]
            if slot != ABSENT:
                seen = observe(thread, posts, positions, first, end, smoothing, holders, own)
                for at in range(seen.holders):
                    of_posts[root + holders[at], OWN] += scale * weight(own[at], background, smoothing)
                    of_posts[root + holders[at], WORDS_IN_POST] += share
                if seen.title > 0 and (seen.holders == 0 or holders[0] != 0):
                    of_posts[root, WORDS_IN_POST] += share
                for at in range(
                    blend(thread, posts, seen, holders, own, smoothing, passed_on, reached, mixed)
                ):
                    of_posts[root + reached[at], DIALOGUE] += scale * weight(mixed[at], background, smoothing)
                found[WHOLE_THREAD] += scale * weight(seen.thread, background, smoothing)
                found[WORDS_IN_THREAD] += share * seen.held
                held[place] |= int(seen.held) << term
                found[SPREAD] += share * seen.holders / (thread["posts"] + 1)
                if seen.title > 0:
                    found[TITLE] += scale * weight(seen.title, background, smoothing)
                    found[WORDS_IN_TITLE] += share
                    title_words += 1
                if seen.link_words + seen.linking_titles > 0:
                    found[LINK_WORDS] += scale * weight(seen.link_words, background, smoothing)
                    found[LINKING_TITLES] += scale * weight(seen.linking_titles, background, smoothing)
                    found[WORDS_IN_LINKS] += share
                if query.gaps[term] and previous_end > previous_first:
                    pair_share = (share + query.shares[term - 1]) / 2
                    _add_closeness(
                        thread,
                        posts,
                        positions,
                        previous_first,
                        previous_end,
                        first,
                        end,
                        query.gaps[term],
                        pair_share,
                        found,
                    )
            previous_first, previous_end = first, end
        found[TITLE_COVERED] = min(title_words / max(thread["title_length"], 1), 1.0)
        _summarise(thread, posts, found, of_posts, root)
        root += thread["posts"]
    return of_threads, of_posts, held


@compiled
def _add_closeness(
    thread: Any,
    posts: NDArray[Any],
    positions: Int32s,
    left: int,
    left_end: int,
    right: int,
    right_end: int,
    gap: int,
    share: float,
    found: Floats,
) -> None:
    """How often two neighbouring query words stand as they do in the query, and how often near each other."""
    in_title = in_links = exact = near = 0
    body = posts[thread["first_post"]]["start"]
    while left < left_end and right < right_end:
        distance = positions[right] - positions[left]
        if positions[left] >= body:
            exact += 0 < distance <= gap
            near += abs(distance) <= NEAR
        elif positions[left] < thread["link_words_start"]:
            in_title += 0 < distance <= gap
        else:
            in_links += 0 < distance <= gap
        if distance > 0:
            left += 1
        else:
            right += 1
    found[PHRASES] += share * exact / (exact + 1)
    found[PROXIMITY] += share * near / (near + 2)
    found[TITLE_PHRASES] += share * min(in_title, 1)
    found[LINK_PHRASES] += share * in_links / (in_links + 1)


@compiled
def _summarise(thread: Any, posts: NDArray[Any], found: Floats, of_posts: Floats, root: int) -> None:
    for number in range(thread["posts"]):
        post, row = posts[thread["first_post"] + number], of_posts[root + number]
        found[BEST_DIALOGUE] = max(found[BEST_DIALOGUE], row[DIALOGUE])
        found[BEST_POST] = max(found[BEST_POST], row[OWN])
        found[WORDS_IN_ONE_POST] = max(found[WORDS_IN_ONE_POST], row[WORDS_IN_POST])
        if not post["by_asker"]:
            found[BEST_REPLY] = max(found[BEST_REPLY], row[OWN])
        row[IS_FIRST] = number == 0
        row[ANSWER] = post["answer_probability"]
        row[POST_LINKS_IN] = math.log1p(post["links_in"]) if number else 0
        row[POST_LINKED] = number > 0 and post["links_in"] > 0
        row[POST_LENGTH] = math.log1p(min(post["length"], 200))
        row[BY_ASKER] = post["by_asker"]
        row[REPLIES] = min(post["replies"], 3)
        row[POSITION] = math.log1p(number)
    found[FIRST_POST] = of_posts[root, OWN]
    found[ALL_WORDS] = found[WORDS_IN_ONE_POST] > 0.999
    found[EXACT_TITLE] = found[WORDS_IN_TITLE] > 0.999 and found[TITLE_COVERED] > 0.999
    found[LINKS_IN] = math.log1p(thread["links_in"])
    found[LINKED] = thread["links_in"] > 0
    found[LINKS_OUT] = thread["links_out"] > 0
    found[SIZE] = math.log(min(thread["posts"], 50))
    found[LENGTH] = math.log1p(min(thread["length"], 3000))
    found[FIRST_LENGTH] = of_posts[root, POST_LENGTH]
    found[PARTICIPANTS] = math.log(min(thread["participants"], 10))
    found[IS_ANSWERED] = thread["state"] >= ANSWERED
    found[IS_SOLVED] = thread["state"] >= PROBABLY_SOLVED
    found[IS_DISCUSSION] = thread["state"] == DISCUSSION
    found[ANSWER_PROBABILITY] = thread["answer_probability"]
