"""Documents for feed readers, browsers' search bars and crawlers."""

import re
from datetime import UTC, datetime

from flask import Blueprint, Response, render_template, request

from threadseek.search.web import parameters
from threadseek.search.web.api import json_response
from threadseek.search.web.display import moment
from threadseek.search.web.site import public_url, searcher

feeds = Blueprint("feeds", __name__)

FEED_ENTRIES = 30
UNDATED = datetime.fromtimestamp(0, UTC)  # Atom demands a date, and a changing one would mark entries unread
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # forbidden even when escaped


def _xml(template: str, mimetype: str, **context: object) -> Response:
    return Response(NOT_XML.sub(" ", render_template(template, **context)), mimetype=mimetype)


@feeds.get("/feed.atom")
def atom() -> Response:
    given = parameters.parse(parameters.Matching, request.args)
    hits = searcher().search(given.q, posts=given.posts, sort="newest", limit=FEED_ENTRIES, literal=True).hits
    dates = [moment(hit.created_at) if hit.created_at else UNDATED for hit in hits]
    entries = zip(hits, dates, strict=True)
    updated = max(dates, default=UNDATED)
    return _xml("feed.xml", "application/atom+xml", given=given, entries=entries, updated=updated)


@feeds.get("/opensearch.xml")
def opensearch() -> Response:
    return _xml("opensearch.xml", "application/opensearchdescription+xml")


@feeds.get("/suggestions.json")
def suggestions() -> Response:
    given = parameters.parse(parameters.Suggest, request.args)
    threads = searcher().suggest(given.q, limit=given.limit)
    titles = [thread.title for thread in threads]
    addresses = [public_url("pages.thread", thread_id=thread.thread_id) for thread in threads]
    document = [given.q, titles, [""] * len(threads), addresses]
    return json_response(document, mimetype="application/x-suggestions+json")


@feeds.get("/robots.txt")
def robots() -> Response:
    # A crawler must be let in to see "noindex", so only the endless result pages are closed to it.
    closed = ("search", "ask", "unanswered", "api/", "feed.atom")
    rules = "".join(f"Disallow: {request.script_root}/{path}\n" for path in closed)
    return Response(f"User-agent: *\n{rules}", mimetype="text/plain")
