"""Found posts as the hits that users see."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from threadseek.indexer.schema.documents import ThreadDocument, own_lines
from threadseek.search.present.snippets import highlights, merged, opening, passages
from threadseek.search.query.terms import Words
from threadseek.search.results import Hit, ThreadAnswer

ROW_ANSWER_CHARACTERS = 180


@dataclass(slots=True)
class Found:
    thread: ThreadDocument
    post: int
    score: float
    missing: list[str] = field(default_factory=list)
    explanation: dict[str, float] | None = None
    looser: bool = False
    by_meaning: bool = False
    pinned: bool = False


def make_hits(found: Sequence[Found], words: Words, language: str) -> list[Hit]:
    posts = [entry.thread.posts[entry.post] for entry in found]
    snippets = passages([own_lines(post) for post in posts], words, language)
    marked = highlights([*snippets, *(entry.thread.title for entry in found)], words, language)
    hits = []
    for place, (entry, post) in enumerate(zip(found, posts, strict=True)):
        hits.append(
            Hit(
                thread_id=entry.thread.thread_id,
                post_id=post.post_id,
                title=entry.thread.title,
                author=post.author,
                created_at=post.created_at,
                url=post.url,
                snippet=snippets[place],
                score=round(entry.score, 4),
                highlights=marked[place],
                title_highlights=marked[len(found) + place],
                forum=entry.thread.forum,
                state=entry.thread.state,
                posts=len(entry.thread.posts),
                missing=entry.missing,
                looser=entry.looser,
                by_meaning=entry.by_meaning,
                pinned=entry.pinned,
                started_at=entry.thread.posts[0].created_at,
                opens_thread=entry.post == 0,
                explanation=entry.explanation,
            )
        )
    return hits


def thread_answer(thread: ThreadDocument) -> ThreadAnswer | None:
    if not thread.answer_id:
        return None
    post = next(post for post in thread.posts if post.post_id == thread.answer_id)
    return ThreadAnswer(
        post_id=post.post_id,
        author=post.author,
        text=opening(own_lines(post), ROW_ANSWER_CHARACTERS),
        accepted=post.accepted,
        chosen_by_owner=thread.chosen_by_owner,
        probability=post.answer_probability,
    )


def missing_words(words: Words, held: int) -> list[str]:
    """The query's words that a thread lacks, given the bits of the terms it holds."""
    lacking = {
        words.spans[term]: words.labels.get(term)
        for bit, term in enumerate(words.weights)
        if not held >> bit & 1 and term in words.spans
    }
    return [lacking.get(span) or words.text[slice(*span)] for span in merged(sorted(lacking), touching=False)]
