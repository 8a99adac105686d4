"""`curate`."""

from collections.abc import Callable

import click

from threadseek.cli.common import current_settings, json_option, print_json
from threadseek.forum.archive import curating
from threadseek.forum.archive.corrections import Correction
from threadseek.forum.archive.reader import Archive
from threadseek.forum.settings import Settings


def _not_empty(_: click.Context, __: click.Parameter, text: str) -> str:
    if not text:
        raise click.BadParameter("it is empty")
    return text


thread_argument = click.argument("thread", callback=_not_empty)


@click.command()
@thread_argument
@click.argument("post", metavar="POST|none", callback=_not_empty)
def answer(thread: str, post: str) -> None:
    """Set a thread's answer, or say that it has none."""
    _make(Correction("answer", thread, None if post == "none" else post))


@click.command()
@thread_argument
def hide(thread: str) -> None:
    """Keep a thread out of every page, feed and API. It stays in the archive."""
    _make(Correction("hide", thread))


@click.command()
@click.argument("query")
@thread_argument
def pin(query: str, thread: str) -> None:
    """Put a thread first for a query, whatever the order, case and endings of its words."""
    _make(curating.pin(query, thread))


@click.command()
@click.argument("words", metavar="WORD...", nargs=-1, required=True)
def synonyms(words: tuple[str, ...]) -> None:
    """Let each of these words find the others. Put a phrase in quotes."""
    _make(curating.synonyms(words))


@click.command("list")
@json_option
def list_corrections(as_json: bool) -> None:
    """Show the corrections in force, with their numbers."""
    with Archive.open(current_settings().data_folder) as archive:
        corrections = archive.corrections()
    if as_json:
        print_json(corrections)
    else:
        lines = [f"{each.number:>4}  {each.made_at[:10]}  {each}" for each in corrections]
        click.echo("\n".join(lines) or "There are no corrections.")


@click.command()
@click.argument("number", metavar="N", type=int)
def undo(number: int) -> None:
    """Take back the correction with this number."""
    click.echo(
        f"Undid correction {number}. It was: {_applied(lambda settings: curating.undo(settings, number))}."
    )


def _make(correction: Correction) -> None:
    stored = _applied(lambda settings: curating.correct(settings, correction))
    click.echo(f"Correction {stored.number}. {stored}.")


def _applied(change: Callable[[Settings], Correction]) -> Correction:
    from threadseek.pipeline import applied

    return applied(current_settings(), change)
