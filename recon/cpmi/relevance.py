"""Content and functional relevance: do two posts share a subject, and does one answer the other?

This is the form that the reply and answer models use. evaluation/pairs compares it with the paper's own.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from threadseek.forum.arrays import ragged
from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Float32s, Int32s, Ints
from threadseek.forum.arrays.key_table import KeyTable
from threadseek.forum.batch import Batch
from threadseek.forum.text.ngrams import ngram_keys
from threadseek.forum.text.own_text import own_text, plain_text
from threadseek.forum.text.prose import Prose
from threadseek.forum.text.tokens import Tokens, tokenizer
from threadseek.forum.text.vocabulary import count_authors, proper_names
from threadseek.learning.model_file import ModelFile
from threadseek.recon.cpmi.associations import Associations, Items, Pruning
from threadseek.recon.cpmi.corpus import TEXTS_AT_ONCE, PairCorpus, linked_posts

PAIRS = ModelFile(Path(__file__).parents[1] / "models" / "pairs.npz", format=2)

MOST_ITEMS, LEAST_AUTHORS = 20_000, 10
CONTENT_TOKENS = 128
POSTS_AT_ONCE = 5_000
WORD_PRUNING, PHRASE_PARTNERS = Pruning(5, 15.0), 16
# More pairs offer more chance coincidences, so they must show more evidence. Set on held-out threads.
EVIDENCE_BY_PAIRS = ((2_000, 30_000), (3.0, 12.0))


@dataclass(slots=True)
class PairRelevance:
    content: Associations  # PMI of two words in one post
    functional: Associations  # CPMI of a phrase in a post and a phrase in its reply

    @classmethod
    def load(cls) -> "PairRelevance":
        return _shipped()

    @classmethod
    def fit(cls, corpus: PairCorpus, language: str) -> "PairRelevance":
        """Learn from a forum's own words and mined pairs. Needs no labels."""
        reader = Reader(corpus, language)
        return cls(
            reader.fit_content(), reader.fit_functional(*linked_posts(corpus.mined, corpus.lengths > 0))
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PairRelevance":
        return cls(*(Associations.from_arrays(arrays, part) for part in ("content", "functional")))

    def to_arrays(self) -> Arrays:
        return {**self.content.to_arrays("content"), **self.functional.to_arrays("functional")}

    def score(
        self, batch: Batch, earlier: Int32s, later: Int32s, prose: Prose | None = None
    ) -> tuple[Float32s, Float32s]:
        """Both relevances of each pair of posts, freed of the posts' lengths. 0 means no evidence.

        Each call reads every post of the batch, so pass all of a batch's pairs at once.
        """
        content = self.content.normalised(self.content.encode([_content_words(batch)]), earlier, later)
        phrases = self.functional.encode(_phrases(prose or Prose.of_posts(batch)))
        return content, self.functional.normalised(phrases, earlier, later)


def _content_words(batch: Batch) -> Items:
    text = own_text(batch, CONTENT_TOKENS)
    return text.content_words, text.post_tokens


def _phrases(prose: Prose) -> Iterator[Items]:
    for first in range(0, len(prose.shapes), POSTS_AT_ONCE):
        starts = prose.text_terms[first : first + POSTS_AT_ONCE + 1]
        yield ngram_keys(prose.terms[starts[0] : starts[-1]], starts - starts[0]), starts - starts[0]


def words_of(comments: Tokens) -> Items:
    return plain_text(comments).content_words, comments.text_tokens


def phrases_of(comments: Tokens) -> Items:
    prose = Prose.of_texts(comments)
    return ngram_keys(prose.terms, prose.text_terms), prose.text_terms


def count_voters(parts: Iterable[Items], voters: Ints) -> tuple[Ints, Ints]:
    """The distinct keys of a corpus's texts, and how many of `voters`, hashes of one a text, have each."""
    return count_authors(
        (keys, voters[number * TEXTS_AT_ONCE + ragged.owners(starts)])
        for number, (keys, starts) in enumerate(parts)
    )


class Reader:
    """Reads a corpus for tables that may be handed on: without names, or anything that few authors wrote."""

    def __init__(self, corpus: PairCorpus, language: str) -> None:
        self._corpus, self._language = corpus, language
        names, posts = np.unique(corpus.names, return_counts=True)
        regulars, _ = words_of(tokenizer(language).tokenize(names[posts >= LEAST_AUTHORS].tolist()))
        self._names = KeyTable(
            np.union1d(regulars, proper_names(corpus.tokenized(np.arange(len(corpus)), language)))
        )

    def fit_content(self) -> Associations:
        """The forum's posts stand in for the paper's web pages."""
        posts = np.arange(len(self._corpus))
        return self._fit(words_of, posts, posts, WORD_PRUNING)

    def fit_functional(self, earlier: Ints, later: Ints) -> Associations:
        evidence = float(np.interp(len(later), *EVIDENCE_BY_PAIRS))
        return self._fit(phrases_of, earlier, later, Pruning(PHRASE_PARTNERS, evidence))

    def _fit(
        self, items_of: Callable[[Tokens], Items], earlier: Ints, later: Ints, pruning: Pruning
    ) -> Associations:
        posts = np.union1d(earlier, later)
        keys, authors = count_voters(map(items_of, self._read(posts)), self._corpus.authors[posts])
        widest = np.argsort(-authors, kind="stable")[
            : min(MOST_ITEMS, np.count_nonzero(authors >= LEAST_AUTHORS))
        ]
        sides = (map(items_of, self._read(side)) for side in (earlier, later))
        return Associations.count(keys[widest], next(sides), next(sides), pruning)

    def _read(self, posts: Ints) -> Iterator[Tokens]:
        for tokens in self._corpus.tokenized(posts, self._language):
            words = plain_text(tokens).words
            named = self._names.look_up(words) < len(self._names)
            named |= np.roll(named & (words == tokens.pairs), 1)  # the second character of a pair
            pairs = np.where(named | np.roll(named, -1), 0, tokens.pairs)
            yield replace(tokens, terms=np.where(named, 0, tokens.terms), pairs=pairs)


@cache
def _shipped() -> PairRelevance:
    return PairRelevance.from_arrays(PAIRS.load())
