"""Where candidates come from. Each retriever returns the best threads that meet the conditions."""

import math

import numpy as np

from threadseek.indexer.engine import Candidates
from threadseek.indexer.schema.conditions import Conditions
from threadseek.search.rank.evidence import Search

PRIOR_SHARE = 0.9  # of a query's weight over the root of its length, as scores spread by about that
NEAREST, DIALOGUE_POSTS = 60, 40
FILTERED = 4  # times as many are asked for, where conditions are tested only afterwards


def by_words(search: Search, conditions: Conditions, limit: int) -> Candidates:
    weights = search.words.weights
    prior_weight = round(PRIOR_SHARE * sum(weights.values()) / math.sqrt(len(weights) or 1))
    return search.index.top_threads(search.words.sought(prior_weight), conditions, limit)


def by_meaning(search: Search, conditions: Conditions) -> Candidates | None:
    if search.vector is None or not (vector := search.vector.for_engine()).any():
        return None
    found = search.index.nearest(vector, NEAREST * (FILTERED if conditions else 1))
    return _passing(found, conditions).take(slice(NEAREST))


def by_dialogue(search: Search, conditions: Conditions) -> Candidates:
    """The threads of the posts whose structure-smoothed language models fit best."""
    found = search.index.top_posts(search.words.sought(), DIALOGUE_POSTS * (FILTERED if conditions else 1))
    return (
        _passing(found, conditions).first_of_each_thread().take(slice(DIALOGUE_POSTS))
        if conditions
        else found
    )


def _passing(threads: Candidates, conditions: Conditions) -> Candidates:
    if not conditions:
        return threads
    passing = np.zeros(len(threads), np.bool_)
    for records, places in threads.by_part():
        passing[places] = conditions.passing_threads(records, threads.rows[places])
    return threads.take(passing.nonzero()[0])


# Beside by_words, which alone goes on past the first window.
FOR_THREADS = (by_meaning,)
FOR_POSTS = (by_meaning, by_dialogue)
