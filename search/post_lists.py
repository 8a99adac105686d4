"""The posts that meet some conditions. An engine knows only threads, so they are read from records."""

from collections import Counter
from dataclasses import replace

import numpy as np

from threadseek.forum.arrays.jit import offsets
from threadseek.indexer.engine import NO_TERMS, Candidates, Index, Matches
from threadseek.indexer.schema.conditions import Conditions
from threadseek.indexer.schema.records import SECONDS_A_DAY, UNDATED, name_hash
from threadseek.search.rank.evidence import post_places, posts_at

MOST_THREADS = 10_000  # that are read for one list


def passing_posts(threads: Candidates, conditions: Conditions) -> Candidates:
    starts = offsets(threads.column("posts"))
    passing = np.zeros(starts[-1], np.bool_)
    for records, places in threads.by_part():
        passing[post_places(starts, places)] = conditions.passing_posts(records, threads.rows[places])
    return posts_at(threads, starts, np.flatnonzero(passing))


def matching_posts(index: Index, conditions: Conditions, newest: bool, threads: int) -> Candidates:
    """Those in this many of the newest or oldest passing threads."""
    return passing_posts(index.by_date(NO_TERMS, conditions, newest, threads), conditions)


def posts_by_date(index: Index, conditions: Conditions, newest: bool, depth: int) -> Candidates:
    """The newest post may be in an old thread. A few threads give a day to beat, and then all are asked."""
    posts = _sorted(matching_posts(index, conditions, newest, depth), newest)
    day = int(posts.post_column("day")[depth - 1]) if len(posts) >= depth else UNDATED
    if day != UNDATED:
        conditions = replace(conditions, first_day=day) if newest else replace(conditions, last_day=day)
    return _sorted(matching_posts(index, conditions, newest, MOST_THREADS), newest).take(slice(depth))


def count_posts(posts: Candidates, threads: Matches) -> Matches:
    """By each post's own year. The count of their threads supplies the forums' names."""
    days, forums = posts.post_column("day"), Counter(posts.column("forum").tolist())
    years = days[days != UNDATED].astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64) + 1970
    named = {name: count for name in threads.forums if (count := forums.pop(name_hash(name), 0))}
    return Matches(len(posts), named, Counter(years.tolist()), Counter(posts.column("state").tolist()))


def _sorted(posts: Candidates, newest: bool) -> Candidates:
    """Undated posts come last."""
    days, direction = posts.post_column("day"), -1 if newest else 1
    times = days * SECONDS_A_DAY + posts.post_column("second")
    return posts.take(
        np.lexsort((direction * posts.posts, posts.column("key"), direction * times, days == UNDATED))
    )
