"""Real search servers for tests and benchmarks: installed on first use, run on loopback, stopped afterwards.

    python -m tests.servers -- pytest
    python -m tests.servers --server elasticsearch-8 -- pytest tests/indexer
    python -m tests.servers --server opensearch -- threadseek serve --demo

The command finds the servers in TEST_ELASTICSEARCH_URL and TEST_OPENSEARCH_URL. A single server is also
put in THREADSEEK_ELASTICSEARCH_URL. Elasticsearch is fetched by `mvn`, and OpenSearch by `micromamba`.
"""

import argparse
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
from filelock import FileLock

VERSIONS = {"elasticsearch": "9.1.5", "elasticsearch-8": "8.19.5", "opensearch": "3.5.0"}
JAVA_VERSIONS = range(21, 26)
START_SECONDS = 300
QUICK_START = ["-XX:TieredStopAtLevel=1"]  # at the cost of peak speed

# Both servers refuse to run as root, and no other user can read root's home folder.
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
NOBODY = 65534
CACHE = (Path("/var/cache") if IS_ROOT else Path.home() / ".cache") / "threadseek-test-servers"


class ServerUnavailableError(Exception):
    """This machine cannot install or start the server."""


def product_of(kind):
    return kind.partition("-")[0]


def address_variable(kind):
    return f"TEST_{product_of(kind).upper()}_URL"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def install(kind):
    """The server's home folder, and that of a Java it runs on."""
    if os.name != "posix":
        raise ServerUnavailableError("the test servers need Linux or macOS")
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "install.lock"):
        if kind != "opensearch":
            return _from_maven(VERSIONS[kind]), _java()
        environment = _from_conda("opensearch", VERSIONS[kind])
        home = environment / "libexec" / "opensearch"
        (home / "plugins").mkdir(exist_ok=True)
        return home, environment / "lib" / "jvm"


def _run_installer(*command):
    if not shutil.which(command[0]):
        raise ServerUnavailableError(f"`{command[0]}` is not installed")
    done = subprocess.run(command, cwd=CACHE, capture_output=True, text=True, umask=0o022)
    if done.returncode:
        raise ServerUnavailableError(f"`{command[0]}` failed: {(done.stdout + done.stderr)[-1000:]}")


def _from_maven(version):
    home = CACHE / f"elasticsearch-{version}"
    if not home.exists():
        artifact = f"org.elasticsearch.distribution.integ-test-zip:elasticsearch:{version}:zip"
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            options = f"-Dartifact={artifact}", f"-DoutputDirectory={folder}"
            _run_installer("mvn", "--batch-mode", "--quiet", "dependency:copy", *options)
            with zipfile.ZipFile(next(Path(folder).glob("*.zip"))) as archive:
                for member in archive.infolist():
                    Path(archive.extract(member, folder)).chmod(0o755)
            Path(folder, home.name).rename(home)
    return home


def _from_conda(package, version):
    environment = CACHE / f"{package}-{version}"
    if not (environment / "installed").exists():
        shutil.rmtree(environment, ignore_errors=True)
        channel = "--override-channels", "--channel", "conda-forge"
        _run_installer(
            "micromamba", "create", "--yes", "--prefix", environment, *channel, f"{package}={version}"
        )
        (environment / "installed").touch()
    return environment


def _java():
    named = [Path(os.environ["JAVA_HOME"], "release")] if "JAVA_HOME" in os.environ else []
    for release in [*filter(Path.exists, named), *sorted(Path("/usr/lib/jvm").glob("*/release"))]:
        version = re.search(r'JAVA_VERSION="(\d+)', release.read_text())
        if version and int(version[1]) in JAVA_VERSIONS:
            return release.parent
    return _from_conda("openjdk", JAVA_VERSIONS[-1]) / "lib" / "jvm"


