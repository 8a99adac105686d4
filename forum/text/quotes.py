"""Match suspected quotations to the earlier lines they repeat, by word triples.

Triples run across line ends, so rewrapping loses nothing. A line that matches is not itself recorded, so a
quotation of a quotation leads to the post that first had the words.
"""

import numpy as np

from threadseek.forum.arrays.jit import FEW_KEYS, Bytes, Int32s, Ints, compiled, find_slot, mix, table_size
from threadseek.forum.text.framing import MARKED, UNSUSPECTED, WRAPPED
from threadseek.forum.text.line_kinds import NO_SOURCE
from threadseek.forum.text.line_shapes import CODELIKE, Lines

MAX_WRITERS = 8  # how many posts that share a triple are considered, the latest first
FRAGMENT_REACH = 2_000  # tokens searched for a quotation too short to have a triple


@compiled
def match_quotes(
    terms: Ints, thread_posts: Ints, lines: Lines, line_posts: Int32s, suspicions: Bytes
) -> tuple[Int32s, Int32s]:
    """For each line, a line it repeats, and by how many triples that line's post beats every other."""
    originals, margins = np.full(len(suspicions), NO_SOURCE, np.int32), np.zeros(len(suspicions), np.int32)
    votes, voted_lines = np.zeros(thread_posts[-1], np.int32), np.zeros(thread_posts[-1], np.int32)
    voted = np.empty(thread_posts[-1], np.int32)
    for thread in range(len(thread_posts) - 1):
        first = lines.post_lines[thread_posts[thread]]
        end = lines.post_lines[thread_posts[thread + 1]]
        replies = lines.post_lines[thread_posts[thread] + 1]
        while end > replies and suspicions[end - 1] == UNSUSPECTED:
            end -= 1
        if end == replies:
            continue
        last_post = line_posts[end - 1]
        capacity = lines.tokens[lines.post_lines[last_post]] - lines.tokens[first] + 1
        # Each triple heads a chain of the lines that have it, one line a post. Entry 0 ends a chain.
        # A very long thread's table may be three quarters full.
        keys = np.zeros(table_size(capacity if capacity <= FEW_KEYS else capacity * 2 // 3), np.int64)
        heads = np.zeros(len(keys), np.int32)
        holders, older, entries = np.empty(capacity, np.int32), np.empty(capacity, np.int32), 1
        favourite = NO_SOURCE
        for line in range(first, end):
            post, start, stop = line_posts[line], lines.words[line], lines.tokens[line + 1]
            opening = lines.tokens[lines.post_lines[post]]
            if line == lines.post_lines[post]:
                favourite = NO_SOURCE
            if line >= replies and suspicions[line] != UNSUSPECTED and stop > start:
                writers = 0
                for token in range(start, stop):
                    entry, seen = heads[find_slot(keys, _triple(terms, token, opening))], 0
                    while entry and seen < MAX_WRITERS:
                        writer = line_posts[holders[entry]]
                        if writer != post:
                            if votes[writer] == 0:
                                voted[writers] = writer
                                writers += 1
                            votes[writer] += 1
                            voted_lines[writer] = holders[entry]
                        entry, seen = older[entry], seen + 1
                best, most, second = NO_SOURCE, 0, 0
                for writer in voted[:writers]:
                    count, votes[writer] = int(votes[writer]), 0
                    if count > most or (count == most and best != favourite and writer == favourite):
                        best, most, second = int(writer), count, most
                    else:
                        second = max(second, count)
                if most >= _votes_needed(stop - start, suspicions[line]):
                    originals[line], margins[line], favourite = voted_lines[best], most - second, best
                elif stop - start <= 2 and _stands_alone(lines, suspicions, line):
                    originals[line] = _find_fragment(terms, lines, originals, line, first, post)
                    margins[line] = originals[line] != NO_SOURCE
            if originals[line] == NO_SOURCE and post < last_post:
                for token in range(start, stop):
                    triple = _triple(terms, token, opening)
                    slot = find_slot(keys, triple)
                    if heads[slot] == 0 or line_posts[holders[heads[slot]]] != post:
                        holders[entries], older[entries] = line, heads[slot]
                        keys[slot], heads[slot] = triple, entries
                        entries += 1
    return originals, margins


@compiled
def _triple(terms: Ints, last: int, opening: int) -> np.int64:
    """The hash of a token with the two before it in its post."""
    second = terms[last - 1] if last > opening else np.int64(0)
    first = terms[last - 2] if last > opening + 1 else np.int64(0)
    return mix(first * np.int64(3) ^ second * np.int64(5), terms[last]) | 1


@compiled
def _votes_needed(words: int, suspicion: int) -> int:
    if suspicion == WRAPPED:
        return words - words // 8
    # The first two triples reach into the line above, which a trimmed quotation lacks.
    return max(1, (words - 1) // 2 if suspicion == MARKED else 2 * (words - 1) // 3)


@compiled
def _stands_alone(lines: Lines, suspicions: Bytes, line: int) -> bool:
    """Whether this is a one-line quotation of words, with no longer line to vouch for it."""
    continued = line + 1 < len(suspicions) and suspicions[line + 1] == MARKED
    alone = suspicions[line] == MARKED and suspicions[line - 1] != MARKED and not continued
    return bool(
        alone and not lines.shapes[line] & CODELIKE and lines.starts[line + 1] - lines.starts[line] > 6
    )


@compiled
def _find_fragment(terms: Ints, lines: Lines, originals: Int32s, line: int, first: int, post: int) -> int:
    """The latest unquoted line of an earlier post that holds this line's one or two words."""
    start, last = lines.words[line], lines.tokens[line + 1] - 1
    top = lines.post_lines[post]
    for earlier in range(top - 1, max(first, top - FRAGMENT_REACH) - 1, -1):
        if originals[earlier] == NO_SOURCE:
            nearest = max(lines.words[earlier], lines.tokens[top] - FRAGMENT_REACH)
            for token in range(nearest, lines.tokens[earlier + 1] - (last - start)):
                if terms[token] == terms[start] and terms[token + last - start] == terms[last]:
                    return earlier
    return NO_SOURCE
