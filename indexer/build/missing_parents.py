"""Replies whose recorded parent is not in their thread: it was never archived, or was deleted or moved."""

from collections.abc import Sequence

from threadseek.forum.batch import Batch
from threadseek.forum.post import Post
from threadseek.forum.thread import NO_POST
from threadseek.indexer.schema.documents import PostDocument

REASON = "replies to a post that is missing from this thread"
_NOBODY = ("0", "-1")  # how tables say that there is no parent


def note(batch: Batch, documents: Sequence[PostDocument]) -> None:
    """The tree still needs a place for such a post, but that place is not what it replies to."""
    for at in _places(batch):
        document = documents[at]
        document.parent_missing = True
        if document.link == "inferred":
            document.confidence, document.link_reason = 0.0, REASON


def _places(batch: Batch) -> set[int]:
    missing, first = set(), 0
    for thread in batch.threads:
        unlinked = [
            (at, post)
            for at, (post, parent) in enumerate(zip(thread.posts, thread.stored_parents, strict=True), first)
            if parent == NO_POST and (post.parent_id or post.parent_missing)
        ]
        if unlinked:
            present = {post.post_id for post in thread.posts}
            # Where the opening post has no parent, a reply to the thread's id is a reply to that post.
            if not _names_parent(thread.posts[0]):
                present.add(thread.thread_id)
            missing |= {
                at
                for at, post in unlinked
                if post.parent_missing or (_names_parent(post) and post.parent_id not in present)
            }
        first += len(thread.posts)
    return missing


def _names_parent(post: Post) -> bool:
    return bool(post.parent_id) and (post.parent_id or "").removeprefix(f"{post.site}:") not in _NOBODY
