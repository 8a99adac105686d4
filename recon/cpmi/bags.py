"""A post as two bags of 32-bit keys: its phrases (1- to 3-grams) and its content words.

Only the author's own lines count, and of a long post only its opening and its close: that is where it takes
up what was said and asks for more, and the cap makes every pair of posts equally cheap to score.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from threadseek.forum.arrays.jit import Bools, Bytes, Int32s, Ints, compiled, mix, offsets
from threadseek.forum.batch import Batch
from threadseek.forum.text.line_kinds import OWN
from threadseek.forum.text.terms import COMMON_BIT

OPENING_TOKENS, CLOSING_TOKENS = 32, 16
CONTENT_TOKENS = 128
LONGEST_PHRASE = 3

# A key's two lowest bits say how this occurrence was written.
HIDDEN = 1  # in a cue or a member's name
PROPER = 2  # with a capital in mid-sentence
FLAGS = HIDDEN | PROPER
GAP = HIDDEN  # a place that holds no key

# Punctuation joins phrases as three more terms. A post opens with a PAUSE, so "Ann: yes" reads as "Yes".
PAUSE, QUESTION, EXCLAMATION = 2, 4, 6
MARK_SPELLINGS = {PAUSE: ",", QUESTION: "?", EXCLAMATION: "!"}
_MARKS = np.zeros(0x3003, np.uint8)
_MARKS[[ord(mark) for mark in ".,:;、。"]] = PAUSE
_MARKS[ord("?")], _MARKS[ord("!")] = QUESTION, EXCLAMATION
FIRST_UNSPACED = 0xE00  # Thai; a character from here on that touches the next is only part of a word
SPACE, LOWER_A, LOWER_Z = b" az"


@dataclass(slots=True)
class Bags:
    starts: Ints  # [posts + 1]
    items: Int32s

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    @classmethod
    def join(cls, parts: Sequence["Bags"]) -> "Bags":
        sizes = np.concatenate([part.sizes for part in parts])
        return cls(offsets(sizes), np.concatenate([part.items for part in parts]))

    def select(self, chosen: Bools) -> "Bags":
        return Bags(offsets(self.sizes[chosen]), self.items[np.repeat(chosen, self.sizes)])

    def without_gaps(self) -> "Bags":
        kept = self.items != GAP
        return Bags(offsets(kept)[self.starts], self.items[kept])

    def matrix(self, columns: int) -> Any:
        """Bags of ids as a sparse matrix of ones, without the ids from `columns` on."""
        from scipy.sparse import csr_array

        kept = self.items < columns
        arrays = (
            np.ones(kept.sum(), np.float32),
            self.items[kept],
            offsets(kept)[self.starts].astype(np.int32),
        )
        return csr_array(arrays, shape=(len(self.starts) - 1, columns))


@dataclass(slots=True)
class Excerpts:
    """The terms that phrases are made of."""

    starts: Ints  # [posts + 1]
    terms: Ints  # 0 where text was left out
    tokens: Int32s  # the token that each term is or follows

    def phrases(self, flags: Bytes) -> Bags:
        """LONGEST_PHRASE keys for each term: the phrases that end there, or GAP where there is none."""
        return Bags(self.starts * LONGEST_PHRASE, _phrase_keys(self.terms, self.tokens, flags))


def excerpts(batch: Batch) -> Excerpts:
    tokens = batch.bodies
    chosen = _own_tokens(batch, OPENING_TOKENS, CLOSING_TOKENS)
    arrays = _punctuate(chosen.starts, chosen.items, tokens.terms, tokens.ends, tokens.characters, _MARKS)
    return Excerpts(*arrays)


def content_words(batch: Batch, flags: Bytes) -> Bags:
    tokens = batch.bodies
    chosen = _own_tokens(batch, CONTENT_TOKENS, 0)
    keys = _word_keys(chosen.items, tokens.terms, tokens.pairs, tokens.starts, tokens.characters, flags)
    return Bags(chosen.starts, keys)


def token_flags(batch: Batch, hidden: Bools) -> Bytes:
    tokens = batch.bodies
    written = np.frombuffer(tokens.text.encode("utf-32-le", "surrogatepass"), np.int32)
    first, second = tokens.starts, tokens.starts + 1
    capitalised = (written[first] != tokens.characters[first]) & (written[second] >= LOWER_A)
    capitalised &= (written[second] <= LOWER_Z) & (tokens.characters[first - 1] == SPACE)
    capitalised[1:] &= tokens.ends[:-1] + 1 == tokens.starts[1:]
    flags: Bytes = (hidden * HIDDEN | capitalised * PROPER).astype(np.uint8)
    return flags


def marked_lines(batch: Batch) -> Bools:
    """[lines] which begin with a quotation mark. "Ann> yes" does not: it may address Ann, not quote her."""
    layout = batch.layout
    marked: Bools = layout.depths > 0
    doubtful = np.flatnonzero((layout.depths == 1) & (layout.kinds == OWN))
    doubtful = doubtful[layout.line_tokens[doubtful] < layout.line_tokens[doubtful + 1]]
    marked[doubtful] = batch.bodies.starts[layout.line_tokens[doubtful]] > layout.line_starts[doubtful]
    return marked


def prose_lines(batch: Batch) -> Bools:
    """[lines] the author's own, without code and console sessions."""
    prose: Bools = (batch.layout.kinds == OWN) & ~marked_lines(batch)
    return prose


