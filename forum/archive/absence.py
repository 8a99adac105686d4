"""Whether the posts that a whole site lacks were deleted there, or the source is only a part of it."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from threadseek.forum.post import Post

FEW_POSTS = 5  # so many may always go
MOST_SHARE, MOST_POSTS = 0.1, 1_000  # the lower of these may go without evidence
MOST_LATEST_POSTS = 50  # the newest are often spam, but a long run of them means an older or cut-off copy


@dataclass(slots=True)
class Extent:
    """What the incoming posts cover."""

    began: float  # when the import did
    posts: int = 0
    added: int = 0
    earliest: float = math.inf
    latest: float = -math.inf
    last_position: int = 0  # of the stored posts among them
    absent_files: dict[str, str] = field(default_factory=dict)
    numeric_ids: set[bool] = field(default_factory=set)

    def include(self, posts: Sequence[Post]) -> None:
        times = [when for post in posts if (when := post.timestamp) is not None]
        self.earliest, self.latest = min([self.earliest, *times]), max([self.latest, *times])
        self.numeric_ids.update(is_numeric(post.post_id) for post in posts)


def is_numeric(post_id: str) -> bool:
    """Numbers recur from forum to forum, as other ids hardly do."""
    return post_id.rpartition(":")[2].isdigit()


def reason_to_doubt(
    missing: Iterable[tuple[int, Post]], count: int, stored: int, extent: Extent, names: Sequence[str]
) -> str | None:
    """`missing` yields `count` positions with their posts."""
    if any(_changed_since(name, extent.began) for name in names):
        return "It was being written while it was read"
    if count > max(FEW_POSTS, min(MOST_SHARE * stored, MOST_POSTS)):
        return "It may be an older copy, or only a part"
    latest = 0
    for position, post in missing:
        if file := extent.absent_files.get(str((post.extra or {}).get("kind"))):
            return f"It has no {file}"
        newer = (post.timestamp or -math.inf) > extent.latest
        latest += newer or (position > extent.last_position and not extent.added)
    if latest > MOST_LATEST_POSTS:
        return f"{latest:,} of them are the latest, so it may be an older copy, or cut off"
    return None


def _changed_since(name: str, moment: float) -> bool:
    path = Path(name)
    return "://" not in name and path.is_file() and moment <= path.stat().st_mtime <= time.time()
