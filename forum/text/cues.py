"""Find a few fixed phrases in many lines at once."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from threadseek.forum.arrays.jit import Ints, compiled, find_slot, mix, table_size
from threadseek.forum.text.tokens import tokenizer


class Cues:
    """Sets of phrases, each set with a bit of its own. Phrases are separated by commas."""

    def __init__(self, phrases: Mapping[int, str]) -> None:
        self._phrases = tuple(phrases.items())

    def find(self, terms: Ints, starts: Ints, ends: Ints, language: str) -> tuple[Ints, Ints]:
        """For each run of terms, the bits of the phrases in it, and of those that open it."""
        return _find(terms, starts, ends, *_prefix_table(self._phrases, language))


@cache
def _prefix_table(phrases: tuple[tuple[int, str], ...], language: str) -> tuple[Ints, Ints]:
    """A hash table of every prefix of every phrase; whole phrases carry their bits."""
    entries = [(bit, phrase) for bit, listed in phrases for phrase in listed.split(",")]
    tokens = tokenizer(language).tokenize([phrase for _, phrase in entries])
    # Nearly empty, so that most words miss at the first probe.
    keys = np.zeros(table_size(16 * len(tokens.terms)), np.int64)
    bits = np.zeros_like(keys)
    for entry, (bit, _) in enumerate(entries):
        prefix = np.int64(0)
        for term in tokens.terms[tokens.text_tokens[entry] : tokens.text_tokens[entry + 1]]:
            prefix = np.int64(mix(prefix, term))
            keys[find_slot(keys, prefix)] = prefix
        bits[find_slot(keys, prefix)] |= bit
    return keys, bits


@compiled
def _find(terms: Ints, starts: Ints, ends: Ints, keys: Ints, bits: Ints) -> tuple[Ints, Ints]:
    anywhere, opening = np.zeros(len(starts), np.int64), np.zeros(len(starts), np.int64)
    for run in range(len(starts)):
        found = 0
        for first in range(starts[run], ends[run]):
            prefix = np.int64(0)
            for token in range(first, ends[run]):
                prefix = mix(prefix, terms[token])
                slot = find_slot(keys, prefix)
                if keys[slot] == 0:
                    break
                found |= bits[slot]
            if first == starts[run]:
                opening[run] = found
        anywhere[run] = found
    return anywhere, opening
