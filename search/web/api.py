"""The JSON API. A view's annotations and docstring are also its OpenAPI description."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec
from flask import Blueprint, Response, request
from werkzeug.exceptions import ServiceUnavailable

from threadseek.forum.errors import QueryError
from threadseek.indexer.freshness import read_freshness
from threadseek.indexer.schema.documents import ThreadDocument
from threadseek.search.results import Answers, OpenQuestions, Overview, Results, ThreadSummary
from threadseek.search.web import parameters
from threadseek.search.web.feedback import note_search
from threadseek.search.web.openapi import Operation, describe
from threadseek.search.web.site import current_site, public_url, searcher

api = Blueprint("api", __name__)
OPERATIONS: list[Operation] = []

View = TypeVar("View", bound=Callable[..., object])


class Health(msgspec.Struct):
    status: str


def json_response(document: object, status: int = 200, mimetype: str = "application/json") -> Response:
    return Response(msgspec.json.encode(document), status, content_type=mimetype)


def operation(rule: str, methods: tuple[str, ...] = ("GET",)) -> Callable[[View], View]:
    def register(view: View) -> View:
        shape = view.__annotations__["given"]

        def respond(**path_values: str) -> Response:
            return json_response(view(parameters.parse(shape, _sent_values()), **path_values))

        api.add_url_rule(rule, view.__name__, respond, methods=methods)
        returns = view.__annotations__["return"]
        OPERATIONS.append(Operation(view.__name__, rule, methods, view.__doc__ or "", shape, returns))
        return view

    return register


def _sent_values() -> Mapping[str, Any]:
    if request.method != "POST" or not request.is_json:
        return request.values
    try:
        return msgspec.json.decode(request.get_data(), type=dict[str, str | int | bool])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise QueryError(f'The body must be a JSON object such as {{"q": "…"}}: {error}.') from error


@operation("/api/search")
def search(given: parameters.Search) -> Results:
    """Threads, each with its best post, or posts."""
    found = searcher().search(
        given.q,
        posts=given.posts,
        sort=given.sort,
        limit=given.limit,
        offset=given.offset,
        explain=given.explain,
        literal=given.literal,
    )
    if not given.offset:
        note_search(given.q, found)
    return found


@operation("/api/ask", methods=("GET", "POST"))
def ask(given: parameters.Ask) -> Answers:
    """Posts from the whole forum that answer a question."""
    found = searcher().ask(given.q, limit=given.limit, literal=given.literal)
    note_search(given.q, found)
    return found


@operation("/api/threads/<id:thread_id>")
def thread(given: parameters.NoParameters, thread_id: str) -> ThreadDocument:
    """A thread's posts, with its reply tree and ranked answers."""
    return searcher().thread(thread_id)


@operation("/api/similar/<id:thread_id>")
def similar(given: parameters.Similar, thread_id: str) -> list[ThreadSummary]:
    """Threads like this one."""
    return searcher().similar(thread_id, limit=given.limit)


@operation("/api/suggest")
def suggest(given: parameters.Suggest) -> list[ThreadSummary]:
    """Threads for what has been typed so far: a search, or a new topic's title."""
    return searcher().suggest(given.q, limit=given.limit)


@operation("/api/unanswered")
def unanswered(given: parameters.Unanswered) -> OpenQuestions:
    """Open questions, each with likely answers from other threads."""
    return searcher().unanswered(limit=given.limit, offset=given.offset, forum=given.forum or None)


@operation("/api/overview")
def overview(given: parameters.NoParameters) -> Overview:
    """What the archive holds, and recently solved threads."""
    return searcher().overview()


@operation("/healthz")
def health(given: parameters.HealthCheck) -> Health:
    """Whether searches can be served: "ok", or "stale" if they can but imports are failing."""
    searcher().check()
    stale = read_freshness(current_site().settings, searcher().engine).stale
    if stale and given.fresh:
        raise ServiceUnavailable(f"The site is stale. {stale}")
    return Health("stale" if stale else "ok")


@api.get("/api/openapi.json")
def openapi() -> Response:
    name = current_site().settings.site.name
    return json_response(describe(OPERATIONS, name, public_url("pages.home").rstrip("/")))
