"""The names of a mail's attached files, as lines of its text."""

import re
from collections.abc import Iterator, Sequence

from threadseek.forum.importers.markup.extras import with_attachments
from threadseek.forum.importers.markup.text import Attachment, Text, joined

MAX_ATTACHMENTS, MAX_NAME_CHARACTERS = 100, 200
# What pipermail leaves in a file's place.
SCRUBBED = re.compile(r"^-+ next part -+\n.* was scrubbed\.\.\.\n(?:[\w-]+ ?:.*\n?)*", re.MULTILINE)
_FIELD = re.compile(r"^(\w+) ?: *<?(.*?)>? *$", re.MULTILINE)
_NOT_THE_AUTHORS = re.compile(r"not available|winmail\.dat|.*\.(?:asc|sig|p7s|vcf)|ATT\d+\..*", re.IGNORECASE)
# Lines below these count as a signature or as an earlier mail, and are not searched.
_END_OF_OWN_TEXT = re.compile(
    r"\n(?=-- ?\n|_{10,}\n|-+ ?Original Message|(?:From|Von|De): |On .{0,200} wrote:\n+[^>\n])"
)


def scrubbed_files(text: str) -> Iterator[Attachment]:
    for notice in SCRUBBED.findall(text) if " was scrubbed" in text else ():
        fields = {name.lower(): value for name, value in _FIELD.findall(notice[:5000])}
        yield Attachment(fields.get("name", ""), fields.get("url", ""))


def with_files(text: Text, files: Sequence[Attachment]) -> Text:
    named = [
        file._replace(name=file.name[:MAX_NAME_CHARACTERS])
        for file in files[:MAX_ATTACHMENTS]
        if file.name.strip() and not _NOT_THE_AUTHORS.fullmatch(file.name)
    ]
    end = _END_OF_OWN_TEXT.search(text.body) if named and not text.formatting else None
    if not end:
        return with_attachments(text, named)
    own, rest = text.body[: end.start()].rstrip(), text.body[end.end() :]
    return joined([with_attachments(Text(own), named), Text(rest)])
