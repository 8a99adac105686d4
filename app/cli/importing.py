"""`import`, `export` and `remove`."""

import sys
from pathlib import Path
from typing import Any

import click

from threadseek.cli.common import Command, current_forum, current_settings
from threadseek.writing import remove_and_index

_SOURCE_OPTIONS = [
    click.option("--site", metavar="NAME", help="Keep this forum apart from others: its ids become NAME:ID."),
    click.option("--format", metavar="FORMAT", help="What the sources are, if they are not recognised."),
    click.option("--complete", is_flag=True, help="The sources are the whole site: remove what they lack."),
    click.option(
        "--allow-deletions",
        is_flag=True,
        help="Remove what a whole site lacks, even if that is a great deal.",
    ),
    click.option("--base-url", metavar="URL", help="The forum's address, for linking posts back to it."),
    click.option(
        "--public-forum",
        "public_forums",
        metavar="FORUM",
        multiple=True,
        help="The id or name of a forum that guests may read (vBulletin, XenForo). Repeat it for each.",
    ),
    click.option(
        "--read-as",
        type=click.Choice(["guest", "member"]),
        help="With member, also import what any ordinary member can read. The archive becomes private.",
    ),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024."),
    click.option("--encoding", metavar="NAME", help="The encoding of text files.  [default: utf-8]"),
]


def source_options(command: Command) -> Command:
    """Adds the flags that `import_and_index` takes as keywords."""
    for option in reversed(_SOURCE_OPTIONS):
        command = option(command)
    return command


@click.command("import")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@source_options
def import_sources(sources: tuple[str, ...], **flags: Any) -> None:
    """Read a forum and index it. Run it again on newer data to update.

    A SOURCE is a file, a folder or an address: posts as JSON Lines or CSV, a forum's database or its dump,
    Discourse, mail archives, Stack Exchange, Reddit, ConvoKit or 2ch .dat files.
    """
    from threadseek import clusters
    from threadseek.forum.archive.reader import Archive

    settings = current_settings()
    click.echo(current_forum().add(sources, **flags))
    with Archive.open(settings.data_folder) as archive:
        for warning in clusters.outdated_elsewhere(settings, archive) + clusters.other_copies(
            settings, archive
        ):
            click.echo(f"Warning: {warning}", err=True)


@click.command()
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write this file, whole or not at all. A name that ends in .gz or .zst compresses it.",
)
def export(output: Path | None) -> None:
    """Write every post as it was imported, as JSON Lines."""
    from threadseek.forum.archive.export import write_post_file, write_posts
    from threadseek.forum.archive.reader import Archive

    with Archive.open(current_settings().data_folder) as archive:
        if output:
            write_post_file(archive.exported_posts(), output)
        else:
            write_posts(archive.exported_posts(), sys.stdout.buffer)


@click.command()
@click.option("--post", "posts", metavar="ID", multiple=True, help="A post to forget.")
@click.option("--thread", "threads", metavar="ID", multiple=True, help="A thread, with its future posts.")
@click.option(
    "--author",
    "authors",
    metavar="AUTHOR",
    multiple=True,
    help="An author's id, name or mail address: all their posts, also future ones.",
)
@click.option("--site", metavar="NAME", help="The site that these belong to.")
@click.option("--absent", is_flag=True, help="Go on even if the source has already deleted them.")
def remove(
    posts: tuple[str, ...], threads: tuple[str, ...], authors: tuple[str, ...], **options: Any
) -> None:
    """Forget posts, threads or an author for good. This cannot be undone.

    Later imports leave them out, and quotations of them are blanked. Models trained on this forum and saved
    reports are deleted, since they may hold the removed words. Each option can be repeated.
    """
    if not (posts or threads or authors):
        raise click.UsageError("Name what to forget with --post, --thread or --author.")
    click.echo(remove_and_index(current_settings(), posts=posts, threads=threads, authors=authors, **options))
