"""The XML in which phpBB 3.2 and later store a post (s9e\\TextFormatter), to text.

It is scanned for tags rather than parsed: no entity can be declared, and a post that its column cut short
is still read.
"""

import re

from threadseek.forum.importers.markup.bbcode import (
    ATTACHMENT_TAGS,
    CODE_TAGS,
    HIDDEN_TAG,
    PICTURE_TAGS,
    unescaped,
    without_hidden,
)
from threadseek.forum.importers.markup.extras import NO_FILES, Files, with_attachments
from threadseek.forum.importers.markup.layout_tags import code_language, write_layout_tag
from threadseek.forum.importers.markup.text import Attachment, Text, TextWriter, check_size

_TAG = re.compile(r"<(/?)([\w:-]++)([^<>]*+)>")
_ATTRIBUTE = re.compile(r' (\w++)="([^"]*+)"')
_TYPED_MARKUP = re.compile(r"<([se])>[^<]*+</\1>")  # such as <s>[b]</s>
_LINE_BREAK = re.compile(r"<br/>\n?")


def is_s9e(stored: str) -> bool:
    return stored.startswith(("<r>", "<t>", "<r ", "<t "))


def s9e_to_text(xml: str, files: Files = NO_FILES) -> Text:
    check_size(len(xml))
    writer = TextWriter()
    first, *pieces = _TAG.split(_LINE_BREAK.sub("\n", _TYPED_MARKUP.sub("", xml)))
    writer.write(unescaped(first))
    dropped: list[str] = []  # the open elements whose content is not shown
    code: list[str] | None = None
    language, placed = "", set()
    for closing, element, attributes, following in zip(*[iter(pieces)] * 4, strict=True):
        # In lower case, <i> is white space that the forum ignores.
        name = "" if element == "i" else element.lower()
        is_file = name in PICTURE_TAGS or name in ATTACHMENT_TAGS
        if is_file and not closing:
            values = _values(attributes)
            placed.add(file_name := values.get("filename", ""))
            if not dropped and name in PICTURE_TAGS:
                writer.picture(values.get("src") or values.get("url", ""))
            elif not dropped:
                writer.attachment(files.get(file_name) or Attachment(file_name))
        if attributes.endswith("/"):
            if name == "hr" and not dropped:
                writer.rule()
        elif is_file or HIDDEN_TAG.fullmatch(name):
            if not closing:
                dropped.append(name)
            elif dropped[-1:] == [name]:
                dropped.pop()
        elif dropped:
            pass
        elif name in CODE_TAGS:
            writer.code("".join(code or ()), language)
            code, language = None if closing else [], code_language(name, _values(attributes).get("lang", ""))
        elif code is None:
            _write_element(writer, name, bool(closing), attributes)
        if dropped or (following.isspace() and name in ("list", "li", "table", "tr", "td", "th")):
            continue
        (writer.write if code is None else code.append)(unescaped(following))
    writer.code("".join(code or ()), language)
    # Some add-ons leave their tags unparsed.
    text = writer.finish().edited(lambda body: without_hidden(body).strip())
    return with_attachments(text, [file for name, file in files.items() if name not in placed])


def _write_element(writer: TextWriter, name: str, closing: bool, attributes: str) -> None:
    values = _values(attributes)
    if name not in ("quote", "url"):
        write_layout_tag(writer, name, closing, values.get("type") or values.get(name, ""))
    elif closing:
        (writer.close_quote if name == "quote" else writer.close_link)()
    elif name == "quote":
        writer.open_quote(values.get("author"), values.get("post_id"))
    else:
        writer.open_link(values.get("url", ""))


def _values(attributes: str) -> dict[str, str]:
    return {key: unescaped(value) for key, value in _ATTRIBUTE.findall(attributes)} if attributes else {}
