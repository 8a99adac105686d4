"""What runs within a line: emphasis, links, code, pictures and emoji."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from markupsafe import escape

from threadseek.forum.formatting import Mark, every_mark
from threadseek.forum.text.debris import PICTURE, SHORTCODE, is_caption, with_emoji
from threadseek.search.results import Span
from threadseek.search.web.display import web_address
from threadseek.search.web.text import marked

ELEMENTS = {
    "strong": "strong", "emphasis": "em", "underline": "u", "strike": "s",
    "subscript": "sub", "superscript": "sup", "literal": "code", "key": "kbd",
}  # fmt: skip
MAX_ADDRESS_CHARACTERS = 4_000
# An address is ASCII, as Japanese text follows one without a space.
ADDRESS = r"(?a:https?://(?:[\w\-.~:/?#@!$&*+,;=%]|\([\w\-.,%]*\))+(?<![.:?!*,;]))"
TYPED = re.compile(
    rf"`(?P<code>[^`\n]+)`|(?P<address>{ADDRESS})|(?P<picture>{PICTURE.pattern})|{SHORTCODE.pattern}"
)
NO_LABEL = re.compile(r"image|img|picture|alt text|enter image description here", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Source:
    """A post's text, and how it is to be shown."""

    body: str
    spans: Sequence[Span]
    picture_hosts: Collection[str] = ()
    brief: bool = False  # on a card: the author's own words, without debris

    def text(self, start: int, end: int) -> str:
        return str(marked(self.body, self.spans, start, end))

    def spans_in(self, start: int, end: int) -> Iterator[Span]:
        for at in range(bisect_right(self.spans, start, key=lambda span: span[1]), len(self.spans)):
            if self.spans[at][0] >= end:
                break
            yield max(self.spans[at][0], start), min(self.spans[at][1], end)

    def picture(self, label: str, address: str) -> str:
        label = "" if NO_LABEL.fullmatch(label) else label
        if web_address(address) and self._may_load(address):
            image = f'<img src="{escape(address)}" alt="{escape(label or "Picture")}" loading="lazy">'
            return f'<a href="{escape(address)}">{image}</a>'
        return _named("picture", address, str(escape(f"Picture: {label}" if label else "Picture")))

    def _may_load(self, address: str) -> bool:
        with suppress(ValueError):
            return not self.brief and urlsplit(address).netloc.lower() in self.picture_hosts
        return False


class InlineWriter:
    """Writes the lines of one stretch of text. They must be asked for in order."""

    def __init__(self, source: Source, marks: Sequence[Mark]) -> None:
        self._source, self._body = source, source.body
        self._marks = marks
        self._wordless = deque(
            mark for mark in every_mark(marks) if mark.start == mark.end and not mark.inside
        )

    def line(self, start: int, end: int) -> str:
        if not self._marks and is_caption(caption := self._body[start:end]):
            return (
                ""
                if self._source.brief
                else f'<span class="picture" title="{escape(caption)}">Picture</span>'
            )
        pieces: list[str] = []
        while self._wordless and self._wordless[0].start <= end:
            mark = self._wordless.popleft()
            before = self._stretch(self._marks, start, mark.start)
            pieces += before and before + " ", self._point(mark)
            start = max(start, mark.start)
        return "".join(pieces) + self._stretch(self._marks, start, end)

    def rest(self) -> str:
        """The pictures that no line had."""
        return "".join(self._point(self._wordless.popleft()) for _ in range(len(self._wordless)))

    def has_marks(self, start: int, end: int) -> bool:
        at = bisect_right(self._marks, start, key=lambda mark: mark.end)
        return at < len(self._marks) and self._marks[at].start < end

    def _point(self, mark: Mark) -> str:
        if mark.kind == "attachment":
            return _named("attachment", mark.address, "Attachment")
        return self._source.picture(mark.label, mark.address) if mark.kind == "picture" else ""

    def _stretch(self, marks: Sequence[Mark], start: int, end: int, verbatim: bool = False) -> str:
        """Within a link or code, which is `verbatim`, nothing more is made of the text."""
        plain = self._source.text if verbatim else self._typed
        pieces: list[str] = []
        for at in range(bisect_right(marks, start, key=lambda mark: mark.end), len(marks)):
            low, high = max(marks[at].start, start), min(marks[at].end, end)
            if low >= end:
                break
            if low < high:
                pieces += plain(start, low), self._mark(marks[at], low, high, verbatim)
                start = high
        return "".join(pieces) + (plain(start, end) if start < end else "")

    def _mark(self, mark: Mark, start: int, end: int, verbatim: bool) -> str:
        if element := ELEMENTS.get(mark.kind):
            verbatim |= mark.kind in ("literal", "key")
            return f"<{element}>{self._stretch(mark.inside, start, end, verbatim)}</{element}>"
        address, words_end = (mark.address, mark.end) if mark.address else self._address_in(mark)
        if mark.kind == "link" and not _is_linkable(address):
            return self._stretch(mark.inside, start, end, verbatim)
        if not (words := self._stretch(mark.inside, start, min(end, words_end), True)):
            return ""
        if mark.kind == "attachment":
            return _named("attachment", address, words)
        # The words may claim any address, so the real one is at hand.
        return f'<a href="{escape(address)}" title="{escape(address)}">{words}</a>'

    def _address_in(self, mark: Mark) -> tuple[str, int]:
        """Of "words (address)" or a bare address; and where the words end."""
        space = self._body.rfind(" ", max(mark.start, mark.end - MAX_ADDRESS_CHARACTERS), mark.end)
        last = self._body[max(space + 1, mark.start) : mark.end][:MAX_ADDRESS_CHARACTERS]
        if last.startswith("(") and last.endswith(")") and (":" in last or last.startswith("(/")):
            return last[1:-1], mark.end if space < 0 else space
        return last if space < 0 else "", mark.end

    def _typed(self, start: int, end: int) -> str:
        """Plain text has marks of its own: `code`, bare addresses, and names for emoji."""
        pieces: list[str] = []
        text = self._source.text
        for found in TYPED.finditer(self._body, start, end):
            if found["code"]:
                made = f"<code>{text(*found.span('code'))}</code>"
            elif found["address"]:
                made = f'<a href="{escape(found[0])}">{text(*found.span())}</a>'
            elif found["picture"]:
                label, _, address = found[0].removeprefix("!")[1:-1].partition("](")
                label = "" if label.startswith("cid:") else label.removeprefix("image: ").partition("|")[0]
                made = "" if self._source.brief else self._source.picture(label, address)
            elif (emoji := with_emoji(found[0])) != found[0]:
                made = escape(emoji)
            else:
                continue
            pieces += text(start, found.start()), made
            start = found.end()
        return "".join(pieces) + text(start, end)


def _is_linkable(address: str) -> bool:
    return address.lower().startswith(("http://", "https://", "ftp://", "mailto:"))


def _named(kind: str, address: str, content: str) -> str:
    if web_address(address):
        return f'<a class="{kind}" href="{escape(address)}">{content}</a>'
    return f'<span class="{kind}">{content}</span>'
