"""Text to terms, many texts at a time.

A token is a run of letters and digits (with the ++ or # of C++ and C#), an emoji, or one character of a
script written without spaces. Two tokens that touch, as in read.table, 3.3.10 or 印刷, also yield a *pair*
term, so such names match both whole and by their parts. The pair term of Wi-Fi is the word wifi.
"""

import threading
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from threadseek.forum.arrays.jit import (
    Bools,
    Bytes,
    Int32s,
    Ints,
    compiled,
    find_slot,
    mix,
    offsets,
    table_size,
)
from threadseek.forum.text.terms import COMMON_BIT, Vocabulary, fold

UNSEEN, OTHER, LETTER, DIGIT, UNSPACED, IGNORED, VOICING, EMOJI = range(8)
NEWLINE, HASH, APOSTROPHE, PLUS, COLON = b"\n#'+:"
DOT, UNDERSCORE, HYPHEN = b"._-"
UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "IDEOGRAPHIC")
VOICING_MARKS = "\u3099\u309a"
EMOJI_BLOCKS = ((0x231A, 0x231B), (0x23E9, 0x23FA), (0x2600, 0x27BF), (0x2B05, 0x2B55), (0x1F000, 0x1FAFF))
FIRST_FLAG_LETTER, LAST_FLAG_LETTER = 0x1F1E6, 0x1F1FF
STEM_CACHE_SLOTS = 1 << 22
WORDS_AT_ONCE = 1 << 19


@dataclass(slots=True)
class Tokens:
    """The tokens of several texts. Offsets count characters of `text`."""

    text: str  # the texts, each followed by a newline
    characters: Int32s  # `text` as code points, folded to lower case and plain width
    text_starts: Ints  # [texts + 1] offsets
    text_tokens: Ints  # [texts + 1] each text's first token
    terms: Ints  # [tokens]
    pairs: Ints  # [tokens] the pair term of this token and the next, or 0 if they do not touch
    starts: Int32s  # [tokens] offsets
    ends: Int32s


class Tokenizer:
    """Remembers each character's class and each word's term. Safe to share between threads."""

    def __init__(self, language: str) -> None:
        self._vocabulary = Vocabulary(language)
        self._classes = np.zeros(0x110000, np.uint8)
        self._folded = np.zeros(0x110000, np.int32)
        self._lock = threading.Lock()
        self._forget_words(1 << 12)

    def tokenize(self, texts: Sequence[str]) -> Tokens:
        text = "\n".join([*texts, ""])
        code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)
        with self._lock:
            characters, classes, unseen = _fold(code_points, self._folded, self._classes)
            if unseen:
                self._learn_characters(np.unique(code_points[classes == UNSEEN]).tolist())
                characters, classes, _ = _fold(code_points, self._folded, self._classes)
            terms, starts, ends, stemmed = _split(code_points, characters, classes)
            del code_points, classes  # five bytes a character
            hyphenated, closed = _hyphenated(characters, terms, starts, ends, stemmed)
            terms[stemmed] = self._stem(text, terms[stemmed], starts, ends, stemmed, 0)
            pairs = _pair(characters, terms, starts, ends)
            if len(hyphenated):
                pairs[hyphenated] = self._stem(text, closed, starts, ends, hyphenated, 1)
        text_starts = offsets([len(member) + 1 for member in texts])
        text_tokens = starts.searchsorted(text_starts.astype(np.int32))
        return Tokens(text, characters, text_starts, text_tokens, terms, pairs, starts, ends)

    def terms(self, text: str) -> list[int]:
        terms: list[int] = self.tokenize([text]).terms.tolist()
        return terms

    def unspaced(self, tokens: Tokens) -> Bools:
        """[tokens] whether the token is one character of a script written without spaces."""
        firsts = np.frombuffer(tokens.text.encode("utf-32-le", "surrogatepass"), np.int32)[tokens.starts]
        unspaced: Bools = self._classes[firsts] == UNSPACED
        return unspaced

    def _learn_characters(self, code_points: list[int]) -> None:
        for code_point in code_points:
            folded = fold(chr(code_point))
            # A letter that folds to several (ß, ﬁ) is expanded later, with its word.
            single = len(folded) == 1 or (folded and not chr(code_point).isalpha())
            self._folded[code_point] = ord(folded[0]) if single else code_point
            self._classes[code_point] = _class_of(chr(code_point), folded)

    def _forget_words(self, slots: int) -> None:
        self._spellings = np.zeros(slots, np.int64)
        self._stems = np.zeros(slots, np.int64)
        self._known_words = 0

    def _stem(
        self, text: str, spellings: Ints, starts: Int32s, ends: Int32s, tokens: Int32s, further: int
    ) -> Ints:
        """The terms of the words that begin at `tokens` and take in this many further tokens."""
        if len(tokens) > WORDS_AT_ONCE:  # the cache makes room as if every word were new
            parts = (slice(first, first + WORDS_AT_ONCE) for first in range(0, len(tokens), WORDS_AT_ONCE))
            return np.concatenate(
                [self._stem(text, spellings[p], starts, ends, tokens[p], further) for p in parts]
            )
        needed = 2 * (self._known_words + len(tokens))
        if needed > len(self._spellings):
            self._forget_words(max(table_size(len(tokens)), min(table_size(needed), STEM_CACHE_SLOTS)))
        terms, slots, new = _look_up(self._spellings, self._stems, spellings)
        if not len(new):
            return terms
        spans = zip(starts[tokens[new]].tolist(), ends[tokens[new] + further].tolist(), strict=True)
        self._stems[slots[new]] = self._vocabulary.terms([text[start:end] for start, end in spans])
        self._known_words += len(new)
        return self._stems.take(slots)


