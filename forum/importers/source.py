"""What an importer hands to the archive."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from threadseek.forum.post import Post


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
    notes: list[str] = field(default_factory=list)  # for the summary, such as why nothing was stored
