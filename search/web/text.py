"""Posts' plain text as HTML. Every character passes through `marked`, which escapes it."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from markupsafe import Markup, escape

from threadseek.forum.text.line_kinds import (
    ATTRIBUTION,
    CODE,
    FOREIGN_QUOTE,
    LAST_OWN_KIND,
    OWN,
    QUOTE,
    SIGNATURE,
)
from threadseek.search.present.snippets import opening
from threadseek.search.results import Span

FENCE = "```"
PREVIEW_CHARACTERS = 140
EXCERPT_CHARACTERS, EXCERPT_LINES = 700, 16
SHORT_QUOTATION = 240  # characters; a quotation this short says what is being answered, so it starts open

PARAGRAPH = re.compile(r"^[^\n]*\S[^\n]*(?:\n[^\S\n]*\S[^\n]*)*", re.MULTILINE)
# Mail has no fences. A console prompt, or lines set out in columns, still need a fixed-width font.
LAID_OUT = re.compile(r"^>|^\[1\] |\S {3,60}\S.{0,120}\n.{0,120}\S {3}", re.MULTILINE)
# An address is ASCII, as Japanese text follows one without a space.
ADDRESS = r"https?://(?:[\w\-.~:/?#@!$&*+,;=%]|\([\w\-.,%]*\))+(?<![.:?!*,;])"
INLINE = re.compile(rf"`([^`\n]+)`|{ADDRESS}", re.ASCII)
QUOTE_MARK = re.compile(r"[ \t]*[>＞] ?")


class Run(NamedTuple):
    """Consecutive lines that are shown as one block."""

    kind: int
    lines: list[Span]


def marked(text: str, spans: Sequence[Span], start: int = 0, end: int | None = None) -> Markup:
    """text[start:end], escaped, with the spans (sorted by their start) highlighted."""
    end = len(text) if end is None else end
    pieces: list[str] = []
    for index in range(bisect_right(spans, start, key=lambda span: span[1]), len(spans)):
        low, high = max(spans[index][0], start), min(spans[index][1], end)
        if low >= end:
            break
        if low < high:
            pieces += escape(text[start:low]), "<mark>", escape(text[low:high]), "</mark>"
            start = high
    return Markup("".join(pieces)) + text[start:end]


def inline(text: str, spans: Sequence[Span] = (), start: int = 0, end: int | None = None) -> Markup:
    """As `marked`, with web addresses linked and `code` set apart."""
    end = len(text) if end is None else end
    pieces = []
    for match in INLINE.finditer(text, start, end):
        pieces.append(marked(text, spans, start, match.start()))
        if match[1]:
            pieces.append(Markup("<code>{}</code>").format(marked(text, spans, *match.span(1))))
        else:
            link = Markup('<a href="{}" rel="nofollow ugc noreferrer">{}</a>')
            pieces.append(link.format(match[0], marked(text, spans, *match.span())))
        start = match.end()
    return Markup().join(pieces) + marked(text, spans, start, end)


def post_html(body: str, line_kinds: str, spans: Sequence[Span] = ()) -> Markup:
    blocks = {OWN: _paragraphs, CODE: _code, QUOTE: _quotation, SIGNATURE: _signature}
    return Markup().join(blocks[run.kind](body, spans, run.lines) for run in _runs(body, line_kinds))


def own_excerpt(body: str, line_kinds: str) -> tuple[str, str]:
    """How the author's own text begins, with its layout, and the kinds of its lines."""
    lines = zip(body.split("\n"), line_kinds, strict=True)
    own = [(line, kind) for line, kind in lines if int(kind) <= LAST_OWN_KIND]
    whole = "\n".join(line for line, _ in own).rstrip()
    text = "\n".join(whole[:EXCERPT_CHARACTERS].split("\n")[:EXCERPT_LINES])
    if len(text) < len(whole):
        text = re.sub(r"\s\S{0,30}\Z", "", text).rstrip() + " …"  # a cut word or address would mislead
    return text, "".join(kind for _, kind in own)


def _runs(body: str, line_kinds: str) -> Iterator[Run]:
    run, start = Run(OWN, []), 0
    lines = body.split("\n")
    for line, digit in zip_longest(lines, line_kinds[: len(lines)], fillvalue=str(OWN)):
        kind = int(digit)
        if kind in (FOREIGN_QUOTE, ATTRIBUTION) or (kind == SIGNATURE and QUOTE_MARK.match(line)):
            kind = QUOTE  # quoted mail folds as one, footers and all
        if kind != run.kind and (line.strip() or run.kind == CODE):  # blank lines do not split a quotation
            yield run
            run = Run(kind, [])
        run.lines.append((start, start + len(line)))
        start += len(line) + 1
    yield run


def _paragraphs(body: str, spans: Sequence[Span], lines: list[Span]) -> Markup:
    if not lines:
        return Markup()
    return Markup().join(
        _preformatted(marked(body, spans, *match.span()))
        if LAID_OUT.search(match[0])
        else Markup("<p>{}</p>").format(inline(body, spans, *match.span()))
        for match in PARAGRAPH.finditer(body, lines[0][0], lines[-1][1])
    )


def _code(body: str, spans: Sequence[Span], lines: list[Span]) -> Markup:
    # A line that opens and closes a fence holds code itself.
    kept = [line for line in lines if not re.fullmatch(rf"\s*{FENCE}+[\w+#-]*\s*", body[slice(*line)])]
    return _preformatted(Markup("\n").join(marked(body, spans, *line) for line in kept)) if kept else Markup()


def _preformatted(content: Markup) -> Markup:
    return Markup('<pre tabindex="0">{}</pre>').format(content)  # focusable, so that keys can scroll it


def _quotation(body: str, spans: Sequence[Span], lines: list[Span]) -> Markup:
    unmarked = [
        (mark.end() if (mark := QUOTE_MARK.match(body, *line)) else line[0], line[1]) for line in lines
    ]
    unmarked = [line for line in unmarked if body[slice(*line)].strip("> \t\r")]
    if not unmarked:
        return Markup()
    text = " ".join(body[slice(*line)].lstrip("> ") for line in unmarked)
    content = Markup("\n").join(inline(body, spans, *line) for line in unmarked)
    template = Markup(
        '<details class="quotation"{}><summary><span>{}</span></summary><blockquote>{}</blockquote></details>'
    )
    return template.format(
        " open" if len(text) <= SHORT_QUOTATION else "",
        opening(" ".join(text.split()), PREVIEW_CHARACTERS),
        content,
    )


def _signature(body: str, spans: Sequence[Span], lines: list[Span]) -> Markup:
    content = inline(body, spans, lines[0][0], lines[-1][1]).strip()
    return Markup('<details class="signature"><summary>Signature</summary><p>{}</p></details>').format(
        content
    )
