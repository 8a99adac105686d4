"""Other ways to write a query's words. Each source offers forms for a run of words, and any form matches."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from threadseek.forum.text.terms import COMMON_BIT, fold, fold_case
from threadseek.forum.text.tokens import tokenizer
from threadseek.indexer.engine import NO_TERMS, Index
from threadseek.indexer.schema.conditions import Conditions, Forms, Phrase
from threadseek.search.query.lexicon import Lexicon
from threadseek.search.query.terms import Words

MOST_VARIANTS = 100  # of a query
MOST_VARIED_WORDS = 8  # the rarest; looking at a word may take a few counts
MOST_COMPOUNDS, COMPOUND_CHOICES, MOST_NAMES = 30, 300, 3
SHORTEST_PART, SHORTEST_COMPOUND_PART = 3, 4
RARER_PART, RARER_NAME = 50, 8  # a variant this much rarer than its word would add little but work
CHANCE_MEETINGS, LEAST_LIFT = 3, 3
COMPOUNDING = ("danish", "dutch", "estonian", "finnish", "german", "hungarian", "norwegian", "swedish")
NEVER_JOINED = ("no", "not")  # no table, not able
STOCK_SYNONYMS = (("Mac", "macOS", "OSX", "OS X"),)

Offer = tuple[Phrase, Forms]  # terms of the query, and what may stand for them


class Variants:
    def __init__(self, index: Index, lexicon: Lexicon) -> None:
        self._index = index
        self._lexicon = lexicon
        self._tokenizer = tokenizer(index.manifest.language)
        self._forms_of = lru_cache(maxsize=4096)(self._find_forms)
        self._threads = lru_cache(maxsize=256)(self._count)

    def add(self, words: Words, given: Mapping[int, Forms] = {}, exact: Collection[int] = ()) -> Words:
        """The words with their variants. Terms in `exact` get none but those that are given."""
        offers = [*self._synonyms(words), *self._joined(words), *self._respelt(words)]
        pairs = [(term, form) for term, forms in given.items() for form in forms]
        pairs += [
            (term, form) for run, forms in offers for term in run if term not in exact for form in forms
        ]
        wanted = (pair for pair in pairs if pair[0] in words.weights and pair[0] in words.spans)
        variants: dict[int, Forms] = {}
        for term, form in list(dict.fromkeys(wanted))[:MOST_VARIANTS]:
            if form != (term,):
                variants[term] = (*variants.get(term, ()), form)
        if not variants:
            return words
        leads = (self._rarest(form) for forms in variants.values() for form in forms)
        return replace(words, variants=variants, leads=tuple(leads))

    def _synonyms(self, words: Words) -> Iterator[Offer]:
        for start, term in enumerate(words.sequence):
            for phrase, others in self._synonyms_by_first_term.get(term, ()):
                if tuple(words.sequence[start : start + len(phrase)]) == phrase:
                    yield phrase, others

    def _joined(self, words: Words) -> Iterator[Offer]:
        """screen shot as screenshot."""
        if len(words.sequence) < 2:
            return
        tokens, text = self._tokenizer.tokenize([words.text]), words.text
        spans = zip(words.sequence, tokens.starts.tolist(), tokens.ends.tolist(), strict=True)
        for (first, start, gap), (second, gap_end, end) in pairwise(spans):
            if first in words.weights and gap_end == gap + 1 and text[gap] in " -" and end - gap_end > 1:
                left = fold_case(text[start:gap])
                joined = left + fold_case(text[gap_end:end])
                if left not in NEVER_JOINED and self._lexicon.has(joined):
                    yield (first, second), (tuple(self._tokenizer.terms(joined)),)

    def _respelt(self, words: Words) -> Iterator[Offer]:
        terms = [term for term in words.spans if term in words.weights and not term & COMMON_BIT]
        if len(terms) > MOST_VARIED_WORDS:
            rarest = np.argsort(self._index.statistics.frequencies(np.array(terms)), kind="stable")
            terms = [terms[place] for place in rarest[:MOST_VARIED_WORDS]]
        for term in terms:
            word = fold_case(words.text[slice(*words.spans[term])])
            if len(word) >= SHORTEST_PART:
                yield (term,), self._forms_of(word, term)

    def _find_forms(self, word: str, term: int) -> Forms:
        inside = self._compounds(word, term) if self._index.manifest.language in COMPOUNDING else []
        return (*self._split(word, term), *((other,) for other in [*self._names(word, term), *inside]))

    def _split(self, word: str, term: int) -> Forms:
        """screenshot as screen shot, if some post has that."""
        has = self._lexicon.has
        cuts = [(word[:cut], word[cut:]) for cut in range(SHORTEST_PART, min(len(word) - 1, 40))]
        phrases = [
            tuple(self._tokenizer.terms(f"{left} {right}"))
            for left, right in cuts
            if left not in NEVER_JOINED and has(left) and has(right)
        ]
        phrases = [phrase for phrase in phrases if not phrase[0] & COMMON_BIT and term not in phrase]
        phrase = max(phrases, key=lambda phrase: self._posts(self._rarest(phrase)), default=None)
        if phrase is None or RARER_PART * self._posts(self._rarest(phrase)) < self._posts(term):
            return ()
        return (phrase,) if self._threads(phrase) else ()

    def _names(self, word: str, term: int) -> list[int]:
        """Git as GitHub, but not open as OpenGL: the two must meet in more threads than chance explains."""
        names = self._lexicon.names_with(word)[:MOST_NAMES]
        kept = []
        for name in self._lexicon.distinct(names) if names else ():
            if RARER_NAME * self._posts(name) >= self._posts(term):
                chance = (
                    self._threads((term,)) * self._threads((name,)) / max(self._index.manifest.threads, 1)
                )
                if chance < CHANCE_MEETINGS or self._threads((term,), (name,)) >= LEAST_LIFT * chance:
                    kept.append(name)
        return kept

    def _compounds(self, word: str, term: int) -> list[int]:
        """Drucker as Laserdrucker and Druckertreiber."""
        part = fold(word)
        if part[-1] in "ns" and self._tokenizer.terms(word[:-1]) == [term]:
            part = part[:-1]
        if len(part) < SHORTEST_COMPOUND_PART:
            return []
        compounds = []
        for compound in self._lexicon.containing(part, COMPOUND_CHOICES):
            before, _, after = fold(compound).partition(part)
            if any(map(self._is_part, (before, after))) and (not before or self._is_part(before)):
                compounds.append(compound)
        return list(self._lexicon.distinct(compounds))[:MOST_COMPOUNDS]

    def _is_part(self, rest: str) -> bool:
        """Whether what is left of a compound is a word rather than a prefix or an ending."""
        return len(rest) >= SHORTEST_COMPOUND_PART or (len(rest) == SHORTEST_PART and self._lexicon.has(rest))

    def _posts(self, term: int) -> int:
        return int(self._index.statistics.frequencies(np.array([term]))[0])

    def _rarest(self, phrase: Phrase) -> int:
        return phrase[0] if len(phrase) == 1 else min(phrase, key=self._posts)

    def _count(self, *phrases: Phrase) -> int:
        return self._index.count(NO_TERMS, Conditions(wording=tuple((phrase,) for phrase in phrases))).total

    @cached_property
    def _synonyms_by_first_term(self) -> dict[int, list[Offer]]:
        offers: dict[int, list[Offer]] = {}
        for group in (*self._index.manifest.curation.synonyms, *STOCK_SYNONYMS):
            phrases = tuple(filter(None, (tuple(self._tokenizer.terms(words)) for words in group)))
            for phrase in phrases:
                offers.setdefault(phrase[0], []).append((phrase, tuple(p for p in phrases if p != phrase)))
        return offers
