"""What ranking needs to know of a thread: a few facts, and where each of its terms occurs.

Both engines store the same records, so one reranker and one filter serve both. A thread's positions run
through its title, the words around links to it, how the threads that link to it begin, and then each
post: its own words, followed by what it quotes from outside the thread.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Bytes, Int32s, Ints, compiled, inlined
from threadseek.forum.arrays.prefetch import prefetch
from threadseek.forum.text.terms import fold, stable_hash

UNDATED = -(2**31)
SECONDS_A_DAY = 86_400
ABSENT = -1
NEAR_ENOUGH = 256  # among this many terms, walking from the likely place is fastest

THREAD = np.dtype(
    [
        ("key", "i8"),  # stable_hash(thread id)
        ("first_post", "i8"),  # where the thread's share of each array begins
        ("first_term", "i8"),
        ("first_position", "i8"),
        ("first_id", "i8"),
        ("forum", "i8"),  # name_hash
        ("site", "i8"),
        ("started", "i8"),  # seconds, or UNDATED
        ("posts", "i4"),
        ("terms", "i4"),
        ("id_end", "i4"),  # the thread's id comes first in its share of `ids`
        ("link_words_start", "i4"),
        ("linking_questions_start", "i4"),
        ("title_length", "i4"),  # lengths count words other than function words
        ("link_words_length", "i4"),
        ("linking_questions_length", "i4"),
        ("length", "i4"),
        ("participants", "i4"),
        ("links_in", "i4"),  # other threads that link here
        ("links_out", "i4"),
        ("starter_replies", "i4"),  # that its starter has written in other people's threads
        ("year", "i4"),  # or 0
        ("state", "i4"),
        ("answer", "i4"),  # the post shown as the answer, or ABSENT
        ("answer_probability", "f4"),  # the highest among the posts
        ("unused", "i4"),  # numpy would leave padding as it found it in memory, and that would be stored
    ],
    align=True,
)
POST = np.dtype(
    [
        ("key", "i8"),  # stable_hash(post id)
        ("author_name", "i8"),  # name_hash
        ("author_id", "i8"),
        ("start", "i4"),
        ("quoted_start", "i4"),
        ("parent", "i4"),  # counted from the thread's root, like every post number in a record
        ("length", "i4"),
        ("day", "i4"),  # since 1970, or UNDATED
        ("second", "i4"),  # of that day
        ("id_end", "i4"),
        ("links_in", "i4"),
        ("by_asker", "i4"),
        ("answer_probability", "f4"),  # that it answers its thread's first post
        ("question", "i4"),  # the asking post that it is about: 0 or a later one, which is its own
        ("exchange_probability", "f4"),  # that it answers that one
    ],
    align=True,
)


class Records(NamedTuple):
    threads: NDArray[Any]  # THREAD
    posts: NDArray[Any]  # POST
    terms: Ints  # ascending within a thread
    term_ends: Int32s  # where each term's positions end, within its thread's share
    positions: Int32s  # ascending within a term
    ids: Bytes  # UTF-8


_STARTS = {"first_post": "posts", "first_term": "terms", "first_position": "positions", "first_id": "ids"}


def name_hash(name: str | None) -> int:
    """Names that differ only in case, accents or spacing are the same name."""
    return stable_hash(" ".join(fold(name).split())) if name else 0


def from_arrays(arrays: Arrays) -> Records:
    plain = (arrays[name] for name in Records._fields[2:])
    return Records(arrays["threads"].view(THREAD), arrays["posts"].view(POST), *plain)


def rebased_threads(pieces: Sequence[Records]) -> Iterator[NDArray[Any]]:
    """Each piece's thread table, as it reads once the pieces' arrays are laid end to end."""
    used = dict.fromkeys(_STARTS, 0)
    for piece in pieces:
        threads = piece.threads.copy()
        for start, array in _STARTS.items():
            threads[start] += used[start]
            used[start] += len(getattr(piece, array))
        yield threads


def one_thread(records: Records, row: int) -> Records:
    """A thread's record by itself."""
    thread = records.threads[row : row + 1].copy()
    share = {}
    for start, array in _STARTS.items():
        end = records.threads[row + 1][start] if row + 1 < len(records.threads) else None
        share[array] = slice(thread[0][start], end)
        thread[start] = 0
    return Records(
        thread,
        records.posts[share["posts"]],
        records.terms[share["terms"]],
        records.term_ends[share["terms"]],
        records.positions[share["positions"]],
        records.ids[share["ids"]],
    )


