"""Judgments derived from links, and training on them."""

import pytest

from tests.app.commands import invoke, invoke_json
from tests.evaluation.search.linked_forum import linked_forum
from tests.search.forums import filler, imported, thread
from threadseek.evaluation.search import experiment as relevance
from threadseek.evaluation.search.judged import Judged
from threadseek.forum.settings import Settings
from threadseek.search.searcher import Searcher

SELF_LINK = thread(
    "own", "Mine", "As https://shed.example/t/guide/1000 says.", "See https://shed.example/t/guide/1000"
)
NEWER = thread("early", "Early", "Why?", "Later: https://shed.example/t/guide/1001", date="2019-01-01")


@pytest.fixture
def settings(tmp_path):
    settings = Settings(data=str(tmp_path / "data"))
    imported(settings, [*filler(20), *linked_forum(25), *SELF_LINK, *NEWER])
    return settings


def test_a_question_answered_with_a_link_to_an_older_thread_is_a_query(settings, tmp_path):
    assert "25" in invoke(settings.data, "evaluate", "search", "--write", tmp_path / "trec")
    lines = {
        name: (tmp_path / "trec" / name).read_text().splitlines()
        for name in ("queries.tsv", "threads.qrels", "posts.qrels")
    }
    assert [len(found) for found in lines.values()] == [25, 25, 25]
    assert [found[0] for found in lines.values()] == [
        "ask0\talpha0 beta0",
        "ask0 0 1000 1",
        "ask0 0 1000.2 1",
    ]


def test_the_asking_thread_and_its_link_do_not_reach_the_results(settings):
    searcher = Searcher(settings)
    assert {hit.thread_id for hit in searcher.search("giveaway3").hits} == {"ask3", "1003"}
    with relevance.prepare(settings, searcher.engine, relevance.Task()) as prepared:
        assert sorted(prepared.judged.run()["ask3"]) == ["1003", "decoy3"]
        assert Judged(prepared.judged.index, {"q": "giveaway3"}, {}, "threads").run() == {"q": []}


def test_too_few_links_is_said(tmp_path):
    imported(Settings(data=str(tmp_path / "data")), linked_forum(2))
    assert "Too few links" in invoke(tmp_path / "data", "evaluate", "search", fails=True)


def test_training_keeps_a_model_only_if_held_out_queries_gain(settings):
    first = invoke_json(settings.data, "train", "search")
    assert first["kept"]
    assert first["tuned_map"] > first["current_map"]
    model = (settings.models_folder / "search.json").read_bytes()
    assert not invoke_json(settings.data, "train", "search")["kept"]
    assert (settings.models_folder / "search.json").read_bytes() == model
    assert invoke_json(settings.data, "status")["in_sync"]


def test_queries_that_share_a_thread_share_a_fold(settings):
    qrels = {
        f"q{number}": {str(1000 + number // 2): 1, str(1020): int(number in (0, 9))} for number in range(20)
    }
    folds = Judged(Searcher(settings).engine.open(), dict.fromkeys(qrels, "x"), qrels, "threads").folds()
    assert (len(folds), sum(map(len, folds))) == (5, 20)
    assert any(fold >= {"q0", "q1", "q8", "q9"} for fold in folds)
