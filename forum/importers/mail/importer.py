"""Mailing lists: mbox files, as pipermail, public-inbox and Google Groups give them, Maildirs and Sympa."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from threadseek.forum.importers.io.files import check_encoding
from threadseek.forum.importers.mail.folders import folder_mails
from threadseek.forum.importers.mail.mbox import MAX_MESSAGE_BYTES, begins_with_mail, split_mails
from threadseek.forum.importers.mail.message import LeftOutError, Message
from threadseek.forum.importers.source import Candidate, Source
from threadseek.forum.post import Post
from threadseek.forum.settings import Settings

SAMPLED_SUBJECTS = 40


def recognises(candidate: Candidate) -> bool:
    return not candidate.is_json and begins_with_mail(candidate.text)


def read(location: str, settings: Settings, format: str | None = None) -> Source:
    path = Path(location)
    source = Source(location, "mail", whole_site=False, needs_threading=True)
    encoding = check_encoding(path, settings.importing.text_encoding)
    mails = folder_mails(path, source.notes) if path.is_dir() else split_mails(path)
    source.posts = _posts(_messages(mails, source, encoding), source, settings.importing.base_url)
    return source


def _posts(messages: Iterator[Message], source: Source, base_url: str) -> Iterator[Post]:
    sample = list(islice(messages, SAMPLED_SUBJECTS))
    # A list's own tag, unlike "[PATCH]", is on nearly every subject.
    tags = Counter(message.first_tag for message in sample)
    list_tag = next((tag for tag, count in tags.items() if count >= 0.9 * len(sample)), None)
    for message in chain(sample, messages):
        try:
            yield message.to_post(list_tag, base_url)
        except LeftOutError as error:
            source.left_out[str(error)] += 1
            if error.withdraws:
                source.withdrawn.append(message.post_id)


def _messages(mails: Iterator[bytes], source: Source, encoding: str) -> Iterator[Message]:
    deleted, kept = set(), set()
    for raw in mails:
        if len(raw) > MAX_MESSAGE_BYTES:
            source.left_out[f"larger than {MAX_MESSAGE_BYTES:,} bytes"] += 1
            continue
        try:
            message = Message(raw, encoding)
        except LeftOutError as error:
            source.left_out[str(error)] += 1
            continue
        if message.is_deleted():
            source.left_out["deleted or a draft"] += 1
            deleted.add(message.post_id)
        else:
            kept.add(message.post_id)
            yield message
    # Moving a mail, or throwing away a second copy of it, leaves a deleted one behind.
    source.withdrawn += sorted(deleted - kept)
