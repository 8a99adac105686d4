"""Records in which all the forms of a query's word are that word, so that ranking need not know of forms."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Int32s, Ints, compiled, offsets
from threadseek.indexer.engine import Candidates
from threadseek.indexer.schema.conditions import Forms
from threadseek.indexer.schema.records import Records, locate


def merge_variants(threads: Candidates, terms: Sequence[int], variants: Mapping[int, Forms]) -> Candidates:
    """The same candidates, with records that hold only these terms."""
    if not variants or not len(threads):
        return threads
    heads = sorted(terms)
    groups = [((term,), *variants.get(term, ())) for term in heads]
    phrases = [phrase for forms in groups for phrase in forms]
    spelt = np.array([term for phrase in phrases for term in phrase], np.int64)
    bounds = offsets([len(forms) for forms in groups]), offsets([len(phrase) for phrase in phrases])
    # Where "screenshot" stands for "screen shot", the first word goes just before it, to keep them in order.
    shared = {
        (one, form)
        for one, other in pairwise(terms)
        for form in variants.get(one, ())
        if form in variants.get(other, ())
    }
    shifts = np.array(
        [-((term, form) in shared) for term, forms in zip(heads, groups, strict=True) for form in forms]
    )
    merged, rows = list(threads.records), np.zeros(len(threads), np.int32)
    for part in set(threads.parts.tolist()):
        records, places = threads.records[part], threads.parts == part
        table = records.threads[threads.rows[places]]
        ends, positions = _merge(
            table, records.positions, locate(records, threads.rows[places], spelt), *bounds, shifts
        )
        own_terms = np.tile(np.array(heads, np.int64), len(table))
        merged[part] = Records(table, records.posts, own_terms, ends, positions, records.ids)
        rows[places] = np.arange(len(table))
    return Candidates(merged, threads.parts, rows, threads.posts, threads.scores)


@compiled
def _merge(
    threads: NDArray[Any],
    positions: Int32s,
    ranges: Ints,
    group_starts: Ints,
    phrase_starts: Ints,
    shifts: Ints,
) -> tuple[Int32s, Int32s]:
    """The new term ends and positions. Points the threads at them."""
    groups, room = len(group_starts) - 1, 0
    for row in range(len(threads)):
        for word in phrase_starts[:-1]:
            room += ranges[row, word, 1] - ranges[row, word, 0]
    ends, merged = np.empty(len(threads) * groups, np.int32), np.empty(room, np.int32)
    size = 0
    for row in range(len(threads)):
        thread = threads[row]
        thread["first_term"], thread["terms"], thread["first_position"] = row * groups, groups, size
        for group in range(groups):
            first, present = size, 0
            for phrase in range(group_starts[group], group_starts[group + 1]):
                before = size
                size = _add_phrase(
                    positions, ranges[row, phrase_starts[phrase] : phrase_starts[phrase + 1]], merged, size
                )
                merged[before:size] += shifts[phrase]
                present += size > before
            if present > 1:
                merged[first:size].sort()
            ends[row * groups + group] = size - thread["first_position"]
    return ends, merged[:size]


@compiled
def _add_phrase(positions: Int32s, cursors: Ints, merged: Int32s, size: int) -> int:
    """Append where the phrase begins. `cursors` holds each word's range of positions, and is used up."""
    for at in range(cursors[0, 0], cursors[0, 1]):
        whole = True
        for word in range(1, len(cursors)):
            while cursors[word, 0] < cursors[word, 1] and positions[cursors[word, 0]] < positions[at] + word:
                cursors[word, 0] += 1
            whole = (
                whole
                and cursors[word, 0] < cursors[word, 1]
                and positions[cursors[word, 0]] == positions[at] + word
            )
        if whole:
            merged[size] = positions[at]
            size += 1
    return size
