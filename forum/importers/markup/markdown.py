"""Markdown to text, by way of HTML."""

import re

from markdown_it import MarkdownIt

from threadseek.forum.importers.markup.html import html_to_text
from threadseek.forum.importers.markup.text import Text, TextWriter, check_size
from threadseek.forum.limits import MAX_QUOTE_NESTING

# Forums keep a typed line break, and show List<String> as typed. The parser drops what lies past its own
# nesting limit without a word, so that limit is set just past ours.
_MARKDOWN = MarkdownIt(
    "commonmark", {"html": False, "breaks": True, "maxNesting": MAX_QUOTE_NESTING + 2}
).enable(["table", "strikethrough"])
# Past these the parser takes too long, and the text stays as typed, which is close to our form anyway.
MAX_PARSED_CHARACTERS = 100_000
MAX_PARSED_BRACKETS = 2_000
_MAY_BE_MARKUP = re.compile(r"[\\`*_\[<>&#|~\t\r\0]|  |^[-+= ]|^\d+[.)]", re.MULTILINE)


def markdown_to_text(markdown: str) -> Text:
    check_size(len(markdown))
    affordable = len(markdown) <= MAX_PARSED_CHARACTERS and markdown.count("[") <= MAX_PARSED_BRACKETS
    if affordable and _MAY_BE_MARKUP.search(markdown):
        return html_to_text(_MARKDOWN.render(markdown))
    writer = TextWriter()  # most comments are plain prose, and the parser is slow
    writer.write(markdown)
    return writer.finish()
