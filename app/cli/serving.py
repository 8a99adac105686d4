"""`serve`."""

import math
import re
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from threadseek.cli.common import current_settings
from threadseek.cli.importing import source_options
from threadseek.forum.errors import EngineError, InputError, ThreadseekError, explain
from threadseek.forum.progress import show_progress
from threadseek.forum.settings import Settings
from threadseek.writing import import_and_index

if TYPE_CHECKING:
    from threadseek.server import Server

UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
OVERDUE_SECONDS = 3600  # how long a refresh may run before the site counts as stale
PURGE_CHECK_SECONDS = 600
LONGEST_REFRESH_DAYS = 14  # system timers count milliseconds in 31 bits, which is 24 days


def _seconds(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text.strip().lower())
    seconds = float(match[1]) * UNIT_SECONDS[match[2]] if match else 0
    if not 1 <= seconds <= LONGEST_REFRESH_DAYS * UNIT_SECONDS["d"]:
        raise click.BadParameter(
            f"give a time from 1s to {LONGEST_REFRESH_DAYS}d with its unit, such as 15m or 2h"
        )
    return seconds


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--demo", is_flag=True, help="Serve a small made-up forum, leaving your archive alone.")
@click.option("--host", metavar="HOST", help="The address to listen on.  [default: 127.0.0.1]")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="PORT", help="0 takes any free port.  [default: 8000]"
)
@click.option(
    "--refresh", metavar="TIME", callback=_seconds, help="Import the sources again this often: 15m."
)
@click.option(
    "--open/--no-open", "browse", default=None, help="Open a browser.  [default: for the demo, in a terminal]"
)
@source_options
def serve(
    sources: tuple[str, ...],
    demo: bool,
    host: str | None,
    port: int | None,
    refresh: float | None,
    browse: bool | None,
    **flags: Any,
) -> None:
    """Import what is named, then serve the search site.

    A SOURCE is anything that `import` takes. With none, this serves what was imported before.
    """
    if demo and sources:
        raise click.UsageError("--demo serves its own forum, so it takes no SOURCE.")
    if not sources and (refresh or any(flags.values())):
        raise click.UsageError("--refresh and the import options need a SOURCE.")
    settings = current_settings()
    given = {name: value for name, value in (("host", host), ("port", port)) if value is not None}
    settings = replace(settings, site=replace(settings.site, **given))

    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind as for Ctrl-C
    click.get_current_context().call_on_close(partial(signal.signal, signal.SIGTERM, previous))
    if demo:
        _serve_demo(settings, sys.stdout.isatty() if browse is None else browse)
    else:
        if refresh and not settings.importing.stale_hours:
            overdue = (2 * refresh + OVERDUE_SECONDS) / UNIT_SECONDS["h"]
            settings = replace(settings, importing=replace(settings.importing, stale_hours=overdue))
        update = partial(import_and_index, settings, sources, **flags) if sources else None
        _serve_archive(settings, update, refresh, bool(browse))


def _serve_demo(users_settings: Settings, browse: bool) -> None:
    from threadseek.demo.sandbox import POSTS, demo_settings, write_reports
    from threadseek.server import listen, serving

    listen(users_settings.site).close()
    with demo_settings(users_settings) as settings:
        import_and_index(settings, [str(POSTS)], vectors=False)
        with serving(settings, demo=True) as server, suppress(KeyboardInterrupt):
            _announce(server, browse)
            _add_vectors(settings)
            write_reports(settings)
            server.keep_serving()


