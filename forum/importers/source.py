"""What an importer is shown, and what it hands to the archive."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from threadseek.forum.importers.io.files import read_start
from threadseek.forum.post import Post

POST_FILE = "posts"  # the platform of rows in our own format
JSON_KEY = re.compile(rb'"([\w -]{1,30})"\s*:')


class Candidate:
    """A file, folder or address that importers are asked to recognise. Its start is read once for all."""

    def __init__(self, location: str) -> None:
        self.location = location
        self.path = Path(location)

    @cached_property
    def start(self) -> bytes:
        """A file's first decompressed bytes. Folders and addresses have none."""
        return read_start(self.path) if "://" not in self.location and self.path.is_file() else b""

    @cached_property
    def text(self) -> bytes:
        """`start`, from its first visible character."""
        return self.start.removeprefix(b"\xef\xbb\xbf").lstrip()

    @cached_property
    def first_line(self) -> bytes:
        return self.text.partition(b"\n")[0]

    @cached_property
    def is_json(self) -> bool:
        return bool(re.match(rb"\{|\[\s*\{", self.text))

    @cached_property
    def json_keys(self) -> set[str]:
        """Those of the first JSON line, in lower case and without separators: "threadid"."""
        keys = JSON_KEY.findall(self.first_line) if self.text.startswith(b"{") else []
        return {re.sub(r"[ _-]", "", key.decode()).lower() for key in keys}


@dataclass(slots=True)
class Source:
    """`posts` is a stream, read once. `left_out` and `withdrawn` are complete only when it is exhausted."""

    name: str  # for messages: a path, or an address without its password
    platform: str  # "phpbb", "discourse", "mail", "posts", ...
    whole_site: bool  # stored posts that are missing here were deleted at the source
    posts: Iterable[Post] = ()  # only what a logged-out visitor can read; ids without the --site prefix
    left_out: Counter[str] = field(default_factory=Counter)  # posts by reason, such as "private forum"
    # What the source positively shows as deleted or hidden. What it merely lacks is never listed here.
    withdrawn: list[str] = field(default_factory=list)  # post ids
    withdrawn_threads: list[str] = field(default_factory=list)  # thread ids: all of their stored posts go
    # Files that the whole site may have and this copy lacks, by the `kind` of the posts that they hold.
    absent_files: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # for the summary, such as why nothing was stored
    from_platform: bool = True  # a forum's software wrote it; False for rows that the user put together
    needs_threading: bool = False  # its posts are mails, which name their ancestors but no thread
