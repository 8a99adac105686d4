"""Found posts as the hits that users see."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from indexer.documents import ThreadDocument
from search.results import Hit
from search.snippets import SNIPPET_CHARACTERS, find_matches, merged_spans, own_text, passage
from search.terms import Words


@dataclass(slots=True)
class Found:
    thread: ThreadDocument
    post: int
    score: float
    missing: list[str] = field(default_factory=list)
    explanation: dict[str, float] | None = None


def make_hits(found: Sequence[Found], words: Words, language: str) -> list[Hit]:
    posts = [entry.thread.posts[entry.post] for entry in found]
    texts = [own_text(post) for post in posts]
    matches = find_matches([*texts, *(entry.thread.title for entry in found)], words, language)
    hits = []
    for place, (entry, post) in enumerate(zip(found, posts, strict=True)):
        snippet, highlights = passage(texts[place], matches[place], SNIPPET_CHARACTERS)
        hits.append(
            Hit(
                thread_id=entry.thread.thread_id,
                post_id=post.post_id,
                title=entry.thread.title,
                author=post.author,
                created_at=post.created_at,
                url=post.url,
                snippet=snippet,
                score=round(entry.score, 4),
                highlights=highlights,
                title_highlights=merged_spans(matches[len(found) + place]),
                forum=entry.thread.forum,
                state=entry.thread.state,
                posts=len(entry.thread.posts),
                missing=entry.missing,
                explanation=entry.explanation,
            )
        )
    return hits


def missing_words(words: Words, held: int) -> list[str]:
    """The query's words that a thread lacks, given the bits of the terms it holds."""
    lacking = [
        (*words.spans[term], term)
        for bit, term in enumerate(words.weights)
        if not held >> bit & 1 and term in words.spans
    ]
    return [words.text[start:end] for start, end in merged_spans(sorted(lacking))]
