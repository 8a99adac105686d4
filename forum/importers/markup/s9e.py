"""The XML in which phpBB 3.2 and later store a post (s9e\\TextFormatter), to text.

It is scanned for tags rather than parsed: no entity can be declared, and a post that its column cut short
is still read.
"""

import re

from threadseek.forum.importers.markup.bbcode import (
    CODE_TAGS,
    HIDDEN_TAG,
    PICTURE_TAGS,
    unescaped,
    without_hidden,
)
from threadseek.forum.importers.markup.text import Text, TextWriter, check_size

_TAG = re.compile(r"<(/?)([\w:-]++)([^<>]*+)>")
_ATTRIBUTE = re.compile(r' (\w++)="([^"]*+)"')
_TYPED_MARKUP = re.compile(r"<([se])>[^<]*+</\1>")  # such as <s>[b]</s>
_LINE_BREAK = re.compile(r"<br/>\n?")


def is_s9e(stored: str) -> bool:
    return stored.startswith(("<r>", "<t>", "<r ", "<t "))


def s9e_to_text(xml: str) -> Text:
    check_size(len(xml))
    writer = TextWriter()
    first, *pieces = _TAG.split(_LINE_BREAK.sub("\n", _TYPED_MARKUP.sub("", xml)))
    writer.write(unescaped(first))
    dropped: list[str] = []  # the open elements whose content is not shown
    code: list[str] | None = None
    for closing, element, attributes, following in zip(*[iter(pieces)] * 4, strict=True):
        name = element.lower()
        if attributes.endswith("/"):
            pass
        elif name in PICTURE_TAGS or HIDDEN_TAG.fullmatch(name):
            if not closing:
                dropped.append(name)
            elif dropped[-1:] == [name]:
                dropped.pop()
        elif dropped:
            pass
        elif name in CODE_TAGS:
            writer.code("".join(code or ()))
            code = None if closing else []
        elif code is None:
            _write_element(writer, name, bool(closing), attributes)
        if dropped or (name in ("list", "li") and following.isspace()):
            continue
        (writer.write if code is None else code.append)(unescaped(following))
    writer.code("".join(code or ()))
    text = writer.finish()
    return Text(without_hidden(text.body).strip(), text.cites)  # some add-ons leave their tags unparsed


def _write_element(writer: TextWriter, name: str, closing: bool, attributes: str) -> None:
    if name in ("list", "li"):
        writer.end_line()
        writer.write("- " if name == "li" and not closing else "")
    elif name in ("quote", "url"):
        values = {key: unescaped(value) for key, value in _ATTRIBUTE.findall(attributes)}
        if closing:
            (writer.close_quote if name == "quote" else writer.close_link)()
        elif name == "quote":
            writer.open_quote(values.get("author"), values.get("post_id"))
        else:
            writer.open_link(values.get("url", ""))
