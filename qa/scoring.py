"""From a reply's features to the probability that it answers, and whether it is safe to show."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Float32s, Floats, Ints
from threadseek.learning.boosting import BoostedTrees
from threadseek.qa.features.roles import Values

RIVALRY_SHARE = 0.6  # rivalry picks one solution better; merit tells useful replies from chatter better
CERTAINTY = 1e-3  # no probability is taken as nearer than this to 0 or 1


@dataclass(slots=True)
class Scorer:
    """Two views of a reply: against the other replies of its thread, and by itself."""

    rivalry_weights: Float32s  # [features]
    rivalry_trees: BoostedTrees
    merit_trees: BoostedTrees
    blend: Floats  # weights of `views`, giving the log odds that the reply answers the question
    gate: Floats  # weights of `gate_inputs`, giving the log odds that it is an attempt at an answer at all

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Scorer":
        trees = (BoostedTrees.from_arrays(arrays, name) for name in ("rivalry", "merit"))
        return cls(arrays["rivalry.weights"], next(trees), next(trees), arrays["blend"], arrays["gate"])

    def to_arrays(self) -> Arrays:
        trees = self.rivalry_trees.to_arrays("rivalry"), self.merit_trees.to_arrays("merit")
        return {
            "rivalry.weights": self.rivalry_weights,
            "blend": self.blend,
            "gate": self.gate,
            **trees[0],
            **trees[1],
        }

    def views(self, rows: Float32s, groups: Ints) -> Floats:
        """[replies, 3] the log of the reply's share of its thread, the thread's log odds in all, and 1.

        A thread's replies are consecutive, and have the same number in `groups`.
        """
        rivalry = self.rivalry_trees.score(rows) + weigh(rows, self.rivalry_weights)
        merit = self.merit_trees.score(rows)
        total = log_total(merit, groups)
        shares = RIVALRY_SHARE * (rivalry - log_total(rivalry, groups)) + (1 - RIVALRY_SHARE) * (
            merit - total
        )
        return np.column_stack((shares, total, np.ones(len(rows))))

    def log_odds(self, rows: Float32s, groups: Ints) -> Floats:
        return weigh(self.views(rows, groups), self.blend)


def gate_inputs(log_odds: Floats, offers: Values) -> Floats:
    return np.column_stack((log_odds, logit(np.clip(offers, CERTAINTY, 1 - CERTAINTY)), np.ones(len(offers))))


def weigh(rows: Values, weights: Values) -> Floats:
    """Not a matrix product, whose rounding would depend on the other rows."""
    sums: Floats = np.einsum("ri,i->r", rows, weights).astype(np.float64)
    return sums


def log_total(scores: Values, groups: Ints) -> Floats:
    """For each score, the log of the sum of exp(score) over its group."""
    begins = np.diff(groups, prepend=-1) != 0
    starts, members = np.flatnonzero(begins), np.cumsum(begins) - 1
    highest = np.maximum.reduceat(scores, starts)
    totals: Floats = (highest + np.log(np.add.reduceat(np.exp(scores - highest[members]), starts)))[members]
    return totals
