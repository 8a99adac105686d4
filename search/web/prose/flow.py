"""Text between marked blocks, or a whole plain post: its paragraphs, code, quotations and signature."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from markupsafe import escape

from threadseek.forum.text.debris import without_debris
from threadseek.forum.text.line_kinds import ATTRIBUTION, CODE, FOREIGN_QUOTE, OWN, QUOTE, SIGNATURE
from threadseek.search.present.snippets import opening
from threadseek.search.results import Span
from threadseek.search.web.prose.code import Highlighter
from threadseek.search.web.prose.inline import InlineWriter, Source
from threadseek.search.web.prose.unfenced import unfenced
from threadseek.search.web.prose.wrapping import soft_breaks

PREVIEW_CHARACTERS = 140
SHORT_QUOTATION = 240  # characters; a quotation this short says what is being answered, so it starts open
MAX_QUOTE_LEVELS = 6  # deeper ones keep their marks, so that text keeps its width on a phone

FENCE = re.compile(r"\s*```+([\w+#-]*)\s*")
QUOTE_MARK = re.compile(r"[ \t]*(?!>>\d|＞＞\d)[>＞] ?")  # >>119 names a post
# Lines set out in columns need a fixed-width font.
COLUMNS = re.compile(r"\S {3,60}\S.{0,120}\n.{0,120}\S {3,60}\S")


def folded(text: str, content: str, stays_open: bool = False) -> str:
    """A quotation, with its `text` for a preview."""
    words = " ".join(" ".join(line.lstrip("> ") for line in without_debris(text).split("\n")).split())
    state = " open" if stays_open or len(words) <= SHORT_QUOTATION else ""
    preview = escape(opening(words, PREVIEW_CHARACTERS) or "Quotation")
    return (
        f'<details class="quotation"{state}><summary><span>{preview}</span></summary>'
        f"<blockquote>{content}</blockquote></details>"
    )


def code_block(source: Source, highlighter: Highlighter, lines: Sequence[Span], language: str = "") -> str:
    code, spans, size = [], [], 0
    for start, end in lines:
        code.append(source.body[start:end].removesuffix("\r"))
        spans += [(low - start + size, high - start + size) for low, high in source.spans_in(start, end)]
        size += len(code[-1]) + 1
    content = highlighter.html("\n".join(code), language.lower(), spans)
    # Focusable, so that keys can scroll it.
    return f'<pre tabindex="0"><code>{content}</code></pre>' if content.strip() else ""


class Flow:
    def __init__(self, source: Source, inline: InlineWriter, highlighter: Highlighter) -> None:
        self._source, self._body, self._inline, self._highlighter = source, source.body, inline, highlighter

    def by_kind(self, lines: Sequence[Span], kinds: Sequence[int]) -> str:
        pieces: list[str] = []
        for kind, run in self._runs(lines, kinds):
            members = [lines[at] for at in run]
            if kind in (OWN, CODE):
                pieces.append(self.plain(members))
            elif self._source.brief:
                for line in members:
                    self._inline.line(*line)  # its pictures go with it
            elif kind == SIGNATURE:
                content = "\n".join(self._inline.line(*line) for line in members).strip()
                pieces.append(
                    f'<details class="signature"><summary>Signature</summary><p>{content}</p></details>'
                )
            else:
                pieces.append(self._quotation(members, [kinds[at] for at in run]))
        return "".join(pieces)

    def plain(self, lines: Sequence[Span], level: int = 0) -> str:
        """`level` is the number of quotations around these lines."""
        pieces, first, opened = [], 0, None
        for at, line in enumerate(lines):
            if fence := FENCE.fullmatch(self._body, *line):
                above = lines[first:at]
                pieces.append(self._code(above, opened[1]) if opened else self._unfenced(above, level))
                first, opened = at + 1, None if opened else fence
        rest = lines[first:]
        return "".join(pieces) + (self._code(rest, opened[1]) if opened else self._unfenced(rest, level))

    def _runs(self, lines: Sequence[Span], kinds: Sequence[int]) -> Iterator[tuple[int, range]]:
        current, first = OWN, 0
        for at, kind in enumerate(kinds):
            if kind in (FOREIGN_QUOTE, ATTRIBUTION) or (kind == SIGNATURE and self._mark(lines[at])):
                kind = QUOTE  # quoted mail folds as one, footers and all
            kind = OWN if kind == CODE else kind
            if kind != current and self._text(lines[at]).strip():  # blank lines do not split a quotation
                yield current, range(first, at)
                current, first = kind, at
        yield current, range(first, len(lines))

    def _quotation(self, lines: Sequence[Span], kinds: Sequence[int]) -> str:
        # Below a top-posted reply the earlier mail has no marks, and what has them is older still.
        first_marked = next((at for at, line in enumerate(lines) if self._mark(line)), 0)
        copied = sum(
            kinds[at] != ATTRIBUTION and bool(self._text(lines[at]).strip()) for at in range(first_marked)
        )
        inner = lines if copied > 2 else [self._unmarked(line) for line in lines]
        content = self.plain(inner, 1)
        return content and folded("\n".join(map(self._text, inner)), content)

    def _unfenced(self, lines: Sequence[Span], level: int) -> str:
        # A line with formatting is not code, whatever it looks like.
        texts = ["Some words." if self._inline.has_marks(*line) else self._text(line) for line in lines]
        pieces: list[str] = []
        done = 0
        for first, last in unfenced(texts):
            pieces += self._quoted_or_not(lines[done:first], level), self._code(lines[first:last])
            done = last
        return "".join(pieces) + self._quoted_or_not(lines[done:], level)

    def _quoted_or_not(self, lines: Sequence[Span], level: int) -> str:
        pieces: list[str] = []
        for quoted, run in groupby(lines, lambda line: level < MAX_QUOTE_LEVELS and bool(self._mark(line))):
            if quoted:
                content = self.plain([self._unmarked(line) for line in run], level + 1)
                pieces.append(content and f"<blockquote>{content}</blockquote>")
            else:
                paragraphs = groupby(run, lambda line: bool(self._text(line).strip()))
                pieces += [self._paragraph(list(members)) for written, members in paragraphs if written]
        return "".join(pieces)

    def _paragraph(self, lines: Sequence[Span]) -> str:
        texts = [self._text(line) for line in lines]
        if not self._inline.has_marks(lines[0][0], lines[-1][1]) and COLUMNS.search("\n".join(texts)):
            return self._code(lines, "text")
        pieces: list[str] = []
        for (start, _), text, soft in zip(lines, texts, [False, *soft_breaks(texts)], strict=True):
            indent = len(text) - len(text.lstrip()) if soft else 0
            pieces += " " if soft else "\n", self._inline.line(start + indent, start + len(text.rstrip()))
        content = "".join(pieces).strip("\n")
        return content and f"<p>{content}</p>"

    def _code(self, lines: Sequence[Span], language: str = "") -> str:
        return code_block(self._source, self._highlighter, lines, language)

    def _text(self, line: Span) -> str:
        return self._body[line[0] : line[1]]

    def _mark(self, line: Span) -> re.Match[str] | None:
        return QUOTE_MARK.match(self._body, *line)

    def _unmarked(self, line: Span) -> Span:
        return (mark.end(), line[1]) if (mark := self._mark(line)) else line
