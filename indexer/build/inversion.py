"""Turn a batch's tokens into the term positions of its records."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Bytes, Int32s, Ints, compiled, find_slot, table_for
from threadseek.forum.batch import Batch
from threadseek.forum.text.line_kinds import FOREIGN_QUOTE, LAST_OWN_KIND
from threadseek.forum.text.terms import COMMON_BIT
from threadseek.forum.text.tokens import Tokens
from threadseek.indexer.schema.records import likely_place

SKIPPED, OWN_WORD, QUOTED_WORD = range(3)
HEADINGS = 3  # texts that precede a thread's posts: its title, link words and linking questions

Texts = tuple[Ints, Ints, Bytes, Ints]  # each token's term, pair and role, and each text's first token


def word_roles(batch: Batch) -> Bytes:
    """[tokens] Quotations of the thread's own posts, attributions and signatures are skipped."""
    kinds = batch.layout.kinds
    roles = (kinds <= LAST_OWN_KIND) * np.uint8(OWN_WORD) + (kinds == FOREIGN_QUOTE) * np.uint8(QUOTED_WORD)
    return np.repeat(roles, np.diff(batch.layout.line_tokens))


def invert(
    batch: Batch,
    headings: Tokens,
    permalinks: list[tuple[int, int]],
    threads: NDArray[Any],
    posts: NDArray[Any],
) -> tuple[Ints, Int32s, Int32s]:
    """The terms, term ends and positions of the records. Fills in the tables' starts and lengths."""
    bodies = batch.bodies
    roles, heading_roles = word_roles(batch), np.full(len(headings.terms), OWN_WORD, np.uint8)
    # A permalink spells out another thread's title, which is as little the author's own as a quotation.
    for first, end in bodies.starts.searchsorted(np.array(permalinks, np.int32).reshape(-1, 2)).tolist():
        roles[first:end] = QUOTED_WORD
    stream, places = _read_out(
        (bodies.terms, bodies.pairs, roles, bodies.text_tokens),
        (headings.terms, headings.pairs, heading_roles, headings.text_tokens),
        threads,
        posts,
    )
    return _group_by_term(stream, places, threads)


@compiled
def _read_out(
    bodies: Texts,
    headings: Texts,
    threads: NDArray[Any],
    posts: NDArray[Any],
) -> tuple[Ints, Int32s]:
    """Every indexed term with its position, in reading order. A gap parts words that are not neighbours."""
    room = 2 * (len(bodies[0]) + len(headings[0]))
    stream, places = np.empty(room, np.int64), np.empty(room, np.int32)
    size = 0
    for row in range(len(threads)):
        thread = threads[row]
        thread["first_position"] = size
        position = 0
        for part in range(HEADINGS + 2 * thread["posts"]):
            number = thread["first_post"] + max(part - HEADINGS, 0) // 2
            role = OWN_WORD if part < HEADINGS or (part - HEADINGS) % 2 == 0 else QUOTED_WORD
            terms, pairs, roles, text_tokens = headings if part < HEADINGS else bodies
            text = HEADINGS * row + part if part < HEADINGS else number
            start, length, previous = position, 0, -2
            for token in range(text_tokens[text], text_tokens[text + 1]):
                if roles[token] != role:
                    continue
                position += 1 if token == previous + 1 else 2
                previous = token
                length += 1 - (terms[token] & COMMON_BIT)
                stream[size], places[size] = terms[token], position
                size += 1
                if pairs[token]:
                    stream[size], places[size] = pairs[token], position
                    size += 1
            position += 1
            if part == 0:
                thread["title_length"] = length
            elif part == 1:
                thread["link_words_start"], thread["link_words_length"] = start, length
            elif part == 2:
                thread["linking_questions_start"], thread["linking_questions_length"] = start, length
            elif role == OWN_WORD:
                posts[number]["start"], posts[number]["length"] = start, length
                thread["length"] += length
            else:
                posts[number]["quoted_start"] = start
    return stream[:size], places[:size]


@compiled
def _group_by_term(stream: Ints, places: Int32s, threads: NDArray[Any]) -> tuple[Ints, Int32s, Int32s]:
    terms, term_ends = np.empty(len(stream), np.int64), np.empty(len(stream), np.int32)
    positions = np.empty(len(stream), np.int32)
    term_count = 0
    for row in range(len(threads)):
        thread = threads[row]
        first = thread["first_position"]
        end = threads[row + 1]["first_position"] if row + 1 < len(threads) else len(stream)
        table = table_for(stream[first:end], 0)
        cursors = np.zeros(len(table), np.int32)
        slots, distinct = np.empty(end - first, np.int32), np.empty(end - first, np.int32)
        count = 0
        for at in range(first, end):
            slot = find_slot(table, stream[at])
            distinct[count] = slot
            count += table[slot] == 0
            table[slot] = stream[at]
            slots[at - first] = slot
            cursors[slot] += 1
        thread["first_term"], thread["terms"] = term_count, count
        used = 0
        for slot in _in_term_order(table, distinct[:count]):
            frequency = cursors[slot]
            cursors[slot] = used
            used += frequency
            terms[term_count], term_ends[term_count] = table[slot], used
            term_count += 1
        for at in range(first, end):
            positions[first + cursors[slots[at - first]]] = places[at]
            cursors[slots[at - first]] += 1
    return terms[:term_count].copy(), term_ends[:term_count].copy(), positions


@compiled
def _in_term_order(table: Ints, slots: Int32s) -> Int32s:
    """Sort in linear time: deal the hashes into their likely places, then mend by insertion."""
    count = len(slots)
    starts = np.zeros(count + 1, np.int32)
    for slot in slots:
        starts[likely_place(table[slot], count) + 1] += 1
    for place in range(count):
        starts[place + 1] += starts[place]
    ordered = np.empty(count, np.int32)
    for slot in slots:
        bucket = likely_place(table[slot], count)
        ordered[starts[bucket]] = slot
        starts[bucket] += 1
    for place in range(1, count):
        slot, at = ordered[place], place
        while at > 0 and table[ordered[at - 1]] > table[slot]:
            ordered[at] = ordered[at - 1]
            at -= 1
        ordered[at] = slot
    return ordered
