"""A post's own prose as a sequence of words and marks, without its quotations, code and addresses."""

from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bytes, Int32s, Ints, compiled
from threadseek.forum.batch import Batch
from threadseek.forum.text.line_kinds import CODE, OWN, SIGNATURE
from threadseek.forum.text.terms import COMMON_BIT
from threadseek.forum.text.tokens import COLON, DOT, Tokens

# Marks stand among the words, as small terms that count as function words. RARE is the largest.
START, END, STOP, ASK, EXCLAIM, INTRODUCE, PLUS, MENTION, LINK, LISTING, NUMBER, RARE = (
    place << 8 | COMMON_BIT for place in range(1, 13)
)
# The columns of Prose.shapes, which count the whole of a post.
WORDS, QUESTIONS, EXCLAMATIONS, LINKS, CODE_WORDS, NUMBERS, LINES, QUOTED_WORDS, SYMBOLS = range(9)
SHAPE_NAMES = (
    "words", "questions", "exclamations", "links", "code", "numbers", "lines", "quoted", "symbols"
)  # fmt: skip

# A long post says what it is doing at its two ends.
HEAD, TAIL = 110, 30
SPACE, SLASH, QUESTION_MARK, EXCLAMATION_MARK, PLUS_SIGN, AT_SIGN, ZERO, NINE = b" /?!+@09"
EQUALS, UNDERSCORE, BRACE, BRACKET, LESS = b"=_{(<"
IDEOGRAPHIC_STOP, ARABIC_QUESTION_MARK = map(ord, "。؟")


@dataclass(slots=True)
class Prose:
    terms: Ints  # at most HEAD + TAIL for each text, between START and END
    text_terms: Ints  # [texts + 1]
    shapes: Int32s  # [texts, 9]

    @classmethod
    def of_posts(cls, batch: Batch) -> "Prose":
        layout = batch.layout
        return cls._of(batch.bodies, layout.post_lines, layout.line_starts, layout.line_tokens, layout.kinds)

    @classmethod
    def of_texts(cls, texts: Tokens) -> "Prose":
        """For titles and names, which are all their author's own."""
        count = len(texts.text_starts) - 1
        kinds = np.full(count, OWN, np.uint8)
        return cls._of(texts, np.arange(count + 1), texts.text_starts, texts.text_tokens, kinds)

    @classmethod
    def _of(
        cls, tokens: Tokens, text_lines: Ints, line_starts: Ints, line_tokens: Ints, kinds: Bytes
    ) -> "Prose":
        lines = (text_lines, line_starts.astype(np.int64), line_tokens.astype(np.int64), kinds)
        return cls(*_read(tokens.characters, tokens.terms, tokens.starts, tokens.ends, *lines))


@compiled
def _read(
    characters: Int32s,
    terms: Ints,
    starts: Int32s,
    ends: Int32s,
    text_lines: Ints,
    line_starts: Ints,
    line_tokens: Ints,
    kinds: Bytes,
) -> tuple[Ints, Ints, Int32s]:
    texts = len(text_lines) - 1
    kept = np.empty(texts * (HEAD + TAIL + 1), np.int64)
    text_terms = np.zeros(texts + 1, np.int64)
    shapes = np.zeros((texts, 9), np.int32)
    prose = np.empty(2 * len(terms) + len(kinds) + 2, np.int64)
    for text in range(texts):
        prose[0] = START
        count = 1
        for line in range(text_lines[text], text_lines[text + 1]):
            first, last = line_tokens[line], line_tokens[line + 1]
            if kinds[line] == CODE:
                shapes[text, CODE_WORDS] += last - first
                if prose[count - 1] != LISTING:
                    prose[count] = LISTING
                    count += 1
            elif kinds[line] == OWN:
                shapes[text, LINES] += last > first
                at, end = int(line_starts[line]), int(line_starts[line + 1])
                for token in range(first, last + 1):
                    start = int(starts[token]) if token < last else end
                    if start < at:
                        continue  # part of an address
                    mark = 0
                    for place in range(at, start):
                        if characters[place] != SPACE:
                            found = _mark(characters, place, start < end)
                            if found == LISTING:
                                shapes[text, SYMBOLS] += 1
                            elif found and mark != ASK:
                                mark = found
                    if mark and mark != prose[count - 1]:
                        shapes[text, QUESTIONS] += mark == ASK
                        shapes[text, EXCLAMATIONS] += mark == EXCLAIM
                        prose[count] = mark
                        count += 1
                    if token == last:
                        break
                    term, at = terms[token], int(ends[token])
                    if characters[at] == COLON and characters[at + 1] == SLASH:
                        while characters[at] > SPACE:
                            at += 1
                        shapes[text, LINKS] += 1
                        term = LINK
                    elif ZERO <= characters[start] <= NINE:
                        shapes[text, NUMBERS] += 1
                        term = NUMBER
                    shapes[text, WORDS] += 1
                    prose[count] = term
                    count += 1
            elif kinds[line] != SIGNATURE:
                shapes[text, QUOTED_WORDS] += last - first
        prose[count] = END
        count += 1
        size = text_terms[text]
        for place in range(min(count, HEAD + TAIL)):
            kept[size] = prose[place if place < HEAD else place + max(count - HEAD - TAIL, 0)]
            size += 1
        text_terms[text + 1] = size
    return kept[: text_terms[texts]].copy(), text_terms, shapes


@compiled
def _mark(characters: Int32s, place: int, word_follows: bool) -> int:
    """The mark that a character between words stands for; LISTING for one typical of code; else 0."""
    character = characters[place]
    if character == IDEOGRAPHIC_STOP:
        return STOP
    if character == AT_SIGN:
        return MENTION
    if character == PLUS_SIGN:
        return PLUS
    if character == EXCLAMATION_MARK:
        return EXCLAIM
    if character == QUESTION_MARK or character == ARABIC_QUESTION_MARK:  # noqa: SIM109
        # "see ?lm" names a help page and asks nothing.
        prefix = word_follows and characters[place - 1] <= SPACE and characters[place + 1] > QUESTION_MARK
        return LISTING if prefix else ASK
    if character == DOT:
        return STOP if characters[place + 1] <= SPACE else 0
    if character == COLON:
        return INTRODUCE if characters[place + 1] <= SPACE else 0
    return LISTING if character in (EQUALS, UNDERSCORE, BRACE, BRACKET, LESS) else 0
