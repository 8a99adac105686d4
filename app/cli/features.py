"""`features`."""

import csv
import io
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import click

import threadseek
from threadseek.cli.common import EXISTING_FILE, current_forum, current_settings
from threadseek.cli.searching import unit_of, unit_options
from threadseek.search.methods import MAX_DEPTH

ROWS_AT_ONCE = 10_000
FORMULA_STARTS = tuple("=+-@\t\r'")


@click.command()
@click.argument("task", type=click.Choice(["search", "answers", "replies"]))
@click.argument("file", type=EXISTING_FILE)
@unit_options
@click.option("--depth", type=click.IntRange(1, MAX_DEPTH), help="Candidates for each query.  [default: 100]")
@click.option("--rerank", type=EXISTING_FILE, metavar="RUN", help="Describe this run's candidates.")
def features(
    task: Literal["search", "answers", "replies"],
    file: Path,
    posts: bool,
    answers: bool,
    depth: int | None,
    rerank: Path | None,
) -> None:
    """Print the features of each candidate as CSV.

    FILE holds queries for search, and posts for answers and replies.
    """
    if task == "search":
        unit = unit_of(posts, answers)
        table = threadseek.features(
            task, current_forum(), queries=file, unit=unit, depth=depth or 100, rerank=rerank
        )
    elif posts or answers or depth or rerank:
        raise click.UsageError("These options are for `features search`.")
    else:
        table = threadseek.features(task, file, settings=current_settings())
    if not table:
        raise click.ClickException(f"{file}: there are no candidates to describe.")
    sys.stdout.buffer.write(_as_csv([list(table)]))
    for start in range(0, len(table[next(iter(table))]), ROWS_AT_ONCE):
        parts = (column[start : start + ROWS_AT_ONCE] for column in table.values())
        cells = [map(_as_text if part.dtype == object else _as_number, part.tolist()) for part in parts]
        sys.stdout.buffer.write(_as_csv(zip(*cells, strict=True)))


def _as_csv(rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _as_text(identifier: str) -> str:
    """A spreadsheet must not take an id for a formula."""
    return f"'{identifier}" if identifier.startswith(FORMULA_STARTS) else identifier


def _as_number(value: float) -> str:
    return "" if value != value else f"{value:.7g}"
