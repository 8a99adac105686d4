"""`threadseek serve` as a real process."""

import os
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

from werkzeug.serving import make_server


def command(*arguments):
    return [sys.executable, "-m", "threadseek", *map(str, arguments)]


def environment(**variables):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("THREADSEEK_")}
    light = {"THREADSEEK_WORKERS": "1", "THREADSEEK_MEANING_MODEL": "none"}
    return kept | light | {name: str(value) for name, value in variables.items()}


@contextmanager
def served(folder, *arguments, **variables):
    """Yields the process and its address. Its standard error goes to serve.log in the folder."""
    with (
        (folder / "serve.log").open("w") as log,
        subprocess.Popen(
            command("serve", "--port", 0, *arguments),
            cwd=folder,
            env=environment(**variables),
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
        ) as process,
    ):
        try:
            line = next((line for line in process.stdout if line.startswith("Serving on")), None)
            assert line, (folder / "serve.log").read_text()
            yield process, re.search(r"(http\S+)/ ", line)[1]
        finally:
            process.terminate()


def eventually(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)


@contextmanager
def in_a_thread(application):
    """Yields the address of a real server on a free loopback port, without a process's start-up time."""
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        server.server_close()
