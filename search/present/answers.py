"""A reply as an answer that users see: its passage, its question, and what leads from one to the other."""

import msgspec
import numpy as np

from threadseek.indexer.schema.documents import (
    CODE_KIND,
    OWN_KIND,
    PostDocument,
    ThreadDocument,
    own_lines,
    own_text,
)
from threadseek.meaning.quantised import SCALE
from threadseek.qa.verdicts import PROBABLY_SOLVED, STATE_NAMES
from threadseek.search.present.hits import Found, make_hits
from threadseek.search.present.snippets import highlights, opening
from threadseek.search.query.terms import Words
from threadseek.search.results import Answer, Excerpt
from threadseek.search.snapshot import Snapshot

ANSWER_CHARACTERS, QUESTION_CHARACTERS, PATH_CHARACTERS = 600, 300, 140
MOST_PATH_POSTS, MOST_HOPS = 6, 2
BARE_LINK_WORDS, POINTER_WORDS = 15, 40
MOST_PARAGRAPHS, PASSAGE_LINES = 20, 12
OPENING_ADVANTAGE = 0.15  # in cosine: an answer is read from its beginning, unless a later part plainly fits


def answer_of(
    snapshot: Snapshot,
    found_in: ThreadDocument,
    reply: PostDocument,
    words: Words,
    score: float,
    follow: bool,
) -> Answer:
    thread, post = followed(snapshot, found_in, reply) if follow else (found_in, reply)
    posts = {post.post_id: post for post in thread.posts}
    (hit,) = make_hits([Found(thread, thread.posts.index(post), score)], words, snapshot.language)
    line = _passage_line(snapshot, post, words)
    hit.snippet = "…" * bool(line) + opening(own_lines(_lines_of(post, slice(line, None))), ANSWER_CHARACTERS)
    (hit.highlights,) = highlights([hit.snippet], words, snapshot.language)
    question = posts.get(post.question_id, thread.posts[0])
    between = []
    ancestor = posts.get(post.parent_id or "")
    while ancestor and ancestor.parent_id and ancestor is not question:
        between.append(ancestor)
        ancestor = posts[ancestor.parent_id]
    return Answer(
        **msgspec.structs.asdict(hit),
        accepted=post.accepted,
        chosen_by_owner=thread.chosen_by_owner,
        probability=post.answer_probability,
        reason=post.answer_reason,
        passage_line=line,
        question=_excerpt(question, QUESTION_CHARACTERS),
        path=[_excerpt(step, PATH_CHARACTERS) for step in reversed(between[:MOST_PATH_POSTS])],
        replies_between=len(between),
        confirmed_by=_excerpt(posts[post.confirmed_by], PATH_CHARACTERS) if post.confirmed_by else None,
        linked_from=None if thread is found_in else found_in.thread_id,
    )


def followed(
    snapshot: Snapshot, thread: ThreadDocument, post: PostDocument
) -> tuple[ThreadDocument, PostDocument]:
    """A bare link gives way to any answer. A few more words may be the fix: they need a solved thread."""
    for _ in range(MOST_HOPS):
        words = len(own_text(post).split())
        if (
            thread.chosen_by_owner
            or not post.linked_threads
            or words > POINTER_WORDS
            or CODE_KIND in post.line_kinds
        ):
            break
        target = snapshot.thread(post.linked_threads[0])
        if target is None or target.answer_id is None:
            break
        if words > BARE_LINK_WORDS and target.state not in STATE_NAMES[PROBABLY_SOLVED:]:
            break
        thread, post = target, next(post for post in target.posts if post.post_id == target.answer_id)
    return thread, post


def _passage_line(snapshot: Snapshot, post: PostDocument, words: Words) -> int:
    """The line of a long post at which the paragraph nearest to the question begins."""
    if not (vectors := snapshot.ranker.vectors) or len(own_lines(post)) <= ANSWER_CHARACTERS:
        return 0
    lines = post.body.split("\n")
    begins = (at for at in range(1, len(lines)) if lines[at].strip() and not lines[at - 1].strip())
    starts = [0, *(at for at in begins if post.line_kinds[at] == OWN_KIND)][:MOST_PARAGRAPHS]
    passages = [
        own_lines(_lines_of(post, slice(at, at + PASSAGE_LINES)))[:ANSWER_CHARACTERS] for at in starts
    ]
    cosines = vectors.by_forum(passages) @ vectors.of(words).forum / SCALE
    cosines[0] += OPENING_ADVANTAGE
    return starts[int(np.argmax(cosines))]


def _lines_of(post: PostDocument, lines: slice) -> PostDocument:
    body = "\n".join(post.body.split("\n")[lines])
    return msgspec.structs.replace(post, body=body, line_kinds=post.line_kinds[lines])


def _excerpt(post: PostDocument, characters: int) -> Excerpt:
    return Excerpt(post_id=post.post_id, author=post.author, text=opening(own_lines(post), characters))
