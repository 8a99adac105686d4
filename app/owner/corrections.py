"""The buttons that make and undo corrections."""

import shlex
from collections.abc import Callable
from textwrap import shorten
from typing import Literal

import msgspec
from flask import flash, redirect, request, url_for
from werkzeug import Response
from werkzeug.exceptions import Conflict

from threadseek.forum.archive import curating
from threadseek.forum.archive.corrections import Correction
from threadseek.forum.archive.lock import BusyError
from threadseek.forum.archive.reader import Archive
from threadseek.forum.archive.schema import ArchiveError
from threadseek.forum.archive.summary import counted
from threadseek.forum.errors import QueryError
from threadseek.forum.settings import Settings
from threadseek.owner.failures import MOST_WORDINGS
from threadseek.pipeline import Outcome, applied
from threadseek.search.web import parameters
from threadseek.search.web.access.forms import return_address
from threadseek.search.web.access.guards import owner_blueprint
from threadseek.search.web.site import current_site

corrections = owner_blueprint("corrections")

NOTICE_CHARACTERS = 200  # it travels in the cookie


class Given(msgspec.Struct):
    kind: Literal["answer", "hide", "pin", "synonyms"] = "pin"
    thread: parameters.Query = ""
    post: parameters.Query = ""
    query: parameters.Question = ""  # a line for each wording
    words: parameters.Query = ""  # separated by commas


@corrections.post("/corrections")
def make() -> Response:
    wanted = _wanted(parameters.parse(Given, request.form))
    first, *others = _applied(
        lambda settings: [curating.correct(settings, each) for each in wanted], _arguments(wanted[0])
    )
    if others:
        return _back(f"{first} and {counted(len(others), 'other wording')}.")
    return _back(f"{first}.", first.number)


@corrections.post("/corrections/<int:number>/undo")
def undo(number: int) -> Response:
    undone = _applied(lambda settings: curating.undo(settings, number), ["undo", str(number)])
    return _back(f"Undone: {undone}.")


def _wanted(given: Given) -> list[Correction]:
    if given.kind == "synonyms":
        return [curating.synonyms([word for word in given.words.split(",") if word.strip()])]
    if not (thread_id := given.thread.strip()):
        raise QueryError("Name a thread by its id, which ends its page's address.")
    if given.kind == "pin":
        return [curating.pin(query, thread_id) for query in given.query.splitlines()[:MOST_WORDINGS] or [""]]
    return [Correction(given.kind, thread_id, (given.kind == "answer" and given.post) or None)]


def _arguments(correction: Correction) -> list[str]:
    """Those of `threadseek curate` that make it."""
    answer = correction.post_id or "none" if correction.kind == "answer" else None
    return [
        correction.kind,
        "--",
        *filter(None, (correction.query, correction.thread_id, answer)),
        *correction.words,
    ]


def _applied(change: Callable[[Settings], Outcome], arguments: list[str]) -> Outcome:
    settings = current_site().settings
    if not Archive.exists(settings.data_folder):
        command = shlex.join(["threadseek", "curate", *arguments])
        raise Conflict(
            f"Corrections are kept in the archive, which is on another machine. Run there: {command}"
        )
    try:
        return applied(settings, change)
    except (BusyError, ArchiveError, OSError) as error:
        raise Conflict(str(error)) from error


def _back(notice: str, number: int = 0) -> Response:
    flash((shorten(notice, NOTICE_CHARACTERS), number))  # type: ignore[arg-type]
    return redirect(return_address(url_for("owner.overview")), 303)
