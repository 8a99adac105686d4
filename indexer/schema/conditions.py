"""What a query demands of a thread and of a post, and the test of a record against it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from threadseek.forum.arrays.jit import Bools, Int32s, Ints, compiled, inlined, offsets
from threadseek.indexer.schema.records import UNDATED, Records, locate, post_at

IN_THREAD, IN_TITLE, NOT_IN_TITLE, REQUIRED, EXCLUDED = range(5)
ROWS_AT_ONCE = 64
Phrase = tuple[int, ...]  # terms at consecutive positions
Forms = tuple[Phrase, ...]  # ways to write one word, of which any will do
EPOCH = date(1970, 1, 1).toordinal()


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

    def passing_threads(self, records: Records, rows: Int32s) -> Int32s:
        """Those of the rows that pass."""
        wanted = {"key": self.threads, "forum": self.forums, "site": self.sites}
        for column, values in (wanted | {"year": self.years, "state": self.states}).items():
            if values:
                found = records.threads[column][rows]
                rows = rows[found == values[0] if len(values) == 1 else np.isin(found, values)]
        if self.wording:
            worded = hold_wording(records, rows, self.wording)
            rows = rows[
                worded | np.isin(records.threads["key"][rows], self.spared) if self.spared else worded
            ]
        tests = self._post_tests()
        if len(tests.kinds) or len(tests.authors) or len(tests.days):
            rows = rows[(self.memory.passes if self.memory else _any_post_passes)(records, rows, tests)]
        return rows

    def passing_posts(self, records: Records, rows: Int32s) -> Bools:
        """For each post of each of the rows in turn, whether it passes."""
        return _passing_posts(records, rows, self._post_tests())[0]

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

    def _post_tests(self) -> "_PostTests":
        groups: list[tuple[int, Forms]] = [(IN_TITLE, (phrase,)) for phrase in self.in_title]
        groups += [(IN_TITLE, forms) for forms in self.forms_in_title]
        groups += [(REQUIRED, (phrase,)) for phrase in self.required]
        groups += [(REQUIRED, forms) for forms in self.forms_in_post]
        groups += [(NOT_IN_TITLE, self.not_in_title), (EXCLUDED, self.excluded)]
        return _PostTests.of(groups, self.authors, self.day_ranges())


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


def _any_post_passes(records: Records, rows: Int32s, tests: _PostTests) -> Bools:
    passes, starts = _passing_posts(records, rows, tests)
    return np.logical_or.reduceat(passes, starts[:-1]) if len(rows) else passes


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
    return passes, starts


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
