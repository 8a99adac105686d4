"""Phrases of one to three words that many people use, known only by their hashes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Float32s, Int32s, Ints, compiled, find_slot, mix, table_size
from threadseek.forum.text.prose import RARE, Prose

PhraseRows = Any  # a sparse matrix [texts, phrases]
UNKNOWN = -1
LENGTH_DAMPING = 6  # phrases; keeps one word of a two-word post from weighing like a paragraph


@dataclass(slots=True)
class Reading:
    rows: PhraseRows  # which phrases each text uses, scaled to about unit length
    rarities: Float32s  # [terms]
    idioms: Int32s  # [texts] how many pairs of words the book knows: nearly none, in another language


@dataclass(slots=True)
class Phrasebook:
    """A word that is not in the book is read as RARE, so "thanks Ann" and "thanks Bob" are one phrase."""

    keys: Ints  # [phrases] a word's term, or the hash of two or three
    rarities: Float32s  # [phrases] inverse document frequency, scaled so that an unknown word's is 1
    _slots: Ints = field(init=False)
    _columns: Int32s = field(init=False)

    def __post_init__(self) -> None:
        self._slots, self._columns = _tabulate(self.keys)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Phrasebook":
        return cls(arrays["phrases.keys"], arrays["phrases.rarities"].astype(np.float32))

    def to_arrays(self) -> Arrays:
        return {"phrases.keys": self.keys, "phrases.rarities": self.rarities.astype(np.float16)}

    def read(self, prose: Prose) -> Reading:
        columns, text_columns, words, idioms = _match(
            prose.terms, prose.text_terms, self._slots, self._columns
        )
        sizes = np.diff(text_columns)
        values = np.repeat((1 / np.sqrt(sizes + LENGTH_DAMPING)).astype(np.float32), sizes)
        rows = csr_array((values, columns, text_columns), shape=(len(sizes), len(self.keys)))
        return Reading(rows, np.append(self.rarities, np.float32(1))[words], idioms)

    def spell(self, prose: Prose) -> Ints:
        """[terms, 3] the keys of the word, the pair and the triple that end at each term, or 0."""
        return _spell(prose.terms, prose.text_terms, self._slots, self._columns)


@compiled
def _tabulate(keys: Ints) -> tuple[Ints, Int32s]:
    slots = np.zeros(table_size(len(keys)), np.int64)
    columns = np.full(len(slots), UNKNOWN, np.int32)
    for column in range(len(keys)):
        slot = find_slot(slots, keys[column])
        slots[slot], columns[slot] = keys[column], column
    return slots, columns


@compiled
def _spell(terms: Ints, text_terms: Ints, slots: Ints, columns: Int32s) -> Ints:
    keys = np.zeros((len(terms), 3), np.int64)
    for text in range(len(text_terms) - 1):
        for at in range(text_terms[text], text_terms[text + 1]):
            word = terms[at] if columns[find_slot(slots, terms[at])] != UNKNOWN else RARE
            keys[at, 0] = word
            for size in range(1, min(at - text_terms[text] + 1, 3)):
                keys[at, size] = mix(mix(size, keys[at - 1, size - 1]), word)
    return keys


@compiled
def _match(
    terms: Ints, text_terms: Ints, slots: Ints, columns: Int32s
) -> tuple[Int32s, Int32s, Int32s, Int32s]:
    """Each text's distinct phrases as columns, where they begin, each term's column, and the idioms."""
    keys = _spell(terms, text_terms, slots, columns)
    found = np.empty(3 * len(terms), np.int32)
    text_found = np.zeros(len(text_terms), np.int32)
    words = np.full(len(terms), UNKNOWN, np.int32)
    idioms = np.zeros(len(text_terms) - 1, np.int32)
    last_text = np.full(len(slots) // 2, -1, np.int32)
    count = 0
    for text in range(len(text_terms) - 1):
        for at in range(text_terms[text], text_terms[text + 1]):
            for size in range(3):
                column = columns[find_slot(slots, keys[at, size])] if keys[at, size] else UNKNOWN
                if column == UNKNOWN:
                    break  # a phrase is no more common than its ending
                if size == 0 and keys[at, 0] != RARE:
                    words[at] = column
                if size == 1 and not (0 < keys[at, 0] <= RARE or 0 < keys[at - 1, 0] <= RARE):
                    idioms[text] += 1
                if last_text[column] != text:
                    last_text[column], found[count] = text, column
                    count += 1
        text_found[text + 1] = count
    return found[:count], text_found, words, idioms
