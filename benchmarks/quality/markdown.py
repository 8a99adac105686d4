"""Markdown tables, and the marked blocks of the docs that hold them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from threadseek.evaluation.report import Cell, Table, cell_lines

_BLOCK = re.compile(r"(<!-- figures:(\S+) -->).*?(<!-- /figures -->)", re.DOTALL)


def markdown_table(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """Figures get four decimals, and an Estimate its interval and p-value in brackets."""
    lines = [[_markdown(cell) for cell in row] for row in (columns, *rows)]
    lines.insert(1, ["---"] * len(columns))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def report_table(table: Table) -> str:
    return markdown_table(table.columns, table.rows)


def place_figures(figures: Mapping[str, str], docs: Path) -> set[str]:
    """Put each block between its markers in docs/*.md. Returns the names that no page has a place for."""
    unplaced = set(figures)

    def fill(block: re.Match[str]) -> str:
        opening, name, closing = block.groups()
        unplaced.discard(name)
        return f"{opening}\n\n{figures[name].strip()}\n\n{closing}" if name in figures else block[0]

    for page in sorted(docs.glob("*.md")):
        before = page.read_text("utf-8")
        if (after := _BLOCK.sub(fill, before)) != before:
            page.write_text(after, "utf-8")
    return unplaced


def _markdown(cell: Cell) -> str:
    figure, *details = cell_lines(cell)
    return (f"{figure} ({', '.join(details)})" if details else figure).replace("|", "\\|")
