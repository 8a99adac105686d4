"""A query's plain words as weighted terms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forum.compiled import Ints
from forum.tokens import tokenizer
from forum.words import COMMON_BIT
from indexer.engine import Index, WeightedTerms

MOST_TERMS = 40
MOST_REPEATS = 4
OPENING_WORDS = 8  # a long question names its subject first, so these count twice more


@dataclass(slots=True)
class Words:
    text: str
    weights: dict[int, int]  # by term, in order of first use
    spans: dict[int, tuple[int, int]]  # of the terms that a full match holds, in the text
    sequence: list[int]  # every token's term, function words too

    def weighted(self, prior_weight: int = 0) -> WeightedTerms:
        count = len(self.weights)
        terms, weights = (
            np.fromiter(self.weights, np.int64, count),
            np.fromiter(self.weights.values(), np.int64, count),
        )
        return WeightedTerms(terms, weights, prior_weight)

    def held(self) -> Ints:
        return np.fromiter(self.spans, np.int64, len(self.spans))


def read_words(texts: Sequence[str], index: Index) -> list[Words]:
    """Function words are left out, unless a text has no others. A long text keeps its most telling terms."""
    reader = tokenizer(index.manifest.language)
    tokens = reader.tokenize(texts)
    unspaced = reader.unspaced(tokens).tolist()
    terms, pairs, starts, ends = (
        array.tolist() for array in (tokens.terms, tokens.pairs, tokens.starts, tokens.ends)
    )
    bounds = tokens.text_tokens.tolist()
    queries = []
    for text, first, end, origin in zip(texts, bounds, bounds[1:], tokens.text_starts.tolist(), strict=False):
        words = Words(text, {}, {}, terms[first:end])
        weights, spans = words.weights, words.spans
        skipped = COMMON_BIT if not all(term & COMMON_BIT for term in words.sequence) else 0
        touches_previous = False
        for token in range(first, end):
            term, pair = terms[token], pairs[token]
            # In a script without spaces, the words are the pairs of characters.
            touches_next = (
                pair and ends[token] == starts[token + 1] and unspaced[token] and unspaced[token + 1]
            )
            if not (touches_previous or touches_next or term & skipped):
                weights[term] = weights.get(term, 0) + 1
                spans.setdefault(term, (starts[token] - origin, ends[token] - origin))
            if touches_next:
                spans.setdefault(pair, (starts[token] - origin, ends[token + 1] - origin))
            if pair:
                weights[pair] = weights.get(pair, 0) + 1
            touches_previous = touches_next
        if end - first > MOST_REPEATS:
            _moderate(words, index)
        queries.append(words)
    return queries


def _moderate(words: Words, index: Index) -> None:
    weights = words.weights
    is_long = len(weights) > 2 * OPENING_WORDS
    for place, (term, count) in enumerate(weights.items()):
        if is_long or count > MOST_REPEATS:
            weights[term] = min(count, MOST_REPEATS) + 2 * (is_long and place < OPENING_WORDS)
    if len(weights) > MOST_TERMS:
        terms, counts, _ = words.weighted()
        frequencies = index.statistics.frequencies(terms)
        # A term that the forum has hardly seen is more often a stray number than the subject.
        rarity = np.log1p(index.statistics.posts / frequencies) - math.log(
            index.statistics.posts + 1
        ) * 0.7 * (frequencies == 1)
        kept = set(terms[np.argsort(-counts * rarity, kind="stable")[:MOST_TERMS]].tolist())
        words.weights = {term: weight for term, weight in weights.items() if term in kept}
