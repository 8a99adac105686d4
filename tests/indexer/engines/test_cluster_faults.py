"""What can go wrong with a cluster, on the real servers."""

import itertools
import threading

import httpx
import msgspec
import numpy as np
import pytest

from tests.conftest import SERVERS
from tests.indexer.engines import engine_oracle as oracle
from tests.indexer.engines.cluster_proxy import configured, indices, proxy, server_of
from tests.indexer.engines.engine_oracle import assert_agrees
from threadseek.forum.errors import EngineError, IndexUnusableError, QueryError
from threadseek.indexer.engine import WeightedTerms, statistics_file
from threadseek.indexer.engines.choice import open_engine
from threadseek.indexer.engines.cluster.connection import Connection
from threadseek.indexer.engines.cluster.layout import THREADS, Names, index_definition
from threadseek.indexer.schema.conditions import UNCONDITIONAL

FORUM = oracle.random_forum(seed=3, size=20)
CHANGED = oracle.changed(FORUM, seed=4)
QUERY = WeightedTerms(np.array(oracle.WORDS[:3]), np.array([1, 2, 3]))


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    """No reader runs beside the writers here, so nobody needs time to notice a new state."""
    for name in ("writer.GRACE_SECONDS", "index.GRACE_SECONDS", "engine.LEASE_SECONDS"):
        monkeypatch.setattr(f"threadseek.indexer.engines.cluster.{name}", 0)


@pytest.fixture
def engine(cluster_settings):
    engine = open_engine(cluster_settings)
    oracle.rebuild(engine, FORUM)
    return engine


def assert_nothing_else_is_stored(settings, threads):
    posts = sum(len(thread.posts) for thread in threads)
    with server_of(settings) as server:
        query = {"query": {"exists": {"field": "thread"}}}
        counts = [server.post(f"/{index}/_count", json=query).json()["count"] for index in indices(settings)]
    assert counts == [posts, len(threads)]


def test_three_shards_with_replicas_answer_as_one_does(cluster_settings):
    forum, settings = (
        oracle.random_forum(seed=1, size=150),
        configured(cluster_settings, shards=3, replicas=1),
    )
    engine = open_engine(settings)
    oracle.rebuild(engine, forum)
    oracle.update(engine, forum, forum := oracle.changed(forum, seed=1))
    assert_agrees(engine.open(), forum, trials=40)
    with server_of(settings) as server:
        assert len(server.get(f"/_cat/shards/{engine.open().threads_index}?format=json").json()) == 6


@pytest.mark.parametrize("write", ["update", "rebuild"])
def test_a_writer_killed_before_any_request_leaves_one_whole_state(
    engine, cluster_settings, monkeypatch, write
):
    request, threads, outcomes = Connection.request, FORUM, set()
    for allowed in itertools.count():
        wanted, writes = oracle.changed(threads[:12], seed=10 + allowed), itertools.count()

        def dying(connection, method, path, body=None, writes=writes, allowed=allowed):
            if method != "GET" and "_search" not in path and next(writes) >= allowed:
                raise Killed
            return request(connection, method, path, body)

        with monkeypatch.context() as patch:
            patch.setattr(Connection, "request", dying)
            try:
                oracle.update(engine, threads, wanted) if write == "update" else oracle.rebuild(
                    engine, wanted
                )
                break
            except Killed:
                pass
        index = open_engine(cluster_settings).open()
        published = index.documents([wanted[-1].key]) != [None]
        outcomes.add(published)
        threads = wanted if published else threads
        assert_agrees(index, threads, trials=1)
        engine.tidy()
        assert_nothing_else_is_stored(cluster_settings, threads)
    assert outcomes == {False, True}
    assert_agrees(engine.open(), wanted)
    assert_nothing_else_is_stored(cluster_settings, wanted)


@pytest.mark.parametrize("kind", SERVERS)
def test_the_server_is_killed_in_mid_bulk(server_pool, kind, tmp_path, monkeypatch):
    monkeypatch.setattr("threadseek.indexer.engines.cluster.writer.BULK_BYTES", 10_000)
    node, bulks, grown = server_pool.node(kind), itertools.count(), CHANGED + oracle.random_forum(8, 200)[50:]

    def killing(path, forward):
        if "_bulk" in path and next(bulks) == 8:
            node.kill()  # while the bulks sent beside this one are under way
        try:
            return forward()
        except httpx.TransportError:
            return None

    with server_pool.settings(kind, tmp_path, node.url) as settings, proxy(node.url, killing) as url:
        engine = open_engine(settings)
        oracle.rebuild(engine, FORUM)
        try:
            with pytest.raises(EngineError, match="cannot be reached"):
                oracle.update(open_engine(configured(settings, url=url, timeout_seconds=3)), FORUM, grown)
            with pytest.raises(EngineError, match="cannot be reached"):
                engine.open()
        finally:
            node.kill()
            node.start()
            node.wait_until_ready()
        assert_agrees(engine.open(), FORUM)
        oracle.update(engine, FORUM, CHANGED)
        assert_agrees(engine.open(), CHANGED)
        assert_nothing_else_is_stored(settings, CHANGED)


