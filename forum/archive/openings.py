"""A thread whose opening post is gone keeps its place for it, so that no reply passes for the question."""

from collections.abc import Container, Sequence

from msgspec.structs import replace

from threadseek.forum.archive.tombstones import REPLY_PREFIX, Tombstones, title_words
from threadseek.forum.post import Post
from threadseek.forum.thread import NO_POST, STAND_IN_ID, Thread


def could_open(post: Post) -> bool:
    return not post.parent_id and not REPLY_PREFIX.match(post.title or "")


def forget_headings(forgotten: Tombstones, posts: Sequence[Post], leaving: Container[str]) -> None:
    """Of one thread's posts, the root first. A reply that only repeats a title does not take it along."""
    if posts[0].post_id in leaving and could_open(posts[0]):
        forgotten.lose_opening(posts[0])
    earlier: set[tuple[str, ...]] = set()
    for post in posts:
        if title := title_words(post.title or ""):
            # With no title before it, a reply has its subject from a post that is yet to be imported.
            if post.post_id in leaving and title not in earlier and (earlier or could_open(post)):
                forgotten.add_title(post)
            earlier.add(title)


def with_stand_in(thread: Thread) -> Thread:
    """The thread under an empty, anonymous root, unless the source has given it a new opening."""
    first = thread.posts[0]
    if first.title and could_open(first):
        return thread
    root = Post(first.thread_id, STAND_IN_ID, "", forum=first.forum, site=first.site)
    root = replace(root, created_at=first.created_at, members_only=first.members_only)
    parents = [
        parent + 1 if parent != NO_POST else 0 if post.parent_id else NO_POST
        for post, parent in zip(thread.posts, thread.stored_parents, strict=True)
    ]
    return Thread([root, *thread.posts], [thread.times[0], *thread.times], [NO_POST, *parents])
