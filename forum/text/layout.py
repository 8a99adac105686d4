"""Tell a post's own words from quotations, attributions and signatures.

Four passes: each line's shape (line_shapes), the lines that frame the text (framing), the earlier lines that
suspected quotations repeat (quotes), and here the verdict on each run of suspected lines.
"""

from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bytes, Int32s, Ints, compiled
from threadseek.forum.text.framing import APPENDED, MARKED, UNSUSPECTED, WRAPPED, frame_posts
from threadseek.forum.text.line_kinds import ATTRIBUTION, FOREIGN_QUOTE, NO_SOURCE, OWN, QUOTE
from threadseek.forum.text.line_shapes import (
    BLANK,
    CODELIKE,
    DOUBTFUL_MARK,
    ENDS_IN_COLON,
    FAILURE,
    HAS_ADDRESS,
    HAS_DATE,
    OUTPUT,
    WROTE,
    Lines,
    read_lines,
)
from threadseek.forum.text.quotes import match_quotes
from threadseek.forum.text.tokens import Tokens

SHORT_LINE = 4  # tokens; a shorter line in a quotation need not match to belong to it


@dataclass(slots=True)
class Layout:
    post_lines: Ints  # [posts + 1] each post's first line
    line_starts: Ints  # [lines + 1] offsets in the text
    line_tokens: Ints  # [lines + 1] each line's first token
    kinds: Bytes  # [lines] see forum.lines
    depths: Bytes  # [lines] how many quotation marks precede the line
    sources: Int32s  # [lines] the post whose own words a QUOTE line is, else NO_SOURCE
    margins: Int32s  # [lines] how many more of a QUOTE line's word triples its source has than any other post
    line_posts: Int32s  # [lines] the post that the line is in
    shapes: Ints  # [lines] see forum.line_shapes


def lay_out(bodies: Tokens, thread_posts: Ints, language: str) -> Layout:
    lines = read_lines(bodies, language)
    line_posts = np.repeat(np.arange(len(lines.post_lines) - 1, dtype=np.int32), np.diff(lines.post_lines))
    kinds, suspicions = frame_posts(lines)
    originals, margins = match_quotes(bodies.terms, thread_posts, lines, line_posts, suspicions)
    sources = _settle(thread_posts, lines, line_posts, suspicions, originals, kinds)
    return Layout(
        lines.post_lines,
        lines.starts,
        lines.tokens,
        kinds,
        lines.depths,
        sources,
        margins,
        line_posts,
        lines.shapes,
    )


@compiled
def _settle(
    thread_posts: Ints, lines: Lines, line_posts: Int32s, suspicions: Bytes, originals: Int32s, kinds: Bytes
) -> Int32s:
    """Turn suspected lines into quotations in `kinds`, or leave them as they are. Returns their sources."""
    sources = np.full(len(kinds), NO_SOURCE, np.int32)
    for thread in range(len(thread_posts) - 1):
        for post in range(thread_posts[thread], thread_posts[thread + 1]):
            line, end = lines.post_lines[post], lines.post_lines[post + 1]
            above = -1  # the last line that is not blank
            # What an opening post sets off or forwards is mostly its own log, or the question itself.
            is_reply = answering = post > thread_posts[thread]
            while line < end:
                stop = line + 1
                answering |= kinds[line] == ATTRIBUTION
                if suspicions[line] == MARKED or (suspicions[line] > WRAPPED and is_reply):
                    while stop < end and _continues(suspicions, originals, line, stop):
                        stop += 1
                    if suspicions[line] != MARKED or _is_quotation(
                        lines, originals, kinds, above, line, stop, end, answering
                    ):
                        sourced = _mark_run(
                            lines, line_posts, suspicions, originals, kinds, sources, line, stop
                        )
                        if sourced and above >= 0 and kinds[above] == OWN and _names_source(lines, above):
                            kinds[above] = ATTRIBUTION
                if stop > line + 1 or not lines.shapes[line] & BLANK:
                    above = stop - 1
                line = stop
    return sources


