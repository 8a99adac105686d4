"""/mcp: the SDK's streamable HTTP transport, without sessions, so that any process can take any request."""

from functools import cache, lru_cache
from io import BytesIO
from typing import TYPE_CHECKING, Any

from flask import Blueprint, Response, request
from werkzeug.exceptions import Forbidden

from threadseek.search.searcher import Searcher
from threadseek.search.web.forum_links import allowed_origins, origin_of
from threadseek.search.web.site import current_site, public_url, searcher

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer

assistants = Blueprint("assistants", __name__)

SERVER_KEY = "threadseek.mcp"


@assistants.post("/mcp")
def mcp() -> Response:
    site = current_site().settings.site
    # The protocol demands this check. Assistants send no origin; a page in a browser does.
    if request.origin and request.origin not in (*allowed_origins(), origin_of(site.public_url)):
        raise Forbidden("Pages of that site may not use this one. See the setting site.allowed_origins.")
    body = request.get_data()
    environ = request.environ | {
        "wsgi.input": BytesIO(body),
        "CONTENT_LENGTH": str(len(body)),  # it may have come in chunks
        "QUERY_STRING": "",
        SERVER_KEY: _server(searcher(), site.name, public_url("pages.home")),
    }
    return Response.from_app(_bridge(), environ, buffered=True)  # type: ignore[return-value]


@lru_cache(maxsize=8)
def _server(searcher: Searcher, name: str, site_url: str) -> "MCPServer":
    from threadseek.search.assistants import make_server  # the SDK takes a second to load

    return make_server(searcher, name, site_url)


@cache
def _bridge() -> Any:
    from a2wsgi import ASGIMiddleware

    return ASGIMiddleware(_respond)


async def _respond(scope: Any, receive: Any, send: Any) -> None:
    from mcp.server.transport_security import TransportSecuritySettings

    application = scope["wsgi_environ"][SERVER_KEY].streamable_http_app(
        json_response=True,
        stateless_http=True,
        # The SDK's check knows neither our host names nor our origins: `mcp` above makes it.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    async with application.router.lifespan_context(application):
        await application(scope, receive, send)
