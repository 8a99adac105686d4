"""A long thread as runs of posts, each of which the models read as a short thread of its own.

A run is read with the root, its neighbours, and the older posts that it points to. Nothing after those
neighbours counts, so a new reply leaves all but the last run or two as they were.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec
import numpy as np

from threadseek.forum.arrays.jit import Ints
from threadseek.forum.batch import Batch
from threadseek.forum.structure import Turns
from threadseek.forum.text import mentions
from threadseek.forum.text.line_kinds import QUOTE
from threadseek.forum.text.own_text import MAX_TOKENS, own_text
from threadseek.forum.text.post_numbers import id_number, written_numbers
from threadseek.forum.thread import NO_POST, Thread

LONG_THREAD_POSTS = 500  # a thread of more is read in runs
RUN_POSTS = 200
POSTS_BEFORE, POSTS_AFTER = 40, 20  # the later ones tell how the run's last posts were received
MOST_OLDER_POSTS = 300  # room for a recorded parent of every post, and more
NEIGHBOUR_CHARACTERS = 20_000  # or a huge opening post would be read again for every run
RUNS_AT_ONCE = 50


class Run(NamedTuple):
    first: int
    end: int
    digest: bytes  # of all that the run's results can depend on


def cut(thread: Thread) -> list[Run]:
    runs, read, so_far = [], 0, sha256()
    for first in range(0, len(thread.posts), RUN_POSTS):
        end = min(first + RUN_POSTS, len(thread.posts))
        more = slice(read, read := end + POSTS_AFTER)
        so_far.update(msgspec.json.encode((end, thread.posts[more], thread.stored_parents[more])))
        runs.append(Run(first, end, so_far.digest()))
    return runs


def excerpts(batch: Batch, runs: Sequence[Run]) -> Iterator[Thread]:
    """What is read for each of these runs of the batch's only thread."""
    (thread,) = batch.threads
    for at in range(0, len(runs), RUNS_AT_ONCE):
        some = runs[at : at + RUNS_AT_ONCE]
        later, earlier = _references(batch, some[0].first, some[-1].end + POSTS_AFTER)
        for run in some:
            near = range(max(run.first - POSTS_BEFORE, 1), min(run.end + POSTS_AFTER, len(thread.posts)))
            pointing = (later >= run.first) & (later < near.stop) & (earlier > 0) & (earlier < near.start)
            older = list(dict.fromkeys(earlier[pointing].tolist()))[:MOST_OLDER_POSTS]
            yield _excerpt(thread, [0, *sorted(older), *near], run)


def _excerpt(thread: Thread, places: list[int], run: Run) -> Thread:
    numbers = {place: number for number, place in enumerate(places)}
    posts = [thread.posts[place] for place in places]
    for number, (place, post) in enumerate(zip(places, posts, strict=True)):
        if len(post.body) > NEIGHBOUR_CHARACTERS and not run.first <= place < run.end:
            posts[number] = msgspec.structs.replace(post, body=post.body[:NEIGHBOUR_CHARACTERS])
    parents = [numbers.get(thread.stored_parents[place], NO_POST) for place in places]
    return Thread(posts, [thread.times[place] for place in places], parents, places=places)


def _references(batch: Batch, first: int, end: int) -> tuple[Ints, Ints]:
    """The posts from `first` to `end`, and the posts that they point to. The surest kinds come first."""
    posts, layout = np.arange(len(batch.posts)), batch.layout
    chosen = (posts >= first) & (posts < end)
    text = own_text(batch, chosen * MAX_TOKENS)
    pairs = list(enumerate(batch.stored_parents[first:end].tolist(), first))

    places = {post.post_id: place for place, post in enumerate(batch.posts)}
    for place, post in enumerate(batch.posts[first:end], first):
        pairs += [(place, places[cited]) for cited in post.cites if cited in places]

    if written := list(written_numbers(batch, text)):
        numbered = defaultdict(list)
        for place, post in enumerate(batch.posts):
            numbered[id_number(post)].append(place)
        for place, number, _ in written:
            pairs += [(place, meant) for meant in (*numbered[number][:1], number - 1)]

    quoting = (layout.kinds == QUOTE) & (layout.margins > 0) & chosen[layout.line_posts]
    pairs += zip(layout.line_posts[quoting].tolist(), layout.sources[quoting].tolist(), strict=True)

    naming, _, values = mentions.find_mentions(batch, Turns.of(batch), text, np.zeros(len(text.terms), bool))
    addressed = values[:, mentions.ADDRESSED] + values[:, mentions.ATTRIBUTED] > 0
    addressed |= values[:, mentions.PLACE] <= mentions.GREETING_TOKENS
    pairs += zip(naming[addressed].tolist(), values[addressed, mentions.LATEST_POST].tolist(), strict=True)
    later, earlier = np.array(pairs, np.int64).T
    return later, earlier
