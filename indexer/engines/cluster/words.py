"""The words that name terms in the language models. A term is a hash, which nobody can read or type."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Ints
from threadseek.forum.text.terms import fold_case
from threadseek.forum.text.tokens import tokenizer
from threadseek.indexer.schema.pack import from_array, pack, to_array

WORDS_FILE = "words.pack"


class Words(NamedTuple):
    terms: Ints  # ascending
    spellings: list[str]

    @classmethod
    def of(cls, spellings: Sequence[str], language: str) -> "Words":
        """Each term goes by the first of its spellings."""
        plain = [word for word in spellings if word == fold_case(word)]
        tokens = tokenizer(language).tokenize(plain)
        whole = np.flatnonzero(np.diff(tokens.text_tokens) == 1)
        terms, firsts = np.unique(tokens.terms[tokens.text_tokens[whole]], return_index=True)
        return cls(terms, [plain[at] for at in whole[firsts].tolist()])

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Words":
        return cls(arrays["terms"], from_array(arrays["spellings"]))

    def packed(self) -> bytes:
        return pack({"terms": self.terms, "spellings": to_array(self.spellings)})

    def naming(self, terms: Ints) -> list[str]:
        """Each term's word, or "" if it has none."""
        if not self.spellings:
            return [""] * len(terms)
        places = np.minimum(self.terms.searchsorted(terms), len(self.terms) - 1)
        known = (self.terms[places] == terms).tolist()
        return [self.spellings[at] if has else "" for at, has in zip(places.tolist(), known, strict=True)]
