"""Change a post's text, and keep its marks on the words that they were on."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from msgspec.structs import replace

from threadseek.forum.formatting import WORDLESS, Formatting, Mark, every_mark

MAX_COMPARED_PARTS = 20_000  # comparing takes quadratic time; a longer stretch counts as changed whole
_LINE = re.compile(r"[^\n]+|\n")
_WORD = re.compile(r"\w+|\W")
_STAND_IN = re.compile("\ufffc(\\d{1,9})\ufffc")

Change = tuple[int, int, int, int]  # a stretch of the former text, and the one that took its place


def edited(body: str, marks: Formatting, edit: Callable[[str], str]) -> tuple[str, Formatting]:
    """Apply `edit` to the text and to what the marks say. A picture in a stretch that it cuts goes too."""
    text = edit(body)
    if not marks:
        return text, ()
    # To see which pictures stay, the edit is tried on a copy that has a stand-in for each.
    wordless = [mark for mark in every_mark(marks) if mark.start == mark.end]
    if wordless and text != body:
        cuts = [0, *(mark.start for mark in wordless)]
        pieces = (f"{body[cuts[at] : cuts[at + 1]]}\ufffc{at}\ufffc" for at in range(len(wordless)))
        left = set(_STAND_IN.findall(edit("".join(pieces) + body[cuts[-1] :])))
        cut = {id(mark) for at, mark in enumerate(wordless) if str(at) not in left}
        marks = without(marks, lambda mark: id(mark) in cut)
    return text, realigned(_relabelled(marks, edit), body, text)


def without(marks: Formatting, unwanted: Callable[[Mark], bool]) -> Formatting:
    return tuple(
        replace(mark, inside=without(mark.inside, unwanted)) if mark.inside else mark
        for mark in marks
        if not unwanted(mark)
    )


def shifted(marks: Formatting, by: int) -> Formatting:
    return tuple(
        replace(mark, start=mark.start + by, end=mark.end + by, inside=shifted(mark.inside, by))
        for mark in marks
    )


def realigned(marks: Formatting, former: str, text: str) -> Formatting:
    """The marks of `former`, moved to `text`. One whose words are all gone is dropped."""
    if not marks or former == text:
        return marks
    changed = list(changes(former, text))
    starts, ends = [change[0] for change in changed], [change[1] for change in changed]

    def new_start(offset: int) -> int:
        if not (passed := bisect_right(starts, offset)):
            return offset
        _, end, start_now, end_now = changed[passed - 1]
        return start_now if offset < end else end_now + offset - end

    def new_end(offset: int) -> int:
        passed = bisect_left(ends, offset)
        if passed < len(changed) and starts[passed] < offset:
            return changed[passed][3]
        return offset + changed[passed - 1][3] - ends[passed - 1] if passed else offset

    def moved(marks: Formatting, low: int, high: int) -> Iterator[Mark]:
        for mark in marks:
            start = min(max(new_start(mark.start), low), high)
            end = start if mark.start == mark.end else min(max(new_end(mark.end), start), high)
            inside = tuple(moved(mark.inside, start, end))
            if start < end or inside or (mark.kind in WORDLESS and mark.start == mark.end):
                yield replace(mark, start=start, end=end, inside=inside)
                low = end

    return tuple(moved(marks, 0, len(text)))


def changes(former: str, text: str) -> Iterator[Change]:
    """Line by line, and within a line that was only altered, word by word."""
    for start, end, start_now, end_now in _differences(former, text, _LINE):
        old, new = former[start:end], text[start_now:end_now]
        if "\n" in old or "\n" in new:
            yield start, end, start_now, end_now
        else:
            for low, high, low_now, high_now in _differences(old, new, _WORD):
                yield start + low, start + high, start_now + low_now, start_now + high_now


def _differences(former: str, text: str, part: re.Pattern[str]) -> Iterator[Change]:
    from rapidfuzz.distance import Indel

    old, new = part.findall(former), part.findall(text)
    old_starts, new_starts = _starts(old), _starts(new)
    low = low_now = 0
    too_long = max(len(old), len(new)) > MAX_COMPARED_PARTS
    for block in () if too_long else Indel.editops(old, new).as_matching_blocks():
        if block.size:
            if (low, low_now) != (block.a, block.b):
                yield old_starts[low], old_starts[block.a], new_starts[low_now], new_starts[block.b]
            low, low_now = block.a + block.size, block.b + block.size
    if (low, low_now) != (len(old), len(new)):
        yield old_starts[low], len(former), new_starts[low_now], len(text)


def _starts(parts: Sequence[str]) -> list[int]:
    return [0, *accumulate(map(len, parts))]


def _relabelled(marks: Formatting, edit: Callable[[str], str]) -> Formatting:
    """An address that the edit touches leads nowhere any more."""
    return tuple(
        replace(
            mark,
            inside=_relabelled(mark.inside, edit),
            label=mark.label and edit(mark.label),
            address=mark.address if mark.address and edit(mark.address) == mark.address else "",
        )
        for mark in marks
    )
