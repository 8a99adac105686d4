"""The lines that frame a post's text: fences, attributions, copied mail headers, signatures and footers."""

import numpy as np

from threadseek.forum.arrays.jit import Bytes, compiled
from threadseek.forum.text.line_kinds import ATTRIBUTION, CODE, OWN, SIGNATURE
from threadseek.forum.text.line_shapes import (
    BANNER,
    BLANK,
    CODELIKE,
    DASHES,
    DATED_OPENING,
    DELIMITER,
    DEVICE,
    DOUBTFUL_MARK,
    ENDS_IN_COLON,
    FENCE,
    HAS_ADDRESS,
    HAS_DATE,
    HEADER,
    HONORIFIC,
    LABELLED,
    LIST_WORDS,
    NOTICE,
    POINTER,
    RULE,
    SELF_WROTE,
    SENDER,
    WROTE,
    Lines,
)

# Why a line may be a quotation.
UNSUSPECTED = 0
WRAPPED = 1  # unmarked, straight below a marked line: a mail program may have broken that line in two
INTRODUCED = 2  # unmarked, somewhere below an attribution
APPENDED = 3  # unmarked, in the copy of a message below a top-posted reply
MARKED = 4

MAX_HEADER_LINES = 14
MAX_FOOTER_LINES = 8
MAX_SIGNATURE_LINES = 20


@compiled
def frame_posts(lines: Lines) -> tuple[Bytes, Bytes]:
    """Each line's kind, as far as it shows without the other posts, and why it may be a quotation."""
    shapes, depths = lines.shapes, lines.depths
    kinds, suspicions = np.zeros(len(shapes), np.uint8), np.zeros(len(shapes), np.uint8)
    for post in range(len(lines.post_lines) - 1):
        line, end = lines.post_lines[post], lines.post_lines[post + 1]
        first, own_words, unmarked = line, 0, UNSUSPECTED
        while line < end:
            shape, kind, stop = shapes[line], OWN, line
            if shape & FENCE and depths[line] == 0:
                kind, stop = CODE, line + 1
                while stop < end and not shapes[stop] & FENCE:
                    stop += 1
                stop = min(stop + 1, end)
                own_words += lines.tokens[stop] - lines.tokens[line]
            if stop == line and shape & (BANNER | SENDER | HEADER):
                kind, stop = ATTRIBUTION, _headers_end(lines, line, end)
            if stop == line and shape & (WROTE | POINTER | HAS_DATE | HAS_ADDRESS | DATED_OPENING):
                kind, stop = ATTRIBUTION, _attribution_end(lines, line, end)
            if stop == line and shape & (RULE | DASHES | BANNER | NOTICE | DEVICE):
                kind, stop = SIGNATURE, _footer_end(lines, line, end)
            if stop == line and shape & DASHES and depths[line] == 0 and line > first:
                kind, stop = SIGNATURE, _signature_end(lines, line, end)
            if stop == line:
                kind, stop = OWN, line + 1
            for member in range(line, stop):
                kinds[member] = kind
                if kind != CODE:
                    suspicions[member] = MARKED if depths[member] else unmarked
            if kind == ATTRIBUTION and depths[line] == 0 and not shape & POINTER:
                below = next_written(lines, stop, end)
                if below < end and depths[below] == depths[stop] == 0 and unmarked != APPENDED:
                    from_mail = stop > line + 1 or shape & (HAS_DATE | HAS_ADDRESS)
                    unmarked = APPENDED if from_mail and own_words else INTRODUCED
            elif kind == OWN and suspicions[line] == UNSUSPECTED:
                own_words += lines.tokens[stop] - lines.tokens[line]
                if line > first and suspicions[line - 1] == MARKED and not shape & BLANK:
                    suspicions[line] = WRAPPED
            line = stop
    return kinds, suspicions


@compiled
def next_written(lines: Lines, line: int, end: int) -> int:
    """The first line from here on that is not blank, or `end`."""
    while line < end and lines.shapes[line] & BLANK:
        line += 1
    return line


# Each function below returns the line after the stretch that begins at `line`, or `line` if none does.