class Node:
    """One server process. Its data and its address outlive a `kill`, so it can be started again."""

    def __init__(self, kind, folder, settings, java_options):
        self.url = f"http://127.0.0.1:{settings['http.port']}"
        self._product, self._folder, self._process = product_of(kind), folder, None
        self._home, self._java = install(kind)
        shutil.copytree(self._home / "config", folder / "config")
        (folder / "tmp").mkdir()
        paths = {"path.data": str(folder / "data"), "path.logs": str(folder / "logs")}
        (folder / "config" / f"{self._product}.yml").write_text(json.dumps(settings | paths))
        options_file = folder / "config" / "jvm.options"
        kept = [
            line for line in options_file.read_text().splitlines() if not re.search("Xm[sx]|Xlog|Dump", line)
        ]
        options_file.write_text("\n".join([*kept, *java_options]))
        (folder / "logs").mkdir()
        if IS_ROOT:
            for path in [folder, *folder.rglob("*")]:
                os.chown(path, NOBODY, NOBODY)

    def start(self):
        prefix = "ES" if self._product == "elasticsearch" else "OPENSEARCH"
        environment = {
            "PATH": os.defpath,
            f"{prefix}_JAVA_HOME": self._java,
            f"{prefix}_PATH_CONF": self._folder / "config",
            f"{prefix}_TMPDIR": self._folder / "tmp",
        }
        with (self._folder / "output").open("wb") as output:
            self._process = subprocess.Popen(
                [self._home / "bin" / self._product],
                env=environment,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **({"user": NOBODY, "group": NOBODY, "extra_groups": []} if IS_ROOT else {}),
            )

    def wait_until_ready(self, nodes=1):
        health = f"{self.url}/_cluster/health?wait_for_status=yellow&wait_for_nodes={nodes}&timeout=1s"
        deadline = time.monotonic() + START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if httpx.get(health, trust_env=False, verify=False).status_code in (200, 401):
                    return
            time.sleep(0.3)
        output = (self._folder / "output").read_text()[-3000:]
        raise ServerUnavailableError(f"{self._product} did not start:\n{output}")

    def kill(self):
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None


@contextmanager
def running(kind, nodes=1, heap="512m", quick=True, settings=None):
    """The nodes of a fresh cluster. Whatever measures speed should turn `quick` off."""
    peers = [free_port() for _ in range(nodes)]
    names = [f"node-{number}" for number in range(nodes)]
    common = {
        "cluster.name": f"threadseek-test-{peers[0]}",
        "network.host": "127.0.0.1",
        "discovery.seed_hosts": [f"127.0.0.1:{port}" for port in peers],
        "cluster.routing.allocation.disk.threshold_enabled": False,
    }
    if kind == "opensearch":
        common["cluster.initial_cluster_manager_nodes"] = names
    else:
        common |= {"cluster.initial_master_nodes": names, "xpack.security.enabled": False}
    java_options = [f"-Xms{heap}", f"-Xmx{heap}", *(QUICK_START if quick else [])]
    with ExitStack() as stack:
        cluster = []
        for name, port in zip(names, peers, strict=True):
            folder = Path(tempfile.mkdtemp(prefix=f"threadseek-{kind}-"))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            own = {"node.name": name, "http.port": free_port(), "transport.port": port}
            cluster.append(Node(kind, folder, common | own | (settings or {}), java_options))
            stack.callback(cluster[-1].kill)
            cluster[-1].start()
        for node in cluster:
            node.wait_until_ready(nodes)
        yield cluster


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--server", action="append", choices=VERSIONS, help="default: one of each product")
    parser.add_argument(
        "--full-speed", action="store_true", help="a 2 GB heap and Java's optimising compiler"
    )
    parser.add_argument("command", nargs="+")
    arguments = parser.parse_args()
    options = {"heap": "2g", "quick": False} if arguments.full_speed else {}
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with ExitStack() as stack:
        addresses = {}
        for kind in arguments.server or ["elasticsearch", "opensearch"]:
            try:
                (node,) = stack.enter_context(running(kind, **options))
            except ServerUnavailableError as error:
                return f"Cannot run {kind}: {error}"
            print(f"{product_of(kind)} {VERSIONS[kind]} is at {node.url}", file=sys.stderr)
            addresses[address_variable(kind)] = node.url
        if len(addresses) == 1:
            addresses["THREADSEEK_ELASTICSEARCH_URL"] = node.url
        return subprocess.run(arguments.command, env=os.environ | addresses).returncode


if __name__ == "__main__":
    sys.exit(main())
