"""status and reindex."""

import click

from threadseek.cli.common import current_settings, json_option, print_json
from threadseek.forum.archive.summary import counted


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show counts, and whether the index is whole and agrees with the archive."""
    from threadseek.status import read_status

    found = read_status(current_settings())
    if as_json:
        print_json(found)
        return
    for label, threads, posts in (
        (f"Archive  {found.data or 'none here'}", found.threads, found.posts),
        (f"Index    {found.engine}", found.indexed_threads, found.indexed_posts),
    ):
        click.echo(f"{label}: {counted(threads, 'thread')}, {counted(posts, 'post')}")
    click.echo(f"Health   {found.problem or 'the index is whole and up to date'}")


@click.command()
def reindex() -> None:
    """Rebuild trees, answers and the index from the archive."""
    from threadseek.pipeline import refresh_index

    refresh_index(current_settings(), rebuild=True)
