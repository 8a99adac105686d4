"""Phrases of one to three words that many people use, known only by their hashes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Float32s, Floats, Int32s, Ints
from threadseek.forum.arrays.key_table import KeyTable
from threadseek.forum.arrays.ragged import totals
from threadseek.forum.text.ngrams import incidence, ngram_keys
from threadseek.forum.text.prose import ASK, END, EXCLAIM, INTRODUCE, RARE, STOP, Prose

PhraseRows = Any  # a sparse matrix [texts, phrases]
LENGTH_DAMPING = 6  # phrases; keeps one word of a two-word post from weighing like a paragraph


@dataclass(slots=True)
class Reading:
    rows: PhraseRows  # which phrases each text uses, scaled to about unit length
    sentence_rows: PhraseRows  # the same for each sentence
    text_sentences: Ints  # [texts + 1]
    rarities: Float32s  # [terms]
    idioms: Floats  # [texts] how many pairs of words the book knows: nearly none, in another language


@dataclass(slots=True)
class Phrasebook:
    """A word that is not in the book is read as RARE, so "thanks Ann" and "thanks Bob" are one phrase."""

    keys: Ints  # [phrases] a word's term, or the hash of two or three
    rarities: Float32s  # [phrases] inverse document frequency, scaled so that an unknown word's is 1
    _table: KeyTable = field(init=False)

    def __post_init__(self) -> None:
        self._table = KeyTable(self.keys)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Phrasebook":
        return cls(arrays["phrases.keys"], arrays["phrases.rarities"].astype(np.float32))

    def to_arrays(self) -> Arrays:
        return {"phrases.keys": self.keys, "phrases.rarities": self.rarities.astype(np.float16)}

    def read(self, prose: Prose) -> Reading:
        keys = self.spell(prose)
        numbers = self._table.look_up(keys)
        stops = np.isin(prose.terms, (STOP, ASK, EXCLAIM, INTRODUCE)) & (np.roll(prose.terms, -1) != END)
        sentence_terms = np.append(0, np.flatnonzero(stops | (prose.terms == END)) + 1)
        words = (keys[:, 0] < 0) | (keys[:, 0] > RARE)
        idioms = words & np.roll(words, 1) & (numbers[:, 1] < len(self.keys))
        rarities = np.where(keys[:, 0] == RARE, 1, np.append(self.rarities, np.float32(1))[numbers[:, 0]])
        return Reading(
            self._rows(numbers, prose.text_terms),
            self._rows(numbers, sentence_terms),
            sentence_terms.searchsorted(prose.text_terms),
            rarities,
            totals(idioms, prose.text_terms),
        )

    def spell(self, prose: Prose) -> Ints:
        """[terms, 3] the keys of the word, the pair and the triple that end at each term, or 0."""
        known = self._table.look_up(prose.terms) < len(self.keys)
        return ngram_keys(np.where(known, prose.terms, RARE), prose.text_terms)

    def _rows(self, numbers: Int32s, starts: Ints) -> PhraseRows:
        rows = incidence(numbers, starts, len(self.keys))
        sizes = np.diff(rows.indptr)
        rows.data = np.repeat((1 / np.sqrt(sizes + LENGTH_DAMPING)).astype(np.float32), sizes)
        return rows
