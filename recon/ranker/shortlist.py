"""The default model's first round: a few boosted trees score every candidate, and the unlikely are dropped.

The second round sees only the candidates still in doubt, and what the first made of the links around them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Int32s, Ints
from threadseek.learning.boosting import BoostedTrees
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.features.links import as_rows, pair_features
from threadseek.recon.ranker.context import Context
from threadseek.recon.tables import Pairs

DOUBT = 0.003  # a candidate whose first chance is lower is dropped
ROWS_AT_ONCE = 40_000
MOST_ROWS_KEPT = 150_000  # beyond this, the second round works out the first's features again


@dataclass
class Shortlist:
    """The candidates that survive the first round."""

    candidates: Pairs
    scores: Floats  # [rows] from the first round
    kept: Floats  # [posts] the first round's chance that the parent is on the list
    contested: Bools  # [rows] whether the post still has a choice
    parts: Callable[[], Iterator[Float32s]]  # `rows`, a bounded number at a time

    @cached_property
    def rows(self) -> Float32s:
        """[contested rows, features] for the second round."""
        return np.concatenate(list(self.parts()))


def open_rows(evidence: ReplyEvidence, candidates: Pairs) -> Iterator[tuple[Ints, Pairs, Float32s]]:
    """The candidates of the posts that have a choice, with their features, a bounded number at a time.

    Each part comes with its rows in `candidates`. There is always one, even if it is empty.
    """
    is_open = candidates.choices > 1
    parts = candidates.post_rows[candidates.later] // ROWS_AT_ONCE
    for part in range(parts.max(initial=0) + 1):
        pairs = candidates.where(chosen := is_open & (parts == part))
        yield np.flatnonzero(chosen), pairs, as_rows(pair_features(evidence, pairs))


def shortlist(first: BoostedTrees, evidence: ReplyEvidence, clamped: Int32s | None = None) -> Shortlist:
    candidates = evidence.suggested(clamped)
    scores, chances = np.zeros(len(candidates)), np.ones(len(candidates))
    doubted, kept_rows = np.zeros(len(candidates), np.bool_), []
    for places, pairs, rows in open_rows(evidence, candidates):
        scores[places] = first.score(rows)
        chances[places] = pairs.softmax(scores[places])
        likely = chances[places] >= DOUBT
        doubted[places] = likely & (pairs.totals(likely) > 1)[pairs.later]
        if len(candidates) <= MOST_ROWS_KEPT:
            kept_rows.append(rows.T.compress(doubted[places], axis=1))
    survives = chances >= DOUBT
    survivors = candidates.where(survives)
    contested = survivors.choices > 1

    def parts() -> Iterator[Float32s]:
        again = (
            rows.T.compress(doubted[places], axis=1) for places, _, rows in open_rows(evidence, candidates)
        )
        context, done = Context(evidence, candidates, chances), 0
        doubts = survivors.where(contested)
        for columns in kept_rows or again:
            own = slice(done, done := done + columns.shape[1])
            pairs = Pairs.ordered(doubts.later[own], doubts.earlier[own], doubts.posts)
            yield np.concatenate((columns, as_rows(context.features(pairs)).T)).T

    return Shortlist(survivors, scores[survives], survivors.totals(chances[survives]), contested, parts)
