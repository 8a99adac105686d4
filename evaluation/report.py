"""What every `evaluate` command produces. It prints as text, as JSON, or as a page."""

import hashlib
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import msgspec
from rich.cells import cell_len

from threadseek.forum.settings import Settings

SIGNIFICANCE = 0.05
TRAINING_MARK = "†"
LIBRARIES = ("threadseek", "numpy", "numba", "lightgbm", "scikit-learn", "pystemmer")


class Estimate(msgspec.Struct, omit_defaults=True):
    """A figure with its 95% interval, and the p-value of its difference from the baseline."""

    value: float
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    training_data: bool = False  # the method was fitted on what it is measured on

    def __float__(self) -> float:
        return self.value

    @property
    def significant(self) -> bool:
        return self.p_value is not None and self.p_value < SIGNIFICANCE


Cell = str | int | float | Estimate | None


class Table(msgspec.Struct):
    """The first cell of a row names it. Cells hold Python's numbers, not numpy's."""

    title: str
    columns: list[str]
    rows: list[list[Cell]]
    note: str = ""

    def __getitem__(self, place: tuple[Cell, str]) -> Cell:
        """table[row's name, column's name]"""
        name, column = place
        row = {row[0]: row for row in self.rows}[name]
        return dict(zip(self.columns, row, strict=True))[column]

    def __str__(self) -> str:
        return table_as_text(self)


class Plot(msgspec.Struct):
    title: str
    x_label: str
    y_label: str
    series: dict[str, list[tuple[float, float]]]
    diagonal: bool = False  # the line of perfect calibration
    log_x: bool = False


class Change(msgspec.Struct):
    """One query's or thread's score under the baseline and under the system."""

    id: str
    label: str
    baseline: float
    system: float

    @property
    def gain(self) -> float:
        return self.system - self.baseline


class GainsAndLosses(msgspec.Struct):
    measure: str
    unit: str  # "query" or "thread"
    baseline: str
    system: str
    changes: list[Change]


class Line(msgspec.Struct, omit_defaults=True):
    """A result in a ranking, or a post in a tree, indented by its depth."""

    text: str
    depth: int = 0
    mark: Literal["", "right", "wrong"] = ""


class Case(msgspec.Struct):
    """Rankings or trees to read side by side, each under its heading."""

    title: str
    sides: dict[str, list[Line]]
    note: str = ""


class Provenance(msgspec.Struct):
    """What it takes to repeat a report."""

    settings: dict[str, Any] = {}
    models: dict[str, str] = {}
    data: dict[str, str] = {}
    software: dict[str, str] = {}

    @classmethod
    def of(
        cls,
        settings: Settings,
        options: Mapping[str, Any] | None = None,
        *,
        models: Mapping[str, Path | str] | None = None,
        data: Iterable[Path] | Mapping[str, Path | str] = (),
    ) -> "Provenance":
        """A Path is recorded by its SHA-256, and a string (a version, a revision) as it is.

        Reports get published, so of the settings only those that change results are kept: no address,
        credential or folder.
        """
        kept = {
            "language": settings.language,
            "engine": "cluster" if settings.elasticsearch.url else "embedded",
            "import.date_order": settings.importing.date_order,
            "import.encoding": settings.importing.encoding,
        }
        return cls(
            kept | dict(options or {}),
            _fingerprints(models or {}),
            _fingerprints(data if isinstance(data, Mapping) else files_by_name(list(data))),
            {library: version(library) for library in LIBRARIES},
        )


class Report(msgspec.Struct):
    kind: str  # the evaluate command: "search", "answers", "replies" or "pairs"
    title: str
    summary: str = ""  # what was measured, and on how much
    tables: list[Table] = []
    plots: list[Plot] = []
    gains: GainsAndLosses | None = None
    cases: list[Case] = []  # the worst ones
    provenance: Provenance = msgspec.field(default_factory=Provenance)

    def table(self, title: str) -> Table:
        """The first whose title begins so."""
        for table in self.tables:
            if table.title.startswith(title):
                return table
        raise KeyError(f"{title!r} is not among {[table.title for table in self.tables]}")

    def __str__(self) -> str:
        return as_text(self)


def cell_lines(cell: Cell) -> list[str]:
    """A cell's figure, and below it any interval and p-value."""
    if isinstance(cell, Estimate):
        lines = [f"{cell.value:.4f}{'*' if cell.significant else ''}{TRAINING_MARK * cell.training_data}"]
        if cell.interval:
            lines.append("{:.4f}–{:.4f}".format(*cell.interval))
        if cell.p_value is not None:
            lines.append("p<0.0001" if cell.p_value < 0.0001 else f"p={cell.p_value:.4f}")
        return lines + ["training data"] * (cell.training_data and bool(cell.interval))
    if isinstance(cell, float):
        return [f"{cell:.4f}"]
    return ["–" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)]


def as_text(report: Report) -> str:
    """The summary and the tables. No row is wrapped or cut, whatever the terminal's width."""
    opening = "\n".join(filter(None, [report.title, report.summary]))
    return "\n\n".join([opening, *map(table_as_text, report.tables)])


def table_as_text(table: Table) -> str:
    rows = [table.columns]
    for row in table.rows:
        cells = [cell_lines(cell) for cell in row]
        height = max(map(len, cells))
        rows += [[_printable(cell[at]) if at < len(cell) else "" for cell in cells] for at in range(height)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [
        "  ".join(text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True))
        for row in rows
    ]
    return "\n".join(line.rstrip() for line in [table.title, *lines, table.note] if line)


def _printable(text: str) -> str:
    """A post's control characters must not reach the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def files_by_name(files: list[Path]) -> dict[str, Path]:
    """Files under their names, with as many folders as it takes to tell them apart."""
    parts = 1
    while len({file.parts[-parts:] for file in files}) < len(set(files)):
        parts += 1
    return {str(Path(*file.parts[-parts:])): file for file in files}


def _fingerprints(sources: Mapping[str, Path | str]) -> dict[str, str]:
    def fingerprint(file: Path) -> str:
        with file.open("rb") as content:
            return "sha256:" + hashlib.file_digest(content, "sha256").hexdigest()

    return {name: fingerprint(at) if isinstance(at, Path) else at for name, at in sources.items()}
