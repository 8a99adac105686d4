"""Change a post's text, and keep its marks on the words that they were on."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import islice

from msgspec.structs import replace

from threadseek.forum.formatting import WORDLESS, Formatting, Mark, every_mark

MAX_COMPARED_PARTS = 20_000  # comparing takes quadratic time; all that follows counts as changed
_LINE = re.compile(r"[^\n]+")
_WORD = re.compile(r"\w+|\W")
_STAND_IN = re.compile("\ufffc(\\d{1,9})\ufffc")

Part = re.Match[str]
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
    changed = list(_changed_words(former, text))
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


def changed_lines(former: str, text: str) -> Iterator[Change]:
    """Each stretch runs from the end of a line that stayed to the start of the next such line."""
    return _differences(former, text, _LINE)


def _changed_words(former: str, text: str) -> Iterator[Change]:
    for start, end, start_now, end_now in changed_lines(former, text):
        for low, high, low_now, high_now in _differences(former[start:end], text[start_now:end_now], _WORD):
            yield start + low, start + high, start_now + low_now, start_now + high_now


def _differences(former: str, text: str, part: re.Pattern[str]) -> Iterator[Change]:
    low = low_now = 0
    for old, new in _common_parts(former, text, part):
        if former[low : old.start()] != text[low_now : new.start()]:
            yield low, old.start(), low_now, new.start()
        low, low_now = old.end(), new.end()
    if former[low:] != text[low_now:]:
        yield low, len(former), low_now, len(text)


def _common_parts(former: str, text: str, part: re.Pattern[str]) -> Iterator[tuple[Part, Part]]:
    from rapidfuzz.distance import Indel

    old, new = (list(islice(part.finditer(each), MAX_COMPARED_PARTS)) for each in (former, text))
    for block in Indel.editops([each[0] for each in old], [each[0] for each in new]).as_matching_blocks():
        yield from zip(old[block.a : block.a + block.size], new[block.b : block.b + block.size], strict=True)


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
