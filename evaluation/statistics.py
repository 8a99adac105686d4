"""Uncertainty of measured figures. Every resampling is seeded, so a report can be repeated exactly.

Values come one for each independent unit (a query, a thread). With `weights`, the figure is their weighted
mean: a thread's accuracy weighted by its number of replies gives the micro average, resampled by thread.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from threadseek.forum.arrays.jit import Floats

SAMPLES = 10_000
CELLS_AT_ONCE = 1_000_000
EXACT_UNITS = 13  # up to here all sign flips are fewer than SAMPLES


def paired_randomisation(first: ArrayLike, second: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The two-sided p-value of the difference in means, by swapping the two systems' values at random."""
    differences = np.asarray(first, np.float64) - np.asarray(second, np.float64)
    if weights is not None:
        differences = differences * np.asarray(weights)
    differences = differences[differences != 0]
    units = len(differences)
    # The margin keeps sums that are equal but for rounding among the extreme ones.
    observed = abs(differences.sum()) - 1e-9 * np.abs(differences).sum()
    if units <= EXACT_UNITS:
        swaps = np.arange(1 << units)[:, None] >> np.arange(units) & 1
        return float(np.mean(np.abs((1 - 2 * swaps) @ differences) >= observed))
    random = np.random.default_rng(0)
    extreme = 0
    for rows in _blocks(SAMPLES, units):
        swapped = np.unpackbits(random.integers(256, size=(rows, -(-units // 8)), dtype=np.uint8), 1, units)
        extreme += int(np.sum(np.abs(differences.sum() - 2 * (swapped @ differences)) >= observed))
    return (extreme + 1) / (SAMPLES + 1)  # the observed assignment is one of the possible ones


def bootstrap_interval(
    values: ArrayLike, weights: ArrayLike | None = None, *, confidence: float = 0.95, samples: int = 2_000
) -> tuple[float, float]:
    """The percentile interval of the mean."""
    units = np.asarray(values, np.float64)
    if not len(units):
        return 0.0, 0.0
    sizes = np.ones(len(units)) if weights is None else np.asarray(weights, np.float64)
    totals = units * sizes
    random = np.random.default_rng(0)
    means = []
    for rows in _blocks(samples, len(units)):
        drawn = random.integers(len(units), size=(rows, len(units)))
        means.append(totals[drawn].sum(1) / np.maximum(sizes[drawn].sum(1), 1e-12))
    low, high = np.quantile(np.concatenate(means), [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, in the same order, corrected for their number by Holm's step-down method."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(float(p_value), 1.0) for p_value in corrected]


def calibration_curve(
    confidences: ArrayLike, correct: ArrayLike, bins: int = 10
) -> list[tuple[float, float]]:
    """Mean confidence and accuracy in each occupied one of `bins` equally wide bins."""
    claimed, achieved, _ = _calibration_bins(confidences, correct, bins)
    return list(zip(claimed.tolist(), achieved.tolist(), strict=True))


def calibration_error(confidences: ArrayLike, correct: ArrayLike, bins: int = 10) -> float:
    """Expected calibration error: the gap between confidence and accuracy, averaged over the predictions."""
    claimed, achieved, counts = _calibration_bins(confidences, correct, bins)
    return float(np.abs(claimed - achieved) @ counts / max(counts.sum(), 1))


def cohens_kappa(first: ArrayLike, second: ArrayLike) -> float:
    """How far two yes-or-no judges agree beyond chance."""
    one, other = np.asarray(first, bool), np.asarray(second, bool)
    chance = one.mean() * other.mean() + (1 - one.mean()) * (1 - other.mean())
    return float((np.mean(one == other) - chance) / (1 - chance)) if chance < 1 else 1.0


def _calibration_bins(confidences: ArrayLike, correct: ArrayLike, bins: int) -> tuple[Floats, Floats, Floats]:
    claims = np.asarray(confidences, np.float64)
    _, members, counts = np.unique(
        np.clip((claims * bins).astype(int), 0, bins - 1), return_inverse=True, return_counts=True
    )
    hits = np.bincount(members, np.asarray(correct, np.float64))
    return np.bincount(members, claims) / counts, hits / counts, counts.astype(np.float64)


def _blocks(samples: int, units: int) -> Iterator[int]:
    """Split the samples so that memory stays bounded."""
    rows = max(CELLS_AT_ONCE // units, 1)
    return (min(rows, samples - done) for done in range(0, samples, rows))