def ids_of(records: Records, rows: Int32s, posts: Int32s) -> list[str]:
    """The id of each of these posts; where the post is ABSENT, the id of its thread."""
    joined = _join_ids(records.threads, records.posts, records.ids, rows, posts)
    return joined.tobytes().decode().split("\0")[:-1]


@compiled
def _join_ids(threads: NDArray[Any], posts: NDArray[Any], ids: Bytes, rows: Int32s, chosen: Int32s) -> Bytes:
    spans = np.empty((len(rows), 2), np.int64)
    size = 0
    for place in range(len(rows)):
        thread = threads[rows[place]]
        post = thread["first_post"] + chosen[place]
        start, end = 0, thread["id_end"]
        if chosen[place] != ABSENT:
            start, end = posts[post - 1]["id_end"] if chosen[place] else end, posts[post]["id_end"]
        spans[place, 0], spans[place, 1] = thread["first_id"] + start, thread["first_id"] + end
        size += end - start + 1
    joined = np.zeros(size, np.uint8)
    size = 0
    for place in range(len(rows)):
        for at in range(spans[place, 0], spans[place, 1]):
            joined[size] = ids[at]
            size += 1
        size += 1
    return joined


@inlined
def likely_place(term: Any, count: int) -> int:
    """Terms are uniform hashes, so a term's value tells about where it stands among `count` sorted ones."""
    return ((int(term >> 34) + (1 << 29)) * int(count)) >> 30


@inlined
def find_term(terms: Ints, first: int, count: int, term: Any) -> int:
    """Where `term` is among the sorted terms[first : first + count], or ABSENT."""
    if count == 0:
        return ABSENT
    aim = likely_place(term, count)
    at, spread = first + aim, count
    while spread > NEAR_ENOUGH:  # each correction leaves about the square root of the miss
        at = min(max(at + aim - likely_place(terms[at], count), first), first + count - 1)
        spread >>= 6
    while at > first and terms[at] > term:
        at -= 1
    while at < first + count - 1 and terms[at] < term:
        at += 1
    return at if terms[at] == term else ABSENT


@inlined
def occurrences(thread: Any, term_ends: Int32s, slot: int) -> tuple[int, int]:
    """The range of `positions` that belongs to the term at `slot`, which may be ABSENT."""
    if slot == ABSENT:
        return 0, 0
    first = thread["first_position"]
    return first + (term_ends[slot - 1] if slot > thread["first_term"] else 0), first + term_ends[slot]


@compiled
def locate(records: Records, rows: Int32s, terms: Ints) -> Ints:
    """[rows, terms, 2] the range of `positions` for each term in each thread.

    The first loop asks for the places that the second reads, so that the waits for memory overlap.
    """
    ranges = np.empty((len(rows), len(terms), 2), np.int64)
    for place in range(len(rows)):
        thread = records.threads[rows[place]]
        for term in range(len(terms)):
            likely = thread["first_term"] + likely_place(terms[term], thread["terms"])
            prefetch(records.terms, likely)
            prefetch(records.term_ends, likely)
    for place in range(len(rows)):
        thread = records.threads[rows[place]]
        for term in range(len(terms)):
            slot = find_term(records.terms, thread["first_term"], thread["terms"], terms[term])
            ranges[place, term, 0], ranges[place, term, 1] = occurrences(thread, records.term_ends, slot)
    return ranges


@inlined
def post_at(thread: Any, posts: NDArray[Any], position: int) -> int:
    """The post whose words, own or quoted, include this position. The title goes with the root."""
    low, high = 0, int(thread["posts"])
    while high - low > 1:
        middle = (low + high) // 2
        if posts[thread["first_post"] + middle]["start"] <= position:
            low = middle
        else:
            high = middle
    return low
