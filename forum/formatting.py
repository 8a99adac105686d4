"""How a post was formatted: marks on stretches of its plain text.

The words are stored once, in `body`. A mark has none of its own but a picture's label and address, so what is
taken out of a body is gone from the formatted post too.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

MAX_DEPTH = 32  # of marks within marks; what lies deeper keeps its plain form

Kind = Literal[
    "strong", "emphasis", "underline", "strike", "subscript", "superscript", "literal", "key",
    "link", "attachment", "picture",
    "quote", "attribution", "code", "heading", "list", "item", "table", "row", "cell",
    "details", "summary", "poll", "figure", "rule",
]  # fmt: skip
# These run within a line of text, and hold only their like. All others stand on lines of their own.
INLINE = frozenset({
    "strong", "emphasis", "underline", "strike", "subscript", "superscript", "literal", "key",
    "link", "attachment", "picture",
})  # fmt: skip
WORDLESS = frozenset({"picture", "figure", "rule", "cell", "attachment"})  # these may be on no text at all


class Mark(msgspec.Struct, array_like=True, omit_defaults=True, frozen=True, gc=False):
    """`body[start:end]` is of this kind. Marks are in reading order, and do not overlap."""

    kind: Kind
    start: int
    end: int
    inside: tuple["Mark", ...] = ()
    label: str = ""  # a picture's words, code's language, a heading's level, a list's numbering, or "head"
    address: str = ""  # of a picture or an attachment; a link's is in the text


Formatting = tuple[Mark, ...]


def every_mark(marks: Sequence[Mark]) -> Iterator[Mark]:
    for mark in marks:
        yield mark
        yield from every_mark(mark.inside)


def fits(marks: Sequence[Mark], start: int, end: int, depth: int = MAX_DEPTH) -> bool:
    """Whether the marks lie in order within this stretch, and so does all that is inside them."""
    for mark in marks:
        if not (depth and start <= mark.start <= mark.end <= end):
            return False
        if not fits(mark.inside, mark.start, mark.end, depth - 1):
            return False
        start = mark.end
    return True
