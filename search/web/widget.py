"""/widget.js, and the headers that let it call us from the forum's pages."""

import re
from importlib.resources import files

import msgspec
from flask import Blueprint, Response, request
from flask_cors import cross_origin

from threadseek import templates
from threadseek.search.web.forum_links import allowed_origins
from threadseek.search.web.site import current_site
from threadseek.search.web.theme import accents

widget = Blueprint("widget", __name__)

CACHE_SECONDS = 3600
CALLABLE = ("api", "feedback")  # the blueprints that other sites' pages may use
SOURCE = files(templates) / "widget"


@widget.get("/widget.js")
def script() -> Response:
    settings = current_site().settings
    options = {
        "styles": (SOURCE / "widget.css").read_text("utf-8"),
        "accents": accents(settings.site.colour) if settings.site.colour else None,
        "opensForum": settings.site.open_results == "forum",
        "signsIn": settings.sign_in.guards_members,
        "logs": bool(settings.sign_in.owner_password),
    }
    source = (
        (SOURCE / "widget.js").read_text("utf-8").replace("OPTIONS", msgspec.json.encode(options).decode())
    )
    response = Response(source, mimetype="text/javascript")
    response.cache_control.max_age = CACHE_SECONDS
    response.add_etag()
    response.make_conditional(request)
    return response


@widget.after_app_request
def allow_the_forum(response: Response) -> Response:
    if request.blueprint not in CALLABLE:
        return response
    response.vary.add("Origin")
    if not request.origin:
        return response
    # The origins can change with an import, so they are given for each request.
    allow = cross_origin(
        origins=[re.compile(re.escape(origin)) for origin in allowed_origins()],
        supports_credentials=current_site().settings.sign_in.guards_members,
        methods=["GET", "POST"],
        vary_header=False,
    )
    return allow(lambda: response)()
