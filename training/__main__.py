"""python -m training DATA [STAGE...]"""

import time
from importlib import import_module
from pathlib import Path

import click

from threadseek.forum.errors import ThreadseekError
from threadseek.forum.progress import show_progress

STAGES = (
    "pairs",
    "replies",
    "answers",
    "search",
)  # each is a module with train(data), and builds on those before


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("stages", nargs=-1, type=click.Choice(STAGES))
def main(data: Path, stages: tuple[str, ...]) -> None:
    """Rebuild the shipped models in the source tree: these, or all of them, in order.

    DATA is a folder of public forums, as post files. training/README.md says which, and where they come from.
    """
    for stage in STAGES:
        if stage in (stages or STAGES):
            started = time.monotonic()
            try:
                import_module(f"training.{stage}").train(data)
            except (ThreadseekError, OSError) as error:
                raise click.ClickException(f"{stage}: {error}") from error
            click.echo(f"{stage}: {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    show_progress(True)
    main()
