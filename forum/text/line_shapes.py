"""What can be told of each line by itself: its quotation marks, its punctuation and its stock phrases."""

from typing import NamedTuple

import numpy as np

from threadseek.forum.arrays.jit import Bytes, Int32s, Ints, compiled
from threadseek.forum.text.cues import Cues
from threadseek.forum.text.terms import COMMON_BIT
from threadseek.forum.text.tokens import COLON, HYPHEN, NEWLINE, UNDERSCORE, Tokens

SPACE, TAB, RETURN, GREATER, BACKTICK, BAR, AT, STAR, LESS = b" \t\r>`|@*<"
EQUALS, OPEN_ROUND, OPEN_SQUARE, OPEN_CURLY, PLUS, DOLLAR, ZERO, NINE = b"=([{+$09"
TRIANGLE = ord("▼")
FIRST_UNSPACED = 0x3040  # kana and ideographs follow

# A line's shape is a set of these bits.
BLANK = 1 << 0  # nothing but quotation marks
DOUBTFUL_MARK = 1 << 1  # "| ", "Ann> " or ">>119", which mostly are not quotation marks
FENCE = 1 << 2
DASHES = 1 << 3  # "--"
DELIMITER = 1 << 4  # "-- ", which opens a signature (RFC 3676)
RULE = 1 << 5  # a row of punctuation
BANNER = 1 << 6  # "----- some words -----"
LABELLED = 1 << 7  # "Label: ..."
ENDS_IN_COLON = 1 << 8
HAS_ADDRESS = 1 << 9
HAS_DATE = 1 << 10  # three numbers or more
CODELIKE = 1 << 11
OUTPUT = 1 << 12  # begins as a console's answer or continuation does
POINTER = 1 << 13  # begins with ▼, as "▼ nameさん" does
# These come from the line's words: the first four from anywhere in it, the others from its start.
WROTE, LIST_WORDS, SELF_WROTE, HONORIFIC = (1 << bit for bit in range(14, 18))
SENDER, HEADER, NOTICE, DEVICE, DATED_OPENING, FAILURE = (1 << bit for bit in range(18, 24))
FOUND_ANYWHERE = WROTE | LIST_WORDS | SELF_WROTE | HONORIFIC

STOCK_PHRASES = Cues(
    {
        WROTE: """wrote, writes, quoting, schrieb, écrit, crit, escribió, escribi, escreveu,
            scritto, schreef, skrev, kirjoitti, napisał, napsal, pisze, написал, пишет, 書きました, 写道""",
        SELF_WROTE: "I wrote, we wrote, it writes, it wrote",
        HONORIFIC: "さん, 様, さま",
        LIST_WORDS: "mailing list, listinfo, unsubscribe, mailingliste, liste de diffusion",
        SENDER: "from, von, de, da, van, från, fra, od, от, 差出人, 发件人",
        HEADER: """sent, date, to, cc, subject, reply to, gesendet, datum, an, betreff, envoyé, à, objet,
            enviado, enviada, fecha, para, asunto, assunto, inviato, oggetto, verzonden, aan, onderwerp,
            skickat, till, ämne, sendt, til, emne, кому, тема,
            送信日時, 宛先, 件名, 发送时间, 收件人, 主题""",
        NOTICE: """view this message in context, you received this message because, begin pgp signature,
            a non-text attachment was scrubbed, an html attachment was scrubbed, to unsubscribe from this,
            an embedded and charset-unspecified text was scrubbed""",
        DEVICE: """sent from my, get outlook for, alternative html version deleted, von meinem iphone,
            envoyé de mon, enviado desde mi, begin pgp signed message""",
        DATED_OPENING: "on, at, in article, am, le, el, il, op, den, em",
        FAILURE: "error, warning, traceback",
    }
)


class Lines(NamedTuple):
    post_lines: Ints  # [posts + 1]
    starts: Ints  # [lines + 1] offsets in the text
    tokens: Ints  # [lines + 1] each line's first token
    words: Ints  # [lines] its first token after the quotation marks, which may hold a name
    depths: Bytes  # [lines] the number of quotation marks
    shapes: Ints  # [lines]
    plain_words: Int32s  # [lines] function words, and kana or ideographs by threes: the signs of prose


def read_lines(bodies: Tokens, language: str) -> Lines:
    starts, tokens = _split_lines(bodies.characters, bodies.starts, bodies.text.count("\n"))
    words, depths, shapes, plain_words = _shape_lines(
        bodies.characters, bodies.terms, bodies.starts, starts, tokens
    )
    anywhere, opening = STOCK_PHRASES.find(bodies.terms, words, tokens[1:], language)
    shapes |= anywhere & FOUND_ANYWHERE | opening
    return Lines(starts.searchsorted(bodies.text_starts), starts, tokens, words, depths, shapes, plain_words)


