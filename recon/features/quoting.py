"""What each post quotes, summed up from its lines."""

from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bools, Floats, Int32s, Ints, compiled
from threadseek.forum.batch import Batch
from threadseek.forum.text.line_kinds import FOREIGN_QUOTE, LAST_OWN_KIND, QUOTE
from threadseek.forum.text.line_shapes import NINE, ZERO
from threadseek.forum.text.mentions import first_attribution
from threadseek.forum.text.tokens import COLON
from threadseek.recon.tables import Pairs, Table

# The columns of the table. Places count from 1, in lines that have words; a margin is as in Layout.
TOKENS, MARGIN, OUTER_MARGIN, DEPTH, FIRST_PLACE, ANSWERED = range(6)
NO_TIME = -1


@dataclass(slots=True)
class Quoting:
    table: Table  # over (post, quoted post)
    foreign: Floats  # [posts] tokens quoted from outside the thread
    outer_foreign: Floats  # [posts] those of them that are not nested
    stamps: Int32s  # [posts] the seconds past the hour in the first attribution, or NO_TIME

    @classmethod
    def of(cls, batch: Batch) -> "Quoting":
        layout, posts = batch.layout, len(batch.posts)
        written = np.flatnonzero(np.diff(layout.line_tokens))
        kinds, owners = layout.kinds[written], layout.line_posts[written]
        tokens, depths = np.diff(layout.line_tokens)[written], layout.depths[written]
        places = np.arange(len(written)) - owners.searchsorted(np.arange(posts))[owners] + 1
        answered = np.append((kinds[1:] <= LAST_OWN_KIND) & (np.diff(owners) == 0), False)[: len(written)]
        quoted = np.flatnonzero(kinds == QUOTE)
        pairs, rows = Pairs.collect(owners[quoted], layout.sources[written[quoted]], posts)
        margins = layout.margins[written[quoted]]
        values = np.zeros((len(pairs), 6), np.float32)
        for column, amounts in (
            (TOKENS, tokens[quoted]),
            (MARGIN, margins),
            (OUTER_MARGIN, margins * (depths[quoted] <= 1)),
            (ANSWERED, answered[quoted]),
        ):
            values[:, column] = np.bincount(rows, amounts, len(pairs))
        values[:, DEPTH] = (
            1 + np.bincount(rows, tokens[quoted] * depths[quoted], len(pairs)) / values[:, TOKENS]
        )
        values[:, FIRST_PLACE] = places[quoted[np.unique(rows, return_index=True)[1]]]
        foreign = tokens * (kinds == FOREIGN_QUOTE)
        return cls(
            Table(pairs, values),
            np.bincount(owners, foreign, posts).astype(np.float64),
            np.bincount(owners, foreign * (depths <= 1), posts).astype(np.float64),
            _read_stamps(
                batch.bodies.characters,
                layout.line_starts,
                layout.line_posts,
                first_attribution(layout),
                posts,
            ),
        )


@compiled
def _read_stamps(
    characters: Int32s, line_starts: Ints, line_posts: Int32s, chosen: Bools, posts: int
) -> Int32s:
    """Reads the first h:mm or h:mm:ss. Without seconds it gives the middle of the minute."""
    stamps = np.full(posts, NO_TIME, np.int32)
    for line in range(len(chosen)):
        if not chosen[line] or stamps[line_posts[line]] != NO_TIME:
            continue
        for at in range(line_starts[line] + 1, line_starts[line + 1] - 1):
            minutes = _two_digits(characters, at)
            if minutes >= 0 and ZERO <= characters[at - 1] <= NINE:
                seconds = _two_digits(characters, at + 3)
                stamps[line_posts[line]] = 60 * minutes + (seconds if seconds >= 0 else 30)
                break
    return stamps


@compiled
def _two_digits(characters: Int32s, colon: int) -> int:
    """The number in ":42", or -1."""
    if (
        characters[colon] == COLON
        and ZERO <= characters[colon + 1] <= NINE
        and ZERO <= characters[colon + 2] <= NINE
    ):
        return 10 * (int(characters[colon + 1]) - ZERO) + int(characters[colon + 2]) - ZERO
    return -1
