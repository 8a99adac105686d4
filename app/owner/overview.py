"""The owner's page."""

from contextlib import suppress
from typing import Annotated

import msgspec
from flask import redirect, render_template, request, url_for
from werkzeug import Response

from threadseek.forum.archive.corrections import Correction
from threadseek.forum.archive.reader import Archive
from threadseek.forum.errors import NotFoundError, ThreadseekError
from threadseek.indexer.freshness import read_freshness
from threadseek.owner.exports import period
from threadseek.owner.failures import failures
from threadseek.search.usage.log import KEPT_DAYS
from threadseek.search.usage.tallies import FAILURES, SEARCHES, VOTES, Tally
from threadseek.search.web import parameters
from threadseek.search.web.access.guards import owner_blueprint
from threadseek.search.web.access.passwords import sign_out
from threadseek.search.web.forum_links import allowed_origins
from threadseek.search.web.site import current_site, searcher

owner = owner_blueprint("owner")

ROWS = 12
FAILED_QUERIES = 300


class Given(msgspec.Struct):
    days: Annotated[int, msgspec.Meta(ge=1, le=KEPT_DAYS)] = 30


@owner.get("", strict_slashes=False)
def overview() -> str:
    days = parameters.parse(Given, request.args).days
    usage, problem = {}, ""
    try:
        usage = _usage(days)
    except ThreadseekError as error:  # the rest of the page may say why
        problem = str(error)
    return render_template(
        "owner/overview.html",
        days=days,
        usage=usage,
        problem=problem,
        corrections=_corrections(),
        freshness=read_freshness(current_site().settings, searcher().engine),
        origins=allowed_origins(),
    )


@owner.post("/sign-out")
def leave() -> Response:
    sign_out("owner")
    return redirect(url_for("pages.home"), 303)


def _usage(days: int) -> dict[str, object]:
    logged = period(days)
    return {
        "total": logged.total(),
        "by_day": logged.by_day(),
        "top": logged.by_query(SEARCHES, ROWS),
        "failures": failures(searcher(), logged.by_query(FAILURES, FAILED_QUERIES), ROWS),
        "clicks": _titled(logged.by_thread("click_count", ROWS)),
        "votes": _titled(logged.by_thread(VOTES, ROWS)),
    }


def _titled(tallies: dict[tuple[str, ...], Tally]) -> list[tuple[str, str, str, Tally]]:
    """The log holds no titles, so a thread that is gone is gone from here too."""
    rows = []
    for (query, thread_id), tally in tallies.items():
        with suppress(NotFoundError):
            rows.append((query, thread_id, searcher().thread(thread_id).title, tally))
    return rows


def _corrections() -> list[tuple[Correction, str]] | None:
    """The newest first, each with its thread's title. None on a server that has no archive."""
    folder = current_site().settings.data_folder
    if not Archive.exists(folder):
        return None
    with Archive.open(folder) as archive, Archive.open(folder, corrected=False) as uncorrected:
        corrections = archive.corrections()
        threads = uncorrected.threads({each.thread_id for each in corrections if each.thread_id})
        titles = {thread.thread_id: thread.title for thread in threads}
    return [(each, titles.get(each.thread_id or "", "")) for each in reversed(corrections)]
