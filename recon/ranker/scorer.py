"""The default model's node scores: boosted trees, in two rounds.

The first round is small and scores every candidate. The second sees only the candidates still in doubt, and
also what the first made of the links around them; in it, trees and a small network each count for half.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Int32s, Ints
from threadseek.learning.boosting import BoostedTrees
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.features.links import as_rows, pair_features
from threadseek.recon.ranker.context import context_features
from threadseek.recon.ranker.network import Network, softmax_targets
from threadseek.recon.tables import Pairs

DOUBT = 0.003  # a candidate whose first chance is lower is dropped
ROWS_AT_ONCE = 100_000
MIN_CHOICES = 30  # posts; with fewer no tree could split
TREE_OPTIONS = {
    "max_bin": 63,
    "num_leaves": 40,
    "feature_fraction": 0.3,
    "min_data_in_leaf": 40,
    "min_sum_hessian_in_leaf": 2.0,
    "lambda_l2": 20.0,
    "force_col_wise": True,
}


@dataclass(slots=True)
class Shortlist:
    """The candidates that survive the first round."""

    candidates: Pairs
    scores: Floats  # [rows] from the first round
    kept: Floats  # [posts] the first round's chance that the parent is on the list
    contested: Bools  # [rows] whether the post still has a choice
    rows: Float32s  # [contested rows, features] for the second round


@dataclass(slots=True)
class Scorer:
    first: BoostedTrees
    second: BoostedTrees
    network: Network

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Scorer":
        first, second = (BoostedTrees.from_arrays(arrays, name) for name in ("first", "second"))
        return cls(first, second, Network.from_arrays(arrays))

    def to_arrays(self) -> Arrays:
        return {
            **self.first.to_arrays("first"),
            **self.second.to_arrays("second"),
            **self.network.to_arrays(),
        }

    def scores(self, listed: Shortlist) -> Floats:
        scores = listed.scores.copy()
        scores[listed.contested] += self.second.score(listed.rows) + self.network.score(listed.rows)
        return scores


def open_rows(
    evidence: ReplyEvidence, candidates: Pairs, without: Collection[str] = ()
) -> Iterator[tuple[Ints, Pairs, Float32s]]:
    """The candidates of the posts that have a choice, with their features, a bounded number at a time.

    Each part comes with its rows in `candidates`. There is always one, even if it is empty.
    """
    is_open = candidates.choices > 1
    parts = candidates.post_rows[candidates.later] // ROWS_AT_ONCE
    for part in range(parts.max(initial=0) + 1):
        pairs = candidates.where(chosen := is_open & (parts == part))
        yield np.flatnonzero(chosen), pairs, as_rows(pair_features(evidence, pairs, without))


def shortlist(
    first: BoostedTrees, evidence: ReplyEvidence, clamped: Int32s | None = None, without: Collection[str] = ()
) -> Shortlist:
    """`without` names families of features to leave at zero, or "context"."""
    candidates = evidence.suggested(clamped)
    scores, chances, doubted = np.zeros(len(candidates)), np.ones(len(candidates)), []
    for places, pairs, rows in open_rows(evidence, candidates, without):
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
    second_rows[:, -context.shape[1] :] = 0 if "context" in without else context
    return Shortlist(survivors, scores[survives], survivors.totals(chances[survives]), contested, second_rows)


@dataclass(slots=True)
class Choices:
    """Posts with a known parent among several candidates: what a round of trees learns from."""

    rows: Float32s
    correct: Bools  # [rows]
    scores: Floats  # [rows] so far
    sizes: Ints  # [posts] rows of each

    @classmethod
    def of(cls, pairs: Pairs, rows: Float32s, scores: Floats, correct: Bools, eligible: Bools) -> "Choices":
        """Only `eligible` rows compete. Where several are `correct`, the parent is one of them."""
        rights, sizes = pairs.totals(correct & eligible), pairs.totals(eligible).astype(np.int64)
        sizes *= (rights > 0) & (rights < sizes)
        kept = eligible & (sizes[pairs.later] > 1)
        return cls(rows[kept], correct[kept], scores[kept], sizes[sizes > 1])

    @classmethod
    def joined(cls, parts: Iterable["Choices"]) -> "Choices":
        columns = zip(*((part.rows, part.correct, part.scores, part.sizes) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


def fit_round(choices: Choices, rounds: int, **options: Any) -> BoostedTrees:
    """Trees that raise the likelihood of the true parent under a softmax over the post's candidates."""

    def objective(predicted: Floats, _: Any) -> tuple[Floats, Floats]:
        chances, wanted = softmax_targets(predicted, choices.correct, choices.sizes)
        return chances - wanted, np.maximum(chances * (1 - chances), 1e-6)

    settings = TREE_OPTIONS | options | {"objective": objective, "feature_pre_filter": False}
    dataset = {"init_score": choices.scores}
    return BoostedTrees.fit(choices.rows, choices.correct, rounds, dataset=dataset, **settings)
