"""Which words and phrases a model may keep: those that many authors use, and that name nobody."""

from collections.abc import Iterable

import numpy as np

from threadseek.forum.arrays.jit import Ints
from threadseek.forum.text.terms import COMMON_BIT
from threadseek.forum.text.tokens import Tokens

CAPITALISED_SHARE = 0.6  # "Mark" is a word too, but "Andrew" is only a name


def count_authors(parts: Iterable[tuple[Ints, Ints]]) -> tuple[Ints, Ints]:
    """The distinct keys other than 0, in order, and how many authors use each.

    A part is keys, as [terms] or [terms, any], and each term's author.
    """
    keys, uses = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for spelled, authors in parts:
        distinct, places = np.unique((spelled.T + authors).T, return_index=True)  # sums of hashes differ
        keys.append(spelled.ravel()[places])
        uses.append(distinct)
    used = np.concatenate(keys)[np.unique(np.concatenate(uses), return_index=True)[1]]
    return np.unique(used[used != 0], return_counts=True)


def proper_names(texts: Iterable[Tokens]) -> Ints:
    """The terms that are mostly capitalised where they stand in the middle of a sentence."""
    terms, capitals = [np.zeros(0, np.int64)], [np.zeros(0, bool)]
    for tokens in texts:
        written, starts = (
            np.frombuffer(tokens.text.encode("utf-32-le", "surrogatepass"), np.int32),
            tokens.starts,
        )
        inside = (written[starts - 1] == ord(" ")) & (written[starts - 2] >= ord("a"))
        inside &= tokens.terms & COMMON_BIT == 0
        terms.append(tokens.terms[inside])
        capitals.append(written[starts[inside]] != tokens.characters[starts[inside]])
    distinct, uses = np.unique(np.concatenate(terms), return_counts=True)
    capitalised = np.bincount(
        distinct.searchsorted(np.concatenate(terms)[np.concatenate(capitals)]), None, len(uses)
    )
    return np.asarray(distinct[capitalised >= CAPITALISED_SHARE * uses])
