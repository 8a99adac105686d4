"""Requests a second over HTTP, from wrk, to servers that this benchmark started on loopback."""

import json
import re
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from benchmarks.speed.ours import COMMAND, environment
from benchmarks.speed.timing import median_of

CLIENTS, SECONDS, START_SECONDS = 8, 15, 180
SCRIPT = """
local requests, next = {}, 0
function init()
  for line in io.lines("%s") do
    local path, body = line:match("([^\\t]*)\\t(.*)")
    local posted = body ~= ""
    local headers = {["Content-Type"] = "application/json"}
    table.insert(requests, wrk.format(posted and "POST" or "GET", path, headers, posted and body or nil))
  end
end
function request()
  next = next %% #requests + 1
  return requests[next]
end
"""


@contextmanager
def site(data: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(
        [*COMMAND, "serve", "--port", str(port), "--no-open"], env=environment(data)
    ) as server:
        try:
            for _ in range(START_SECONDS):
                time.sleep(1)
                with suppress(httpx.TransportError):
                    httpx.get(f"{url}/healthz", trust_env=False, timeout=START_SECONDS).raise_for_status()
                    break
            yield url
        finally:
            server.terminate()


def requests_a_second(
    url: str, requests: Sequence[tuple[str, object]], folder: Path, warm_ups: int = 1
) -> float:
    """Each request is a path, with a body to post as JSON or None."""
    listed, script = folder / "requests.tsv", folder / "requests.lua"
    listed.write_text("".join(f"{path}\t{json.dumps(body) if body else ''}\n" for path, body in requests))
    script.write_text(SCRIPT % listed)
    command = ["wrk", "-t1", f"-c{CLIENTS}", f"-d{SECONDS}s", "--timeout", "30s", "-s", str(script), url]
    for _ in range(warm_ups):
        subprocess.run(command, check=True, capture_output=True)
    return median_of(lambda: _rate(command))


def _rate(command: Sequence[str]) -> float:
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    if "Non-2xx" in report:
        raise RuntimeError(f"Some requests failed:\n{report}")
    return float(re.search(r"Requests/sec:\s*(\S+)", report)[1])


def median_milliseconds(url: str, paths: Sequence[str]) -> float:
    with httpx.Client(base_url=url, trust_env=False, timeout=START_SECONDS) as client:
        return 1000 * statistics.median(
            client.get(path).raise_for_status().elapsed.total_seconds() for path in paths
        )
