"""Addresses, credentials and certificates, through a TLS proxy in front of the real servers."""

import shutil
import traceback
from base64 import b64encode

import httpx
import pytest

from tests.conftest import SERVERS
from tests.indexer.engines import engine_oracle as oracle
from tests.indexer.engines.cluster_proxy import configured, make_certificate, proxy
from tests.servers import free_port
from threadseek.forum.errors import EngineError, IndexUnusableError
from threadseek.forum.settings import ClusterSettings, Settings
from threadseek.indexer.engines.choice import open_engine

FORUM = oracle.random_forum(seed=2, size=10)
SECRET = "s3cr:t/é@"
BASIC = "Basic " + b64encode(f"ann:{SECRET}".encode()).decode()
KEY = b64encode(b"key-id:s3cr").decode()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("`openssl` is needed to make a certificate")
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module", params=SERVERS)
def built(request, server_pool, tmp_path_factory):
    with server_pool.settings(request.param, tmp_path_factory.mktemp("data")) as settings:
        oracle.rebuild(open_engine(settings), FORUM)
        yield settings


def failure(settings):
    """The message of the error that opening gives, once it is known that nothing shows a secret."""
    with pytest.raises(EngineError) as raised:
        open_engine(settings).open()
    shown = "".join(traceback.format_exception(raised.value)) + repr(settings)
    assert not any(secret in shown for secret in ("s3cr", KEY, BASIC))
    assert not isinstance(raised.value, IndexUnusableError), "a rebuild would not help"
    return str(raised.value)


@pytest.mark.parametrize(
    ("demanded", "given", "user_in_address"),
    [
        (f"ApiKey {KEY}", {"api_key": f"{KEY}\n"}, ""),
        (f"ApiKey {KEY}", {"api_key": "key-id:s3cr"}, ""),
        (BASIC, {"username": "ann", "password": SECRET}, ""),
        (BASIC, {}, "ann:s3cr%3At%2F%C3%A9%40@"),
    ],
    ids=["encoded key", "id and key", "password", "password in the address"],
)
def test_credentials_over_tls(built, certificate, demanded, given, user_in_address):
    with proxy(built.elasticsearch.url, certificate=certificate, authorization=demanded) as url:
        url = url.replace("//", f"//{user_in_address}")
        engine = open_engine(configured(built, url=f"{url}/", ca_certs=str(certificate[0]), **given))
        if given.get("password"):
            oracle.rebuild(engine, FORUM)
        oracle.assert_agrees(engine.open(), FORUM, trials=1)


@pytest.mark.parametrize("given", [{}, {"api_key": KEY}, {"username": "bo", "password": SECRET}])
def test_wrong_credentials_are_named_but_not_shown(built, certificate, given):
    with proxy(built.elasticsearch.url, certificate=certificate, authorization=BASIC) as url:
        settings = configured(built, url=url, ca_certs=str(certificate[0]), **given)
        assert "did not accept the credentials" in failure(settings)


def test_a_certificate_must_be_trusted_and_for_that_host(built, certificate):
    with proxy(built.elasticsearch.url, certificate=certificate) as url:
        assert "CERTIFICATE_VERIFY_FAILED" in failure(configured(built, url=url))
        elsewhere = configured(built, url=url.replace("127.0.0.1", "localhost"), ca_certs=str(certificate[0]))
        assert "mismatch" in failure(elsewhere)


def test_a_node_that_is_down_is_passed_over(built):
    url = f"http://127.0.0.1:{free_port()}, {built.elasticsearch.url}"
    oracle.assert_agrees(open_engine(configured(built, url=url)).open(), FORUM)


def test_a_cluster_that_is_down_is_an_error_and_no_other_engine_steps_in(tmp_path):
    oracle.rebuild(open_engine(Settings(data=str(tmp_path))), FORUM)
    port = free_port()
    settings = Settings(
        data=str(tmp_path), elasticsearch=ClusterSettings(url=f"http://ann:s3cr@127.0.0.1:{port}")
    )
    assert f"cluster at http://127.0.0.1:{port} cannot be reached" in failure(settings)


@pytest.mark.parametrize("reply", [{"html": "<p>Hello</p>"}, {"json": {"hello": 1}}, {"json": [1]}])
def test_another_kind_of_server_is_told_apart(tmp_path, reply):
    with proxy("", lambda path, forward: httpx.Response(200, **reply)) as url:
        settings = Settings(data=str(tmp_path), elasticsearch=ClusterSettings(url=url))
        assert "neither Elasticsearch" in failure(settings)


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"url": "127.0.0.1:9"}, "elasticsearch.url"),
        ({"url": "http://ann:s3cr/t@127.0.0.1:9"}, "elasticsearch.url"),
        ({"url": "http://127.0.0.1:9,https://127.0.0.1:9"}, "elasticsearch.url"),
        ({"index_prefix": "My Forum"}, "elasticsearch.index_prefix"),
        ({"index_prefix": "*"}, "elasticsearch.index_prefix"),
        ({"api_key": KEY, "username": "ann"}, "not both"),
        ({"api_key": "s3cr\nt"}, "elasticsearch.api_key"),
        ({"password": SECRET}, "elasticsearch.username"),
        ({"url": "https://127.0.0.1:9", "ca_certs": "absent.pem"}, "absent.pem"),
    ],
)
def test_a_mistaken_setting_is_named_before_anything_is_sent(given, named):
    with pytest.raises(EngineError, match=named) as raised:
        open_engine(Settings(elasticsearch=ClusterSettings(**{"url": "http://127.0.0.1:9"} | given)))
    assert "s3cr" not in str(raised.value)
