"""What a model was fitted on is left out of an evaluation, or marked."""

import pytest
from msgspec import to_builtins

import threadseek
from tests.app.commands import DEMO
from threadseek.evaluation.page import as_html
from threadseek.evaluation.report import Estimate
from threadseek.evaluation.trec import read_queries
from threadseek.forum.importers.given_posts import read_threads
from threadseek.forum.settings import MeaningSettings, Settings
from threadseek.indexer.model import SEARCH, load_search_model
from threadseek.learning.model_file import Seen
from threadseek.recon.model import REPLIES

POSTS, JUDGED = DEMO / "posts.jsonl", {"queries": DEMO / "queries.tsv", "qrels": DEMO / "threads.qrels"}


@pytest.fixture
def settings(tmp_path):
    return Settings(data=str(tmp_path / "data"), meaning=MeaningSettings("none"))


def replies_after_seeing(count, settings, **options):
    threads = [each for each in read_threads(POSTS, settings.importing)[1] if each.posts[-1].parent_id]
    REPLIES.save_own(settings.models_folder, REPLIES.load(), Seen.of(threads[:count]))
    options = {"methods": ["first", "last", "paper"], "baseline": "first"} | options
    rest = [post for each in threads[count:] for post in each.posts]
    return threadseek.evaluate("replies", POSTS, settings=settings, **options), rest


def test_threads_that_a_model_has_seen_are_left_out_for_every_method(settings):
    report, rest = replies_after_seeing(4, settings)
    assert "4 of the 15 threads were training data for paper, and are left out" in report.summary
    alone = threadseek.evaluate(
        "replies", rest, methods=["last", "paper"], baseline="first", settings=settings
    )
    assert report.tables == alone.tables and "training" not in alone.summary


@pytest.mark.parametrize(("count", "keep_seen"), [(15, False), (12, False), (4, True)])
def test_otherwise_the_figures_are_marked_and_not_tested(settings, count, keep_seen):
    report, _ = replies_after_seeing(count, settings, keep_seen=keep_seen)
    assert "in 15 threads" in report.summary
    for table in report.tables:
        assert "training data" in table.note
        for name, *_ in table.rows:
            assert table[name, "paper"].training_data and table[name, "paper"].p_value is None
            assert not (isinstance(cell := table[name, "last"], Estimate) and cell.training_data)
    assert report.tables[0]["edge accuracy", "last"].p_value is not None
    assert "†" in str(report.tables[0]) and "paper (training data)" in as_html(report)
    assert to_builtins(report)["tables"][0]["rows"][0][3]["training_data"]


def test_nothing_is_tested_against_a_baseline_that_has_seen_the_labels(settings):
    report, _ = replies_after_seeing(15, settings, baseline="paper")
    assert "p=" not in str(report) and "p<" not in str(report)


def test_methods_that_learn_nothing_get_every_thread(settings):
    report, _ = replies_after_seeing(4, settings, methods=["last"])
    assert "in 15 threads" in report.summary and "training" not in str(report)


def test_queries_are_known_by_their_wording(settings):
    forum, queries = threadseek.open(settings=settings), read_queries(JUDGED["queries"])
    forum.add(POSTS)
    model = load_search_model()
    SEARCH.save_own(settings.models_folder, model, Seen.of(queries=list(queries.values())[:5]))
    given = JUDGED | {"queries": {query: f"{text.upper()}?" for query, text in queries.items()}}
    report = threadseek.evaluate("search", forum, methods=["bm25"], **given)
    assert "19 judged queries" in report.summary and "5 of the 24 queries" in report.summary
    table = threadseek.evaluate("search", forum, methods=["bm25"], keep_seen=True, **given).tables[0]
    assert [table[name, "MAP"].training_data for name in ("bm25", "default")] == [False, True]
