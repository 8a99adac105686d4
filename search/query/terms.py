"""A query's plain words as weighted terms."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from threadseek.forum.arrays.jit import Floats, Ints
from threadseek.forum.text.terms import COMMON_BIT
from threadseek.forum.text.tokens import Tokens, tokenizer
from threadseek.indexer.engine import MAX_QUERY_WEIGHT, Candidates, Index, WeightedTerms
from threadseek.indexer.schema.conditions import Forms
from threadseek.indexer.schema.statistics import Statistics
from threadseek.search.query import japanese
from threadseek.search.query.merging import merge_variants

SHORT_TEXT = 16  # up to this many words, each weighs as often as it is used
MOST_TERMS = 40
MEAN_WEIGHT = 4.5  # of a long text's terms, so that with rounding and the prior they fit MAX_QUERY_WEIGHT
OPENING_TERMS = 6


@dataclass(slots=True)
class Words:
    text: str
    weights: dict[int, int]  # by term, in order of first use
    spans: dict[int, tuple[int, int]]  # where the text has the terms that a full match holds
    sequence: list[int]  # every token's term, function words too
    variants: dict[int, Forms] = field(default_factory=dict)  # by term, other ways to write the word
    leads: tuple[int, ...] = ()  # a term of each variant, by which an engine finds it
    labels: dict[int, str] = field(default_factory=dict)  # by term, the prefix that a word stands for
    thread: int = 0  # the key of the thread whose question this is, which is then no candidate

    def weighted(self, prior_weight: int = 0) -> WeightedTerms:
        return _as_arrays(self.weights, prior_weight)

    def sought(self, prior_weight: int = 0) -> WeightedTerms:
        """What to ask an engine for: the terms and their variants, within MAX_QUERY_WEIGHT."""
        weights = self.weights
        if self.leads:  # a variant counts half for each word that it stands for, so that many drown no other
            weights = Counter(self.leads) | Counter({term: 2 * weight for term, weight in weights.items()})
            prior_weight *= 2
        if (total := sum(weights.values()) + prior_weight) > MAX_QUERY_WEIGHT:
            room = MAX_QUERY_WEIGHT - len(weights)
            weights = {term: weight * room // total + 1 for term, weight in weights.items()}
            prior_weight = prior_weight * room // total
        return _as_arrays(weights, prior_weight)

    def merged(self, threads: Candidates) -> Candidates:
        """The same threads, with records in which a variant is the term that it stands for."""
        return merge_variants(threads, list(self.weights), self.variants)

    def held(self) -> Ints:
        return np.fromiter(self.spans, np.int64, len(self.spans))

    def wording(self) -> tuple[Forms, ...]:
        """What a full match holds."""
        return tuple(((term,), *self.variants.get(term, ())) for term in self.spans if term in self.weights)

    def word_bits(self) -> list[int]:
        """For each word, the bits of its terms, numbered as in `weights`. A Japanese word has several."""
        bits: dict[tuple[int, int], int] = {}
        for bit, term in enumerate(self.weights):
            if span := self.spans.get(term):
                bits[span] = bits.get(span, 0) | 1 << bit
        return list(bits.values())

    def length(self) -> int:
        """In words as typed, function words too."""
        return len(self.text.split())


def _as_arrays(weights: dict[int, int], prior_weight: int) -> WeightedTerms:
    return WeightedTerms(
        np.array([*weights], np.int64), np.array([*weights.values()], np.int64), prior_weight
    )


def read_words(texts: Sequence[str], index: Index) -> list[Words]:
    """Function words are left out, unless a text has no others. A long text keeps its most telling terms."""
    reader = tokenizer(index.manifest.language)
    tokens = reader.tokenize(texts)
    unspaced = reader.unspaced(tokens)
    # In a script without spaces, the words are the pairs of neighbouring characters.
    joined = np.append(unspaced[:-1] & unspaced[1:] & (tokens.ends[:-1] == tokens.starts[1:]), False).tolist()
    terms, pairs, starts, ends = (
        a.tolist() for a in (tokens.terms, tokens.pairs, tokens.starts, tokens.ends)
    )
    bounds, origins = tokens.text_tokens.tolist(), tokens.text_starts.tolist()
    queries = []
    for text, first, end, origin in zip(texts, bounds, bounds[1:], origins, strict=False):
        words = Words(text, {}, {}, terms[first:end])
        weights, spans, uses = words.weights, words.spans, 0
        skipped = 0 if all(term & COMMON_BIT for term in words.sequence) else COMMON_BIT
        for token in range(first, end):
            term, pair = terms[token], pairs[token]
            if joined[token]:
                spans.setdefault(pair, (starts[token] - origin, ends[token + 1] - origin))
            elif not (joined[token - 1] or term & skipped):
                weights[term] = weights.get(term, 0) + 1
                spans.setdefault(term, (starts[token] - origin, ends[token] - origin))
                uses += 1
            if pair:
                weights[pair] = weights.get(pair, 0) + 1
                uses += 1
        if not text.isascii() and japanese.HAS_KANA.search(text):
            _keep_japanese_words(words, tokens, range(first, end), origin)
        if max(uses, len(weights)) > SHORT_TEXT:
            words.weights = _most_telling(words, index.statistics)
        queries.append(words)
    return queries


def _keep_japanese_words(words: Words, tokens: Tokens, numbers: range, origin: int) -> None:
    """Pairs that straddle two words, or lie in an ending, help to rank. A full match need not hold them."""
    spans = {
        term: span for term, span in words.spans.items() if not japanese.is_japanese(words.text[slice(*span)])
    }
    starts = tokens.starts[numbers.start : numbers.stop] - origin
    for start, stem_end, end in japanese.words_in(words.text):
        first, last = (starts.searchsorted((start, stem_end)) + numbers.start).tolist()
        terms = tokens.terms[first:last] if last - first == 1 else tokens.pairs[first : last - 1]
        for term in filter(None, terms.tolist()):
            spans.setdefault(term, (start, end))
            words.weights.setdefault(term, 1)
    if spans:
        words.spans = dict(sorted(spans.items(), key=lambda entry: entry[1]))


def _most_telling(words: Words, statistics: Statistics) -> dict[int, int]:
    """A word matters if it is repeated, comes early, and is one that this forum puts in titles."""
    terms, counts, _ = words.weighted()
    earliness = 1 + 1.5 / (1 + (np.arange(len(terms)) / OPENING_TERMS) ** 3)
    importance: Floats = counts**0.6 * earliness * np.sqrt(np.minimum(statistics.title_affinities(terms), 4))
    importance *= [1 if term in words.spans else 0.5 for term in words.weights]  # its parts count too
    frequencies = statistics.frequencies(terms)
    # A term that the forum has hardly seen is more often a stray number than the subject.
    merits = importance * np.log1p(statistics.posts / frequencies) * np.where(frequencies == 1, 0.3, 1)
    kept = np.sort(np.argsort(-merits, kind="stable")[:MOST_TERMS])
    weights = np.maximum(np.rint(importance[kept] * MEAN_WEIGHT / importance[kept].mean()), 1)
    return dict(zip(terms[kept].tolist(), weights.astype(int).tolist(), strict=True))
