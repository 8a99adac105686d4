"""A post's marked blocks: quotations, code, headings, lists, tables, polls and pictures."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from threadseek.forum.formatting import INLINE, Mark
from threadseek.forum.text.line_kinds import LAST_OWN_KIND, OWN, QUOTE
from threadseek.search.results import Span
from threadseek.search.web.prose.code import Highlighter
from threadseek.search.web.prose.flow import FENCE, MAX_QUOTE_LEVELS, Flow, code_block, folded
from threadseek.search.web.prose.inline import InlineWriter, Source

BULLET = re.compile(r"(?:-|([0-9]{1,9})\.)(?: |$)", re.MULTILINE)
MARGIN = re.compile(r"> ?")
NUMBERINGS = ("1", "a", "A", "i", "I")
PARTS = {
    "list": ("item", "<li>{}</li>"),
    "table": ("row", "<tr><td>{}</td></tr>"),
    "row": ("cell", "<td>{}</td>"),
}


class BlockWriter:
    """Writes the `window` of one post. In its methods, `depth` is the number of quotations that are open."""

    def __init__(
        self, source: Source, line_kinds: str, window: Span, highlighter: Highlighter, top_heading: int
    ) -> None:
        self._source, self._body, self._highlighter = source, source.body, highlighter
        self._start, self._end = window
        self._kinds = line_kinds[source.body.count("\n", 0, self._start) :]
        lines = source.body[self._start : self._end].split("\n")
        self._line_starts = list(accumulate((len(line) + 1 for line in lines), initial=self._start))
        self._top_heading = top_heading
        self._headings: list[str] = []  # the author's levels above the present place

    def write(self, marks: Sequence[Mark]) -> str:
        return self._content(Mark("quote", 0, len(self._body), tuple(marks)), 0, by_kind=True)

    def _content(self, parent: Mark, depth: int, start: int | None = None, by_kind: bool = False) -> str:
        part, stray = PARTS.get(parent.kind, (None, "{}"))
        pieces = []
        for low, high, inline, block in self._stretches(parent, start):
            only_lines = part and not inline and not self._body[low:high].strip("|> \n")
            if not only_lines and (text := self._flow(low, high, inline, depth, by_kind)):
                pieces.append(stray.format(text))
            if block and block.kind == part:
                pieces.append(self._part(block, depth))
            elif block and (html := self._block(block, depth)):
                pieces.append(stray.format(html))
        return "".join(pieces)

    def _stretches(
        self, parent: Mark, start: int | None
    ) -> Iterator[tuple[int, int, list[Mark], Mark | None]]:
        """The text before each block within the window, with its inline marks, and that block."""
        low, high = max(start or parent.start, self._start), min(parent.end, self._end)
        inline: list[Mark] = []
        for mark in parent.inside:
            if mark.start > self._end or mark.start == self._end < mark.end:
                break
            if mark.end < self._start or mark.start < self._start == mark.end:
                continue
            if mark.kind in INLINE:
                inline.append(mark)
            else:
                yield low, mark.start, inline, mark
                low, inline = max(low, mark.end), []
        yield low, high, inline, None

    def _flow(self, start: int, end: int, marks: Sequence[Mark], depth: int, by_kind: bool) -> str:
        if not marks and not self._body[start:end].strip():
            return ""
        inline, lines = InlineWriter(self._source, marks), self._lines(start, end, depth)
        flow = Flow(self._source, inline, self._highlighter)
        text = (
            flow.by_kind(lines, [self._kind(line[0]) for line in lines])
            if by_kind
            else flow.plain(lines, depth)
        )
        return text + ((rest := inline.rest()) and f"<p>{rest}</p>")

    def _block(self, mark: Mark, depth: int) -> str:
        match mark.kind:
            case "quote":
                return self._quotation(mark, depth)
            case "code":
                lines = self._lines(mark.start, mark.end, depth)
                code = [line for line in lines if not FENCE.fullmatch(self._body, *line)]
                return code_block(self._source, self._highlighter, code, mark.label)
            case "figure":
                return f"<figure>{self._source.picture(mark.label, mark.address)}</figure>"
            case "rule":
                return "<hr>"
            case "heading":
                level = self._heading_level(mark.label)
                return f"<h{level}>{self._one_line(mark, depth)}</h{level}>"
            case "attribution":
                return f"<p><cite>{self._one_line(mark, depth)}</cite></p>"
            case "details" if mark.inside and (mark.inside[0].kind, mark.inside[0].start) == (
                "summary",
                mark.start,
            ):
                summary, rest = mark.inside[0], mark.inside[1:]
                content = self._content(Mark("details", summary.end, mark.end, rest), depth)
                return f"<details><summary>{self._one_line(summary, depth)}</summary>{content}</details>"
            case "item":  # outside any list
                return f"<ul>{self._part(mark, depth)}</ul>"
        content = self._content(mark, depth)
        match mark.kind:
            case "list" if mark.label in NUMBERINGS:
                first = BULLET.match(self._body, max(mark.start, self._start))
                return f'<ol type="{mark.label}" start="{(first and first[1]) or 1}">{content}</ol>'
            case "list":
                return f"<ul>{content}</ul>"
            case "table":
                return f'<div class="table" tabindex="0"><table>{content}</table></div>'
            case "row":  # outside any table
                return f"<table><tr>{content}</tr></table>"
            case "poll":
                return f'<div class="poll"><p class="label">Poll</p>{content}</div>'
            case "details":
                return f"<details><summary>Spoiler</summary>{content}</details>"
        return content

    def _part(self, mark: Mark, depth: int) -> str:
        if mark.kind == "item":
            bullet = BULLET.match(self._body, mark.start, mark.end)
            return f"<li>{self._content(mark, depth, bullet.end() if bullet else None)}</li>"
        element = (
            "tr" if mark.kind == "row" else "th" if mark.label == "head" and mark.start < mark.end else "td"
        )
        return f"<{element}>{self._content(mark, depth)}</{element}>"

    def _quotation(self, mark: Mark, depth: int) -> str:
        """One that repeats another post may be folded. What the author set off for other reasons is not."""
        kinds = (
            {self._kind(start) for start, _ in self._lines(mark.start, mark.end, 0)} if not depth else set()
        )
        repeats = QUOTE in kinds or any(part.kind == "attribution" for part in mark.inside[:1])
        if self._source.brief and (repeats or max(kinds, default=OWN) > LAST_OWN_KIND):
            return ""
        if not (content := self._content(mark, depth + 1)) or depth >= MAX_QUOTE_LEVELS:
            return content and f'<blockquote class="deep">{content}</blockquote>'
        if depth or not repeats:
            return f"<blockquote>{content}</blockquote>"
        return folded(self._body[mark.start : min(mark.end, self._end)], content)

    def _one_line(self, mark: Mark, depth: int) -> str:
        inline = InlineWriter(self._source, list(_inline_marks(mark.inside)))
        lines = self._lines(mark.start, mark.end, depth)
        return " ".join(inline.line(*line) for line in lines).strip() + inline.rest()

    def _heading_level(self, written: str) -> int:
        """Below the page's own headings, and with no level skipped."""
        self._headings = [*(level for level in self._headings if level < written), written]
        return min(self._top_heading + len(self._headings) - 1, 6)

    def _lines(self, start: int, end: int, depth: int) -> list[Span]:
        """Without the marks of the quotations that they are in."""
        start, end, lines = max(start, self._start), min(end, self._end), []
        for line in self._body[start:end].split("\n"):
            low, high = start, start + len(line)
            for _ in range(depth if self._body[start - 1 : start] in ("", "\n") else 0):
                low = margin.end() if (margin := MARGIN.match(self._body, low, high)) else low
            lines.append((low, high))
            start = high + 1
        return lines

    def _kind(self, offset: int) -> int:
        line = bisect_right(self._line_starts, offset) - 1
        return int(self._kinds[line]) if line < len(self._kinds) else OWN


def _inline_marks(marks: Sequence[Mark]) -> Iterator[Mark]:
    for mark in marks:
        if mark.kind in INLINE:
            yield mark
        elif mark.kind == "figure":
            yield Mark("picture", mark.start, mark.start, (), mark.label, mark.address)
        else:
            yield from _inline_marks(mark.inside)
