"""What an operator can read in the cluster, and what nobody may."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from tests.indexer.engines.cluster_proxy import server_of
from tests.search.forums import thread, write
from threadseek.cli.main import cli
from threadseek.demo.sandbox import POSTS
from threadseek.forum.archive.corrections import Correction
from threadseek.forum.archive.curating import correct
from threadseek.forum.archive.ingest import ingest
from threadseek.forum.archive.removal import remove
from threadseek.indexer.engines.cluster.writer import Writer
from threadseek.pipeline import refresh_words
from threadseek.search.searcher import Searcher

MANUAL = Path(__file__).parents[3] / "docs" / "deployment.md"
NEWS = thread("new", "Zanzibar", "Is it sunny in Zanzibar?", "Bring a parasol.")


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    for name in ("writer.GRACE_SECONDS", "engine.LEASE_SECONDS"):
        monkeypatch.setattr(f"threadseek.indexer.engines.cluster.{name}", 0)


def imported(settings, source=POSTS):
    ingest(settings, [str(source)])
    refresh_words(settings)
    return settings


def hits(settings, query="", body=None, suffix="-posts"):
    with server_of(settings) as server:
        path = f"/{settings.elasticsearch.index_prefix}{suffix}/_search?size=1000&{query}"
        return server.post(path, json=body).json()["hits"]["hits"]


def test_posts_are_readable_and_the_manuals_request_ranks_as_we_do(cluster_settings):
    searcher = Searcher(imported(cluster_settings))
    snapshot = searcher.snapshot()
    shown = {hit["_source"]["post_id"]: hit["_source"] for hit in hits(cluster_settings)}
    assert len(shown) == snapshot.index.manifest.posts
    page = searcher.thread("101")
    for post in page.posts:
        expected = {"thread_id": "101", "title": page.title, "forum": page.forum, "state": page.state}
        expected |= {"text": post.body, "author": post.author, "created_at": post.created_at}
        expected |= {"parent_id": post.parent_id, "is_answer": post.post_id == page.answer_id}
        assert {name: shown[post.post_id].get(name) for name in expected} == expected
    assert 0 < len(hits(cluster_settings, "q=valve", suffix="*")) < len(shown)

    requests = re.findall(r"POST /threadseek-posts/_search\n(.+?)\n\n", MANUAL.read_text(), re.DOTALL)
    request = dict(zip(["elasticsearch", "opensearch"], requests, strict=True))[searcher.engine.name]
    ranked = hits(cluster_settings, body=json.loads(request))
    ours = snapshot.index.top_posts(snapshot.words("valve leak").weighted(), 1000)
    scores = {hit["_source"]["post_id"]: hit["_score"] for hit in ranked}
    assert scores == dict(zip(ours.ids(), ours.scores.tolist(), strict=True))
    best = ranked[0]["_source"]["language_model"]
    assert ranked[0]["_score"] == best["valve"] + best["leak"]


def test_the_alias_follows_updates_corrections_and_removals(cluster_settings, tmp_path, monkeypatch):
    imported(imported(cluster_settings), write(tmp_path / "news.jsonl", NEWS))
    (reply,) = hits(cluster_settings, "q=parasol")
    assert {"parasol", "zanzibar"} < set(reply["_source"]["language_model"])
    assert Searcher(cluster_settings).search("parasol").total == 1

    remove(cluster_settings, posts=["new.2"])
    refresh_words(cluster_settings)
    assert "parasol" not in str(hits(cluster_settings, suffix="*"))

    monkeypatch.setattr("threadseek.pipeline.QUICK_REBUILD_POSTS", 0)
    correct(cluster_settings, Correction("hide", "new"))

    def dying(writer, index, query):
        if "thread" in str(query):  # it is about to delete what the update replaced
            raise KeyboardInterrupt

    monkeypatch.setattr(Writer, "_delete", dying)
    with pytest.raises(KeyboardInterrupt):
        refresh_words(cluster_settings)
    assert "anzibar" in str(hits(cluster_settings, suffix="-*-posts"))
    assert "anzibar" not in str(hits(cluster_settings))


def test_explain_prints_a_request_that_can_be_sent_again(cluster_settings, tmp_path):
    cluster = imported(cluster_settings, write(tmp_path / "posts.jsonl", NEWS)).elasticsearch
    environment = {"THREADSEEK_DATA": cluster_settings.data, "THREADSEEK_ELASTICSEARCH_URL": cluster.url}
    environment["THREADSEEK_ELASTICSEARCH_INDEX_PREFIX"] = cluster.index_prefix
    result = CliRunner().invoke(cli, ["search", "parasol", "--explain", "--json"], env=environment)
    assert json.loads(result.stdout)["total"] == 1
    path, body = re.findall(r"POST (.+)\n(.+)", result.stderr)[0]
    assert "parasol" in body
    with server_of(cluster_settings) as server:
        assert len(server.post(path, json=json.loads(body)).json()["hits"]["hits"]) == 1


def test_nothing_of_a_private_archive_is_readable(cluster_settings, tmp_path):
    source = write(tmp_path / "news.jsonl", NEWS)
    assert hits(imported(cluster_settings, source), "q=parasol")
    members = replace(cluster_settings, importing=replace(cluster_settings.importing, read_as="member"))
    assert Searcher(imported(members, source)).search("parasol").total == 1
    assert not any(any(hit.get("_source", {}).values()) for hit in hits(members, suffix="*"))
    with server_of(members) as server:
        prefix = members.elasticsearch.index_prefix
        assert f'"{prefix}-posts"' not in server.get(f"/{prefix}*/_alias").text
