"""What a query demands of a thread and of a post, and the test of a record against it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Bools, Int32s, Ints, compiled, inlined, offsets
from threadseek.indexer.schema.records import UNDATED, Records, locate, post_at

IN_THREAD, IN_TITLE, NOT_IN_TITLE, REQUIRED, EXCLUDED = range(5)
ROWS_AT_ONCE = 64
Phrase = tuple[int, ...]  # terms at consecutive positions
Forms = tuple[Phrase, ...]  # ways to write one word, of which any will do
EPOCH = date(1970, 1, 1).toordinal()


class Facets(NamedTuple):
    """By a thread's field, the values of which it must have one."""

    forum: tuple[int, ...]
    site: tuple[int, ...]
    year: tuple[int, ...]
    state: tuple[int, ...]

    def met_by(self, threads: NDArray[Any], rows: Int32s | slice) -> Bools:
        met = np.ones(len(threads) if isinstance(rows, slice) else len(rows), np.bool_)
        for column, values in zip(self._fields, self, strict=True):
            if values:
                met &= _is_in(threads[column][rows], values)
        return met


@dataclass(frozen=True)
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
    forms_in_title: tuple[Forms, ...] = ()
    wording: tuple[Forms, ...] = ()  # each is in the title or in the own words of some post
    spared: tuple[int, ...] = ()  # keys of threads that need not meet `wording`

    # These test a post's own words, with the title on the first post.
    required: tuple[Phrase, ...] = ()
    excluded: tuple[Phrase, ...] = ()
    forms_in_post: tuple[Forms, ...] = ()
    authors: tuple[int, ...] = ()  # name hashes, of the name or the id
    first_day: int | None = None  # inclusive; an undated post passes neither
    last_day: int | None = None

    post_years: tuple[int, ...] = ()

    # One request counts, ranks and lists under much the same conditions, and should read each record once.
    memory: "Memory | None" = field(default=None, compare=False, repr=False)

    def __bool__(self) -> bool:
        return self is not UNCONDITIONAL and self != UNCONDITIONAL

    @property
    def facets(self) -> Facets:
        return Facets(self.forums, self.sites, self.years, self.states)

    @property
    def concern_posts(self) -> bool:
        """Whether a thread's posts must be read, its wording aside."""
        return self._post_tests is not None

    def passing_threads(self, records: Records, rows: Int32s) -> Bools:
        """For each of the rows, whether it passes."""
        passing = self.facets.met_by(records.threads, rows)
        if self.threads:
            passing &= _is_in(records.threads["key"][rows], self.threads)
        if self.wording:
            left = rows[passing]
            spared = _is_in(records.threads["key"][left], self.spared)
            passing[passing] = spared | hold_wording(records, left, self.wording)
        if self.concern_posts:
            passing[passing] = self.some_post_passes(records, rows[passing])
        return passing

    def some_post_passes(self, records: Records, rows: Int32s) -> Bools:
        if (tests := self._post_tests) is None:
            return np.ones(len(rows), np.bool_)
        return (self.memory.passes if self.memory else _any_post_passes)(records, rows, tests)

    def passing_posts(self, records: Records, rows: Int32s) -> Bools:
        """For each post of each of the rows in turn, whether it passes."""
        return _passing_posts(records, rows, self._post_tests or NO_TESTS)[0]

    def day_ranges(self) -> list[tuple[int, int]]:
        """A post's day must lie in one of these, ends included. Empty if dates do not matter."""
        if self.first_day is None and self.last_day is None and not self.post_years:
            return []
        first = UNDATED + 1 if self.first_day is None else self.first_day
        last = -UNDATED - 1 if self.last_day is None else self.last_day
        years = [
            (date(year, 1, 1).toordinal() - EPOCH, date(year, 12, 31).toordinal() - EPOCH)
            for year in sorted(set(self.post_years))
        ]
        ranges = [(max(first, start), min(last, end)) for start, end in years or [(first, last)]]
        return [(start, end) for start, end in ranges if start <= end] or ranges[:1]

    @cached_property
    def _post_tests(self) -> "_PostTests | None":
        groups: list[tuple[int, Forms]] = [(IN_TITLE, (phrase,)) for phrase in self.in_title]
        groups += [(IN_TITLE, forms) for forms in self.forms_in_title]
        groups += [(REQUIRED, (phrase,)) for phrase in self.required]
        groups += [(REQUIRED, forms) for forms in self.forms_in_post]
        groups += [(NOT_IN_TITLE, self.not_in_title), (EXCLUDED, self.excluded)]
        days = self.day_ranges()
        is_asked = self.authors or days or any(forms for _, forms in groups)
        return _PostTests.of(groups, self.authors, days) if is_asked else None


UNCONDITIONAL = Conditions()


class Memory:
    """Which threads have passed or failed which tests of their posts."""

    def __init__(self) -> None:
        # Keeping the records keeps their id from being reused.
        self._outcomes: dict[tuple[int, tuple[bytes, ...]], tuple[Records, Bools, Bools]] = {}

    def passes(self, records: Records, rows: Int32s, tests: "_PostTests") -> Bools:
        key = id(records), tuple(array.tobytes() for array in tests)
        if key not in self._outcomes:
            size = len(records.threads)
            self._outcomes[key] = records, np.zeros(size, np.bool_), np.zeros(size, np.bool_)
        _, tested, passed = self._outcomes[key]
        new = rows[~tested[rows]]
        tested[new], passed[new] = True, _any_post_passes(records, new, tests)
        return passed[rows]


