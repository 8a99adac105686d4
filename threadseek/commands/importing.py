"""`import`, `export` and `remove`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from forum.settings import Settings
from threadseek.commands.common import Command, current_settings

if TYPE_CHECKING:
    from forum.ingest import ImportSummary

_SOURCE_OPTIONS = [
    click.option("--site", metavar="NAME", help="Keep this forum apart from others: its ids become NAME:ID."),
    click.option("--format", metavar="FORMAT", help="What the sources are, if they are not recognised."),
    click.option("--complete", is_flag=True, help="The sources are the whole site: remove what they lack."),
    click.option("--base-url", metavar="URL", help="The forum's address, for linking posts back to it."),
    click.option(
        "--public-forum",
        "public_forums",
        metavar="FORUM",
        multiple=True,
        help="The id or name of a forum that guests may read (vBulletin, XenForo). Repeat it for each.",
    ),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024."),
    click.option("--encoding", metavar="NAME", help="The encoding of text files.  [default: utf-8]"),
]


def source_options(command: Command) -> Command:
    """Adds the flags that `import_and_index` takes as keywords."""
    for option in reversed(_SOURCE_OPTIONS):
        command = option(command)
    return command


def import_and_index(
    settings: Settings,
    sources: Sequence[str],
    *,
    site: str | None = None,
    format: str | None = None,
    complete: bool = False,
    **import_settings: Any,
) -> "ImportSummary":
    """Update the archive, then the index. Prints nothing but progress: the caller shows the summary."""
    from forum.ingest import ingest
    from forum.lock import writer_lock
    from threadseek.pipeline import refresh_index

    given = {name: value for name, value in import_settings.items() if value}
    settings = replace(settings, importing=replace(settings.importing, **given))
    with writer_lock(settings):
        summary = ingest(settings, sources, site=site, format=format, complete=complete)
        refresh_index(settings)
    return summary


@click.command("import")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@source_options
def import_sources(sources: tuple[str, ...], **flags: Any) -> None:
    """Read a forum and index it. Run it again on newer data to update.

    A SOURCE is a file, a folder or an address: posts as JSON Lines or CSV, a forum's database or its dump,
    Discourse, mail archives, Stack Exchange, Reddit, ConvoKit or 2ch .dat files.
    """
    click.echo(import_and_index(current_settings(), sources, **flags))


@click.command()
def export() -> None:
    """Write every post as it was imported, as JSON Lines."""
    from forum.archive import Archive
    from forum.export import write_posts

    with Archive.open(current_settings().data_folder) as archive:
        write_posts(archive.posts(), sys.stdout.buffer)


@click.command()
def remove() -> None:
    """Forget posts, threads or an author for good."""
    raise click.ClickException("not written yet")
