"""python -m benchmarks.quality DATA [AREA...]"""

import time
from importlib import import_module
from pathlib import Path

import click

from benchmarks.quality.markdown import place_figures
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.progress import show_progress

HERE = Path(__file__).parent
AREAS = [file.stem for file in sorted(HERE.glob("[a-z]*.py")) if "\ndef figures(" in file.read_text("utf-8")]
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("data", type=FOLDER)
@click.argument("areas", nargs=-1, type=click.Choice(AREAS))
@click.option("--docs", type=FOLDER, default=HERE.parents[1] / "docs", help="The pages to update.")
def main(data: Path, areas: tuple[str, ...], docs: Path) -> None:
    """Measure these areas, or all, on the forums in DATA, and write the figures into the docs."""
    show_progress(True)
    unplaced: set[str] = set()
    for area in areas or AREAS:
        started = time.monotonic()
        try:
            figures = import_module(f"benchmarks.quality.{area}").figures(data)
        except (ThreadseekError, OSError) as error:
            raise click.ClickException(f"{area}: {error}") from error
        for name, block in figures.items():
            click.echo(f"{name}\n\n{block}\n")
        unplaced |= place_figures(figures, docs)
        click.echo(f"{area}: {time.monotonic() - started:.0f} s", err=True)
    if unplaced:
        markers = ", ".join(f"<!-- figures:{name} -->" for name in sorted(unplaced))
        raise click.ClickException(f"No page in {docs} has a place for {markers}.")


if __name__ == "__main__":
    main()