def test_items_refused_with_429_are_sent_again(engine, cluster_settings):
    """A server whose disk is nearly full sets this block, and answers 429 for each item."""
    block, refusals = f"/{engine.open().threads_index}/_settings", []

    def lifting(path, forward):
        reply = forward()
        if "_bulk" in path and b"429" in reply.content:
            refusals.append({next(iter(item.values()))["status"] for item in reply.json()["items"]})
            if len(refusals) == 3:
                server.put(block, json={"index.blocks.read_only_allow_delete": None})
        return reply

    with server_of(cluster_settings) as server, proxy(cluster_settings.elasticsearch.url, lifting) as url:
        server.put(block, json={"index.blocks.read_only_allow_delete": True})
        oracle.update(open_engine(configured(cluster_settings, url=url)), FORUM, CHANGED)
    assert refusals == [{201, 429}, {429}, {429}]
    assert_agrees(engine.open(), CHANGED)


def test_an_item_refused_for_good_stops_the_update(engine, cluster_settings):
    with server_of(cluster_settings) as server:
        server.put(f"/{engine.open().threads_index}/_settings", json={"index.blocks.write": True})
    with pytest.raises(EngineError, match=r"403.*cluster_block_exception.*of the thread"):
        oracle.update(engine, FORUM, CHANGED)
    assert_agrees(engine.open(), FORUM)


def test_every_request_may_meet_a_429_and_lose_its_reply(engine, cluster_settings, monkeypatch):
    monkeypatch.setattr("threadseek.indexer.engines.cluster.connection.FIRST_PAUSE_SECONDS", 0.001)
    turns = itertools.cycle(["busy", "lost", "answered"])

    def unreliable(path, forward):
        turn = next(turns)
        reply = httpx.Response(429, text="Too many requests") if turn == "busy" else forward()
        return None if turn == "lost" else reply

    with proxy(cluster_settings.elasticsearch.url, unreliable) as url:
        harassed = open_engine(configured(cluster_settings, url=url))
        oracle.rebuild(harassed, FORUM[:10])
        oracle.update(harassed, FORUM[:10], CHANGED)
        assert_agrees(harassed.open(), CHANGED, trials=1)
    assert_nothing_else_is_stored(cluster_settings, CHANGED)


def test_a_rebuild_that_comes_short_is_not_published(engine, cluster_settings):
    with pytest.raises(IndexUnusableError, match="holds 5 threads instead of"):
        oracle.rebuild(engine, CHANGED, oracle.as_batches(CHANGED[:5]))
    assert_agrees(engine.open(), FORUM)
    assert_nothing_else_is_stored(cluster_settings, FORUM)


def test_a_missing_shard_is_an_error_and_not_a_short_list(engine, cluster_settings):
    index, cluster = engine.open(), configured(cluster_settings, shards=2).elasticsearch
    names, path = Names(cluster.index_prefix, "a1"), f"/{index.threads_index}"
    halved = index_definition(names, index.manifest.generation, THREADS, engine.name, cluster)
    halved["settings"]["routing.allocation.total_shards_per_node"] = 1
    with server_of(cluster_settings) as server:
        server.delete(path)
        server.put(f"{path}?wait_for_active_shards=0", json=halved)
        server.get(f"/_cluster/health{path}?wait_for_active_shards=1")
        assert server.get(f"{path}/_search").json()["_shards"]["successful"] == 1
    with pytest.raises(EngineError, match="503"):
        index.top_threads(QUERY, UNCONDITIONAL, 10)


def test_a_late_or_timed_out_search_is_an_error(engine, cluster_settings):
    fault, finished = None, threading.Event()

    def faulty(path, forward):
        reply = forward()
        if fault == "late":
            finished.wait()
            return None
        product = {"x-elastic-product": reply.headers.get("x-elastic-product", "")}
        return httpx.Response(200, json=reply.json() | fault, headers=product) if fault else reply

    with proxy(cluster_settings.elasticsearch.url, faulty) as url:
        index = open_engine(configured(cluster_settings, url=url, timeout_seconds=1)).open()
        fault = {"timed_out": True}
        with pytest.raises(EngineError, match="only part of an answer"):
            index.top_posts(QUERY, 10)
        fault = "late"
        try:
            with pytest.raises(EngineError, match="timeout_seconds"):
                index.top_posts(QUERY, 10)
        finally:
            finished.set()


def test_a_reader_left_behind_answers_from_the_new_state(engine, cluster_settings):
    index = open_engine(cluster_settings).open()
    oracle.update(engine, FORUM, CHANGED)
    assert_agrees(index, CHANGED)
    oracle.rebuild(engine, FORUM[:5])
    assert_agrees(index, FORUM[:5])


