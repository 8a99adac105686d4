"""The words of a mail: its readable MIME parts, decoded as mail clients do."""

import email.message
import html
import re
from collections.abc import Iterator
from contextlib import suppress

import webencodings

from threadseek.forum.importers.markup.text import Text, joined

# Clients read these labels as supersets, which Python keeps under other names.
WIDER_CODECS = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}
NOT_PROSE = ("text/calendar", "text/vcard", "text/x-vcard", "text/rtf", "text/rfc822-headers")
ENRICHED_TYPES = ("text/enriched", "text/richtext")
QUOTE_MARKS = re.compile(r"(?:> ?)*")
ENRICHED_TOKEN = re.compile(r"(<<|</?[\w-]{1,60}>|\n+)")
ENRICHED_AS_HTML = {
    "<<": "&lt;",
    "<lt>": "&lt;",
    "<nl>": "<br>",
    "<excerpt>": "<blockquote>",
    "</excerpt>": "</blockquote>",
    **{
        f"<{end}{name}>": f"<{end}{name[0]}>" for name in ("bold", "italic", "underline") for end in ("", "/")
    },
}


def decode(data: bytes, label: str | None, fallback: str) -> str:
    """`fallback` is for text with no label, or one that nobody knows."""
    label = (label or "").partition("*")[0]  # an encoded word may add its language
    if "ascii" in label:  # often wrongly, as the client's default
        with suppress(UnicodeError):
            return data.decode(fallback)
        if fallback != "utf-8":
            label = ""
    known = webencodings.lookup(label) if label.isascii() else None
    if known and known.name not in ("replacement", *WIDER_CODECS):
        return str(webencodings.decode(data, known)[0])
    with suppress(LookupError, ValueError):
        codec = WIDER_CODECS.get(known.name, label) if known else label
        return data.decode(codec, "replace").encode(errors="replace").decode()
    return data.decode(fallback, "replace")


def readable_text(part: email.message.Message, encoding: str) -> Text:
    payload = part.get_payload()
    if part.get_content_type() == "message/rfc822" and isinstance(payload, list):  # wrapped by the list
        (part,) = (child for child in payload if isinstance(child, email.message.Message))
    return joined(_readable_parts(part, encoding))


def file_names(part: email.message.Message) -> Iterator[str]:
    """Of the attached files, as their headers spell them."""
    payload = part.get_payload()
    if part.get_content_maintype() == "multipart" and isinstance(payload, list):
        for child in payload:
            if isinstance(child, email.message.Message):
                yield from file_names(child)
    elif (name := part.get_filename()) and (
        part.get_content_disposition() == "attachment" or not _holds_text(part)
    ):
        yield name.encode(errors="surrogateescape").decode(errors="replace")


def _readable_parts(part: email.message.Message, encoding: str) -> Iterator[Text]:
    """Attachments and forwarded messages are not the post's words."""
    kind, payload = part.get_content_type(), part.get_payload()
    if part.get_content_disposition() == "attachment":
        return
    if kind.startswith("multipart/") and isinstance(payload, list):
        children = [child for child in payload if isinstance(child, email.message.Message)]
        if kind != "multipart/alternative":
            for child in children:
                yield from _readable_parts(child, encoding)
            return
        children.sort(key=lambda child: child.get_content_type() != "text/plain")
        texts = (joined(_readable_parts(child, encoding)) for child in children)
        yield next((text for text in texts if text.body.strip()), Text(""))
    elif _holds_text(part):
        data = part.get_payload(decode=True)
        text = decode(data if isinstance(data, bytes) else b"", part.get_content_charset(), encoding)
        text = text.replace("\r\n", "\n")
        if kind == "text/html" or kind in ENRICHED_TYPES:
            from threadseek.forum.importers.markup.html import html_to_text

            yield html_to_text(text if kind == "text/html" else _enriched_as_html(text))
        elif _parameter(part, "format") == "flowed":
            yield Text(_unflowed(text, delete_space=_parameter(part, "delsp") == "yes"))
        else:
            yield Text(text)


def _holds_text(part: email.message.Message) -> bool:
    kind = part.get_content_type()
    if kind in ("text/plain", "text/html") or kind.startswith("multipart/"):  # the last, if flattened
        return True
    is_text = kind.startswith("text/") or kind == "application/pgp"
    return is_text and kind not in NOT_PROSE and not part.get_filename()


def _parameter(part: email.message.Message, name: str) -> str:
    return str(part.get_param(name, "")).lower()


def _unflowed(text: str, delete_space: bool) -> str:
    """RFC 3676: a line that ends in a space goes on in the next, if that is quoted as deeply."""
    pieces: list[str] = []
    open_depth = None
    for line in text.split("\n"):
        marks = match[0] if (match := QUOTE_MARKS.match(line)) else ""
        depth, words = marks.count(">"), line[len(marks) :]
        continues = depth == open_depth and words not in ("", "-- ")
        # A space was put before lines that begin with one. That before ">" stays: the line is no quotation.
        if not marks and (continues or not words.startswith(" >")):
            words = words.removeprefix(" ")
        if not continues:
            pieces += ["\n", marks]
        elif delete_space:
            pieces[-1] = pieces[-1][:-1]
        pieces.append(words)
        open_depth = depth if words.endswith(" ") and words != "-- " and words.strip() else None
    return "".join(pieces[1:])


def _enriched_as_html(text: str) -> str:
    """RFC 1896. One line break is a space, and each further one a break, except within <nofill>."""
    pieces = []
    hidden = unfilled = False
    for index, token in enumerate(ENRICHED_TOKEN.split(text)):
        command = token.lower() if index % 2 else ""
        if command in ("<param>", "</param>", "<comment>", "</comment>"):
            hidden = "/" not in command
        elif command in ("<nofill>", "</nofill>"):
            unfilled = "/" not in command
        elif hidden:
            continue
        elif command.startswith("\n"):
            pieces.append("<br>" * (len(command) - (not unfilled)) or " ")
        else:
            pieces.append(ENRICHED_AS_HTML.get(command, "") if command else html.escape(token))
    return "".join(pieces)
