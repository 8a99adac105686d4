"""Follow a source that has deleted or hidden posts. Unlike a removal, this is undone if they come back."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from threadseek.forum.archive.changes import Changes
from threadseek.forum.archive.openings import could_open
from threadseek.forum.archive.quotations import (
    blank_stored_quotations,
    distinctive_lines,
    quotations_elsewhere,
)
from threadseek.forum.archive.schema import decode_post
from threadseek.forum.archive.tombstones import Phrase, Tombstones, own_lines, own_phrases, quoted_phrases
from threadseek.forum.post import Post
from threadseek.forum.thread import Thread

POSTS_AT_ONCE = 50_000  # held in memory while the archive is searched for quotations of them


def delete_with_quotations(changes: Changes, forgotten: Tombstones, post_ids: Iterable[str]) -> None:
    by_thread: defaultdict[str, set[str]] = defaultdict(set)
    for post_id, thread_id in changes.threads_of(post_ids):
        by_thread[thread_id].add(post_id)
    gone: dict[str, Post] = {}
    quoting_threads: set[str] = set()
    while by_thread:
        thread_id, leaving = by_thread.popitem()
        posts = Thread.from_posts(changes.thread_posts(thread_id)).posts
        changes.delete(leaving)
        gone |= {post.post_id: post for post in posts if post.post_id in leaving}
        titled = {post.post_id for post in posts if post.title}  # a forum may pass the title on to a reply
        if posts[0].title and titled <= leaving and could_open(posts[0]):
            forgotten.lose_opening(posts[0])
        if len(leaving) < len(posts) and _note_quoters(forgotten, posts, leaving):
            quoting_threads.add(thread_id)
        if len(gone) >= POSTS_AT_ONCE or not by_thread:
            quoting_threads |= _note_quoters_elsewhere(changes, forgotten, gone)
            gone = {}
    blank_stored_quotations(changes, forgotten, quoting_threads)


def _note_quoters(forgotten: Tombstones, posts: Sequence[Post], leaving: set[str]) -> bool:
    """In the posts' own thread. Returns whether there are any."""
    writers: dict[Phrase, str] = {}
    quoted: dict[str, set[Phrase]] = {}
    for post in posts:
        if post.post_id in leaving:
            writers |= dict.fromkeys(own_phrases(post), post.post_id)
        elif writers and (phrases := quoted_phrases(post) & writers.keys()):
            quoted[post.post_id] = phrases
    for post in posts if quoted else ():
        if post.post_id not in leaving:  # as when the moderator deleted one of two identical posts
            for phrase in own_phrases(post):
                writers.pop(phrase, None)
    for quoter_id, phrases in quoted.items():
        by_writer = defaultdict(list)
        for phrase in phrases & writers.keys():
            by_writer[writers[phrase]].append(phrase)
        for writer_id, theirs in by_writer.items():
            forgotten.add_quoter_until_return(quoter_id, theirs, writer_id)
    return bool(quoted)


def _note_quoters_elsewhere(changes: Changes, forgotten: Tombstones, gone: dict[str, Post]) -> set[str]:
    """Returns their threads."""
    writers: dict[str, Post] = {}
    for post in gone.values():
        writers |= distinctive_lines(own_lines(post.body), post)
    quotations = quotations_elsewhere(changes, gone, writers)
    for post_id, _, quoted_id in quotations:
        quoter = decode_post(changes.find([post_id])[post_id].record)
        phrases = quoted_phrases(quoter) & own_phrases(gone[quoted_id])
        forgotten.add_quoter_until_return(post_id, phrases, quoted_id)
    return {quotation.thread_id for quotation in quotations}
