"""Learning to choose one of several candidates: a post's parent, a thread's answer, a query's result."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from threadseek.forum.arrays import ragged
from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Ints, offsets
from threadseek.learning.boosting import BoostedTrees


@dataclass(slots=True)
class Choices:
    """Groups of consecutive rows. The loss is the cross-entropy of `shares` and a softmax in each group."""

    rows: Float32s  # [rows, features]
    shares: Floats  # [rows] they sum to 1 in each group
    scores: Floats  # [rows] so far; a fit learns what to add
    weights: Floats  # [rows] the same throughout a group
    sizes: Ints  # [groups]

    @classmethod
    def of(
        cls, rows: Float32s, groups: Any, right: Bools, scores: Any = 0.0, weights: Any = 1.0
    ) -> "Choices":
        """Rows of a group have the same number in `groups`. One with no right or no wrong row is left out."""
        starts = ragged.starts_of(groups)
        sizes, rights = np.diff(starts), ragged.totals(right, starts)
        taught = (rights > 0) & (rights < sizes)
        kept = np.repeat(taught, sizes)
        shares = right[kept] / np.repeat(rights[taught], sizes[taught])
        scores, weights = (np.broadcast_to(part, len(rows))[kept].astype(float) for part in (scores, weights))
        return cls(rows[kept], shares, scores, weights, sizes[taught])

    @classmethod
    def joined(cls, parts: Iterable["Choices"]) -> "Choices":
        columns = zip(*([getattr(part, field.name) for field in fields(cls)] for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def loss(self, added: Floats) -> tuple[float, Floats]:
        """The loss with these added to the scores, and its derivative by each."""
        logs = ragged.log_softmax(self.scores + added, offsets(self.sizes))
        return -float((self.weights * self.shares) @ logs), self.weights * (np.exp(logs) - self.shares)

    def fit_trees(self, rounds: int, **options: Any) -> BoostedTrees:
        """`options` are LightGBM's parameters."""
        starts = offsets(self.sizes)

        def derivatives(added: Floats, _: object) -> tuple[Floats, Floats]:
            chances = ragged.softmax(self.scores + added, starts)
            return self.weights * (chances - self.shares), self.weights * chances * (1 - chances) + 1e-6

        # On a small forum the filter can leave no feature, which LightGBM refuses.
        settings = options | {"objective": derivatives, "feature_pre_filter": False}
        return BoostedTrees.fit(self.rows, self.shares, rounds, **settings)

    def fit_weights(self, penalty: float, least_spread: float = 0.02) -> Float32s:
        """A conditional logit, with a Gaussian prior of this precision on standardised features."""
        from scipy.optimize import minimize

        spread = self.rows.std(axis=0) + np.float32(least_spread)
        standard = (self.rows - self.rows.mean(axis=0)) / spread

        def posterior(weights: Floats) -> tuple[float, Floats]:
            loss, slopes = self.loss(standard @ weights.astype(np.float32))
            pull = penalty * weights
            return loss + float(pull @ weights) / 2, slopes.astype(np.float32) @ standard + pull

        fitted = minimize(
            posterior, np.zeros(len(spread)), jac=True, method="L-BFGS-B", options={"maxiter": 60}
        )
        return np.asarray(fitted.x / spread, np.float32)
