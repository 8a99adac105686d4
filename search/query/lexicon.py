"""The forum's words and members' names, looked up by how they are spelt.

The lists may hold what has since been deleted, so whatever is shown from them is checked against live posts.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from threadseek.forum.arrays.jit import Ints
from threadseek.forum.text.terms import fold, fold_case
from threadseek.forum.text.tokens import tokenizer
from threadseek.indexer.engine import Index

COMMON_WORDS = 3_000
ENDINGS = ("s", "es", "ed", "ing")
_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")


class Lexicon:
    """Every list has the most used first."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def terms_of(self, words: Sequence[str]) -> Ints:
        """The term of each word, which must be one token."""
        tokens = tokenizer(self._index.manifest.language).tokenize(words)
        terms: Ints = np.append(tokens.terms, 0)[tokens.text_tokens[:-1]]
        return terms

    def distinct(self, words: Sequence[str]) -> dict[int, str]:
        """By term, the first of the words that has it."""
        spelt: dict[int, str] = {}
        for term, word in zip(self.terms_of(words).tolist(), words, strict=True):
            spelt.setdefault(term, word)
        return spelt

    def has(self, word: str) -> bool:
        """Whether some post has this lower-case word, give or take a common ending."""
        known = self._known
        return word in known or any(word + end in known or word.removesuffix(end) in known for end in ENDINGS)

    def beginning_with(self, prefix: str, limit: int) -> list[str]:
        return list(islice(self._matching("\n" + fold(prefix)), limit))

    def containing(self, part: str, limit: int) -> list[str]:
        return list(islice(self._matching(fold(part)), limit))

    def names_with(self, part: str) -> list[str]:
        """Names of two parts, such as macOS, of which this is one."""
        return self._names.get(part, [])

    def near(self, word: str, slips: int, limit: int, commoner: bool = False) -> list[str]:
        """Words within this many omitted, added, changed or swapped letters, the closest first.

        If only a much commoner word will do, the end of the list is spared.
        """
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        ranks, found = self._known, []
        last = max(ranks[word] // 3, COMMON_WORDS) if commoner and word in ranks else len(self._spellings)
        for length in range(len(word) - slips, len(word) + slips + 1):
            words = self._by_length.get(length, [])
            words = words[: bisect_right(words, last, key=ranks.__getitem__)]
            found += process.extract(word, words, scorer=OSA.distance, score_cutoff=slips, limit=limit)
        found.sort(key=lambda match: (match[1], self._known[match[0]]))
        return [spelling for spelling, distance, _ in found if distance][:limit]

    def authors_like(self, name: str, limit: int) -> list[str]:
        """Names with a word that begins so, and then names a slip or two away."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        names, folded, typed = self._index.statistics.author_names, self._folded_authors, fold(name)
        begins = re.compile(rf"(?<![^\W_]){re.escape(typed)}")
        places = list(
            islice((at for at, each in enumerate(folded) if typed in each and begins.search(each)), limit)
        )
        slips = min(len(typed) // 4, 2)
        places += [
            at
            for *_, at in process.extract(typed, folded, scorer=OSA.distance, score_cutoff=slips, limit=limit)
        ]
        return [names[at] for at in dict.fromkeys(places)][:limit]

    def _matching(self, needle: str) -> Iterator[str]:
        listing, words = self._listing, self._words
        line = counted = 0
        while (at := listing.find(needle, counted)) >= 0:
            end = listing.find("\n", at + 1)
            line += listing.count("\n", counted, end)
            counted = end
            yield words[line - 1]

    @cached_property
    def _spellings(self) -> list[str]:
        return self._index.statistics.spellings + self._index.manifest.new_spellings

    @cached_property
    def _known(self) -> dict[str, int]:
        """Each word's rank."""
        return {word: rank for rank, word in enumerate(self._spellings) if word == word.lower()}

    @cached_property
    def _words(self) -> list[str]:
        return list(self._known)

    @cached_property
    def _listing(self) -> str:
        """The words without accents, each between two line breaks."""
        return "\n".join(["", *map(fold, self._words), ""])

    @cached_property
    def _by_length(self) -> dict[int, list[str]]:
        groups: dict[int, list[str]] = {}
        for word in filter(str.isalpha, self._words):
            groups.setdefault(len(word), []).append(word)
        return groups

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self._spellings:
            if name not in self._known:
                for part in _HUMP.split(name):
                    names.setdefault(fold_case(part), []).append(fold_case(name))
        return names

    @cached_property
    def _folded_authors(self) -> list[str]:
        return list(map(fold, self._index.statistics.author_names))