def hold_wording(records: Records, rows: Int32s, wording: Sequence[Forms]) -> Bools:
    """[rows] whether the thread has every word in one of its forms."""
    return _any_post_passes(records, rows, _PostTests.of([(IN_THREAD, forms) for forms in wording]))


class _PostTests(NamedTuple):
    kinds: Ints  # [groups] a group is found if any of its phrases is
    group_starts: Ints  # [groups + 1] in `starts`
    starts: Ints  # [phrases + 1] in `terms`
    terms: Ints
    authors: Ints  # ascending
    days: Ints  # [ranges, 2] ascending

    @classmethod
    def of(
        cls,
        groups: Sequence[tuple[int, Forms]],
        authors: Sequence[int] = (),
        days: Sequence[tuple[int, int]] = (),
    ) -> "_PostTests":
        groups = [(kind, forms) for kind, forms in groups if forms]
        phrases = [phrase for _, forms in groups for phrase in forms]
        return cls(
            np.array([kind for kind, _ in groups], np.int64),
            offsets([len(forms) for _, forms in groups]),
            offsets([len(phrase) for phrase in phrases]),
            np.array([term for phrase in phrases for term in phrase], np.int64),
            np.array(sorted(authors), np.int64),
            np.array(days, np.int64).reshape(-1, 2),
        )


NO_TESTS = _PostTests.of([])


def _is_in(found: NDArray[Any], values: tuple[int, ...]) -> Bools:
    is_in: Bools = found == values[0] if len(values) == 1 else np.isin(found, values)
    return is_in


def _any_post_passes(records: Records, rows: Int32s, tests: _PostTests) -> Bools:
    return _passing_posts(records, rows, tests)[1]


@compiled
def _passing_posts(records: Records, rows: Int32s, tests: _PostTests) -> tuple[Bools, Bools]:
    """Which posts pass, and which threads have such a post."""
    threads, posts = records.threads, records.posts
    starts = np.zeros(len(rows) + 1, np.int64)
    for place in range(len(rows)):
        starts[place + 1] = starts[place] + threads[rows[place]]["posts"]
    passes, has = np.ones(starts[-1], np.bool_), np.zeros(starts[-1], np.bool_)
    some = np.zeros(len(rows), np.bool_)
    ranges = locate(records, rows[:0], tests.terms)
    for place in range(len(rows)):
        if place % ROWS_AT_ONCE == 0:
            ranges = locate(records, rows[place : place + ROWS_AT_ONCE], tests.terms)
        thread, first = threads[rows[place]], starts[place]
        for number in range(thread["posts"] if len(tests.days) or len(tests.authors) else 0):
            passes[first + number] = _is_by_and_when(posts[thread["first_post"] + number], tests)
        for group in range(len(tests.kinds)):
            kind, in_title, anywhere, left = tests.kinds[group], False, False, False
            for phrase in range(tests.group_starts[group], tests.group_starts[group + 1]):
                cursors = ranges[place % ROWS_AT_ONCE, tests.starts[phrase] : tests.starts[phrase + 1]]
                titled, found = _find_phrase(records, thread, cursors, has, first, kind)
                in_title, anywhere = in_title or titled, anywhere or found
            for at in range(first, starts[place + 1]):
                found = anywhere if kind == IN_THREAD else in_title if kind < REQUIRED else has[at]
                passes[at] &= found != (kind in (EXCLUDED, NOT_IN_TITLE))
                has[at], left = False, left or passes[at]
            if not left:
                break
        for at in range(first, starts[place + 1]):
            some[place] |= passes[at]
    return passes, some


@inlined
def _is_by_and_when(post: Any, tests: _PostTests) -> bool:
    if len(tests.authors) and not (
        _is_among(tests.authors, post["author_name"]) or _is_among(tests.authors, post["author_id"])
    ):
        return False
    if len(tests.days) == 0:
        return True
    at = min(np.searchsorted(tests.days[:, 1], post["day"]), len(tests.days) - 1)
    return bool(tests.days[at, 0] <= post["day"] <= tests.days[at, 1])


@inlined
def _is_among(values: Ints, value: Any) -> bool:
    return bool(values[min(np.searchsorted(values, value), len(values) - 1)] == value)


@inlined
def _find_phrase(
    records: Records, thread: Any, cursors: Ints, has: Bools, first: int, kind: int
) -> tuple[bool, bool]:
    """Whether the title has the phrase, and whether it or some post's own words do.

    Marks has[first + post] for those posts, as far as a test of this kind needs to know.
    `cursors` holds each word's range of positions, and is used up.
    """
    positions = records.positions
    for word in range(len(cursors)):
        if cursors[word, 0] == cursors[word, 1]:
            return False, False
    in_title = anywhere = False
    settled = 0  # up to this position, the post is known to have the phrase
    for at in range(cursors[0, 0], cursors[0, 1]):
        position, whole = positions[at], True
        titled = position < thread["link_words_start"]
        if position < settled:
            continue
        if kind < REQUIRED and (anywhere or (kind != IN_THREAD and not titled)):
            break
        for word in range(1, len(cursors)):
            while cursors[word, 0] < cursors[word, 1] - 1 and positions[cursors[word, 0]] < position + word:
                cursors[word, 0] += 1
            if positions[cursors[word, 0]] != position + word:
                whole = False
                break
        if whole:
            number = post_at(thread, records.posts, position)
            post = records.posts[thread["first_post"] + number]
            said = titled or post["start"] <= position < post["quoted_start"]
            has[first + number] |= said
            settled = post["quoted_start"] if said else 0
            in_title, anywhere = in_title or titled, anywhere or said
    return in_title, anywhere
