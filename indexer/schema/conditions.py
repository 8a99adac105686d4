"""What a query demands of a thread and of a post, and the test of a record against it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from threadseek.forum.arrays.jit import Bools, Int32s, Ints, compiled, inlined, offsets
from threadseek.indexer.schema.records import UNDATED, Records, locate, post_at

REQUIRED, EXCLUDED, IN_TITLE, NOT_IN_TITLE, ANY_OF = range(5)
ROWS_AT_ONCE = 64
Phrase = tuple[int, ...]  # terms at consecutive positions


@dataclass(frozen=True, slots=True)
class Conditions:
    """A thread passes if it meets the first group and one of its posts meets all of the second.

    An empty field asks for nothing, and a list of names or states asks for any one of them.
    """

    threads: tuple[int, ...] = ()  # keys
    forums: tuple[int, ...] = ()  # name hashes
    sites: tuple[int, ...] = ()
    years: tuple[int, ...] = ()
    states: tuple[int, ...] = ()
    in_title: tuple[Phrase, ...] = ()
    not_in_title: tuple[Phrase, ...] = ()

    # These test a post's own words, with the title on the first post.
    required: tuple[Phrase, ...] = ()
    excluded: tuple[Phrase, ...] = ()
    any_of: tuple[int, ...] = ()  # terms
    authors: tuple[int, ...] = ()  # name hashes, of the name or the id
    first_day: int | None = None  # inclusive; an undated post passes neither
    last_day: int | None = None

    def __bool__(self) -> bool:
        return self is not UNCONDITIONAL and self != UNCONDITIONAL

    def passing_threads(self, records: Records, rows: Int32s) -> Int32s:
        """Those of the rows that pass."""
        wanted = {"key": self.threads, "forum": self.forums, "site": self.sites}
        for column, values in (wanted | {"year": self.years, "state": self.states}).items():
            if values:
                found = records.threads[column][rows]
                rows = rows[found == values[0] if len(values) == 1 else np.isin(found, values)]
        tests = self._post_tests()
        if len(tests.kinds) or len(tests.authors) or tests.dated:
            passes, starts = _passing_posts(records, rows, tests)
            rows = rows[np.logical_or.reduceat(passes, starts[:-1])] if len(rows) else rows
        return rows

    def passing_posts(self, records: Records, rows: Int32s) -> Bools:
        """For each post of each of the rows in turn, whether it passes."""
        return _passing_posts(records, rows, self._post_tests())[0]

    def _post_tests(self) -> "_PostTests":
        groups = (self.required, self.excluded, self.in_title, self.not_in_title, [(t,) for t in self.any_of])
        phrases = [(kind, phrase) for kind, group in enumerate(groups) for phrase in group]
        return _PostTests(
            np.array([kind for kind, _ in phrases], np.int64),
            offsets([len(phrase) for _, phrase in phrases]),
            np.array([term for _, phrase in phrases for term in phrase], np.int64),
            np.array(self.authors, np.int64),
            self.first_day is not None or self.last_day is not None,
            UNDATED + 1 if self.first_day is None else self.first_day,
            -UNDATED if self.last_day is None else self.last_day,
        )


UNCONDITIONAL = Conditions()


class _PostTests(NamedTuple):
    kinds: Ints  # [phrases] ANY_OF comes last
    starts: Ints  # [phrases + 1]
    terms: Ints
    authors: Ints
    dated: bool
    first_day: int
    last_day: int


@compiled
def _passing_posts(records: Records, rows: Int32s, tests: _PostTests) -> tuple[Bools, Ints]:
    threads, posts = records.threads, records.posts
    starts = np.zeros(len(rows) + 1, np.int64)
    for place in range(len(rows)):
        starts[place + 1] = starts[place] + threads[rows[place]]["posts"]
    passes, has = np.ones(starts[-1], np.bool_), np.zeros(starts[-1], np.bool_)
    ranges = locate(records, rows[:0], tests.terms)
    for place in range(len(rows)):
        if place % ROWS_AT_ONCE == 0:
            ranges = locate(records, rows[place : place + ROWS_AT_ONCE], tests.terms)
        thread, first = threads[rows[place]], starts[place]
        for number in range(thread["posts"] if tests.dated or len(tests.authors) else 0):
            post = posts[thread["first_post"] + number]
            passing = len(tests.authors) == 0
            for author in tests.authors:
                passing |= author == post["author_name"] or author == post["author_id"]
            passing &= not tests.dated or tests.first_day <= post["day"] <= tests.last_day
            passes[first + number] = passing
        for phrase in range(len(tests.kinds)):
            kind = tests.kinds[phrase]
            cursors = ranges[place % ROWS_AT_ONCE, tests.starts[phrase] : tests.starts[phrase + 1]]
            in_title = _find_phrase(records, thread, cursors, has, first)
            if kind == ANY_OF and phrase + 1 < len(tests.kinds):
                continue  # `has` gathers all of these words
            for at in range(first, starts[place + 1]):
                found = in_title if kind in (IN_TITLE, NOT_IN_TITLE) else has[at]
                passes[at] &= found != (kind in (EXCLUDED, NOT_IN_TITLE))
                has[at] = False
    return passes, starts


@inlined
def _find_phrase(records: Records, thread: Any, cursors: Ints, has: Bools, first: int) -> bool:
    """Whether the title has the phrase. Marks has[first + post] for the posts whose own words have it.

    `cursors` holds each word's range of positions, and is used up.
    """
    positions = records.positions
    for word in range(len(cursors)):
        if cursors[word, 0] == cursors[word, 1]:
            return False
    in_title = False
    for at in range(cursors[0, 0], cursors[0, 1]):
        position, whole = positions[at], True
        for word in range(1, len(cursors)):
            while cursors[word, 0] < cursors[word, 1] - 1 and positions[cursors[word, 0]] < position + word:
                cursors[word, 0] += 1
            if positions[cursors[word, 0]] != position + word:
                whole = False
                break
        if whole:
            number = post_at(thread, records.posts, position)
            post = records.posts[thread["first_post"] + number]
            titled = position < thread["link_words_start"]
            has[first + number] |= titled or post["start"] <= position < post["quoted_start"]
            in_title |= titled
    return in_title
