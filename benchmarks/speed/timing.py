"""Every figure is the median of a few runs."""

import statistics
from collections.abc import Callable

RUNS = 3


def median_of(measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(RUNS))