@pytest.mark.parametrize("harm", ["thread", "post", "statistics", "state", "threads index", "format"])
def test_damage_is_noticed_and_a_rebuild_mends_it(engine, cluster_settings, harm):
    index, key = engine.open(), FORUM[0].key
    with server_of(cluster_settings) as server:
        if harm == "format":
            state = msgspec.to_builtins(index.state)
            state["manifest"]["format"] = 0
            content = msgspec.json.encode({"content": msgspec.json.encode(state)})
            server.put(f"/{index.posts_index}/_doc/state", json=msgspec.json.decode(content))
        else:
            server.delete(
                {
                    "thread": f"/{index.threads_index}/_doc/{key}.0?refresh",
                    "post": f"/{index.posts_index}/_doc/{key}.0.0?refresh",
                    "statistics": f"/{index.posts_index}/_doc/statistics.pack.0",
                    "state": f"/{index.posts_index}/_doc/state",
                    "threads index": f"/{index.threads_index}",
                }[harm]
            )
    with pytest.raises(IndexUnusableError, match="threadseek reindex"):
        engine.verify()
    with pytest.raises(IndexUnusableError, match="threadseek reindex"):
        open_engine(msgspec.structs.replace(cluster_settings, data=f"{cluster_settings.data}-none")).open()
    oracle.rebuild(engine, FORUM)
    engine.verify()
    assert_nothing_else_is_stored(cluster_settings, FORUM)


def test_an_update_refuses_damaged_local_statistics(engine):
    statistics_file(engine, engine.open().manifest.generation).write_bytes(b"damaged")
    with pytest.raises(IndexUnusableError, match="is damaged"):
        oracle.update(engine, FORUM, CHANGED)


def test_an_index_deleted_under_a_writer_is_not_made_anew(engine, cluster_settings):
    doomed = engine.open().threads_index

    def deleting(batches):
        with server_of(cluster_settings) as server:
            server.delete(f"/{doomed}")
        yield from batches

    with pytest.raises(EngineError):
        oracle.update(engine, FORUM, CHANGED, deleting)
    assert len(indices(cluster_settings)) == 1


def test_other_archives_and_other_peoples_indices_are_left_alone(engine, cluster_settings):
    index, prefix = engine.open(), cluster_settings.elasticsearch.index_prefix
    strangers = [f"{prefix}-a1-0123456789ab-posts", f"{index.threads_index}-copy"]
    with server_of(cluster_settings) as server:
        server.put(f"/{strangers[0]}")
        mark = server.get(f"/{index.threads_index}").json()[index.threads_index]["mappings"]["_meta"]
        server.put(f"/{strangers[1]}", json={"mappings": {"_meta": mark}})
    oracle.rebuild(open_engine(cluster_settings), FORUM[:3], archive_id="a12")
    oracle.rebuild(engine, CHANGED)
    assert set(strangers) < set(indices(cluster_settings))
    assert len(indices(cluster_settings)) == 6
    assert_agrees(open_engine(configured(cluster_settings, archive_id="a12")).open(), FORUM[:3])
    assert_agrees(open_engine(configured(cluster_settings, archive_id="a1")).open(), CHANGED)
    with pytest.raises(EngineError, match="archive_id to one of: a1, a12"):
        open_engine(cluster_settings).open()


def test_more_words_than_the_server_allows_is_the_querys_fault(server_pool, tmp_path):
    with server_pool.settings("opensearch", tmp_path) as settings:
        oracle.rebuild(engine := open_engine(settings), FORUM)
        with pytest.raises(QueryError, match="more words"):
            engine.open().count(np.arange(1_100), UNCONDITIONAL)


def test_threads_stored_in_pieces_answer_as_whole_ones_do(cluster_settings, monkeypatch):
    monkeypatch.setattr("threadseek.indexer.engines.cluster.layout.PIECE_BYTES", 150)
    monkeypatch.setattr("threadseek.indexer.engines.cluster.layout.PIECE_POSTS", 2)
    monkeypatch.setattr("threadseek.indexer.engines.cluster.layout.BLOCK_POSTS", 2)
    engine = open_engine(configured(cluster_settings, shards=2))
    oracle.rebuild(engine, FORUM)
    oracle.update(engine, FORUM, CHANGED)
    assert_agrees(engine.open(), CHANGED, trials=40)
    oracle.update(engine, CHANGED, [])
    assert_nothing_else_is_stored(cluster_settings, [])


def test_a_request_that_is_too_large_names_its_thread(cluster_settings):
    bulks = itertools.count()

    def refusing(path, forward):
        """The statistics and the words come first."""
        return httpx.Response(413) if "_bulk" in path and next(bulks) >= 2 else forward()

    with (
        proxy(cluster_settings.elasticsearch.url, refusing) as url,
        pytest.raises(EngineError, match=r"413.*of the thread 't0'"),
    ):
        oracle.rebuild(open_engine(configured(cluster_settings, url=url)), FORUM[:1])
