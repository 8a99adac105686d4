"""Which threads may have two words side by side, so that a phrase is looked for in few records.

It is a Bloom filter of one hash, to which the thread's row is added: a pair's bits then lie together, and
one slice answers for every thread.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from threadseek.forum.arrays.jit import Bools, Bytes, Int32s, compiled, inlined, mix
from threadseek.indexer.schema.conditions import Phrase
from threadseek.indexer.schema.records import ABSENT, Records

POSITIONS_A_BYTE = 2  # about one bit in six is then set


def mark_neighbours(pieces: Iterable[Records], positions: int, threads: int) -> Bytes:
    """The filter of a segment that has so many positions and threads, padded, in these pieces."""
    bits, first_row = np.zeros(positions // POSITIONS_A_BYTE + 1 + threads // 8, np.uint8), 0
    for records in pieces:
        _mark(bits, len(bits) - threads // 8, records, first_row)
        first_row += len(records.threads)
    return bits


def may_have(bits: Bytes, threads: int, phrase: Phrase) -> Bools:
    """[threads, padded] False only where the thread lacks the phrase."""
    possible = np.full(threads // 8, 255, np.uint8)
    for left, right in pairwise(phrase):
        first = _first_byte(left, right, len(bits) - threads // 8)
        possible &= bits[first : first + threads // 8]
    return np.unpackbits(possible, bitorder="little").view(np.bool_)


@inlined
def _first_byte(left: int, right: int, places: int) -> int:
    return (int(mix(mix(0, left), right)) & 0x7FFFFFFF) * places >> 31


@compiled
def _mark(bits: Bytes, places: int, records: Records, first_row: int) -> None:
    for row in range(len(records.threads)):
        thread = records.threads[row]
        share = slice(thread["first_term"], thread["first_term"] + thread["terms"])
        terms = records.terms[share]
        text = _in_reading_order(records.term_ends[share], records.positions[thread["first_position"] :])
        pairs, count = np.empty(4 * len(text), np.uint32), 0
        for position in range(len(text) - 1):
            for one in range(1 + (text[position, 1] != ABSENT)):
                for other in range(1 + (text[position + 1, 1] != ABSENT)):
                    left, right = text[position, one], text[position + 1, other]
                    pairs[count] = _first_byte(terms[left], terms[right], places)
                    count += int(left != ABSENT and right != ABSENT)
        own, bit = bits[(first_row + row) // 8 :], np.uint8(1 << (first_row + row) % 8)
        for at in range(count):  # a loop of its own, so that the waits for memory overlap
            own[pairs[at]] |= bit


@inlined
def _in_reading_order(ends: Int32s, positions: Int32s) -> Int32s:
    """[positions, 2] the places among a thread's terms of a word and of any pair term that it begins."""
    last = 0
    for end in ends:
        last = max(last, positions[end - 1])
    text, start = np.full((last + 1, 2), ABSENT, np.int32), 0
    for place in range(len(ends)):
        for at in range(start, ends[place]):
            text[positions[at], int(text[positions[at], 0] != ABSENT)] = place
        start = ends[place]
    return text
