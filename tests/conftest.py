"""Settings for each engine. The servers are real: see tests/servers.py."""

import os
import secrets
import signal
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from tests import servers
from threadseek.forum.settings import ENVIRONMENT_PREFIX, ClusterSettings, Settings

SERVERS = ["elasticsearch", "opensearch"]
ENGINES = ["embedded", *SERVERS]


def pytest_configure():
    """No test may reach the archive or the cluster that the developer's shell points to."""
    for variable in [name for name in os.environ if name.startswith(ENVIRONMENT_PREFIX)]:
        del os.environ[variable]
    # Commands would each load the encoder. Tests of meaning pass their own settings, and get it.
    os.environ[f"{ENVIRONMENT_PREFIX}MEANING_MODEL"] = "none"
    # A shell starts a background job with Ctrl-C ignored, which the processes under test would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In parallel, one process takes all of a server's tests, so that it starts once. The rest go by file."""
    for item in items:
        chosen = item.callspec.params.values() if hasattr(item, "callspec") else ()
        kinds = [value for value in chosen if isinstance(value, str) and value in SERVERS]
        item.add_marker(pytest.mark.xdist_group(kinds[0] if kinds else item.nodeid.partition("::")[0]))


class ServerPool:
    """Starts each kind of server on first use, and keeps it for the session."""

    def __init__(self, stack):
        self._stack = stack
        self._started = {}

    def node(self, kind):
        """A server that this session started. A test that kills it must start it again."""
        if kind not in self._started:
            try:
                (self._started[kind],) = self._stack.enter_context(servers.running(kind))
            except servers.ServerUnavailableError as error:
                self._started[kind] = f"no {kind} server: {error}"
        if isinstance(self._started[kind], str):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(self._started[kind])
        return self._started[kind]

    def url(self, kind):
        return os.environ.get(servers.address_variable(kind)) or self.node(kind).url

    @contextmanager
    def settings(self, engine, folder, url=None):
        """A fresh data folder and, on a server, a fresh index prefix whose indices are dropped afterwards."""
        if engine == "embedded":
            yield Settings(data=str(folder))
            return
        cluster = ClusterSettings(url=url or self.url(engine), index_prefix=f"test{secrets.token_hex(4)}")
        yield Settings(data=str(folder), elasticsearch=cluster)
        with httpx.Client(base_url=cluster.url, trust_env=False, verify=False, timeout=60) as client:
            for index in client.get(f"/{cluster.index_prefix}*/_alias").raise_for_status().json():
                client.delete(f"/{index}").raise_for_status()


@pytest.fixture(scope="session")
def server_pool():
    with ExitStack() as stack:
        yield ServerPool(stack)


@pytest.fixture(params=ENGINES)
def engine_settings(request, server_pool, tmp_path):
    with server_pool.settings(request.param, tmp_path / "data") as settings:
        yield settings


@pytest.fixture(params=ENGINES, scope="module")
def module_engine_settings(request, server_pool, tmp_path_factory):
    with server_pool.settings(request.param, tmp_path_factory.mktemp("engine") / "data") as settings:
        yield settings


@pytest.fixture(params=SERVERS)
def cluster_settings(request, server_pool, tmp_path):
    with server_pool.settings(request.param, tmp_path / "data") as settings:
        yield settings
