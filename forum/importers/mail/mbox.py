"""Split a file into its mails: every kind of mbox, MMDF, LISTSERV logs, or mails with nothing between."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, dropwhile, takewhile
from pathlib import Path

from threadseek.forum.errors import InputError
from threadseek.forum.importers.io.files import MAX_LINE_CHARACTERS, open_bytes

MAX_MESSAGE_BYTES = MAX_LINE_CHARACTERS  # with its attachments
MAX_HEAD_LINES = 5_000  # by then it is clear whether they are a mail's
BOM = b"\xef\xbb\xbf"
HEADER = re.compile(rb"([!-9;=?-~]{1,200})[ \t]*:")
MAIL_HEADERS = frozenset(
    {b"from", b"to", b"date", b"subject", b"message-id", b"received", b"return-path", b"delivered-to"}
)
ENVELOPES = (b"From ", b"From\t", b"From\n", b"From\r", BOM + b"From ")
DATED = re.compile(rb"From.{0,400}?\d:\d\d")
TERSE = re.compile(rb"From(?:\s+\S+)?\s*$|From\s+(?:-|\S*@\S*)\s")  # no sentence begins so
GLUED_ENVELOPE = re.compile(rb"(?<![>\s])From .{1,400} \d\d:\d\d:\d\d (?:\S+ )?\d{4}\s*$")
PASTED_PATCH = re.compile(rb"From [0-9a-f]{40} Mon Sep 17 00:00:00 2001")
OTHER_SEPARATOR = re.compile(rb"(?:\x01{4}|\x0c|={20,}|#! rnews \d+)\s*$")
ESCAPED_FROM = re.compile(rb">+From ")
# What stands above a mail that is forwarded or attached. A closing MIME boundary is none of these.
LEAD_IN = re.compile(rb".*:\s*$|Content-|--(?!\S+--\s*$)")


def begins_with_mail(start: bytes) -> bool:
    lines = list(dropwhile(OTHER_SEPARATOR.match, start.splitlines(keepends=True)))
    if lines and lines[0].startswith(ENVELOPES):
        return _opens_mail(lines[0], _names(_head(lines[1:])), pasted_patches=False)
    return bool(lines and HEADER.match(lines[0])) and len(_names(_head(lines))) >= 2


def split_mails(path: Path) -> Iterator[bytes]:
    with open_bytes(path) as file:
        lines = iter(partial(file.readline, MAX_MESSAGE_BYTES), b"")
        for number, line in enumerate(lines, 1):
            if not (first := line.removeprefix(BOM)).strip(b" \t\r\n"):
                continue
            if b"\r" in first.rstrip():
                raise InputError(path, "its lines end in CR alone; convert them to LF or CRLF", number)
            if not (first.startswith(ENVELOPES) or HEADER.match(first) or OTHER_SEPARATOR.match(first)):
                raise InputError(path, 'this is not an mbox file, which begins with a "From " line', number)
            yield from _Splitter(first).mails(lines)


def _unglued(line: bytes) -> tuple[bytes, ...]:
    """Files that were joined may lack the line break between them."""
    if (at := line.rfind(b"From ")) > 0 and GLUED_ENVELOPE.match(line, at) and line[:at] != BOM:
        return line[:at] + b"\n", line[at:]
    return (line,)


def _head(lines: list[bytes]) -> Iterable[bytes]:
    return takewhile(bytes.strip, lines if lines and lines[0].strip() else lines[1:])


def _names(head: Iterable[bytes]) -> set[bytes]:
    """The usual headers among these lines."""
    return {match[1].lower() for line in head if (match := HEADER.match(line))} & MAIL_HEADERS


def _opens_mail(envelope: bytes, names: set[bytes], pasted_patches: bool) -> bool:
    """Programs date the "From " line in many ways or not at all, and some leave such lines of text unescaped.

    So the less the line looks like a separator, the more the lines after it must look like a mail's head.
    """
    envelope = envelope.removeprefix(BOM)
    if pasted_patches and PASTED_PATCH.match(envelope):
        return False
    if DATED.match(envelope):
        return bool(names)
    return len(names) >= 2 and (
        bool(TERSE.match(envelope)) or (b"message-id" in names and not LEAD_IN.match(envelope))
    )


class _Splitter:
    """The file's first line shows what stands between its mails."""

    def __init__(self, first: bytes) -> None:
        self._first = first
        self._enveloped = first.startswith(ENVELOPES)
        self._other_separator = bool(OTHER_SEPARATOR.match(first))
        self._pasted_patches = not PASTED_PATCH.match(first)
        header = None if self._enveloped or self._other_separator else HEADER.match(first)
        self._first_header = (header[0],) if header else ()  # with nothing between them, each mail's
        self._mail = bytearray()
        self._held: list[bytes] = []  # a line that may be a separator, and the lines that will tell

    def mails(self, lines: Iterator[bytes]) -> Iterator[bytes]:
        for line in chain([self._first], lines):
            if self._held or not self._enveloped or line.find(b"From") >= 0:
                for part in _unglued(line):
                    yield from self._take(part)
            elif len(self._mail) <= MAX_MESSAGE_BYTES:  # nearly every line goes this short way
                self._mail += line
        if self._held:
            yield from self._settle()
        if self._mail.strip():
            yield bytes(self._mail)

    def _take(self, line: bytes) -> Iterator[bytes]:
        is_separator = line.startswith(ENVELOPES) or (self._other_separator and OTHER_SEPARATOR.match(line))
        if held := self._held:
            head_ends = not line.strip() and (len(held) > 1 or not held[0].startswith(ENVELOPES))
            if not is_separator and not head_ends and len(held) < MAX_HEAD_LINES:
                held.append(line)
                return
            yield from self._settle()
        if is_separator or line.startswith(self._first_header):
            self._held = [line]
        else:
            self._add(line)

    def _settle(self) -> Iterator[bytes]:
        held, self._held = self._held, []
        opening, *rest = held
        head = list(_head(rest))
        if opening.startswith(ENVELOPES):
            names = _names(head)
            if not (rest and HEADER.match(rest[0])) and b"message-id" not in names:
                names = set()  # headers below a gap or other words are more often a forwarded mail's
            begins = _opens_mail(opening, names, self._pasted_patches)
            head.insert(0, b"From " + opening.removeprefix(BOM)[4:].lstrip(b" \t"))
        elif OTHER_SEPARATOR.match(opening):
            begins = len(_names(head)) >= 2 or not opening.startswith(b"=")
        else:
            head = held
            above = self._mail[-1000:].rstrip().rpartition(b"\n")[2]
            begins = {b"from", b"message-id"} <= _names(head) and not LEAD_IN.match(above)
        if begins and self._mail.strip():
            yield bytes(self._mail)
        if begins:
            self._mail = bytearray()
        for line in head if begins else held:
            self._add(line)

    def _add(self, line: bytes) -> None:
        if len(self._mail) <= MAX_MESSAGE_BYTES:
            is_escaped = self._enveloped and line[:1] == b">" and ESCAPED_FROM.match(line)
            self._mail += line[1:] if is_escaped else line
