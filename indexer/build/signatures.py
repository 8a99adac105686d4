"""Signatures and footers that have no delimiter, known by how often they end a post."""

import numpy as np

from threadseek.forum.arrays.jit import Bytes, Int32s, Ints, compiled, mix
from threadseek.forum.batch import ANONYMOUS, Batch
from threadseek.forum.text.line_kinds import CODE, OWN, SIGNATURE
from threadseek.indexer.schema.counts import Counts, group_frequencies

MOST_LINES = 12
FOOTER_WORDS = 5  # a shorter line that many people end with is their own "thanks in advance"
SIGNATURE_THREADS = 4  # an author's line is a signature in this many threads, if they are a fifth of theirs,
HABIT_THREADS = 20  # and in this many whatever the share, since signatures change over the years
FOOTER_THREADS, FOOTER_SHARE = 10, 0.1


def count_endings(batch: Batch) -> tuple[Ints, Int32s]:
    """In how many threads each closing line stands, with and without its author, and each author writes."""
    _, post_starts, signed, unsigned, authors = _endings(batch)
    keys = np.column_stack((signed, unsigned, authors)).ravel()
    return group_frequencies(keys, 3 * post_starts[batch.thread_posts])[:2]


def mark_signatures(batch: Batch, endings: Counts, threads: int) -> None:
    """Mark the habitual last lines of each post in the batch's layout."""
    lines, post_starts, signed, unsigned, authors = _endings(batch)
    repeats = endings.of(signed)
    habitual = (repeats >= SIGNATURE_THREADS) & (5 * repeats >= endings.of(authors))
    habitual |= repeats >= HABIT_THREADS
    habitual |= endings.of(unsigned) >= max(FOOTER_THREADS, FOOTER_SHARE * threads)
    # A post's lines are listed from the last up: the signature ends at the first that is not habitual.
    breaks = np.concatenate(([0], np.cumsum(~habitual)))
    unbroken = breaks[1:] == np.repeat(breaks[post_starts[:-1]], np.diff(post_starts))
    batch.layout.kinds[lines[unbroken]] = SIGNATURE


def _endings(batch: Batch) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    layout = batch.layout
    return _last_lines(batch.bodies.terms, batch.authors, layout.post_lines, layout.line_tokens, layout.kinds)


@compiled
def _last_lines(
    terms: Ints, authors: Ints, post_lines: Ints, line_tokens: Ints, kinds: Bytes
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """Each post's last lines of prose, never its first: line, hash with author, hash alone, and author."""
    found = np.zeros((4, MOST_LINES * len(authors)), np.int64)
    post_starts = np.zeros(len(authors) + 1, np.int64)
    size = 0
    for post in range(len(authors)):
        first = post_lines[post]
        while first < post_lines[post + 1] and (
            kinds[first] > CODE or line_tokens[first] == line_tokens[first + 1]
        ):
            first += 1
        for line in range(post_lines[post + 1] - 1, first, -1):
            if kinds[line] == CODE or size - post_starts[post] == MOST_LINES:
                break
            words = line_tokens[line + 1] - line_tokens[line]
            if kinds[line] == OWN and words:
                content = np.int64(4)
                for token in range(line_tokens[line], line_tokens[line + 1]):
                    content = mix(content, terms[token])
                found[0, size], found[3, size] = line, authors[post]
                found[1, size] = 0 if authors[post] == ANONYMOUS else mix(content, authors[post])
                found[2, size] = content if words >= FOOTER_WORDS else 0
                size += 1
        post_starts[post + 1] = size
    return found[0, :size], post_starts, found[1, :size], found[2, :size], found[3, :size]
