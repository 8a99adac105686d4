"""HTML to text. Discourse's quotations cite "TOPIC/NUMBER", which its importer turns into a post id."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from threadseek.forum.formatting import Kind
from threadseek.forum.importers.markup.text import NUMBERINGS, LimitError, Text, TextWriter, check_size

# The HTML5 algorithm is quadratic in open elements, in a tag's attributes and in unclosed formatting.
MAX_TAGS = 50_000
MAX_ATTRIBUTES = 1_000
_HARMLESS_CHARACTERS = 5_000
_QUOTED_VALUE = re.compile(r"""=\s*+(?:"[^"]*+"?|'[^']*+'?)""")
_TAG = re.compile(rf"<[a-zA-Z](?:[^=>]++|{_QUOTED_VALUE.pattern}|=)*+")
_FORMATTING = re.compile(
    r"(</?)([bisu]|big|code|em|font|nobr|small|strike|strong|tt)(?=[\s/>])", re.IGNORECASE
)

_UNSEEN = frozenset({"script", "style", "template", "svg", "noscript", "title", "button", "iframe"})
_UNSEEN_CLASSES = frozenset({"hidden", "footnote-backref", "poll-info"})
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_PARAGRAPHS = frozenset({"p", *_HEADINGS, "table", "details", "figure"})
_LINES = frozenset({"div", "dl", "dt", "dd", "tr", "summary", "section", "article", "header"})
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(_HEADINGS, "heading"),
    "b": "strong", "strong": "strong", "dt": "strong", "i": "emphasis", "em": "emphasis",
    "u": "underline", "ins": "underline", "s": "strike", "strike": "strike", "del": "strike",
    "sub": "subscript", "sup": "superscript", "code": "literal", "tt": "literal", "samp": "literal",
    "kbd": "key", "table": "table", "tr": "row", "details": "details", "summary": "summary",
}  # fmt: skip
_CLASS_KINDS: dict[str, Kind] = {
    "poll": "poll", "poll-title": "strong", "math": "literal", "math-container": "literal",
    "bbcode-b": "strong", "bbcode-i": "emphasis", "bbcode-u": "underline", "bbcode-s": "strike",
}  # fmt: skip
_LANGUAGE = re.compile(r"\blang(?:uage)?-(\S+)")
_SPACE = re.compile(r"[ \t\r\n\f]{2,}|[\t\r\n\f]")

Step = LexborNode | Callable[[], None]


def html_to_text(html: str, base_url: str = "") -> Text:
    """`base_url` completes relative links."""
    check_size(len(html))
    return _Converter(base_url).convert(_tamed(html) if len(html) > _HARMLESS_CHARACTERS else html)


def _tamed(html: str) -> str:
    if html.count("<") > MAX_TAGS:
        raise LimitError(f"more than {MAX_TAGS:,} HTML tags")
    for tag in _TAG.findall(html):
        if (
            len(tag) > MAX_ATTRIBUTES
            and len(re.split(r"[\s/]+", _QUOTED_VALUE.sub(" ", tag))) > MAX_ATTRIBUTES
        ):
            raise LimitError(f"more than {MAX_ATTRIBUTES:,} attributes in an HTML tag")
    return _FORMATTING.sub(r"\1x-\2", html)  # the algorithm leaves elements that it does not know alone


