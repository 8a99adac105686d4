"""Scores that say a ranking's order, so that no tool that sorts by them can change it."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from threadseek.forum.arrays.jit import Floats, compiled


def untied(ids: Iterable[str], scores: ArrayLike) -> dict[str, float]:
    """The scores of a ranking, raised by the least that makes them fall.

    They keep about six digits, since older versions of trec_eval compare them in single precision.
    """
    return dict(zip(ids, _falling(np.asarray(scores, np.float64)).tolist(), strict=True))


@compiled
def _falling(scores: Floats) -> Floats:
    lowest, largest = 0.0, 1.0
    for score in scores:
        if math.isfinite(score):
            lowest, largest = min(lowest, score), max(largest, abs(score))
    for score in scores:
        largest = largest if math.isfinite(score) else max(largest, 1 - lowest)
    scale = 10.0 ** float(math.floor(math.log10(2**22 / largest)))
    falling, step = np.empty(len(scores)), -math.inf
    for at in range(len(scores) - 1, -1, -1):
        step = max(np.rint(scale * (scores[at] if math.isfinite(scores[at]) else lowest - 1)), step + 1)
        falling[at] = step / scale + 0.0  # which has no negative zero
    return falling
