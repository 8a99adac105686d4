"""The pages."""

from typing import Any

import msgspec
from flask import Blueprint, redirect, render_template, request, url_for
from markupsafe import Markup
from werkzeug import Response

from threadseek.search.query.syntax import loosenings, parse, with_filter
from threadseek.search.results import Answer, Hit
from threadseek.search.web import parameters
from threadseek.search.web.display import anchor
from threadseek.search.web.feedback import note_search
from threadseek.search.web.parameters import LAST_PAGE, RESULTS_PER_PAGE
from threadseek.search.web.prose.render import Renderer, own_beginning
from threadseek.search.web.refinements import (
    chips,
    forums_by_size,
    narrowed,
    narrowing_of,
    refinements,
    state_counts,
)
from threadseek.search.web.site import searcher
from threadseek.search.web.thread_view import POSTS_PER_PAGE, ThreadView

pages = Blueprint("pages", __name__)


@pages.app_template_global()
def page_url(endpoint: str, given: msgspec.Struct, **changes: Any) -> str:
    """The address of a list's first page with some parameters changed. Defaults are left out."""
    defaults = type(given)()
    values = msgspec.structs.asdict(given) | {"page": 1} | changes
    kept: dict[str, Any] = {name: value for name, value in values.items() if value != getattr(defaults, name)}
    kept |= {name: 1 for name, value in kept.items() if value is True}
    return url_for(endpoint, **kept)


@pages.app_template_global()
def post_link(hit: Hit, query: str = "", post_id: str = "") -> dict[str, str | None]:
    """The `url_for` values that open a hit's thread at its post, or at another. The first is at the top."""
    if hit.opens_thread and not post_id:
        return {"thread_id": hit.thread_id, "q": query or None}
    post_id = post_id or hit.post_id
    post = post_id if hit.posts > POSTS_PER_PAGE else None
    return {"thread_id": hit.thread_id, "q": query or None, "post": post, "_anchor": anchor(post_id)}


@pages.app_template_global()
def browse_url(name: str, value: str) -> str:
    return url_for("pages.search", q=with_filter("", name, value), sort="newest")


@pages.app_template_global()
def answer_html(answer: Answer, query: str = "") -> Markup:
    """An answer's passage. Its snippet would do, but for code, which must keep its lines."""
    for post in searcher().thread(answer.thread_id).posts:
        if post.post_id == answer.post_id:
            start, end = own_beginning(post, answer.passage_line)
            found = searcher().highlights(query, [post.body[start:end]])[0] if query else ()
            return Renderer().excerpt(
                post, (start, end), [(start + low, start + high) for low, high in found]
            )
    return Markup()  # removed a moment ago


@pages.get("/")
def home() -> str | Response:
    if "q" in request.args:
        return search()
    overview = searcher().overview()
    forums, states = forums_by_size(overview.facets), state_counts(overview.facets)
    return render_template("home.html", overview=overview, forums=forums, states=states)


@pages.route("/search", methods=("GET", "POST"))
def search() -> str | Response:
    sent = request.values.to_dict() | {"q": " ".join(request.values.get("q", "").split())}
    given, form = parameters.parse(parameters.SearchPage, sent), parameters.parse(parameters.Narrowing, sent)
    if form != parameters.Narrowing():
        return redirect(page_url("pages.search", given, q=narrowed(given.q, form)), 303)
    if not given.q:
        return render_template("help.html")
    results = searcher().search(
        given.q,
        posts=given.posts,
        sort=given.sort,
        limit=RESULTS_PER_PAGE,
        offset=(given.page - 1) * RESULTS_PER_PAGE,
        literal=given.literal,
        always_looser=True,
    )
    if given.page == 1 and given.sort == "relevance":
        note_search(given.q, results)
    query = parse(results.query)
    return render_template(
        "search.html",
        query=given.q,
        given=msgspec.structs.replace(given, q=results.query),  # links go on from what was searched
        results=results,
        more=results.more and given.page < LAST_PAGE,
        refinements=refinements(query, results),
        chips=chips(query),
        narrowing=narrowing_of(query),
        loosenings=[] if results.total else loosenings(results.query),
    )


@pages.route("/ask", methods=("GET", "POST"))
def ask() -> str:
    # A browser sends a line break as two characters, and whoever typed it counts it as one.
    sent = {
        "q": request.values.get("q", "").replace("\r\n", "\n"),
        "literal": request.values.get("literal", ""),
    }
    given = parameters.parse(parameters.Ask, sent)
    answers = searcher().ask(given.q, limit=given.limit, literal=given.literal) if given.q.strip() else None
    if answers:
        note_search(given.q, answers)
    return render_template("ask.html", question=given.q, answers=answers)


@pages.get("/t/<id:thread_id>")
def thread(thread_id: str) -> str:
    given = parameters.parse(parameters.ThreadPage, request.args)
    view = ThreadView(searcher(), searcher().thread(thread_id), given)
    return render_template("thread.html", view=view, query=given.q, similar=searcher().similar(thread_id))


@pages.get("/unanswered")
def unanswered() -> str:
    given = parameters.parse(parameters.UnansweredPage, request.args)
    offset = (given.page - 1) * RESULTS_PER_PAGE
    found = searcher().unanswered(limit=RESULTS_PER_PAGE, offset=offset, forum=given.forum or None)
    return render_template(
        "unanswered.html",
        given=given,
        found=found,
        more=found.more,
        forums=searcher().overview().facets.forums,
    )


@pages.get("/help")
def help_page() -> str:
    return render_template("help.html")