class _Converter:
    def __init__(self, base_url: str) -> None:
        self._base_url = base_url
        self._writer = TextWriter()
        self._after_bullet = False

    def convert(self, html: str) -> Text:
        body = LexborHTMLParser("<body>" + html).body
        steps: list[Step] = [body] if body else []
        while steps:
            step = steps.pop()
            if not isinstance(step, LexborNode):
                step()
            elif step.tag == "-text":
                self._words(step.text_content or "")
            else:
                steps.extend(reversed(self._enter(step)))
        return self._writer.finish()

    def _enter(self, node: LexborNode) -> list[Step]:
        """Write what opens the element, and return what follows: its children, then what closes it."""
        writer, tag = self._writer, (node.tag or "-").removeprefix("x-")
        if tag in _UNSEEN or tag.startswith("-"):
            return []
        attributes = node.attributes
        classes = (attributes.get("class") or "").split()
        if "hidden" in attributes or not _UNSEEN_CLASSES.isdisjoint(classes):
            return []
        children: list[Step] = list(node.iter(include_text=True))
        kind = _KINDS.get(tag)
        if classes and tag in ("div", "span"):
            kind = next(filter(None, map(_CLASS_KINDS.get, classes)), None)
        apart = self._end_paragraph if tag in _PARAGRAPHS else writer.end_line if tag in _LINES else None
        if apart:
            apart()
        if kind:
            writer.marks.open(kind, tag[1] if kind == "heading" else "")
            children.append(partial(writer.marks.close, kind))
        if apart:
            return [*children, apart]
        match tag:
            case "a" if "lightbox" in classes:  # around a smaller copy and its caption
                writer.picture(self._address(attributes.get("href")), attributes.get("title") or "")
                return []
            case "a" if not any(name.startswith(("mention", "hashtag")) for name in classes):
                target = self._address(attributes.get("href"))
                writer.open_link(target, "attachment" if "attachment" in classes else "link")
                return [*children, writer.close_link]
            case "br":
                writer.write("\n")
            case "hr":
                self._end_paragraph()
                writer.rule()
            case "ul":
                writer.open_list()
                return [*children, writer.close_list]
            case "ol":
                numbering, first = attributes.get("type") or "", attributes.get("start") or ""
                writer.open_list(
                    numbering if numbering in NUMBERINGS else "1",
                    int(first) if first.isdecimal() and len(first) < 9 else 1,
                )
                return [*children, writer.close_list]
            case "li":
                writer.open_item()
                self._after_bullet = True
                return [*children, writer.close_item, writer.end_line]
            case "td" | "th":
                writer.open_cell(tag == "th")
                return [*children, partial(writer.marks.close, "cell")]
            case "img" if "emoji" in classes:
                self._words(attributes.get("alt") or "")
            case "img" if "avatar" not in classes and attributes.get("width") not in ("0", "1"):
                writer.picture(self._address(attributes.get("src")), attributes.get("alt") or "")
            case "pre":
                for line_break in node.css("br"):
                    line_break.replace_with("\n")
                named = (each.attributes.get("class") or "" for each in (node, *node.iter()))
                language = _LANGUAGE.search(" ".join(named))
                writer.code(node.text(), language[1] if language else "")
                return []
            case "blockquote":
                writer.open_quote()
                return [*children, writer.close_quote]
            case "aside" if "onebox" in classes:  # a preview of another page, not the author's words
                link = node.css_first("a[href]")
                address = attributes.get("data-onebox-src") or (link.attributes["href"] if link else "")
                writer.end_line()
                writer.write(self._address(address) + "\n")
                return []
            case "aside" if "quote" in classes:
                return self._enter_discourse_quote(node)
        return children

    def _enter_discourse_quote(self, aside: LexborNode) -> list[Step]:
        writer, attributes = self._writer, aside.attributes
        parts = {child.tag: child for child in aside.iter()}
        title, quoted = parts.get("div"), parts.get("blockquote")
        author = attributes.get("data-username")
        if link := title.css_first("a[href]") if title else None:  # to the other topic that is quoted
            writer.end_line()
            writer.write_as("link", f"{link.text().strip()} ({self._address(link.attributes['href'])})")
        elif title and not author:
            author = title.text().strip().removesuffix(":")
        topic, number = attributes.get("data-topic"), attributes.get("data-post")
        writer.open_quote(author, f"{topic}/{number}" if topic and number else None)
        return [*(quoted.iter(include_text=True) if quoted else ()), writer.close_quote]

    def _words(self, text: str) -> None:
        if "  " in text or not text.isprintable():  # much quicker than the pattern
            text = _SPACE.sub(" ", text)
        if self._after_bullet or self._writer.at_line_start:
            text = text.lstrip(" ")
        if text:
            self._writer.write(text)
            self._after_bullet = False

    def _end_paragraph(self) -> None:
        if not self._after_bullet:
            self._writer.write("\n\n")

    def _address(self, href: str | None) -> str:
        if href and not href.lstrip().lower().startswith(("#", "javascript:", "data:")):
            with suppress(ValueError):
                return urljoin(self._base_url, href)
        return ""
