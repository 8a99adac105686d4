"""Whole posts for the thread page, and their beginnings for cards."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import nh3
from markupsafe import Markup

from threadseek.forum.text.debris import is_caption
from threadseek.forum.text.line_kinds import LAST_OWN_KIND
from threadseek.indexer.schema.documents import PostDocument
from threadseek.search.results import Span
from threadseek.search.web.prose.blocks import BlockWriter
from threadseek.search.web.prose.code import Highlighter
from threadseek.search.web.prose.inline import ELEMENTS, Source

SHOWN_CHARACTERS = 20_000  # of one post, until the reader asks for all of it
EXCERPT_CHARACTERS, EXCERPT_LINES = 700, 16
_LAST_WORD = re.compile(r"\s\S{0,200}\Z")

_CLEANER = nh3.Cleaner(
    tags={
        *ELEMENTS.values(), "a", "blockquote", "cite", "details", "div", "figure", "h2", "h3", "h4", "h5",
        "h6", "hr", "img", "li", "mark", "ol", "p", "pre", "span", "summary", "table", "tbody", "td", "th",
        "tr", "ul",
    },
    attributes={
        "*": {"class", "title", "tabindex"}, "a": {"href"}, "details": {"open"},
        "img": {"src", "alt", "loading"}, "ol": {"start", "type"},
    },
    url_schemes={"http", "https", "ftp", "mailto"},
    link_rel="nofollow ugc noreferrer",
)  # fmt: skip


class Renderer:
    """For the posts of one page. `spans` are the highlights, in a post's body."""

    def __init__(self, picture_hosts: Collection[str] = ()) -> None:
        self._picture_hosts = {host.lower() for host in picture_hosts}
        self._highlighter = Highlighter()

    def post(self, post: PostDocument, spans: Sequence[Span] = (), end: int | None = None) -> Markup:
        window = 0, len(post.body) if end is None else end
        return self._html(
            post, Source(post.body, spans, self._picture_hosts), window, 3 if post.parent_id else 2
        )

    def excerpt(self, post: PostDocument, window: Span, spans: Sequence[Span] = ()) -> Markup:
        html = self._html(post, Source(post.body, spans, brief=True), window, 3)
        goes_on = any(end > window[1] for _, end in _own_lines(post))
        return html + Markup('<p class="more">…</p>') if goes_on else html

    def _html(self, post: PostDocument, source: Source, window: Span, top_heading: int) -> Markup:
        writer = BlockWriter(source, post.line_kinds, window, self._highlighter, top_heading)
        return Markup(_CLEANER.clean(writer.write(post.formatting)))


def own_beginning(post: PostDocument, line: int = 0) -> Span:
    """The stretch in which the author's own text begins, from this line on."""
    lines = list(islice(_own_lines(post, line), EXCERPT_LINES))
    first = last = lines[0][0] if lines else 0
    room = EXCERPT_CHARACTERS
    for start, end in lines:
        if start - first > SHOWN_CHARACTERS:
            break
        if end - start > room:
            # A cut word or address would mislead.
            fitting = _LAST_WORD.sub("", " " + post.body[start : start + room])[1:]
            return first, start + len(fitting) if fitting else last
        room, last = room - (end - start), end
    return first, last


def _own_lines(post: PostDocument, first: int = 0) -> Iterator[Span]:
    start = 0
    for number, (line, kind) in enumerate(zip(post.body.split("\n"), post.line_kinds, strict=True)):
        if number >= first and int(kind) <= LAST_OWN_KIND and line.strip() and not is_caption(line):
            yield start, start + len(line)
        start += len(line) + 1
