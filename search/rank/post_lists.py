"""The posts that match a query in full. An engine knows only threads, so they are read from records."""

from dataclasses import replace

import numpy as np

from threadseek.indexer.engine import Candidates
from threadseek.indexer.schema.conditions import Conditions
from threadseek.indexer.schema.records import SECONDS_A_DAY, UNDATED
from threadseek.search.query.terms import Words
from threadseek.search.rank import features
from threadseek.search.snapshot import Snapshot

MOST_THREADS = 10_000  # that are read for one list


def matching_posts(
    snapshot: Snapshot, words: Words, conditions: Conditions, newest: bool, threads: int
) -> Candidates:
    """The posts that pass and have a query word, in this many of the newest or oldest matching threads."""
    evidence = snapshot.ranker.gather(
        words, snapshot.index.by_date(words.held(), conditions, newest, threads)
    )
    says_something = evidence.of_posts[:, features.WORDS_IN_POST] > 0 if words.weights else True
    return evidence.as_posts(np.flatnonzero(evidence.passing(conditions) & says_something))


def posts_by_date(
    snapshot: Snapshot, words: Words, conditions: Conditions, newest: bool, depth: int
) -> Candidates:
    """The newest post may be in an old thread. A few threads give a day to beat, and then all are asked."""
    posts = _sorted(matching_posts(snapshot, words, conditions, newest, depth), newest)
    day = int(posts.post_column("day")[depth - 1]) if len(posts) >= depth else UNDATED
    if day != UNDATED:
        conditions = replace(conditions, first_day=day) if newest else replace(conditions, last_day=day)
    return _sorted(matching_posts(snapshot, words, conditions, newest, MOST_THREADS), newest).take(
        slice(depth)
    )


def _sorted(posts: Candidates, newest: bool) -> Candidates:
    """Undated posts come last."""
    days, direction = posts.post_column("day"), -1 if newest else 1
    times = days * SECONDS_A_DAY + posts.post_column("second")
    return posts.take(
        np.lexsort((direction * posts.posts, posts.column("key"), direction * times, days == UNDATED))
    )
