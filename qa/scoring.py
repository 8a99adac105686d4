"""From a reply's features to the probability that it answers, and whether it is safe to show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Ints
from threadseek.forum.arrays.ragged import Values, best, log_softmax, log_totals, starts_of, totals
from threadseek.learning.boosting import BoostedTrees

RIVALRY_SHARE = 0.6  # rivalry picks one solution better; merit tells useful replies from chatter better
HEADS = ("blend", "fitness", "settling", "openness")
TREES = ("rivalry", "merit", "openness")


@dataclass(slots=True)
class Scorer:
    """Two views of a reply: against the other replies of its thread, and by itself."""

    rivalry_weights: Float32s  # [features]
    rivalry_trees: BoostedTrees
    merit_trees: BoostedTrees
    openness_trees: BoostedTrees
    blend: Float32s  # weights of `views`, giving the log odds that the reply answers the question
    # Each is [others or the asker, any]. It weighs the features, those log odds and 1, and gives log odds:
    fitness: Float32s  # that the reply would rightly be shown as the answer
    settling: Float32s  # that it tells that the question is settled
    openness: Float32s  # weights of `thread_rows`

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Scorer":
        trees = (BoostedTrees.from_arrays(arrays, name) for name in TREES)
        heads = (arrays[name] for name in HEADS)
        return cls(arrays["rivalry.weights"], next(trees), next(trees), next(trees), *heads)

    def to_arrays(self) -> Arrays:
        arrays = {"rivalry.weights": self.rivalry_weights} | {name: getattr(self, name) for name in HEADS}
        for name in TREES:
            arrays |= getattr(self, f"{name}_trees").to_arrays(name)
        return arrays

    def views(self, rows: Float32s, groups: Ints) -> Floats:
        """[replies, 3] the log of the reply's share of its thread, the thread's log odds in all, and 1.

        A thread's replies are consecutive, and have the same number in `groups`.
        """
        rivalry = self.rivalry_trees.score(rows) + weigh(rows, self.rivalry_weights)
        merit = self.merit_trees.score(rows)
        starts = starts_of(groups)
        total = log_totals(merit, starts)
        shares = RIVALRY_SHARE * log_softmax(rivalry, starts) + (1 - RIVALRY_SHARE) * (merit - total)
        return np.column_stack((shares, total, np.ones(len(rows))))

    def log_odds(self, rows: Float32s, groups: Ints) -> Floats:
        return weigh(self.views(rows, groups), self.blend)

    def open_odds(self, summaries: Float32s) -> Floats:
        """[threads] from `thread_rows`, the log odds that nothing answers the question."""
        return np.asarray((weigh(summaries, self.openness) + self.openness_trees.score(summaries)) / 2)


def head_odds(head: Float32s, rows: Float32s, log_odds: Floats, by_asker: Bools) -> Floats:
    """The same words tell another thing from the asker than from others, so each has its own weights."""
    others, askers = (weigh(rows, role[:-2]) + role[-2] * log_odds + role[-1] for role in head)
    return np.asarray(np.where(by_asker, askers, others))


def thread_rows(rows: Float32s, names: list[str], odds: Sequence[Floats], starts: Ints) -> Float32s:
    """[threads, any] from its replies' features and their log odds: of fitness first, and then others."""
    answers, words, links, by_asker = (
        rows[:, names.index(name)] for name in ("answers", "words", "links", "by_asker")
    )
    strongest: tuple[Values, ...] = (*odds, answers, answers * words, links * (1 - by_asker))
    columns = (
        *(values[best(values, starts)] for values in strongest),
        np.log(totals(expit(odds[0]), starts) + 1e-3),
        rows[starts[1:] - 1],
        rows[best(odds[0], starts)],
        np.ones(len(starts) - 1),
    )
    return np.column_stack(columns).astype(np.float32)


def weigh(rows: Values, weights: Values) -> Floats:
    """Not a matrix product, whose rounding would depend on the other rows."""
    sums: Floats = np.einsum("ri,i->r", rows, weights).astype(np.float64)
    return sums
