"""Mailing lists: mbox files, as pipermail and public-inbox publish them, and Maildir folders."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

from threadseek.forum.errors import InputError
from threadseek.forum.importers.io.files import MAX_LINE_CHARACTERS, check_encoding, open_bytes
from threadseek.forum.importers.mail.message import LeftOutError, Message
from threadseek.forum.importers.source import Candidate, Source
from threadseek.forum.post import Post
from threadseek.forum.settings import ImportSettings, Settings

MAX_MESSAGE_BYTES = MAX_LINE_CHARACTERS  # with its attachments
SAMPLED_SUBJECTS = 40
ENVELOPE = re.compile(
    rb"From .{0,400}?[A-Z][a-z]{2},? +(?:[A-Z][a-z]{2} +\d\d?|\d\d? [A-Z][a-z]{2} \d{4}) +\d\d?:\d\d"
)
MAIL_START = re.compile(
    rb"(From .*\d\d:\d\d.*|(Return-Path|Received|Delivered-To|From|Message-ID): .*)\n([\w-]+:|\s)"
)
PASTED_PATCH = re.compile(rb"From [0-9a-f]{40} Mon Sep 17 00:00:00 2001")
HEADER = re.compile(rb"[A-Za-z][\w-]{0,76}:")


def recognises(candidate: Candidate) -> bool:
    return bool(MAIL_START.match(candidate.text[:2000]))


def read(location: str, settings: Settings, format: str | None = None) -> Source:
    path = Path(location)
    source = Source(location, "mail", whole_site=False, needs_threading=True)
    check_encoding(path, settings.importing.text_encoding)
    source.posts = _posts(_maildir(path) if path.is_dir() else _mbox(path), source, settings.importing)
    return source


def _posts(raw_messages: Iterator[bytes], source: Source, settings: ImportSettings) -> Iterator[Post]:
    messages = _messages(raw_messages, source, settings.text_encoding)
    sample = list(islice(messages, SAMPLED_SUBJECTS))
    # A list's own tag, unlike "[PATCH]", is on nearly every subject.
    tags = Counter(message.first_tag for message in sample)
    list_tag = next((tag for tag, count in tags.items() if count >= 0.9 * len(sample)), None)
    for message in chain(sample, messages):
        try:
            yield message.to_post(list_tag, settings.base_url)
        except LeftOutError as error:
            source.left_out[str(error)] += 1


def _messages(raw_messages: Iterator[bytes], source: Source, encoding: str) -> Iterator[Message]:
    for raw in raw_messages:
        if len(raw) > MAX_MESSAGE_BYTES:
            source.left_out[f"larger than {MAX_MESSAGE_BYTES:,} bytes"] += 1
            continue
        try:
            message = Message(raw, encoding)
        except LeftOutError as error:
            source.left_out[str(error)] += 1
            continue
        if reason := message.reason_to_hide():
            source.left_out[reason] += 1
            source.withdrawn.append(message.post_id)
        else:
            yield message


def _mbox(path: Path) -> Iterator[bytes]:
    """A message begins at a "From " line with a date, if a header follows. Others may be unescaped text."""
    with open_bytes(path) as file:
        message = bytearray()
        envelope = b""
        for number, line in enumerate(iter(partial(file.readline, MAX_MESSAGE_BYTES), b""), 1):
            if envelope:
                if message and HEADER.match(line):
                    yield bytes(message)
                    message.clear()
                message += envelope
                envelope = b""
            if not message:
                if not (line := line.removeprefix(b"\xef\xbb\xbf")).strip():
                    continue
                if b"\r" in line.rstrip():
                    raise InputError(path, "its lines end in CR alone; convert them to LF or CRLF", number)
                if not line.startswith(b"From ") and not HEADER.match(line):
                    raise InputError(
                        path, 'this is not an mbox file, which begins with a "From " line', number
                    )
            elif line.startswith(b"From ") and ENVELOPE.match(line) and not PASTED_PATCH.match(line):
                envelope = line
                continue
            if len(message) <= MAX_MESSAGE_BYTES:
                message += line[1:] if line.startswith(b">From ") else line
        if message:
            yield bytes(message + envelope)


def _maildir(folder: Path) -> Iterator[bytes]:
    """In order of delivery, with which the names begin. tmp/ holds unfinished files."""
    names = [(path.name, part) for part in ("cur", "new") for path in (folder / part).glob("[!.]*")]
    for name, part in sorted(names):
        with open_bytes(folder / part / name) as file:
            raw = file.read(MAX_MESSAGE_BYTES + 1)
        flags = name.rpartition("2,")[2] if re.search("[:;!]2,[A-Za-z]*$", name) else ""
        # As mbox records a trashed message or a draft.
        yield b"X-Status: D\n" + raw if {"T", "D"} & set(flags) else raw
