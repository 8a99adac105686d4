"""Tell a newer version of the stored forum from another forum that uses the same ids."""

from threadseek.forum.archive.changes import Changes
from threadseek.forum.archive.openings import could_open
from threadseek.forum.archive.tombstones import title_words
from threadseek.forum.post import Post
from threadseek.forum.thread import Thread

ANOTHER_SITE = "If this is another forum, import it under a name of its own with --site NAME."
CLOCK_SECONDS = 86_400  # a reply may seem this much older than its question


def is_edit(former: Post, post: Post, from_platform: bool, repeated: bool) -> bool:
    if former.timestamp != post.timestamp or former.site != post.site:
        return False
    if post.created_at and from_platform:  # platforms rename and anonymise their users
        return True
    if former.author != post.author:
        return False
    identified = bool(post.author or post.created_at)
    same_thread = former.thread_id == post.thread_id
    # With no author or date to go by, a new title over a new text is another forum's post.
    replaced_whole = (
        bool(former.title and post.title) and former.title != post.title and former.body != post.body
    )
    return (identified and same_thread) if repeated else (identified or (same_thread and not replaced_whole))


def describe_clash(former: Post, post: Post, repeated: bool) -> str:
    first, second = (
        f"by {each.author or 'an unknown author'}, {each.created_at or 'undated'}, in thread {each.thread_id}"
        for each in (former, post)
    )
    if repeated:
        return (
            f"two different posts have the id {post.post_id} ({first}; and {second}). Ids must be unique "
            "across a forum; import different forums one at a time, each with --site NAME."
        )
    return f"post {post.post_id} ({second}) would overwrite a different post ({first}). {ANOTHER_SITE}"


def find_shared_thread(changes: Changes, last_position: int) -> str | None:
    """Describes the clash if most of the older threads that later posts have joined are not theirs."""
    joined, clashes = 0, []
    for sides in changes.joined_threads(last_position):
        joined += 1
        opening, newcomer = (Thread.from_posts(posts).posts[0] for posts in sides)
        if sign := _sign_of_two_threads(opening, newcomer):
            clashes.append(f"thread {newcomer.thread_id} would join a different stored thread ({sign})")
    return f"{clashes[0]}. {ANOTHER_SITE}" if clashes and 2 * len(clashes) >= joined else None


def _sign_of_two_threads(stored: Post, newcomer: Post) -> str | None:
    if newcomer.parent_id == stored.post_id:
        return None
    if stored.url and newcomer.url and _host(stored.url) != _host(newcomer.url):
        return f"it is on {_host(newcomer.url)}, and the stored one on {_host(stored.url)}"
    if not (stored.title and could_open(stored)):
        return None
    if newcomer.title and could_open(newcomer) and title_words(newcomer.title) != title_words(stored.title):
        return f"post {newcomer.post_id} opens it as “{newcomer.title}”, not “{stored.title}”"
    began, written = stored.timestamp, newcomer.timestamp
    if began is not None and written is not None and written < began - CLOCK_SECONDS:
        return f"post {newcomer.post_id} is older than the stored thread"
    return None


def _host(url: str) -> str:
    return url.partition("//")[2].partition("/")[0].lower().removeprefix("www.")
