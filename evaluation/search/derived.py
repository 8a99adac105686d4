"""Judged queries from the archive: questions that a member answered with a link to an older thread."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

from threadseek.forum.archive.reader import Archive
from threadseek.forum.errors import IndexUnusableError, ThreadseekError
from threadseek.forum.thread import Thread
from threadseek.indexer.build.links import LinkTable, ThreadLink, links_are_whole, posts_named
from threadseek.indexer.engine import Engine

FEWEST_QUERIES = 5
LAST_ANSWERING_REPLY = 5  # later in a thread, a link is more often about something else
QUESTION_CHARACTERS = 2_000


@dataclass(slots=True)
class DerivedJudgments:
    """The asking thread's id is the query's. An index judged by these must leave those threads out."""

    titles: dict[str, str] = field(default_factory=dict)
    questions: dict[str, str] = field(default_factory=dict)  # title and text
    threads: dict[str, dict[str, int]] = field(default_factory=dict)
    posts: dict[str, dict[str, int]] = field(default_factory=dict)  # where the link names a reply


def derive_judgments(archive: Archive, engine: Engine) -> DerivedJudgments:
    folder = engine.folder / engine.open().manifest.generation
    if not links_are_whole(folder):
        raise IndexUnusableError("The index's table of links is missing or damaged.")
    judgments = DerivedJudgments()
    with closing(LinkTable(folder)) as table:
        answered = [
            (asking.thread_id, asking.title, asking.posts[0].body, found)
            for asking in archive.threads(table.sources())
            if asking.title
            and (found := list(_answering_links(archive, asking, table.leaving([asking.thread_id]))))
        ]
    targets = {thread for *_, found in answered for thread, _ in found}
    for query, title, body, found in answered:
        if query in targets:  # it has to stay in the index, as another query's answer
            continue
        judgments.titles[query] = title
        judgments.questions[query] = " ".join(f"{title} {body[:QUESTION_CHARACTERS]}".split())
        judgments.threads[query] = {thread: 1 for thread, _ in found}
        if posts := {post: 1 for _, post in found if post}:
            judgments.posts[query] = posts
    if len(judgments.titles) < FEWEST_QUERIES:
        raise ThreadseekError(
            f"Too few links to make queries from: {len(judgments.titles)} of the archive's questions were "
            f"answered with a link to an older thread, and {FEWEST_QUERIES} are needed. "
            "Give --queries and --qrels."
        )
    return judgments


def _answering_links(
    archive: Archive, asking: Thread, links: list[ThreadLink]
) -> Iterator[tuple[str, str | None]]:
    """The older threads, and replies in them, that others pointed the asker to and the asker did not know."""
    root = asking.posts[0]
    helpers = {
        post.post_id
        for post in asking.posts[1 : LAST_ANSWERING_REPLY + 1]
        if post.author is None or post.author != root.author
    }
    known = {link.target_thread for link in links if link.source_post == root.post_id}
    for link in links:
        if link.source_post in helpers and link.target_thread not in known:
            for target in archive.threads([link.target_thread]):
                if not target.times[0] >= asking.times[0]:
                    (reply,) = posts_named([link], target)
                    yield target.thread_id, target.posts[reply].post_id if reply else None
