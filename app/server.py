"""The production web server: gunicorn's worker processes, or a single one where processes cannot fork.

It runs in a process of its own, so that the one that started it is free to import and index.
"""

import errno
import logging
import mmap
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from threadseek.forum.errors import EngineError, ThreadseekError
from threadseek.forum.limits import MAX_QUERY_CHARACTERS
from threadseek.forum.settings import Settings, SiteSettings

STOP_SECONDS = 5  # for requests in flight
GIVE_WAY_SECONDS = 0.002  # how long a busier worker leaves a new connection to the others
TURN_SECONDS = 0.05  # how long a request waits for its turn before it runs beside a slow one
MEMORY_FOLDER = Path("/dev/shm")
EVERY_INTERFACE = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}


def listen(site: SiteSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in site.host else socket.AF_INET
    try:
        return socket.create_server((site.host, site.port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ThreadseekError(
                f"Port {site.port} on {site.host} is in use. Free it, or choose another with --port."
            ) from error
        raise ThreadseekError(
            f"Cannot listen on {site.host}, port {site.port}: {error.strerror}. Check --host and --port."
        ) from error


class Server:
    """The site's process, as its parent sees it."""

    def __init__(self, settings: Settings, demo: bool) -> None:
        from threadseek.search.web.site import path_prefix

        context = multiprocessing.get_context("spawn")
        self._ready, signal_ready = context.Pipe(duplex=False)
        with listen(settings.site) as listener, signal_ready:
            host = EVERY_INTERFACE.get(settings.site.host, settings.site.host)
            authority = f"[{host}]" if ":" in host else host
            self.address = f"http://{authority}:{listener.getsockname()[1]}{path_prefix(settings.site)}/"
            self._process = context.Process(target=_serve, args=(settings, demo, listener, signal_ready))
            self._process.start()

    def wait_until_ready(self) -> None:
        try:
            self._ready.recv()
        except EOFError:
            raise ThreadseekError("The web server could not start.") from None

    def keep_serving(self, seconds: float | None = None) -> None:
        """Wait this long, or for ever, unless the server stops."""
        self._process.join(seconds)
        if not self._process.is_alive():
            raise ThreadseekError("The web server stopped.")

    def stop(self) -> None:
        self._process.terminate()
        self._process.join(2 * STOP_SECONDS)
        self._process.kill()
        self._ready.close()


@contextmanager
def serving(settings: Settings, demo: bool = False) -> Iterator[Server]:
    server = Server(settings, demo)
    try:
        server.wait_until_ready()
        yield server
    finally:
        server.stop()


def _serve(settings: Settings, demo: bool, listener: socket.socket, ready: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which stops this process
    threading.Thread(target=_stop_when_orphaned, daemon=True).start()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    from threadseek.site import create_site

    def make_app() -> WSGIApplication:
        app = create_site(settings, demo)
        return app if settings.elasticsearch.url else _taking_turns(app)

    _warm_up(settings)
    announce = partial(ready.send, True)
    run = run_waitress if sys.platform == "win32" else run_gunicorn
    run(make_app, listener, settings.worker_count, announce)


def _taking_turns(application: WSGIApplication) -> WSGIApplication:
    """The embedded engine never waits, so threads that search at once only fight over the GIL."""
    turn = threading.Lock()

    def respond(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        has_turn = turn.acquire(timeout=TURN_SECONDS)
        try:
            return application(environ, start_response)
        finally:
            if has_turn:
                turn.release()

    return respond


def _stop_when_orphaned() -> None:
    """A parent that was killed outright must not leave the port held."""
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os.kill(os.getpid(), signal.SIGTERM)


def _warm_up(settings: Settings) -> None:
    """Compile the search loops once, before forking, so that no visitor waits for it."""
    from threadseek.search.searcher import Searcher

    searcher = Searcher(settings)  # not the workers' own: connections must not cross a fork
    try:
        searcher.overview()
        for hit in searcher.search("", sort="newest", limit=1).hits:
            for use in (searcher.search, searcher.ask, searcher.suggest):
                use(hit.title[:MAX_QUERY_CHARACTERS])
    except EngineError as error:
        logging.getLogger(__name__).error("Visitors get a 503 page until this is put right: %s", error)


def run_gunicorn(
    make_app: Callable[[], WSGIApplication],
    listener: socket.socket,
    workers: int,
    announce: Callable[[], None],
) -> None:
    from gunicorn.app.base import BaseApplication

    options = {
        "bind": f"fd://{listener.detach()}",
        "workers": workers,
        "worker_class": _worker_class(workers),
        "worker_tmp_dir": str(MEMORY_FOLDER)
        if os.access(MEMORY_FOLDER, os.W_OK)
        else None,  # the disk may be full
        "graceful_timeout": STOP_SECONDS + 1,
        "loglevel": "warning",
        "control_socket_disable": True,  # since version 25.1, it would make one in the home folder
        "when_ready": lambda arbiter: announce(),
    }

    class Application(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for name in options.keys() & self.cfg.settings.keys():
                self.cfg.set(name, options[name])

        def load(self) -> WSGIApplication:
            return make_app()

    Application().run()


def _worker_class(workers: int) -> type:
    """gunicorn's own workers give each visitor a thread, for as long as the visitor cares to take."""
    from gunicorn.workers.base import Worker

    from threadseek.connections import MOST_CONNECTIONS, Connections

    loads = memoryview(mmap.mmap(-1, 4 * workers)).cast("i")  # shared across the fork

    class BufferingWorker(Worker):  # type: ignore[misc]
        def run(self) -> None:
            most = min(MOST_CONNECTIONS, os.sysconf("SC_OPEN_MAX") // 2)
            connections = Connections(self.wsgi, self.sockets[0].sock, most)
            while self.alive and self.ppid == os.getppid():
                self.notify()
                loads[self.age % workers] = len(connections)
                # Left alone, the first worker to wake takes a whole burst of connections.
                if len(connections) > min(loads) + 1 and connections.has_arrivals:
                    connections.turn(accepting=False, seconds=GIVE_WAY_SECONDS)
                connections.turn()
            deadline = time.monotonic() + STOP_SECONDS
            while connections.busy and time.monotonic() < deadline:
                connections.turn(accepting=False)

    return BufferingWorker


def run_waitress(
    make_app: Callable[[], WSGIApplication],
    listener: socket.socket,
    workers: int,
    announce: Callable[[], None],
) -> None:
    from threadseek.connections import Connections

    connections = Connections(make_app(), listener)
    announce()
    while True:
        connections.turn()
