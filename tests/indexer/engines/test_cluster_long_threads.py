"""A cluster keeps the unchanged blocks of a long thread, and knows how many pieces it has."""

from urllib.parse import quote

import msgspec
import pytest

from tests.indexer.engines.cluster_proxy import server_of
from tests.search.forums import filler, imported, posts_of, thread, threads_of
from threadseek.forum.errors import IndexUnusableError
from threadseek.indexer.engines.choice import open_engine
from threadseek.indexer.engines.cluster.connection import Connection
from threadseek.indexer.engines.cluster.writer import Writer
from threadseek.pipeline import refresh_vectors, refresh_words

BLOCK = 10
REMARKS = [f"It is remark number w{n}x." for n in range(2, 67)]
LONG = thread("long", "Everything else", "Hello.", *REMARKS, parents=dict.fromkeys(range(2, 67), 1))


@pytest.fixture(autouse=True)
def small_and_hurried(monkeypatch):
    for name, value in {
        "engines.cluster.layout.BLOCK_POSTS": BLOCK,
        "engines.cluster.layout.PIECE_POSTS": BLOCK,
        "engines.cluster.layout.PIECE_BYTES": 1_000,
        "engines.cluster.writer.GRACE_SECONDS": 0,
        "engines.cluster.index.GRACE_SECONDS": 0,
        "engines.cluster.engine.LEASE_SECONDS": 0,
        "build.builder.LONG_THREAD_POSTS": 2 * BLOCK,
        "build.passes.LONG_THREAD_POSTS": 2 * BLOCK,
        "build.runs.RUN_POSTS": BLOCK,
        "build.runs.POSTS_AFTER": 2,
    }.items():
        monkeypatch.setattr(f"threadseek.indexer.{name}", value)


def readable(settings):
    with server_of(settings) as server:
        reply = server.get(f"/{settings.elasticsearch.index_prefix}-posts/_search?size=1000&q=thread_id:long")
    return sorted((hit["_source"]["post_id"], hit["_source"]["text"]) for hit in reply.json()["hits"]["hits"])


def test_a_reply_writes_only_the_last_blocks(cluster_settings, monkeypatch):
    imported(cluster_settings, filler(5) + LONG[:-1])
    written, bulk = [], Connection.bulk

    def noting(connection, actions):
        written.extend(msgspec.json.decode(action.lines.splitlines()[-1]) for action in actions)
        bulk(connection, actions)

    monkeypatch.setattr(Connection, "bulk", noting)
    searcher = imported(cluster_settings, LONG[-1:])
    assert sorted(fields["number"] for fields in written if "number" in fields) == list(range(60, 66))
    assert [len(fields["posts"]) for fields in written if "posts" in fields] == [6]
    for number in (5, 35, 66):
        assert posts_of(searcher.search(f'"number w{number}x"')) == [f"long.{number}"]
    assert readable(cluster_settings) == sorted((post.post_id, post.body) for post in LONG)


def test_an_edited_block_goes_even_before_the_writer_has_tidied_up(cluster_settings, monkeypatch):
    imported(cluster_settings, filler(5) + LONG)
    posts = [*LONG[:34], msgspec.structs.replace(LONG[34], body="A zeppelin."), *LONG[35:]]
    with monkeypatch.context() as patch:
        patch.setattr(Writer, "tidy", lambda *_: None)
        searcher = imported(cluster_settings, posts)
    for _ in range(2):
        assert posts_of(searcher.search('"a zeppelin"')) == ["long.35"]
        assert threads_of(searcher.search('"number w5x"')) == ["long"]
        assert not searcher.search('"number w35x"').hits
        open_engine(cluster_settings).verify()
        refresh_words(cluster_settings)
    assert readable(cluster_settings) == sorted((post.post_id, post.body) for post in posts)


@pytest.mark.parametrize(("kind", "piece"), [("threads", 1), ("threads", -2), ("vectors", 1)])
def test_a_lost_piece_is_noticed_and_made_again(cluster_settings, monkeypatch, kind, piece):
    monkeypatch.setattr("threadseek.indexer.engines.cluster.layout.PIECE_BYTES", 400)
    for posts in (LONG[:-1], LONG[-1:]):
        imported(cluster_settings, posts)
        refresh_vectors(cluster_settings)
    (engine := open_engine(cluster_settings)).verify()
    index = getattr(engine.open(), f"{kind}_index")
    with server_of(cluster_settings) as server:
        (lost,) = server.get(f'/{index}/_search?q=piece:"{piece}"').json()["hits"]["hits"]
        server.delete(f"/{index}/_doc/{quote(lost['_id'])}?refresh")
    with pytest.raises(IndexUnusableError, match=f"{index} holds"):
        engine.verify()
    refresh_words(cluster_settings)
    open_engine(cluster_settings).verify()