def _own_tokens(batch: Batch, opening: int, closing: int) -> Bags:
    layout = batch.layout
    return Bags(*_choose_tokens(layout.post_lines, layout.line_tokens, prose_lines(batch), opening, closing))


@compiled
def _choose_tokens(
    post_lines: Ints, line_tokens: Ints, own: Bools, opening: int, closing: int
) -> tuple[Ints, Int32s]:
    posts = len(post_lines) - 1
    starts = np.zeros(posts + 1, np.int64)
    chosen = np.empty(min(posts * (opening + closing), line_tokens[-1]), np.int32)
    count = 0
    for post in range(posts):
        total = 0
        for line in range(post_lines[post], post_lines[post + 1]):
            total += (line_tokens[line + 1] - line_tokens[line]) * own[line]
        seen = 0
        for line in range(post_lines[post], post_lines[post + 1]):
            if own[line]:
                for token in range(line_tokens[line], line_tokens[line + 1]):
                    if seen < opening or seen >= total - closing:
                        chosen[count] = token
                        count += 1
                    seen += 1
        starts[post + 1] = count
    return starts, chosen[:count]


@compiled
def _punctuate(
    chosen_starts: Ints, chosen: Int32s, terms: Ints, ends: Int32s, characters: Int32s, marks: Bytes
) -> tuple[Ints, Ints, Int32s]:
    starts = np.zeros(len(chosen_starts), np.int64)
    sequence, tokens = np.empty(4 * len(chosen), np.int64), np.empty(4 * len(chosen), np.int32)
    count = 0
    for post in range(len(starts) - 1):
        previous = -2
        for token in chosen[chosen_starts[post] : chosen_starts[post + 1]]:
            first = count
            if token != previous + 1:
                sequence[count] = 0
                count += 1
            if previous < 0:
                sequence[count] = PAUSE
                count += 1
            sequence[count] = terms[token]
            count += 1
            following = characters[ends[token]]
            if following == SPACE:
                following = characters[ends[token] + 1]
            if following < len(marks) and marks[following]:
                sequence[count] = marks[following]
                count += 1
            for at in range(first, count):
                tokens[at] = token
            previous = token
        starts[post + 1] = count
    return starts, sequence[:count], tokens[:count]


@compiled
def _key(state: Any, flags: int) -> int:
    return int(state >> 33 & 0x7FFFFFFC) | flags


@compiled
def _phrase_keys(terms: Ints, tokens: Int32s, flags: Bytes) -> Int32s:
    keys = np.full(LONGEST_PHRASE * len(terms), GAP, np.int32)
    for last in range(len(terms)):
        state: Any = np.int64(5)
        written = 0
        for back in range(LONGEST_PHRASE):
            term = terms[last - back]
            if term == 0:  # every post starts with one
                break
            if term < 0 or term > EXCLAMATION:
                written |= int(flags[tokens[last - back]])
            state = mix(state, term)
            keys[LONGEST_PHRASE * last + back] = _key(state, written)
    return keys


@compiled
def _word_keys(
    chosen: Int32s, terms: Ints, pairs: Ints, starts: Int32s, characters: Int32s, flags: Bytes
) -> Int32s:
    keys = np.full(len(chosen), GAP, np.int32)
    for at in range(len(chosen)):
        token = chosen[at]
        if characters[starts[token]] < FIRST_UNSPACED:
            if not terms[token] & COMMON_BIT:
                keys[at] = _key(terms[token], int(flags[token]))
        elif pairs[token]:
            keys[at] = _key(pairs[token], int(flags[token] | flags[token + 1]))
    return keys
