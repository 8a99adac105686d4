"""One suite for the embedded engine and the real servers, against a plain Python oracle."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.indexer.engines import engine_oracle as oracle
from tests.indexer.engines.engine_oracle import WORDS, assert_agrees
from threadseek.forum.errors import IndexUnusableError
from threadseek.indexer.engine import WeightedTerms
from threadseek.indexer.engines.choice import open_engine
from threadseek.indexer.schema.conditions import UNCONDITIONAL, Conditions
from threadseek.indexer.schema.records import one_thread

FORUM = oracle.random_forum(seed=1, size=150)
SMALL = FORUM[:40]
NO_TERMS = np.zeros(0, np.int64)


@pytest.fixture(scope="module")
def index(module_engine_settings):
    oracle.rebuild(open_engine(module_engine_settings), FORUM)
    return open_engine(module_engine_settings).open()


@pytest.fixture
def engine(engine_settings):
    engine = open_engine(engine_settings)
    oracle.rebuild(engine, SMALL)
    return engine


def test_random_queries_filters_phrases_and_counts(index):
    assert_agrees(index, FORUM, trials=200)


def test_the_random_conditions_both_pass_and_refuse():
    rng = random.Random(0)
    passing = [len(oracle.matching(FORUM, [], oracle.random_conditions(rng, FORUM))) for _ in range(100)]
    assert sum(0 < count < len(FORUM) for count in passing) > 50


def test_a_phrase_may_repeat_a_word(index):
    for length in (2, 3):
        conditions = Conditions(required=((WORDS[0],) * length,))
        assert index.count(NO_TERMS, conditions) == oracle.count(oracle.matching(FORUM, [], conditions))


def test_the_highest_score_is_exact(index):
    query = WeightedTerms(np.array(WORDS[:2]), np.array([255, 1]))
    assert oracle.scored(index.top_posts(query, 50)) == oracle.top_posts(FORUM, query, 50)


def test_a_query_without_terms_finds_nothing(index):
    query = WeightedTerms(NO_TERMS, NO_TERMS, prior_weight=3)
    assert index.top_threads(query, UNCONDITIONAL, 10).ids() == index.top_posts(query, 10).ids() == []


def test_candidates_carry_their_records(index):
    found = index.top_threads(WeightedTerms(np.array(WORDS[:1]), np.array([1])), UNCONDITIONAL, 20)
    threads = {thread.id: thread for thread in FORUM}
    assert len(found) == 20
    for name, part, row in zip(found.ids(), found.parts, found.rows, strict=True):
        stored, made = one_thread(found.records[part], row), oracle.as_records([threads[name]])
        assert [array.tolist() for array in stored] == [array.tolist() for array in made]


def test_documents_come_in_the_order_asked(index):
    first, second = FORUM[:2]
    found = index.documents([second.key, 12345, first.key, second.key])
    assert found == [second.document, None, first.document, second.document]
    assert index.documents([]) == []


def test_the_manifest_and_statistics_are_published(index):
    assert index.manifest == oracle.manifest_of(FORUM, index.manifest.generation)
    assert index.statistics.arrays["marker"].tolist() == list(range(len(FORUM)))


def test_no_index_asks_for_a_rebuild_and_an_empty_one_answers(engine_settings):
    engine = open_engine(engine_settings)
    with pytest.raises(IndexUnusableError, match="threadseek reindex"):
        engine.open()
    oracle.rebuild(engine, [])
    assert engine.open().count(NO_TERMS, UNCONDITIONAL).total == len(engine.open().everything()) == 0
    assert len(engine.open().top_threads(oracle.random_query(random.Random(0)), UNCONDITIONAL, 5)) == 0


def test_updates_reach_a_reader_that_stays_open(engine, engine_settings):
    reader, threads = open_engine(engine_settings), SMALL
    for seed in range(2):
        assert_agrees(reader.open(), threads)
        before, threads = threads, oracle.changed(threads, seed)
        oracle.update(engine, before, threads)
    assert_agrees(reader.open(), threads)
    assert reader.open().manifest.revision == 3
    reader.verify()


def test_an_interrupted_write_changes_nothing_and_can_be_repeated(engine, engine_settings, monkeypatch):
    def interrupted(batches):
        yield from batches
        raise KeyboardInterrupt

    monkeypatch.setattr("threadseek.indexer.engines.cluster.writer.BULK_BYTES", 5_000)
    abandoned, wanted = oracle.changed(SMALL, seed=5), oracle.changed(SMALL, seed=6)
    with pytest.raises(KeyboardInterrupt):
        oracle.rebuild(engine, abandoned, interrupted(oracle.as_batches(abandoned)))
    with pytest.raises(KeyboardInterrupt):
        oracle.update(engine, SMALL, abandoned, interrupted)
    assert_agrees(open_engine(engine_settings).open(), SMALL)
    oracle.update(engine, SMALL, wanted)
    assert_agrees(open_engine(engine_settings).open(), wanted)


def test_searches_during_writes_see_one_whole_state(engine, engine_settings):
    states = [SMALL, oracle.changed(SMALL, seed=1), FORUM[40:90]]
    query = WeightedTerms(np.array(WORDS[:6]), np.arange(1, 7))
    expected = [oracle.top_posts(threads, query, 1000) for threads in states]
    reader, finished = open_engine(engine_settings), threading.Event()

    def search():
        while not finished.wait(0.01):
            assert oracle.scored(reader.open().top_posts(query, 1000)) in expected

    assert oracle.scored(reader.open().top_posts(query, 1000)) == expected[0]
    with ThreadPoolExecutor() as pool:
        searches = [pool.submit(search) for _ in range(2)]
        try:
            oracle.update(engine, states[0], states[1])
            oracle.rebuild(engine, states[2])
        finally:
            finished.set()
    for finished_search in searches:
        finished_search.result()
    assert_agrees(reader.open(), states[2])
