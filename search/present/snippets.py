"""The passage of a post that matches a query. Only the author's own words are shown."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from threadseek.forum.arrays.jit import Int32s, Ints, compiled, offsets
from threadseek.forum.text.tokens import tokenizer
from threadseek.search.query import japanese
from threadseek.search.query.terms import Words
from threadseek.search.results import Span

SNIPPET_CHARACTERS = 260
SNAP_CHARACTERS = 20  # how far a cut may move to fall between words


def opening(text: str, characters: int = SNIPPET_CHARACTERS) -> str:
    return _cut(text, 0, _fitting(text, characters))


def passages(texts: Sequence[str], words: Words, language: str) -> list[str]:
    """Of each text, the stretch with the most distinct query words, the earliest if several tie."""
    widths = [_fitting(text, SNIPPET_CHARACTERS) for text in texts]
    starts = _best_starts(*_find(texts, words, language), np.array(widths, np.int64)).tolist()
    return [_cut(*place) for place in zip(texts, starts, widths, strict=True)]


def highlights(texts: Sequence[str], words: Words, language: str) -> list[list[Span]]:
    """Where each text has what the query asks for."""
    found, bounds = _find(texts, words, language)
    rows, firsts = found[:, :2].tolist(), bounds.tolist()
    marked = [merged(rows[first:last]) for first, last in pairwise(firsts)]
    if not japanese.HAS_KANA.search(words.text):
        return marked
    asked = [words.text[start:end] for start, end in words.spans.values()]
    return [merged(japanese.as_words(text, spans, asked)) for text, spans in zip(texts, marked, strict=True)]


def merged(ordered: Iterable[Sequence[int]], touching: bool = True) -> list[Span]:
    spans: list[Span] = []
    for start, end in ordered:
        if spans and start < spans[-1][1] + touching:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def _fitting(text: str, characters: int) -> int:
    """Half as many of a script whose characters are twice as wide, and take three bytes."""
    sample = text[:characters]
    return characters // 2 if len(sample.encode(errors="replace")) > 2 * len(sample) else characters


def _cut(text: str, start: int, characters: int) -> str:
    """About this many characters from about `start`, on one line."""
    start = min(start, len(text) - characters)
    start = text.find(" ", start, start + SNAP_CHARACTERS) + 1 or start if start > SNAP_CHARACTERS else 0
    reach = start + 4 * characters  # runs of white space will shrink
    shown = " ".join(text[start:reach].split())
    if len(shown) > characters + SNAP_CHARACTERS or reach < len(text):
        shown = shown[: max(shown.find(" ", characters, characters + SNAP_CHARACTERS), characters)] + "…"
    return "…" + shown if start else shown


def _find(texts: Sequence[str], words: Words, language: str) -> tuple[Ints, Ints]:
    tokens = tokenizer(language).tokenize(texts)
    spans = tokens.starts, tokens.ends, tokens.text_starts, tokens.text_tokens
    # The other terms are pairs. In Japanese they are pieces of endings, and of two words at once.
    terms = [
        term for term in words.weights if term in words.spans or not japanese.HAS_KANA.search(words.text)
    ]
    forms = [
        (place, form) for place, term in enumerate(terms) for form in ((term,), *words.variants.get(term, ()))
    ]
    wanted = np.array([term for _, form in forms for term in form], np.int64)
    places = np.array([place for place, _ in forms], np.int64)
    return _matches(
        tokens.terms, tokens.pairs, *spans, wanted, offsets([len(form) for _, form in forms]), places
    )


@compiled
def _matches(
    terms: Ints,
    pairs: Ints,
    starts: Int32s,
    ends: Int32s,
    origins: Ints,
    text_tokens: Ints,
    wanted: Ints,
    form_starts: Ints,
    places: Ints,
) -> tuple[Ints, Ints]:
    """Each match's span in its text and the place of its word; and where each text's matches begin."""
    found, bounds = np.empty((2 * len(terms), 3), np.int64), np.zeros(len(origins), np.int64)
    size = 0
    for text in range(len(origins) - 1):
        for token in range(text_tokens[text], text_tokens[text + 1]):
            for form in range(len(places)):
                first, length = form_starts[form], form_starts[form + 1] - form_starts[form]
                if wanted[first] == terms[token]:
                    last = token + length - 1
                    whole = last < text_tokens[text + 1]
                    for word in range(1, length):
                        whole = whole and wanted[first + word] == terms[token + word]
                else:
                    last, whole = token + 1, length == 1 and wanted[first] == pairs[token]
                if whole and size < 2 * (token + 1):
                    found[size, 0], found[size, 1] = starts[token] - origins[text], ends[last] - origins[text]
                    found[size, 2] = places[form]
                    size += 1
        bounds[text + 1] = size
    return found[:size], bounds


@compiled
def _best_starts(found: Ints, bounds: Ints, widths: Ints) -> Ints:
    starts = np.zeros(len(widths), np.int64)
    for text in range(len(widths)):
        lead, most = widths[text] // 5, 0  # the lead is shown before the first match
        for first in range(bounds[text], bounds[text + 1]):
            seen = distinct = 0
            for match in range(first, bounds[text + 1]):
                if found[match, 1] > found[first, 0] + widths[text] - lead:
                    break
                distinct += not seen >> int(found[match, 2]) & 1
                seen |= 1 << int(found[match, 2])
            if distinct > most:
                most, starts[text] = distinct, found[first, 0] - lead
    return starts