@cache
def tokenizer(language: str = "english") -> Tokenizer:
    return Tokenizer(language)


def _class_of(character: str, folded: str) -> int:
    if not folded:
        return IGNORED
    if folded in VOICING_MARKS:
        return VOICING
    # An emoji newer than this Python's tables is unassigned in them.
    is_picture = folded == character and unicodedata.category(character) in ("So", "Cn")
    if is_picture and any(first <= ord(character) <= last for first, last in EMOJI_BLOCKS):
        return EMOJI
    if unicodedata.category(character)[0] not in "LMN" or unicodedata.category(folded[0])[0] not in "LMN":
        return OTHER
    if unicodedata.name(folded[0], "").startswith(UNSPACED_SCRIPTS):
        return UNSPACED
    return DIGIT if folded[0].isdigit() else LETTER


@compiled
def _fold(code_points: Int32s, folded: Int32s, class_table: Bytes) -> tuple[Int32s, Bytes, bool]:
    characters = np.empty(len(code_points), np.int32)
    classes = np.empty(len(code_points), np.uint8)
    unseen = False
    for at in range(len(code_points)):
        code_point = np.uint32(code_points[at])
        characters[at] = folded[code_point]
        classes[at] = class_table[code_point]
        unseen |= class_table[code_point] == UNSEEN
    return characters, classes, unseen


