"""status and reindex."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from threadseek.cli.common import current_settings, json_option, print_json
from threadseek.forum.archive.summary import counted

if TYPE_CHECKING:
    from threadseek.status import Status


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Check the archive, the index and the last import. Exits with 1 if there is a problem."""
    from threadseek.status import read_status

    settings = current_settings()
    found = read_status(settings)
    if as_json:
        print_json(found)
    else:
        click.echo("\n".join(_status_lines(found, settings.importing.purge_hours)))
    if found.problem:
        raise SystemExit(1)


def _status_lines(found: "Status", purge_hours: float) -> Iterator[str]:
    remarks = ", private" * found.private
    remarks += f", and {counted(found.hidden_threads, 'hidden thread')}" * bool(found.hidden_threads)
    for label, threads, posts, rest in (
        (f"Archive  {found.data or 'none here'}", found.threads, found.posts, remarks),
        (f"Index    {found.engine}", found.indexed_threads, found.indexed_posts, ""),
    ):
        yield f"{label}: {counted(threads, 'thread')}, {counted(posts, 'post')}{rest}"
    waiting = f"; {counted(found.awaiting_vectors, 'thread')} still to come" * bool(found.awaiting_vectors)
    yield f"Vectors  {found.vectors or 'none'}{waiting}"
    yield f"Import   {f'last succeeded {found.last_import_at}' if found.last_import_at else 'none recorded'}"
    if found.last_error:
        yield f"Error    {found.last_error_at}: {found.last_error}"
    if found.awaiting_purge:
        yield (
            f"Purge    the old text of {counted(found.awaiting_purge, 'post')} leaves the files at the first "
            f"`import` or `serve` once the index is {purge_hours:g} hours old, or now with `reindex`"
        )
    yield f"Health   {found.problem or 'the index is whole and up to date'}"


@click.command()
@click.option("--drop-archive", metavar="ID", help="First delete a lost archive's indices from the cluster.")
def reindex(drop_archive: str | None) -> None:
    """Rebuild trees, answers and the index from the archive."""
    from threadseek import clusters
    from threadseek.pipeline import refresh_index

    settings = current_settings()
    if drop_archive:
        clusters.drop_archive(settings, drop_archive)
    refresh_index(settings, rebuild=True)
