"""A model looks too good on what it was fitted on: leave that out, or else say so beside each figure."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from threadseek.evaluation.report import TRAINING_MARK, Cell, Estimate, Report, Table

FEWEST_UNSEEN = 30  # fewer say little, unless they are most of what there is


@dataclass(frozen=True, slots=True)
class TrainingData:
    """Which of an evaluation's threads or queries the compared methods were fitted on."""

    methods: tuple[str, ...]
    seen: int
    total: int
    units: str  # "threads" or "queries"
    left_out: bool

    @classmethod
    def of(
        cls, seen: Mapping[str, Collection[object]], total: int, units: str, keep: bool = False
    ) -> "TrainingData":
        """`seen` has the units that each method was fitted on."""
        count = len({unit for members in seen.values() for unit in members})
        enough = total - count >= FEWEST_UNSEEN or total - count > count
        methods = tuple(method for method, members in seen.items() if members)
        return cls(methods, count, total, units, bool(count) and enough and not keep)

    def disclose(self, report: Report, baseline: str, whole_tables: Collection[str] = ()) -> None:
        """Mark the methods' rows, columns and curves, and the tables of these titles as a whole."""
        if not self.seen:
            return
        share = "All" if self.seen == self.total else f"{self.seen:,} of the"
        fact = f"{share} {self.total:,} {self.units} were training data for {', '.join(self.methods)}"
        if self.left_out:
            report.summary += f" {fact}, and are left out for every method; --keep-seen keeps them."
            return
        warning = f"{fact}. Figures marked {TRAINING_MARK} are too good, and are not tested for significance."
        report.summary += f" {warning}"
        for table in report.tables:
            if self._mark(table, baseline in self.methods, table.title in whole_tables):
                table.note = f"{table.note} {TRAINING_MARK} {fact}.".strip()
        for plot in report.plots:
            whole = plot.title in whole_tables
            plot.series = {self._named(name, whole): points for name, points in plot.series.items()}
        if gains := report.gains:
            gains.system, gains.baseline = self._named(gains.system), self._named(gains.baseline)

    def _mark(self, table: Table, against_seen: bool, whole: bool) -> bool:
        """A test against a baseline that has seen the labels says nothing either."""
        marked = False
        for row in table.rows:
            for at, (column, cell) in enumerate(zip(table.columns, row, strict=True)):
                if isinstance(cell, float | Estimate) and (whole or {column, row[0]} & {*self.methods}):
                    row[at], marked = _as_training_data(cell), True
                elif isinstance(cell, Estimate) and against_seen:
                    cell.p_value = None
        return marked

    def _named(self, name: str, whole: bool = False) -> str:
        return f"{name} (training data)" if whole or name in self.methods else name


def _as_training_data(cell: float | Estimate) -> Cell:
    if isinstance(cell, float):
        return Estimate(cell, training_data=True)
    return Estimate(cell.value, cell.interval, training_data=True)
