"""The passage of a post that matches a query. Only the author's own words are shown."""

from collections.abc import Sequence

import numpy as np

from forum.compiled import Int32s, Ints, compiled
from forum.lines import CODE, OWN
from forum.tokens import tokenizer
from indexer.documents import PostDocument
from search.results import Span
from search.terms import Words

SNIPPET_CHARACTERS = 260
LEAD_CHARACTERS = 50  # shown before the first match
SNAP_CHARACTERS = 20  # how far a cut may move to fall between words
OWN_KIND, CODE_KIND = str(OWN), str(CODE)


def own_text(post: PostDocument) -> str:
    """The post's own words on one line, without code fences."""
    if not post.line_kinds.strip(OWN_KIND):
        return " ".join(post.body.split())
    lines = zip(post.body.split("\n"), post.line_kinds, strict=True)
    own = (line for line, kind in lines if kind == OWN_KIND or (kind == CODE_KIND and "```" not in line))
    return " ".join(" ".join(own).split())


def opening(text: str, characters: int = SNIPPET_CHARACTERS) -> str:
    return _cut(text, 0, characters, [])[0]


def find_matches(texts: Sequence[str], words: Words, language: str) -> list[list[tuple[int, int, int]]]:
    """For each text, the start, end and term of everything in it that the query asks for."""
    tokens = tokenizer(language).tokenize(texts)
    found = _matches(tokens.terms, tokens.pairs, tokens.starts, tokens.ends, words.weighted().terms)
    bounds, origins = found[:, 0].searchsorted(tokens.text_starts).tolist(), tokens.text_starts.tolist()
    rows = found.tolist()
    return [
        [(start - origin, end - origin, term) for start, end, term in rows[first:last]]
        for first, last, origin in zip(bounds, bounds[1:], origins, strict=False)
    ]


def merged_spans(matches: Sequence[tuple[int, int, int]], shift: int = 0) -> list[Span]:
    spans: list[Span] = []
    for start, end, _ in matches:
        if spans and start + shift <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end + shift, spans[-1][1]))
        else:
            spans.append((start + shift, end + shift))
    return spans


def passage(
    text: str, matches: list[tuple[int, int, int]], characters: int = SNIPPET_CHARACTERS
) -> tuple[str, list[Span]]:
    """The stretch with the most distinct query words, the earliest if several tie, and its highlights."""
    best_first, best_merit, last = 0, 0, 0
    inside: dict[int, int] = {}
    for first, (start, _, term) in enumerate(matches):
        while last < len(matches) and (
            last <= first or matches[last][1] <= start + characters - LEAD_CHARACTERS
        ):
            inside[matches[last][2]] = inside.get(matches[last][2], 0) + 1
            last += 1
        if len(inside) > best_merit:
            best_first, best_merit = first, len(inside)
        inside[term] -= 1
        if not inside[term]:
            del inside[term]
    start = matches[best_first][0] - LEAD_CHARACTERS if matches else 0
    start = min(start, len(text) - characters)
    return _cut(text, start if start > SNAP_CHARACTERS else 0, characters, matches)


def _cut(
    text: str, start: int, characters: int, matches: list[tuple[int, int, int]]
) -> tuple[str, list[Span]]:
    if start:
        start = text.find(" ", start, start + SNAP_CHARACTERS) + 1 or start
    end = start + characters
    if end + SNAP_CHARACTERS >= len(text):
        end = len(text)
    elif (space := text.find(" ", end, end + SNAP_CHARACTERS)) > 0:
        end = space
    before, after = "…" * (start > 0), "…" * (end < len(text))
    shown = [match for match in matches if start <= match[0] and match[1] <= end]
    return before + text[start:end] + after, merged_spans(shown, len(before) - start)


@compiled
def _matches(terms: Ints, pairs: Ints, starts: Int32s, ends: Int32s, wanted: Ints) -> Ints:
    found = np.empty((2 * len(terms), 3), np.int64)
    size = 0
    for token in range(len(terms)):
        for term in wanted:
            if term == terms[token] or term == pairs[token]:
                last = token if term == terms[token] else token + 1
                found[size, 0], found[size, 1], found[size, 2] = starts[token], ends[last], term
                size += 1
    return found[:size]
