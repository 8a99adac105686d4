"""Find and blank what others have quoted of the posts that leave the archive."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from threadseek.forum.archive.changes import Changes
from threadseek.forum.archive.tombstones import QUOTE_MARKS, Tombstones, is_marked_quotation
from threadseek.forum.post import Post

DISTINCTIVE_CHARACTERS = 30  # a shorter line does not show whom a post in another thread quotes


class Quotation(NamedTuple):
    post_id: str
    thread_id: str
    quoted_id: str


def distinctive_lines(own_lines: Sequence[str], post: Post) -> dict[str, Post]:
    bare = (line.strip() for line in own_lines if not is_marked_quotation(line))
    return {line: post for line in bare if len(line) >= DISTINCTIVE_CHARACTERS}


def quotations_elsewhere(
    changes: Changes, gone: Mapping[str, Post], writers: Mapping[str, Post]
) -> set[Quotation]:
    """Posts of other threads that cite one that is gone, or quote a line that no one else has written."""
    found: set[Quotation] = set()
    quoters: defaultdict[str, list[Quotation]] = defaultdict(list)
    shared: set[str] = set()
    for post in changes.all_posts():
        for cited in post.cites:
            if cited in gone and gone[cited].thread_id != post.thread_id:
                found.add(Quotation(post.post_id, post.thread_id, cited))
        for line in post.body.split("\n") if writers else ():
            writer = writers.get(bare := line.lstrip(QUOTE_MARKS).rstrip())
            if writer is None or writer.thread_id == post.thread_id:
                continue
            if is_marked_quotation(line):
                quoters[bare].append(Quotation(post.post_id, post.thread_id, writer.post_id))
            else:
                shared.add(bare)
    return found.union(*(quoters[line] for line in quoters.keys() - shared))


def blank_stored_quotations(changes: Changes, forgotten: Tombstones, thread_ids: Iterable[str]) -> None:
    for thread_id in thread_ids:
        for post in changes.thread_posts(thread_id):
            if (blanked := forgotten.blank_quotations(post)) is not post:
                changes.replace(blanked)
