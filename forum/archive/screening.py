"""Keep what was removed out of an import."""

from collections import Counter, defaultdict

from threadseek.forum.archive.changes import Changes
from threadseek.forum.archive.openings import forget_headings
from threadseek.forum.archive.quotations import blank_stored_quotations
from threadseek.forum.archive.tombstones import Tombstones, is_marked_quotation
from threadseek.forum.post import Post
from threadseek.forum.thread import Thread


class Screen:
    def __init__(self, changes: Changes, forgotten: Tombstones, left_out: Counter[str]) -> None:
        self._changes, self._forgotten, self._left_out = changes, forgotten, left_out
        self._newly_forgotten: defaultdict[str, list[Post]] = defaultdict(list)  # by thread
        self._begun_by_them: set[str] = set()

    def admitted(self, posts: list[Post]) -> list[Post]:
        """Those that may be stored, without what they quote of the others."""
        if not self._forgotten:
            return posts
        kept: list[Post] = []
        for post in posts:
            if not self._forgotten.covers(post):
                kept.append(post)
                continue
            self._left_out["removed earlier"] += 1
            if not self._forgotten.has("post", post.post_id):  # a new post of a forgotten author or thread
                self._forget(post, kept)
        self._forgotten.note_returns(post.post_id for post in kept)
        return [self._forgotten.blank_quotations(post) for post in kept]

    def finish(self) -> None:
        """Whose title is whose shows only when the threads are whole."""
        for thread_id, theirs in self._newly_forgotten.items():
            others = self._changes.thread_posts(thread_id)
            posts = theirs + others if thread_id in self._begun_by_them else others + theirs
            forget_headings(self._forgotten, Thread.from_posts(posts).posts, {p.post_id for p in theirs})
        blank_stored_quotations(self._changes, self._forgotten, self._newly_forgotten)
        self._newly_forgotten.clear()

    def _forget(self, post: Post, waiting: list[Post]) -> None:
        self._forgotten.add_post(
            post, [line for line in post.body.split("\n") if not is_marked_quotation(line)]
        )
        self._changes.delete([post.post_id])
        thread_id = post.thread_id
        if not self._changes.has_posts(thread_id) and all(each.thread_id != thread_id for each in waiting):
            self._begun_by_them.add(thread_id)
        self._newly_forgotten[thread_id].append(post)
