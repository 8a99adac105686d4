"""What a forum keeps apart from a post's text, and shows with it: attached files, and a poll."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType

from threadseek.forum.importers.markup.text import Attachment, Text, TextWriter, joined

# A post's files, by what a tag in its text calls them: the file's name in phpBB, and its id elsewhere.
Files = Mapping[str, Attachment]
NO_FILES: Files = MappingProxyType({})


def with_attachments(text: Text, attachments: Sequence[Attachment]) -> Text:
    if not attachments:
        return text
    writer = TextWriter()
    for attachment in attachments:
        writer.attachment(attachment)
    return joined([text, writer.finish()])


def with_poll(text: Text, question: str, options: Iterable[str]) -> Text:
    """The question and options are plain text. Votes are left out, as a forum may hide them."""
    writer = TextWriter()
    writer.open_block("poll")
    writer.write_as("strong", " ".join(question.split()))
    writer.open_list()
    for option in options:
        writer.open_item()
        writer.write(" ".join(option.split()))
    return joined([text, writer.finish()])
