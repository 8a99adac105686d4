"""What goes into the log: searches, clicks, and "Did this help?" votes."""

from typing import Literal

import msgspec
from flask import Blueprint, Flask, Response, current_app, render_template, request, url_for
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from werkzeug.exceptions import Forbidden, TooManyRequests

from threadseek.search.query.syntax import parse
from threadseek.search.results import Answers, Results
from threadseek.search.usage.log import QUERY_CHARACTERS, SearchLog
from threadseek.search.web import parameters
from threadseek.search.web.access.clients import client_name
from threadseek.search.web.access.forms import return_address
from threadseek.search.web.access.guards import is_owner
from threadseek.search.web.forum_links import allowed_origins
from threadseek.search.web.site import current_site, searcher

feedback = Blueprint("feedback", __name__)

LIMITER = "threadseek.feedback"
REACTIONS = RateLimitItemPerMinute(60)


class Reaction(msgspec.Struct):
    kind: Literal["click", "suggestion", "helped", "unhelpful"] = "click"
    q: parameters.Question = ""
    thread: str = ""
    post: str = ""


def keep_log(app: Flask, log: SearchLog) -> None:
    log.start()
    app.extensions[LIMITER] = FixedWindowRateLimiter(MemoryStorage())
    app.register_blueprint(feedback)


def note_search(query: str, found: Results | Answers) -> None:
    """Call this for a search's first page. Browsing by filters, and the owner's own trials, are left out."""
    log = current_site().log
    if log and parse(query[:QUERY_CHARACTERS]).words().strip() and not is_owner():
        log.note("found" if succeeded(found) else "nothing", query)


def succeeded(found: Results | Answers) -> bool:
    """Partial matches alone are no success."""
    if isinstance(found, Answers):
        return bool(found.hits or found.pinned_threads)
    return bool(found.answer or found.total)


@feedback.post("/feedback")
def react() -> Response | str:
    site, given = current_site(), parameters.parse(Reaction, request.form)
    from_here = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    if not from_here and request.origin not in allowed_origins():
        raise Forbidden("Pages of that site may not use this one.")
    if not current_app.extensions[LIMITER].hit(REACTIONS, client_name()):
        raise TooManyRequests("That is too many votes for one minute.")
    posts = {post.post_id for post in searcher().thread(given.thread).posts}
    if site.log and not is_owner():
        if given.kind == "suggestion":  # what is typed into the widget counts once it leads somewhere
            site.log.note("found", given.q)
        kind = "click" if given.kind == "suggestion" else given.kind
        site.log.note(kind, given.q, given.thread, given.post if given.post in posts else "")
    if "text/html" in request.accept_mimetypes.values():
        return render_template("thanks.html", back=return_address(url_for("pages.home")))
    return Response(status=204)
