import http.client
import json
import os
import signal
import socket
import subprocess
import sys
from urllib.parse import quote, urlsplit

import httpx
import pytest
from click.testing import CliRunner
from selectolax.lexbor import LexborHTMLParser as Html

from tests.search.web.processes import eventually, served
from threadseek.cli.main import cli
from threadseek.demo.sandbox import EVALUATIONS, POSTS
from threadseek.forum.archive.lock import writer_lock
from threadseek.forum.settings import Settings, load_settings
from threadseek.writing import import_and_index

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


def get(address):
    return httpx.get(address, timeout=120, trust_env=False)


def is_closed(address):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(address).port)) != 0


def post(number, body):
    return (
        json.dumps({"thread_id": f"{number}", "post_id": f"{number}", "title": "Kilns", "body": body}) + "\n"
    )


def test_the_demo_has_its_reports_ignores_the_users_data_and_leaves_nothing_behind(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        variables = {
            "TMPDIR": scratch,
            "THREADSEEK_DATA": tmp_path / "mine",
            "THREADSEEK_ELASTICSEARCH_URL": f"http://127.0.0.1:{unused.getsockname()[1]}",
        }
        with served(tmp_path, "--demo", **variables) as (process, address):
            assert "made up" in get(address).text
            assert get(f"{address}/api/search?q=E-4012").json()["total"] == 2
            log = tmp_path / "serve.log"
            eventually(
                lambda: (
                    len(Html(get(f"{address}/evaluation").text).css(".rows a")) == len(EVALUATIONS)
                    or "failed" in log.read_text()
                )
            )
            os.killpg(process.pid, signal.SIGINT)  # as a terminal sends Ctrl-C
            assert process.wait() == 0
    assert "Traceback" not in log.read_text() and "failed" not in log.read_text()
    assert is_closed(address)
    assert {path.name for path in tmp_path.rglob("*")} == {"scratch", "serve.log"}


def test_refresh_follows_the_source_and_survives_a_bad_one(tmp_path):
    source = tmp_path / "posts.jsonl"
    source.write_text(post(1, "Cone six"))
    with served(tmp_path, source, "--refresh", "1s") as (process, address):
        source.write_text(post(1, "Cone six") + "{broken\n")
        eventually(lambda: "line 2" in (tmp_path / "serve.log").read_text())
        assert get(f"{address}/api/search?q=cone").json()["total"] == 1
        source.write_text(post(1, "Cone six") + post(2, "Cone ten"))
        eventually(lambda: get(f"{address}/api/search?q=cone").json()["total"] == 2)
        process.terminate()
        assert process.wait() == 0
    assert is_closed(address)


def test_an_archive_is_served_beside_a_writer_and_a_killed_server_frees_its_port(site_settings, tmp_path):
    with (
        writer_lock(site_settings),
        served(tmp_path, THREADSEEK_DATA=site_settings.data) as (process, address),
    ):
        assert get(f"{address}/healthz").json() == {"status": "ok"}
        connection = http.client.HTTPConnection(urlsplit(address).netloc)  # httpx refuses so long an address
        for characters, status in ((20_000, 200), (20_001, 400)):
            connection.request("GET", "/api/ask?q=" + quote("印" * characters))
            response = connection.getresponse()
            assert (response.status, response.read()[:1]) == (status, b"{")
        connection.close()
        process.kill()
        eventually(lambda: is_closed(address))


def test_a_whole_index_is_served_where_nothing_can_be_written(tmp_path):
    (source := tmp_path / "posts.jsonl").write_text(post(1, "Cone six"))
    import_and_index(Settings(data=str(tmp_path / "data")), [str(source)])
    (tmp_path / "data/writer.lock").unlink(missing_ok=True)
    (tmp_path / "data/writer.lock").mkdir()  # stops root too, as permissions would not
    with served(tmp_path, source, THREADSEEK_DATA=tmp_path / "data") as (_, address):
        assert get(f"{address}/api/search?q=cone").json()["total"] == 1
    assert "as it is" in (tmp_path / "serve.log").read_text()


def test_a_clusters_address_is_enough_to_serve_every_page(cluster_settings, tmp_path):
    import_and_index(cluster_settings, [str(POSTS)])
    (elsewhere := tmp_path / "elsewhere").mkdir()
    variables = {
        "THREADSEEK_ELASTICSEARCH_URL": cluster_settings.elasticsearch.url,
        "THREADSEEK_ELASTICSEARCH_INDEX_PREFIX": cluster_settings.elasticsearch.index_prefix,
    }
    with served(elsewhere, **variables) as (_, address):
        for path in ("/search?q=mqtt", "/ask?q=mqtt+disconnects", "/t/115", "/unanswered", "/feed.atom"):
            assert "mqtt" in get(address + path).raise_for_status().text.lower()
        assert "Recently solved" in get(address).text
    assert [path.name for path in elsewhere.iterdir()] == ["serve.log"]


def test_waitress_serves_the_same_site(site_settings):
    script = (
        "import sys; from threadseek.forum.settings import Settings, SiteSettings\n"
        "from threadseek import server\n"
        "from threadseek.search.web.app import create_app\n"
        "listener = server.listen(SiteSettings(port=0))\n"
        "announce = lambda: print(listener.getsockname()[1], flush=True)\n"
        "server.run_waitress(lambda: create_app(Settings(data=sys.argv[1])), listener, 1, announce)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, site_settings.data], stdout=subprocess.PIPE
    ) as process:
        try:
            assert "Hub won" in get(f"http://127.0.0.1:{int(process.stdout.readline())}/t/102").text
        finally:
            process.terminate()


def test_a_busy_port_is_reported_before_anything_is_imported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = CliRunner().invoke(cli, ["serve", str(POSTS), "--port", str(busy.getsockname()[1])])
    assert result.exit_code == 1 and "is in use" in result.stderr
    assert not load_settings().data_folder.exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "no archive"),
        (["--demo", "posts.jsonl"], "no SOURCE"),
        (["--refresh", "15m"], "need a SOURCE"),
        (["posts.jsonl", "--refresh", "15"], "with its unit"),
    ],
)
def test_mistakes_are_explained(tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(cli, ["serve", "--port", "0", *arguments])
    assert result.exit_code and words in result.stderr
