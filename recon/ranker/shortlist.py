"""The default model's first round: a few boosted trees score every candidate, and the unlikely are dropped.

The second round sees only the candidates still in doubt, and what the first made of the links around them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Int32s, Ints
from threadseek.learning.boosting import BoostedTrees
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.features.links import as_rows, pair_features
from threadseek.recon.ranker.context import context_features
from threadseek.recon.tables import Pairs

DOUBT = 0.003  # a candidate whose first chance is lower is dropped
ROWS_AT_ONCE = 100_000


@dataclass(slots=True)
class Shortlist:
    """The candidates that survive the first round."""

    candidates: Pairs
    scores: Floats  # [rows] from the first round
    kept: Floats  # [posts] the first round's chance that the parent is on the list
    contested: Bools  # [rows] whether the post still has a choice
    rows: Float32s  # [contested rows, features] for the second round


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
    scores, chances, doubted = np.zeros(len(candidates)), np.ones(len(candidates)), []
    for places, pairs, rows in open_rows(evidence, candidates):
        scores[places] = first.score(rows)
        chances[places] = pairs.softmax(scores[places])
        likely = chances[places] >= DOUBT
        doubted.append(rows[likely & (pairs.totals(likely) > 1)[pairs.later]])
    survives = chances >= DOUBT
    survivors = candidates.where(survives)
    contested = survivors.choices > 1
    context = as_rows(context_features(evidence, candidates, chances, survivors.where(contested)))
    second_rows = np.empty((len(context), doubted[0].shape[1] + context.shape[1]), np.float32)
    np.concatenate(doubted, out=second_rows[:, : -context.shape[1]])
    second_rows[:, -context.shape[1] :] = context
    return Shortlist(survivors, scores[survives], survivors.totals(chances[survives]), contested, second_rows)