@compiled
def _split_lines(characters: Int32s, token_starts: Int32s, count: int) -> tuple[Ints, Ints]:
    starts, tokens = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
    line = token = 0
    for at in range(len(characters)):
        if characters[at] == NEWLINE:
            while token < len(token_starts) and token_starts[token] < at:
                token += 1
            line += 1
            starts[line], tokens[line] = at + 1, token
    return starts, tokens


@compiled
def _shape_lines(
    characters: Int32s, terms: Ints, token_starts: Int32s, starts: Ints, tokens: Ints
) -> tuple[Ints, Bytes, Ints, Int32s]:
    count = len(starts) - 1
    words, depths = np.empty(count, np.int64), np.empty(count, np.uint8)
    shapes, plain_words = np.empty(count, np.int64), np.empty(count, np.int32)
    for line in range(count):
        end = starts[line + 1] - 1
        while end > starts[line] and characters[end - 1] <= SPACE:
            end -= 1
        at, depth, shape = _skip_marks(characters, starts[line], end)
        first = tokens[line]
        while first < tokens[line + 1] and token_starts[first] < at:
            first += 1
        common = unspaced = numbers = 0
        for token in range(first, tokens[line + 1]):
            initial = int(characters[token_starts[token]])
            common += terms[token] & COMMON_BIT
            unspaced += initial >= FIRST_UNSPACED
            numbers += (initial >= ZERO) & (initial <= NINE)
        shape |= _punctuation(characters, at, end, tokens[line + 1] - first)
        words[line], depths[line], plain_words[line] = first, min(depth, 255), common + unspaced // 3
        shapes[line] = shape | HAS_DATE * (numbers >= 3)
    return words, depths, shapes, plain_words


@compiled
def _skip_marks(characters: Int32s, at: int, end: int) -> tuple[int, int, int]:
    """Where the line's text begins, how many marks precede it, and whether they are doubtful."""
    start, depth, sure = at, 0, False
    while at < end:
        character = characters[at]
        if character == GREATER:
            sure |= depth == 0 or characters[at - 1] == BAR
            depth += characters[at - 1] != BAR or depth == 0
        elif (character == BAR and (at + 1 == end or characters[end - 1] != BAR)) or (
            character == COLON and at == start and characters[at + 1] <= SPACE
        ):
            depth += 1
        elif character > SPACE:
            name_end = at
            while depth == 0 and name_end < min(end, at + 16) and characters[name_end] > GREATER:
                name_end += 1
            if name_end == at or characters[name_end] != GREATER:
                break
            at, depth = name_end, 1
        at += 1
    anchor = depth == 2 and at == start + 2 and ZERO <= characters[at] <= NINE
    return at, depth, DOUBTFUL_MARK if depth and (anchor or not sure) else 0


@compiled
def _punctuation(characters: Int32s, at: int, end: int, words: int) -> int:
    if at == end:
        return BLANK
    first, last, length = characters[at], characters[end - 1], end - at
    addresses = symbols = 0
    for place in range(at, end):
        character = characters[place]
        addresses += character == AT
        symbols += (character == EQUALS) | (character == OPEN_CURLY) | (character == DOLLAR)
        symbols += (character == OPEN_ROUND) & (characters[place - 1] > SPACE)
        symbols += (character == LESS) & (characters[place + 1] == HYPHEN)
    shape = HAS_ADDRESS * (addresses > 0) | CODELIKE * (symbols > 0) | ENDS_IN_COLON * (last == COLON)
    if first == OPEN_SQUARE or first == PLUS:  # noqa: SIM109 (a tuple test is slower when compiled)
        shape |= OUTPUT
    if length >= 3 and first == BACKTICK and characters[at + 1] == BACKTICK == characters[at + 2]:
        shape |= FENCE * (last != BACKTICK or words == 0)
    elif length == 2 and first == HYPHEN and last == HYPHEN:
        shape |= DASHES | DELIMITER * (characters[end] == SPACE)
    elif length >= 10 and words == 0:
        shape |= RULE
    elif length >= 10 and first == last == characters[at + 1] and first in (HYPHEN, UNDERSCORE):
        shape |= BANNER
    elif first == TRIANGLE and words <= 20:
        shape |= POINTER
    for place in range(at + 1, min(end, at + 14)):
        if characters[place] == COLON:
            return int(shape | LABELLED * (characters[place + 1] <= SPACE or characters[place + 1] == STAR))
    return int(shape)
