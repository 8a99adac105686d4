"""Phrases of one to three terms, known by their hashes, and which of them each text holds."""

from typing import Any

import numpy as np

from threadseek.forum.arrays.jit import Int32s, Ints, compiled, mix

LONGEST = 3


@compiled
def ngram_keys(terms: Ints, text_terms: Ints) -> Ints:
    """[terms, LONGEST] the keys of the word, the pair and the triple that end at each term, or 0.

    No phrase reaches across texts, or across a term that is 0.
    """
    keys = np.zeros((len(terms), LONGEST), np.int64)
    for text in range(len(text_terms) - 1):
        for at in range(text_terms[text], text_terms[text + 1]):
            keys[at, 0] = terms[at]
            for size in range(1, min(at - text_terms[text] + 1, LONGEST)):
                if terms[at] and keys[at - 1, size - 1]:
                    keys[at, size] = mix(mix(size, keys[at - 1, size - 1]), terms[at])
    return keys


def incidence(numbers: Int32s, starts: Ints, columns: int) -> Any:
    """A sparse matrix [texts, columns], with a 1 for each number that a text has. Larger ones are left out.

    `numbers` is [terms] or [terms, any], as a KeyTable gives them, and `starts` has each text's first term.
    """
    from scipy.sparse import csr_array

    found, text_found = _distinct(numbers.ravel(), starts * int(np.prod(numbers.shape[1:])), columns)
    return csr_array((np.ones(len(found), np.float32), found, text_found), shape=(len(starts) - 1, columns))


@compiled
def _distinct(numbers: Int32s, starts: Ints, columns: int) -> tuple[Int32s, Int32s]:
    found, text_found = np.empty(len(numbers), np.int32), np.zeros(len(starts), np.int32)
    last_text, count = np.full(columns, -1, np.int32), 0
    for text in range(len(starts) - 1):
        for number in numbers[starts[text] : starts[text + 1]]:
            if number < columns and last_text[number] != text:
                last_text[number], found[count] = text, number
                count += 1
        text_found[text + 1] = count
    return found[:count].copy(), text_found