def _serve_archive(
    settings: Settings, update: Callable[..., object] | None, refresh: float | None, browse: bool
) -> None:
    from threadseek.search.web.access.guards import check_sign_in_settings
    from threadseek.search.web.site import check_site_settings
    from threadseek.server import listen, serving

    # Mistakes are reported now, rather than after a long import.
    listen(settings.site).close()
    check_site_settings(settings.site)
    check_sign_in_settings(settings)
    with _serving_what_there_is(settings, retrying=bool(refresh)):
        if update:
            click.echo(update(vectors=False))
        else:
            _catch_up(settings)
    check_sign_in_settings(settings, _is_private(settings))
    with serving(settings) as server, suppress(KeyboardInterrupt):
        _announce(server, browse)
        _add_vectors(settings)
        show_progress(False)
        due = time.monotonic() + (refresh or math.inf)
        while True:
            server.keep_serving(min(max(due - time.monotonic(), 0), PURGE_CHECK_SECONDS))
            if update and refresh and time.monotonic() >= due:
                # The owner vouched for the source as it was at the start, not for a half-written later one.
                _refresh(partial(update, allow_deletions=False))
                due = time.monotonic() + refresh
            else:
                _purge(settings)


@contextmanager
def _serving_what_there_is(settings: Settings, retrying: bool) -> Iterator[None]:
    """A folder that takes no writes, or a source that will be tried again, need not keep the site down."""
    from threadseek.pipeline import can_be_served

    try:
        yield
    except (ThreadseekError, OSError) as error:
        if isinstance(error, InputError) and not retrying:
            raise
        if not can_be_served(settings):
            error.add_note(
                "The site cannot start without that: there is no whole index of what the archive holds."
            )
            raise
        click.echo(f"Serving the index as it is, since it cannot be updated: {explain(error)}", err=True)


def _purge(settings: Settings) -> None:
    from threadseek.pipeline import purge_if_due

    try:
        purge_if_due(settings)
    except Exception as error:
        click.echo(
            f"{datetime.now():%F %T} Deleted text could not yet be purged: {_described(error)}", err=True
        )


def _described(error: Exception) -> str:
    return explain(error) if isinstance(error, ThreadseekError | OSError) else traceback.format_exc()


def _is_private(settings: Settings) -> bool:
    """A cluster that is down cannot say. The site then checks each response, as it does in any case."""
    from threadseek.forum.archive.reader import Archive
    from threadseek.indexer.engines.choice import open_engine

    if Archive.exists(settings.data_folder):
        with Archive.open(settings.data_folder) as archive:
            return archive.private
    with suppress(EngineError):
        return open_engine(settings).open().manifest.private
    return False


def _catch_up(settings: Settings) -> None:
    """Bring the index up to the archive, if there is one here and nobody else is writing it."""
    from threadseek.forum.archive.lock import BusyError
    from threadseek.forum.archive.reader import Archive
    from threadseek.pipeline import refresh_words

    if not Archive.exists(settings.data_folder):
        if settings.elasticsearch.url:
            return
        raise ThreadseekError(
            f"There is no archive in {settings.data_folder}. Name a forum, as in "
            "`threadseek serve posts.jsonl`, or try `threadseek serve --demo`."
        )
    try:
        refresh_words(replace(settings, importing=replace(settings.importing, lock_wait_seconds=0)))
    except BusyError:
        click.echo("Another process is writing the archive. Its changes will appear when it ends.", err=True)


def _add_vectors(settings: Settings) -> None:
    """The site answers by words meanwhile, and goes on doing so if this fails."""
    from threadseek.forum.archive.reader import Archive
    from threadseek.pipeline import refresh_vectors

    try:
        if Archive.exists(settings.data_folder):
            refresh_vectors(settings)
    except (ThreadseekError, OSError) as error:
        click.echo(f"Search is by words alone. {explain(error)}", err=True)


def _refresh(update: Callable[[], object]) -> None:
    try:
        outcome = f"Refreshed. {update()}"
    except Exception as error:  # whatever it was, the site goes on with the data it has
        outcome = f"The refresh failed, and will be tried again: {_described(error)}"
    click.echo(f"{datetime.now():%F %T} {outcome}", err=True)


def _announce(server: "Server", browse: bool) -> None:
    click.echo(f"Serving on {server.address} (Ctrl-C stops it)")
    if browse:
        click.launch(server.address)
