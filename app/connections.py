"""Talk to visitors without waiting for any: one loop reads and writes, and threads see only whole requests.

The loop is waitress's. It is set here so that no number of slow visitors can keep a quick one out.
"""

import logging
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Iterable
from itertools import cycle
from typing import Any, cast
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import create_server

from threadseek.search.web.parameters import MAX_REQUEST_BYTES

THREADS = 8  # in each process; they mostly wait, for their turn or for the cluster
MOST_CONNECTIONS = 500  # in each process; select() on Windows takes 512
MOST_PIPELINED = 8
LONG_BACKLOG = 16  # requests that wait for a thread
LONGEST_PAUSE_SECONDS = 1.0
IDLE_SECONDS = 75  # longer than common proxies keep an idle connection, so that they close it first
GRACE_SECONDS = 0.5  # for a newcomer to be heard, when every other connection has a request
HEADER_BYTES = 32_768  # besides the address, which may hold a pasted page
POLL_SECONDS = 0.5
LOOPBACK = ("127.0.0.1", "::1")


class _Channel(HTTPChannel):
    def service(self) -> None:
        """A visitor who asks on without reading gets this answer, and no more."""
        if self.total_outbufs_len or len(self.requests) > MOST_PIPELINED:
            cast(dict[str, str], self.requests[0].headers)["CONNECTION"] = "close"
        cast(_Backlog, self.server.task_dispatcher.queue).may_start.wait(LONGEST_PAUSE_SECONDS)
        super().service()

    def writable(self) -> bool:
        """While a thread has the channel it sends for itself, and the loop would only spin."""
        return not self.requests and super().writable()


class _Backlog(deque[Any]):
    """Once long it is served from both ends: a burst delays no later visitor, and nobody waits for ever."""

    def __init__(self) -> None:
        super().__init__()
        self._newest_next = cycle([True, False])
        self.may_start = threading.Event()

    @property
    def is_long(self) -> bool:
        return len(self) > LONG_BACKLOG

    def popleft(self) -> Any:
        return self.pop() if self.is_long and next(self._newest_next) else super().popleft()


class Connections:
    def __init__(
        self, application: WSGIApplication, listener: socket.socket, most: int = MOST_CONNECTIONS
    ) -> None:
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of every request that waits
        self._sockets: dict[int, Any] = {}
        self._most = most
        server = create_server(
            _with_forwarded_scheme(application),
            self._sockets,
            sockets=[listener],
            threads=THREADS,
            backlog=2048,
            connection_limit=most + 10,
            channel_timeout=IDLE_SECONDS,
            max_request_header_size=MAX_REQUEST_BYTES + HEADER_BYTES,
            max_request_body_size=16 * MAX_REQUEST_BYTES,  # up to here the site explains its own limit
            outbuf_high_watermark=1 << 40,  # past it, a thread would wait for its visitor to read
            clear_untrusted_proxy_headers=False,  # the site knows which proxies to believe
            log_socket_errors=False,
            ident="",
        )
        self._server: Any = cast(Any, server)  # waitress's stubs have its channels wrong
        self._server.channel_class = _Channel
        self._backlog = self._server.task_dispatcher.queue = _Backlog()

    def __len__(self) -> int:
        return len(self._server.active_channels)

    @property
    def busy(self) -> bool:
        return any(channel.requests or channel.total_outbufs_len for channel in self._channels())

    @property
    def has_arrivals(self) -> bool:
        """Whether a connection waits to be accepted."""
        return bool(select.select([self._server.socket], [], [], 0)[0])

    def turn(self, accepting: bool = True, seconds: float = POLL_SECONDS) -> None:
        """Wait for the sockets, and serve those that are ready. When full, drop the longest silent."""
        self._server.accepting = accepting
        # Busy threads leave the loop too little of the interpreter to reach the newest visitor.
        if self._backlog.is_long and self.has_arrivals:
            self._backlog.may_start.clear()
        else:
            self._backlog.may_start.set()
        wasyncore.loop(seconds, use_poll=True, map=self._sockets, count=1)
        if len(self) > self._most and (waiting := [each for each in self._channels() if not each.requests]):
            silent = min(waiting, key=lambda channel: channel.last_activity)
            if time.time() - silent.last_activity > GRACE_SECONDS:
                silent.handle_close()

    def _channels(self) -> list[Any]:
        return list(self._server.active_channels.values())


def _with_forwarded_scheme(application: WSGIApplication) -> WSGIApplication:
    """A proxy on this machine may have taken the request over TLS."""

    def respond(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["REMOTE_ADDR"] in LOOPBACK and environ.get("HTTP_X_FORWARDED_PROTO") == "https":
            environ["wsgi.url_scheme"] = "https"
        return application(environ, start_response)

    return respond
