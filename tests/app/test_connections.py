"""Slow visitors, on loopback, against the loop alone and against `serve`."""

import http.client
import socket
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit

import pytest

from tests.search.forums import thread, write
from tests.search.web.processes import served
from threadseek.connections import Connections

PAGE = b"GET /big HTTP/1.1\r\nHost: x\r\n\r\n"
SLOW = {
    "silent": b"",
    "half a request": b"GET /healthz HTTP/1.1\r\nHost: x\r\nX-Half",
    "half a body": b"POST /api/ask HTTP/1.1\r\nHost: x\r\nContent-Length: 999\r\n\r\nq=",
    "never reads": PAGE,
    "asks on and never reads": PAGE * 200,
}


@contextmanager
def slow_visitors(port, sent):
    with ExitStack() as stack:
        for request in sent:
            visitor = stack.enter_context(socket.socket())
            visitor.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            visitor.connect(("127.0.0.1", port))
            visitor.sendall(request)
        yield


def get(port, path, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().read()


@pytest.fixture
def loop():
    """The port of a server with room for 70 connections, and the paths that it has served."""
    paths, stop = [], threading.Event()

    def application(environ, start_response):
        paths.append(environ["PATH_INFO"])
        if environ["PATH_INFO"] == "/costly":
            time.sleep(0.2)
        start_response("200 OK", [])
        return [bytes(300_000) if environ["PATH_INFO"] == "/big" else environ["wsgi.url_scheme"].encode()]

    def run():
        while not stop.is_set():
            connections.turn(seconds=0.02)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        connections = Connections(application, listener, most=70)
        (server := threading.Thread(target=run)).start()
        yield listener.getsockname()[1], paths
        stop.set()
        server.join()


@pytest.mark.parametrize("kind", SLOW)
def test_more_slow_visitors_than_there_is_room_for_keep_nobody_out(loop, kind):
    port, paths = loop
    with slow_visitors(port, [SLOW[kind]] * 100):
        assert get(port, "/") == b"http"
        assert paths.count("/big") <= 100


def test_a_burst_of_costly_requests_does_not_delay_the_next_visitor(loop):
    port, paths = loop
    with slow_visitors(port, [PAGE.replace(b"/big", b"/costly")] * 64):
        get(port, "/")
        assert paths.index("/") < 48


def test_a_large_page_arrives_whole_and_a_local_proxy_may_report_tls(loop):
    port, _ = loop
    assert len(get(port, "/big")) == 300_000
    assert get(port, "/", **{"X-Forwarded-Proto": "https"}) == b"https"


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
def test_the_site_answers_beside_200_slow_visitors(tmp_path):
    source = write(tmp_path / "posts.jsonl", thread("big", "Kiln", "clay " * 20_000))
    with served(tmp_path, source, THREADSEEK_WORKERS=2) as (_, address):
        port = urlsplit(address).port
        sent = [request.replace(b"/big", b"/api/threads/big") for request in SLOW.values()] * 40
        with slow_visitors(port, sent):
            assert get(port, "/healthz") == b'{"status":"ok"}'
            assert b'"total":1' in get(port, "/api/search?q=kiln")
