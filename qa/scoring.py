"""From a reply's features to the probability that it answers, and whether it is safe to show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Float32s, Floats, Ints
from threadseek.forum.arrays.ragged import Values, best, log_softmax, log_totals, starts_of, totals
from threadseek.learning.boosting import BoostedTrees

RIVALRY_SHARE = 0.6  # rivalry picks one solution better; merit tells useful replies from chatter better
HEADS = ("blend", "fitness", "settling", "openness")
OF_THE_LAST = ("by_asker", "says.failed", "follows_up", "asks_back", "answers", "replies", "thanks")
OF_THE_FITTEST = ("reaction.says.failed", "after.failed", "questions", "words", "answers")


@dataclass(slots=True)
class Scorer:
    """Two views of a reply: against the other replies of its thread, and by itself."""

    rivalry_weights: Float32s  # [features]
    rivalry_trees: BoostedTrees
    merit_trees: BoostedTrees
    blend: Float32s  # weights of `views`, giving the log odds that the reply answers the question
    # Each weighs the features, those log odds and 1, and gives log odds in turn:
    fitness: Float32s  # that the reply would rightly be shown as the answer
    settling: Float32s  # that it tells that the question is settled
    openness: Float32s  # weights of `thread_rows`, giving the log odds that nothing answers the question

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Scorer":
        trees = (BoostedTrees.from_arrays(arrays, name) for name in ("rivalry", "merit"))
        heads = (arrays[name] for name in HEADS)
        return cls(arrays["rivalry.weights"], next(trees), next(trees), *heads)

    def to_arrays(self) -> Arrays:
        trees = {**self.rivalry_trees.to_arrays("rivalry"), **self.merit_trees.to_arrays("merit")}
        return {"rivalry.weights": self.rivalry_weights, **trees} | {
            name: getattr(self, name) for name in HEADS
        }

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


def head_odds(head: Float32s, rows: Float32s, log_odds: Floats) -> Floats:
    return np.asarray(weigh(rows, head[:-2]) + head[-2] * log_odds + head[-1])


def thread_rows(column: Callable[[str], Values], odds: Sequence[Floats], starts: Ints) -> Floats:
    """[threads, any] from its replies' features and their log odds: of fitness first, and then others."""
    fittest, last, answers = best(odds[0], starts), starts[1:] - 1, column("answers")
    strongest = (*odds, answers, answers * column("words"), column("links") * (1 - column("by_asker")))
    return np.column_stack(
        (
            *(values[best(values, starts)] for values in strongest),
            np.log(totals(expit(odds[0]), starts) + 1e-3),
            *(column(name)[last] for name in OF_THE_LAST),
            *(column(name)[fittest] for name in OF_THE_FITTEST),
            np.ones(len(last)),
        )
    )


def weigh(rows: Values, weights: Values) -> Floats:
    """Not a matrix product, whose rounding would depend on the other rows."""
    sums: Floats = np.einsum("ri,i->r", rows, weights).astype(np.float64)
    return sums
