""" "Did you mean" and word completion, from the forum's own vocabulary."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np

from threadseek.forum.text.terms import fold_case
from threadseek.forum.text.tokens import tokenizer
from threadseek.indexer.engine import Index
from threadseek.indexer.schema.conditions import UNCONDITIONAL
from threadseek.search.query.syntax import Query
from threadseek.search.query.terms import Words

SHORTEST_WORD = 4  # DNS is not a misspelling of DNA
TWO_SLIPS_FROM = 7  # letters
RARE_POSTS, RARE_SHARE = 10, 0.0005  # a word in more posts than both is taken as meant
RARER_BY = 30  # a word that the forum has is respelt only as one that is this much more common
MOST_WORDS = 12
CHOICES, COMPLETIONS = 5, 30


class Speller:
    """The vocabulary is as old as the index generation, so each suggestion is checked against live posts."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._tokenizer = tokenizer(index.manifest.language)
        self._respelt = lru_cache(maxsize=4096)(self._respell)

    def did_you_mean(self, query: Query, words: Words) -> str | None:
        if len(words.spans) > MOST_WORDS:
            return None
        frequencies = self._index.statistics.frequencies(words.held()).tolist()
        text = words.text
        rare = [
            text[start:end]
            for (start, end), posts in zip(words.spans.values(), frequencies, strict=True)
            if posts <= max(RARE_POSTS, RARE_SHARE * self._index.statistics.posts)
        ]
        corrections = {word: better for word in rare if (better := self._respelt(word))}
        if not corrections:
            return None
        return " ".join(
            self._corrected(clause.text, corrections) if clause.is_searched else clause.text
            for clause in query.clauses
        )

    def completions(self, prefix: str) -> list[str]:
        """The prefix and the words of titles that it begins, the most used first."""
        folded = fold_case(prefix)
        longer = (word for word in self._title_words.get(folded[:1], ()) if word.startswith(folded))
        return list(dict.fromkeys([*islice(longer, COMPLETIONS), folded]))

    def _corrected(self, text: str, corrections: dict[str, str]) -> str:
        tokens = self._tokenizer.tokenize([text])
        for start, end in reversed(list(zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True))):
            text = text[:start] + corrections.get(text[start:end], text[start:end]) + text[end:]
        return text

    def _respell(self, word: str) -> str | None:
        if len(word) < SHORTEST_WORD or not word.isalpha():
            return None
        own = self._threads_with(word)
        for choice in self._near(fold_case(word)):
            if self._threads_with(choice) > RARER_BY * own:
                return choice
        return None

    def _near(self, word: str) -> Iterator[str]:
        """The closest spellings, and among equals the most used."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        slips = 2 if len(word) >= TWO_SLIPS_FROM else 1
        spellings = self._index.statistics.spellings
        for choice, _, _ in process.extract(
            word, spellings, scorer=OSA.distance, score_cutoff=slips, limit=CHOICES
        ):
            yield choice

    def _threads_with(self, word: str) -> int:
        return self._index.count(np.array(self._tokenizer.terms(word), np.int64), UNCONDITIONAL).total

    @cached_property
    def _title_words(self) -> dict[str, list[str]]:
        """By initial."""
        statistics = self._index.statistics
        tokens = self._tokenizer.tokenize(statistics.spellings)
        terms = tokens.terms[tokens.text_tokens[:-1]]
        titles = statistics.title_frequencies.of(terms)
        titled = np.flatnonzero(titles)
        groups: dict[str, list[str]] = {}
        for place in titled[np.argsort(-titles[titled], kind="stable")].tolist():
            word = statistics.spellings[place]
            groups.setdefault(word[0], []).append(word)
        return groups
