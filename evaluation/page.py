"""A report as one HTML page that needs no script and no other file."""

import math
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from threadseek.evaluation.report import Estimate, GainsAndLosses, Plot, Report, cell_lines
from threadseek.forum.arrays.files import replacing

# The plotting area inside the SVG's 400 by 290 units.
LEFT, RIGHT, TOP, BOTTOM = 54, 382, 12, 244
LISTED_CHANGES = 10


@dataclass(slots=True)
class Axis:
    ticks: list[float]
    start: int
    end: int
    logarithmic: bool = False

    @classmethod
    def around(cls, values: list[float], start: int, end: int, logarithmic: bool = False) -> "Axis":
        """An axis whose round ticks enclose the values."""
        if logarithmic:
            exponents = [math.log10(max(value, 1)) for value in values] or [0]
            first = math.floor(min(exponents))
            last = max(math.ceil(max(exponents)), first + 1)
            return cls([10.0**exponent for exponent in range(first, last + 1)], start, end, True)
        low, high = min(values, default=0), max(values, default=1)
        rough = (high - low or 1) / 5
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * 0.999)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return cls([round(count * step, 10) for count in range(first, last + 1)], start, end)

    def place(self, value: float) -> float:
        at, low, high = (
            math.log10(max(point, 1)) if self.logarithmic else point
            for point in (value, self.ticks[0], self.ticks[-1])
        )
        return round(self.start + (self.end - self.start) * (at - low) / (high - low), 1)


def as_html(report: Report) -> str:
    pages = Environment(
        loader=PackageLoader("threadseek.templates", "reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["tick"] = lambda value: f"{value:,.10g}"
    pages.tests["figure"] = lambda cell: isinstance(cell, int | float | Estimate)
    return pages.get_template("report.html").render(
        report=report,
        written=datetime.now(UTC),
        cell_lines=cell_lines,
        plot_axes=_plot_axes,
        gain_steps=_gain_steps,
        listed_changes=LISTED_CHANGES,
    )


def save_page(report: Report, *files: str | os.PathLike[str]) -> None:
    """Write the report as one page, with its plots and worst cases."""
    page = as_html(report).encode(errors="replace")
    for file in files:
        with replacing(Path(file)) as unfinished:
            unfinished.write(page)


def _plot_axes(plot: Plot) -> tuple[Axis, Axis]:
    points = [point for series in plot.series.values() for point in series]
    if plot.diagonal:
        points += [(0, 0), (1, 1)]
    return (
        Axis.around([x for x, _ in points], LEFT, RIGHT, plot.log_x),
        Axis.around([y for _, y in points], BOTTOM, TOP),
    )


def _gain_steps(gains: GainsAndLosses) -> tuple[Axis, Axis, list[tuple[int, int, float]]]:
    """The axes, and the falling gains as (from, to, gain): rounding bounds their number."""
    falling = sorted((round(change.gain, 3) for change in gains.changes), reverse=True)
    steps, done = [], 0
    for gain, equals in groupby(falling):
        start, done = done, done + len(list(equals))
        steps.append((start, done, gain))
    return Axis.around([0, max(done, 5)], LEFT, RIGHT), Axis.around([0, *falling], BOTTOM, TOP), steps
