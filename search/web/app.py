"""The Flask application."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from urllib.parse import quote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment
from zlib import crc32

from flask import Flask, Response, current_app, g, render_template, request, send_file
from markupsafe import Markup
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge
from werkzeug.routing import BaseConverter

from threadseek import templates
from threadseek.forum.errors import EngineError, NotFoundError, QueryError
from threadseek.forum.limits import MAX_QUESTION_CHARACTERS
from threadseek.forum.settings import Settings, SiteSettings
from threadseek.search.searcher import Searcher
from threadseek.search.usage.log import QUERY_CHARACTERS, SearchLog
from threadseek.search.web import display, text
from threadseek.search.web.access.guards import guard
from threadseek.search.web.api import api, json_response
from threadseek.search.web.assistants import assistants
from threadseek.search.web.feedback import keep_log
from threadseek.search.web.feeds import feeds
from threadseek.search.web.forum_links import forum_url, result_url
from threadseek.search.web.metrics import metrics
from threadseek.search.web.openapi import Failure
from threadseek.search.web.pages import pages
from threadseek.search.web.parameters import MAX_REQUEST_BYTES
from threadseek.search.web.reports import reports
from threadseek.search.web.site import EXTENSION, Site, check_site_settings, path_prefix, public_url
from threadseek.search.web.theme import owners_styles
from threadseek.search.web.widget import widget

TEMPLATES = Path(templates.__file__).parent
STATIC = TEMPLATES / "static"
STATIC_CACHE_SECONDS = 365 * 24 * 3600  # their addresses change with their contents
RETRY_SECONDS = 30

CONTENT_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADINGS = {400: "That request cannot be run", 404: "Not found", 503: "Search is unavailable"}


class IdConverter(BaseConverter):
    """A thread's id, which is the source's own and may hold any character."""

    regex = r"[\s\S]+"
    part_isolating = False

    def to_url(self, value: str) -> str:
        return quote(value, safe=":@")


def create_app(settings: Settings, demo: bool = False) -> Flask:
    site = settings.site
    check_site_settings(site)
    app = Flask(__name__, template_folder=TEMPLATES, static_folder=STATIC)
    app.config.update(MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES, SEND_FILE_MAX_AGE_DEFAULT=STATIC_CACHE_SECONDS)
    log = SearchLog(settings.data_folder)
    keeps_log = bool(settings.sign_in.owner_password)
    app.extensions[EXTENSION] = Site(settings, Searcher(settings), log if keeps_log else None)
    app.url_map.converters["id"] = IdConverter
    app.url_map.merge_slashes = False
    _add_security_headers(app, site)  # first, so that it runs last
    guard(app, settings)
    _set_up_templates(app, site, demo, keeps_log)
    _add_styles(app, site)
    if keeps_log:
        keep_log(app, log)
    else:
        log.flush()  # one from an earlier run still expires
    for blueprint in (
        pages,
        api,
        feeds,
        metrics,
        widget,
        assistants,
        *([reports] if site.show_evaluation else []),
    ):
        app.register_blueprint(blueprint)
    logo = Path(site.logo).expanduser().resolve() if site.logo else STATIC / "icon.svg"
    app.add_url_rule("/logo", "logo", lambda: send_file(logo, max_age=3600))
    for kind in (QueryError, NotFoundError, EngineError, HTTPException):
        app.register_error_handler(kind, _error_response)
    if prefix := path_prefix(site):
        app.wsgi_app = _mounted(app.wsgi_app, prefix)  # type: ignore[method-assign,assignment]
    return app


def _set_up_templates(app: Flask, site: SiteSettings, demo: bool, keeps_log: bool) -> None:
    environment = app.jinja_env
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters.update({each.__name__: each for each in (*display.FILTERS, text.marked)})
    environment.globals.update(
        site=site,
        demo=demo,
        keeps_log=keeps_log,
        logged_characters=QUERY_CHARACTERS,
        public_url=public_url,
        forum_url=forum_url,
        result_url=result_url,
        static_version=crc32(b"".join(file.read_bytes() for file in sorted(STATIC.iterdir()))),
    )


def _add_styles(app: Flask, site: SiteSettings) -> None:
    styles = owners_styles(site)
    app.add_url_rule(
        "/theme.css",
        "theme",
        lambda: send_file(BytesIO(styles), "text/css", max_age=STATIC_CACHE_SECONDS),
    )
    own = b"".join((STATIC / name).read_bytes() for name in ("site.css", "prose.css", "owner.css"))
    app.jinja_env.globals.update(
        theme_version=crc32(styles) if styles else None,
        inline_styles=Markup((own + styles).decode(errors="replace")),
    )


def _add_security_headers(app: Flask, site: SiteSettings) -> None:
    fixed = [("X-Content-Type-Options", "nosniff"), ("Referrer-Policy", "no-referrer")]
    if not site.allow_indexing:
        fixed.append(("X-Robots-Tag", "noindex, nofollow"))

    policy = CONTENT_POLICY.replace("img-src 'self'", " ".join(("img-src 'self'", *site.picture_hosts)))

    @app.after_request
    def add(response: Response) -> Response:
        response.headers.setdefault("Content-Security-Policy", policy)
        response.headers.extend(fixed)
        return response


def _mounted(application: WSGIApplication, prefix: str) -> WSGIApplication:
    """Serve under a path prefix, whether or not the proxy strips it."""
    prefix = prefix.encode().decode("latin-1")  # as WSGI spells paths

    def mounted(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        environ["SCRIPT_NAME"] = prefix
        if f"{path}/".startswith(f"{prefix}/"):
            environ["PATH_INFO"] = path.removeprefix(prefix) or "/"
        return application(environ, start_response)

    return mounted


def _error_response(error: Exception) -> Response:
    headers = []
    if isinstance(error, EngineError):
        current_app.logger.error("%s", error)  # it names paths and addresses, which are not for visitors
        status, message = 503, "The search engine is not answering. Please try again in a little while."
        headers = [("Retry-After", str(RETRY_SECONDS))]
    elif isinstance(error, RequestEntityTooLarge):
        status, message = 400, f"The text is past the limit of {MAX_QUESTION_CHARACTERS:,} characters."
    elif isinstance(error, HTTPException):
        status, message = error.code or 500, error.description or error.name
        headers = [header for header in error.get_headers() if header[0] != "Content-Type"]
    else:
        status, message = 404 if isinstance(error, NotFoundError) else 400, str(error)
    if request.path.startswith("/api/") or request.path.endswith(("/healthz", "/suggestions.json", "/mcp")):
        response = json_response(Failure(message, status), status)
    elif not g.get("admitted", True):  # a stranger learns nothing of the site, not even its forum's address
        response = Response(message, status, mimetype="text/plain")
    else:
        heading = HEADINGS.get(status, "Something went wrong")
        response = Response(render_template("error.html", heading=heading, message=message), status)
    response.headers.extend(headers)
    return response