@compiled
def _continues(suspicions: Bytes, originals: Int32s, first: int, line: int) -> bool:
    if suspicions[first] != MARKED:
        return bool(suspicions[line] != UNSUSPECTED)
    return bool(suspicions[line] == MARKED or (suspicions[line] == WRAPPED and originals[line] != NO_SOURCE))


@compiled
def _is_quotation(
    lines: Lines,
    originals: Int32s,
    kinds: Bytes,
    above: int,
    first: int,
    stop: int,
    end: int,
    answering: bool,
) -> bool:
    """Whether a run of marked lines quotes someone, rather than being a console session or a table."""
    words = matched = plain_words = 0
    framed, sure_marks, prose = False, False, False
    for line in range(first, stop):
        length = lines.tokens[line + 1] - lines.words[line]
        words += length
        matched += length * (originals[line] != NO_SOURCE)
        sure_marks |= not lines.shapes[line] & DOUBTFUL_MARK
        framed |= kinds[line] != OWN
        if not lines.shapes[line] & CODELIKE:
            plain_words += lines.plain_words[line]
            prose |= lines.plain_words[line] >= 2
    if above >= 0 and kinds[above] == ATTRIBUTION:
        return bool(sure_marks or matched or words >= 12)
    if not prose and stop < end and lines.shapes[stop] & (OUTPUT | FAILURE):
        return False  # the author ran it, even if someone else wrote it
    if 3 * matched >= words > 0 or matched >= 20 or (framed and sure_marks):
        return True
    if sure_marks and above >= 0 and QUOTE <= kinds[above] <= FOREIGN_QUOTE:
        return bool(words == 0 or prose)
    return bool(answering and sure_marks and words >= 6 and 4 * plain_words >= words)


@compiled
def _mark_run(
    lines: Lines,
    line_posts: Int32s,
    suspicions: Bytes,
    originals: Int32s,
    kinds: Bytes,
    sources: Int32s,
    first: int,
    stop: int,
) -> bool:
    """Returns whether any of the run comes from the thread."""
    marked = suspicions[first] == MARKED
    source, sourced = NO_SOURCE, False
    for line in range(first, stop):
        if originals[line] != NO_SOURCE:
            foreign = kinds[originals[line]] == FOREIGN_QUOTE
            sources[line] = NO_SOURCE if foreign else line_posts[originals[line]]
            source = sources[line] if source == NO_SOURCE and marked else source
            sourced |= not foreign
    following = first  # the next line that matches or frames
    for line in range(first, stop):
        following = max(following, line)
        while following < stop and originals[following] == NO_SOURCE and kinds[following] == OWN:
            following += 1
        short = lines.tokens[line + 1] - lines.words[line] < SHORT_LINE
        enclosed = source != NO_SOURCE and following < stop and sources[following] == source
        if originals[line] != NO_SOURCE:
            source = sources[line]
            if kinds[line] == OWN or (kinds[line] == ATTRIBUTION and source != NO_SOURCE):
                kinds[line] = FOREIGN_QUOTE if source == NO_SOURCE else QUOTE
        elif kinds[line] != OWN:
            source = source if marked else NO_SOURCE
        elif short and source != NO_SOURCE and (enclosed or suspicions[line] >= APPENDED):
            kinds[line], sources[line] = QUOTE, source
        elif suspicions[line] == MARKED or (
            # Prose between two stretches of the copied message is an answer written into it.
            suspicions[line] == APPENDED and not (enclosed and lines.plain_words[line] >= 2)
        ):
            kinds[line] = FOREIGN_QUOTE
    return sourced


@compiled
def _names_source(lines: Lines, above: int) -> bool:
    """Whether the line above a quotation from the thread only says whose it is, as "ann:" does."""
    shape, words = lines.shapes[above], lines.tokens[above + 1] - lines.words[above]
    if not shape & ENDS_IN_COLON:
        return False
    if shape & (HAS_DATE | HAS_ADDRESS | WROTE):
        return bool(lines.plain_words[above] <= 2)
    return bool(words <= 4 and lines.plain_words[above] == 0)
