"""A thread's reply tree, by the posts' positions. Nothing here recurses: chains run thousands deep."""

from collections.abc import Sequence
from dataclasses import dataclass

from threadseek.forum.errors import NotFoundError
from threadseek.indexer.schema.documents import PostDocument

ROOT = 0
MAX_INDENT = 4  # deeper branches stay at this level, so that text keeps its width on a phone


class Outline:
    def __init__(self, posts: Sequence[PostDocument]) -> None:
        self.posts = posts
        self._positions = {post.post_id: position for position, post in enumerate(posts)}
        self.parents = [self._positions.get(post.parent_id or "", ROOT) for post in posts]
        self.children: list[list[int]] = [[] for _ in posts]
        self.depths = [0] * len(posts)
        self.descendants = [0] * len(posts)
        for position in range(1, len(posts)):
            self.children[self.parents[position]].append(position)
            self.depths[position] = self.depths[self.parents[position]] + 1
        for position in range(len(posts) - 1, ROOT, -1):
            self.descendants[self.parents[position]] += self.descendants[position] + 1

    def position(self, post_id: str) -> int:
        if post_id not in self._positions:
            raise NotFoundError(f"This thread has no post {post_id}.")
        return self._positions[post_id]

    def path(self, position: int) -> list[int]:
        """From the root down to this post."""
        path = [position]
        while path[-1] != ROOT:
            path.append(self.parents[path[-1]])
        return path[::-1]

    def subtree(self, position: int) -> list[int]:
        """This post and all below it, each followed by its own replies."""
        order, waiting = [], [position]
        while waiting:
            order.append(waiting.pop())
            waiting += reversed(self.children[order[-1]])
        return order

    def conversation(self, position: int) -> list[int]:
        return self.path(position)[:-1] + self.subtree(position)


@dataclass(slots=True)
class Row:
    """How a post sits in the nested markup of one page."""

    position: int
    shape: str = "top"  # "top", "chain" (an only reply, set below its parent), "fork" (indented) or "flat"
    last: bool = True  # among its siblings
    rail: str | None = None  # the kind of link that leads to its first reply on this page
    below: int = 0  # posts on this page that fold away with it
    closes: int = 1  # elements that end after its text


def nest(outline: Outline, page: Sequence[int]) -> list[Row]:
    """Rows for a stretch of the tree order. A post whose parent is on another page starts at the top."""
    rows = {position: Row(position) for position in page}
    replies = {position: [c for c in outline.children[position] if c in rows] for position in page}
    indents = dict.fromkeys(page, 0)
    open_rows: list[Row] = []
    previous = None
    for row in rows.values():
        parent = outline.parents[row.position]
        while open_rows and open_rows[-1].position != parent:
            open_rows.pop()
        if open_rows:
            siblings = replies[parent]
            forks = len(siblings) > 1
            row.shape = "chain" if not forks else "fork" if indents[parent] < MAX_INDENT else "flat"
            row.last = row.position == siblings[-1]
            indents[row.position] = indents[parent] + forks
            rows[parent].rail = rows[parent].rail or outline.posts[row.position].link
        for ancestor in open_rows:
            ancestor.below += 1
        if previous:
            previous.closes -= len(open_rows)
        open_rows.append(row)
        row.closes, previous = len(open_rows), row
    return list(rows.values())