@compiled
def _split(code_points: Int32s, characters: Int32s, classes: Bytes) -> tuple[Ints, Int32s, Int32s, Int32s]:
    """Each token's spelling hash and span, and which tokens to stem. The text must end with a newline."""
    size = len(characters)
    hashes = np.empty(size, np.int64)
    starts, ends, stemmed = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
    count = stem_count = at = 0
    while at < size:
        kind = classes[at]
        if kind != LETTER and kind != DIGIT and kind != UNSPACED and kind != EMOJI:
            at += 1
            continue
        start = at
        spelling: Any = np.int64(1)
        if kind == UNSPACED:
            code_point = int(characters[at])
            at += 1
            if classes[at] == VOICING:  # ｶﾞ is ガ: voiced kana follow their plain forms, except ヴ
                code_point += 0x4E if code_point == 0x30A6 else int(characters[at]) - 0x3098
                at += 1
            spelling = mix(2, code_point)
        elif kind == EMOJI:
            spelling = mix(2, int(characters[at]))
            is_flag = FIRST_FLAG_LETTER <= characters[at] <= LAST_FLAG_LETTER
            at += 1
            if is_flag and FIRST_FLAG_LETTER <= characters[at] <= LAST_FLAG_LETTER:
                spelling = mix(spelling, int(characters[at]))
                at += 1
            while classes[at] == IGNORED:
                at += 1
        else:
            has_digit, accents = False, np.int64(0)
            while True:
                kind = classes[at]
                if kind == LETTER or kind == DIGIT:  # noqa: SIM109 (a tuple test is slower when compiled)
                    has_digit |= kind == DIGIT
                    spelling = (spelling ^ characters[at]) * np.int64(1099511628211)
                elif characters[at] == APOSTROPHE and classes[at + 1] == LETTER and not has_digit:
                    spelling = mix(spelling, APOSTROPHE)
                elif kind != IGNORED:
                    break
                if code_points[at] > 127:
                    accents = mix(accents + at - start, code_points[at])
                at += 1
            if not has_digit:
                spelling ^= accents  # a stemmer may tell cassé from casse
                suffix = _language_suffix(characters, classes, start, at)
                spelling = mix(spelling, suffix)
                at += suffix
                stemmed[stem_count] = count
                stem_count += 1
        hashes[count], starts[count], ends[count] = mix(spelling, 0) & ~COMMON_BIT, start, at
        count += 1
    return hashes[:count].copy(), starts[:count].copy(), ends[:count].copy(), stemmed[:stem_count].copy()


@compiled
def _language_suffix(characters: Int32s, classes: Bytes, start: int, end: int) -> int:
    """The length of the ++ in C++ or the # in C#, if the word has one."""
    if characters[end] == PLUS and characters[end + 1] == PLUS:
        return 2
    return int(characters[end] == HASH and end - start == 1 and classes[end + 1] != LETTER)


@compiled
def _look_up(table: Ints, stems: Ints, spellings: Ints) -> tuple[Ints, Int32s, Int32s]:
    """Each spelling's term and slot, and the places of those that are new, whose terms are not yet right."""
    terms = np.empty(len(spellings), np.int64)
    slots, new = np.empty(len(spellings), np.int32), np.empty(len(spellings), np.int32)
    new_count = 0
    for place in range(len(spellings)):
        slot = find_slot(table, spellings[place])
        if table[slot] == 0:
            table[slot] = spellings[place]
            new[new_count] = place
            new_count += 1
        terms[place], slots[place] = stems[slot], slot
    return terms, slots, new[:new_count]


@compiled
def _hyphenated(
    characters: Int32s, spellings: Ints, starts: Int32s, ends: Int32s, stemmed: Int32s
) -> tuple[Int32s, Ints]:
    """The words that a hyphen joins to the next word, and a hash of the two spellings."""
    tokens, joined = np.empty(len(stemmed), np.int32), np.empty(len(stemmed), np.int64)
    count = 0
    for place in range(len(stemmed) - 1):
        token = stemmed[place]
        if characters[ends[token]] == HYPHEN and starts[stemmed[place + 1]] == ends[token] + 1:
            tokens[count], joined[count] = token, mix(mix(5, spellings[token]), spellings[token + 1])
            count += 1
    return tokens[:count], joined[:count]


@compiled
def _pair(characters: Int32s, terms: Ints, starts: Int32s, ends: Int32s) -> Ints:
    pairs = np.zeros(len(terms), np.int64)
    for token in range(len(terms) - 1):
        gap = starts[token + 1] - ends[token]
        joint = characters[ends[token]] if gap else 0
        if (
            gap == 0
            or (gap == 1 and (joint == DOT or joint == UNDERSCORE or joint == HYPHEN))  # noqa: SIM109
            or (gap == 2 and joint == COLON and characters[ends[token] + 1] == COLON)
        ):
            pairs[token] = mix(mix(mix(3, terms[token]), joint), terms[token + 1]) & ~COMMON_BIT
    return pairs
