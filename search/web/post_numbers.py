"""What readers call a post: the forum's own number where that is known, else its position."""

import re
from collections.abc import Sequence

from threadseek.indexer.schema.documents import PostDocument, ThreadDocument

# Discourse's /t/SLUG/TOPIC/NUMBER, and a 2ch board's /read.cgi/BOARD/KEY/NUMBER.
_IN_ADDRESS = re.compile(r"/(?:t|read\.cgi)/[^/]+/[0-9]+(?:/([0-9]{1,9}))?/?(?:[?#].*)?\Z")
_AFTER_THREAD_ID = re.compile(r"[-/_#.:]([0-9]{1,9})")


def post_numbers(thread: ThreadDocument) -> Sequence[int]:
    """One way of counting for the whole thread, so that no two posts share a number."""
    posts = thread.posts
    from_ids = [_number_in_id(post, thread.thread_id) for post in posts]
    for numbers in (
        [post.post_number for post in posts],
        [_number_in_address(post) for post in posts],
        from_ids if from_ids[0] == 1 else [],  # otherwise they may count the whole forum's posts
    ):
        known = [number for number in numbers if number]
        if len(set(known)) == len(posts):
            return known
    return range(1, len(posts) + 1)


def _number_in_address(post: PostDocument) -> int | None:
    found = _IN_ADDRESS.search(post.url or "")
    return int(found[1] or 1) if found else None


def _number_in_id(post: PostDocument, thread_id: str) -> int | None:
    found = post.post_id.startswith(thread_id) and _AFTER_THREAD_ID.fullmatch(post.post_id, len(thread_id))
    return int(found[1]) if found else None
