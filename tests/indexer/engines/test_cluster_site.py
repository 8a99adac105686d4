"""The demo forum on a real server, from import to pages."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from benchmarks import server_peer
from tests.indexer.engines.cluster_proxy import configured, indices, server_of
from tests.servers import free_port
from threadseek.demo.sandbox import POSTS
from threadseek.forum.archive.ingest import ingest
from threadseek.forum.archive.removal import remove
from threadseek.forum.errors import EngineError
from threadseek.forum.importers.post_file import read_posts
from threadseek.forum.settings import Settings
from threadseek.pipeline import refresh_index
from threadseek.search.searcher import Searcher
from threadseek.search.web.app import create_app
from threadseek.status import read_status

PAGES = [
    "/",
    "/search?q=valve+leak",
    "/search?q=%22the+hub%22+-wifi+after:2023&sort=newest",
    "/ask?q=why+does+my+valve+leak",
    "/t/101",
    "/unanswered",
    "/feed.atom?q=hub",
    "/suggestions.json?q=val",
    "/api/search?q=sensr",
    "/api/ask?q=hub+wifi",
    "/api/threads/101",
    "/healthz",
]


def imported(settings, source=POSTS):
    ingest(settings, [str(source)])
    refresh_index(settings)
    return settings


@pytest.fixture(scope="module")
def embedded_site(tmp_path_factory):
    return create_app(imported(Settings(data=str(tmp_path_factory.mktemp("embedded"))))).test_client()


def test_a_web_server_with_no_archive_serves_every_page(
    cluster_settings, embedded_site, tmp_path, monkeypatch
):
    monkeypatch.setattr("threadseek.indexer.engines.cluster.writer.CHUNK_BYTES", 20_000)
    monkeypatch.setattr("threadseek.indexer.engines.cluster.layout.PIECE_BYTES", 2_000)
    bare = replace(imported(cluster_settings), data=str(tmp_path / "none"))
    site = create_app(bare).test_client()
    for page in PAGES:
        served = site.get(page)
        assert served.status_code == 200, page
        if page not in ("/", "/healthz"):  # which may name the engine
            assert served.text == embedded_site.get(page).text, page
    assert read_status(bare).in_sync
    assert not Path(bare.data).exists()


def test_the_index_catches_up_and_a_removal_leaves_no_old_index(cluster_settings, tmp_path):
    searcher = Searcher(imported(cluster_settings))
    first_indices, news = indices(cluster_settings), tmp_path / "news.jsonl"
    news.write_text(json.dumps({"thread_id": "101", "post_id": "late", "body": "Zanzibar greetings"}))
    down = configured(cluster_settings, url=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(EngineError, match="cannot be reached"):
        imported(down, news)
    assert create_app(down).test_client().get("/healthz").status_code == 503
    assert not read_status(cluster_settings).in_sync

    refresh_index(cluster_settings)
    assert [hit.post_id for hit in searcher.search("zanzibar").hits] == ["late"]
    assert indices(cluster_settings) == first_indices

    remove(cluster_settings, posts=["late"])
    refresh_index(cluster_settings)
    assert searcher.search("zanzibar").hits == []
    assert read_status(cluster_settings).in_sync
    assert not set(first_indices) & set(indices(cluster_settings))


def test_the_plain_index_of_the_benchmarks_answers(cluster_settings, monkeypatch):
    monkeypatch.setattr(server_peer, "FEWEST_REQUESTS", 0)
    with server_peer.plain_index(imported(cluster_settings), read_posts(POSTS)) as plain:
        medians = server_peer.median_milliseconds(cluster_settings, plain, ["valve leak", "?"])
        with server_of(cluster_settings) as server:
            hits = server.post(plain.search_url, json=plain.snippet_request("valve")).json()["hits"]["hits"]
    assert {server_peer.PLAIN, server_peer.OURS} < set(medians)
    assert len({hit["_source"]["thread_id"] for hit in hits}) == len(hits) > 1
    assert all("<em>" in hit["highlight"]["text"][0] for hit in hits)