@compiled
def _headers_end(lines: Lines, line: int, end: int) -> int:
    """ "-----Original Message-----" in any language, or From: with the headers that follow it."""
    shapes = lines.shapes
    first = next_written(lines, line + 1, min(end, line + 3)) if shapes[line] & BANNER else line
    if first == end or not shapes[first] & LABELLED:
        return line
    stop, labels, known, addressed = first, 0, 0, False
    for header in range(first, min(end, first + MAX_HEADER_LINES)):
        shape = shapes[header]
        if header > stop + 2 or (shape & BLANK and labels >= 3):
            break
        addressed |= shape & HAS_ADDRESS != 0
        if shape & LABELLED and (shape & (SENDER | HEADER) or not shapes[header - 1] & BLANK):
            stop = header + 1
            labels += 1
            known += shape & (SENDER | HEADER) != 0
    sure = known >= 3 or (first > line and (known >= 2 or (labels >= 3 and addressed)))
    return stop if sure else line


@compiled
def _attribution_end(lines: Lines, line: int, end: int) -> int:
    """ "On Monday, Ann wrote:", perhaps wrapped; but not "This is what I wrote:"."""
    shapes = lines.shapes
    shape, stop = shapes[line], line + 1
    if shape & POINTER:
        return stop if shape & HONORIFIC else line
    if shape & DATED_OPENING and shape & (HAS_DATE | HAS_ADDRESS):
        while stop < min(end, line + 3) and not shapes[stop - 1] & ENDS_IN_COLON and not shapes[stop] & BLANK:
            shape |= shapes[stop]
            stop += 1
        if not shape & ENDS_IN_COLON:
            shape, stop = shapes[line], line + 1
    words, plain_words = lines.tokens[stop] - lines.words[line], 0
    for member in range(line, stop):
        plain_words += int(lines.plain_words[member])
    if shape & SELF_WROTE or words > 40 or plain_words > 6:
        return line
    below = next_written(lines, stop, min(end, stop + 4))
    above_quotation = below < end and max(lines.depths[stop], lines.depths[below]) > lines.depths[line]
    if shape & WROTE and shape & (HAS_DATE | HAS_ADDRESS):
        sure = shape & ENDS_IN_COLON != 0 or above_quotation
    elif shape & WROTE:
        sure = shape & ENDS_IN_COLON != 0 and words <= 8 and plain_words <= above_quotation
    else:
        stamp = ENDS_IN_COLON | HAS_DATE | HAS_ADDRESS
        sure = shape & stamp == stamp and plain_words <= 2 and above_quotation
    return stop if sure else line


@compiled
def _footer_end(lines: Lines, line: int, end: int) -> int:
    """What a list or a mail program adds: a notice, or a paragraph about the list below a rule."""
    shapes = lines.shapes
    if shapes[line] & DEVICE:
        return line + 1 if lines.tokens[line + 1] - lines.words[line] <= 8 else line
    stop, about_list, linked = line, False, False
    while stop < min(end, line + MAX_FOOTER_LINES) and not shapes[stop] & BLANK:
        if lines.depths[stop] > lines.depths[line]:
            break
        if stop <= line + 1 and shapes[stop] & NOTICE:
            about_list = linked = True
        about_list |= stop <= line + 4 and shapes[stop] & LIST_WORDS != 0
        # A sentence that merely speaks of a list has no address, and more function words.
        linked |= shapes[stop] & HAS_ADDRESS != 0 or (
            shapes[stop] & LIST_WORDS != 0 and lines.plain_words[stop] <= 1
        )
        stop += 1
    return stop if about_list and linked else line


@compiled
def _signature_end(lines: Lines, line: int, end: int) -> int:
    """A signature is short. Without the delimiter's trailing space it must not read as prose or code."""
    shapes = lines.shapes
    stop, written, plain_words, code = line + 1, 0, 0, 0
    while stop < end and (lines.depths[stop] == 0 or shapes[stop] & DOUBTFUL_MARK):
        if shapes[stop] & (RULE | BANNER | NOTICE) and _footer_end(lines, stop, end) > stop:
            break
        if _headers_end(lines, stop, end) > stop or _attribution_end(lines, stop, end) > stop:
            break
        written += not shapes[stop] & BLANK
        plain_words += lines.plain_words[stop]
        code += shapes[stop] & (CODELIKE | FENCE) != 0 and not shapes[stop] & RULE
        stop += 1
        if written > MAX_SIGNATURE_LINES:
            return line
    if shapes[line] & DELIMITER:
        return stop if plain_words <= 60 else line
    name = next_written(lines, line + 1, stop)
    named = name == stop or (lines.plain_words[name] <= 1 and not shapes[name] & (CODELIKE | ENDS_IN_COLON))
    return stop if named and written <= 12 and plain_words <= 4 + written and code <= 1 else line
