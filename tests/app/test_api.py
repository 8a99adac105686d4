"""The Python API, its page and its notebook."""

import csv
import json
import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np
import pytest

import threadseek
from tests.app.commands import DEMO, invoke, invoke_json
from threadseek.evaluation.trec import read_qrels, read_queries

ROOT = Path(__file__).parents[2]
POSTS = [json.loads(line) for line in (DEMO / "posts.jsonl").read_text().splitlines()]
QUERIES, QRELS = read_queries(DEMO / "queries.tsv"), read_qrels(DEMO / "threads.qrels")
ROOT_POST = {"thread_id": "t", "post_id": "1", "title": "Kiln", "body": "Why is it cold?"}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def forum(tmp_path_factory):
    forum = threadseek.open(tmp_path_factory.mktemp("api") / "data")
    forum.add(iter(POSTS))
    return forum


def as_json(result):
    return json.loads(msgspec.json.encode(result))


def test_the_examples_in_the_docs_run(capsys):
    page, names = (ROOT / "docs" / "python.md").read_text(), {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(compile(example, "docs/python.md", "exec"), names)
    assert "edge accuracy" in capsys.readouterr().out
    assert [name for name in threadseek.__all__ if name not in page or not hasattr(threadseek, name)] == []


def test_the_notebook_prints_the_papers_tables_and_a_method_of_its_own(capsys):
    cells, names = json.loads((ROOT / "examples" / "threadcrf.ipynb").read_text())["cells"], {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec(compile("".join(cell["source"]), cell["id"], "exec"), names)
    output = capsys.readouterr().out
    for heading in ("Macro average", "Learning curve", "Weights of", "dialogue, threadCRF", "Equation 10"):
        assert heading in output
    assert 0.5 < names["mine"].table("Micro")["edge accuracy", "mine"].value < 1


def test_importing_the_package_loads_nothing():
    script = "import sys, threadseek; assert [name for name in sys.modules if 'threadseek.' in name] == []"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_results_are_the_command_lines_documents(forum):
    data, query = forum.settings.data, QUERIES["q2"]
    assert as_json(forum.search(query, limit=3)) == invoke_json(data, "search", query, "--limit", 3)
    assert as_json(forum.ask(query)) == invoke_json(data, "ask", query)
    assert as_json(forum.thread(103)) == invoke_json(data, "thread", 103)
    ranked = next(thread for thread in threadseek.rank_answers(POSTS) if thread.thread_id == "103")
    assert (ranked.state, ranked.answer_id) == (forum.thread(103).state, forum.thread(103).answer_id)
    assert [post.answer_rank for post in ranked.replies] == list(range(1, len(ranked.posts)))


def test_dicts_are_stored_as_their_file_is(forum):
    assert forum.add(DEMO / "posts.jsonl").unchanged == len(POSTS)


def test_what_a_table_library_holds_is_read():
    posts = [
        {"thread_id": np.int64(7), "post_id": 1, "parent_id": np.nan, "body": "Why?", "author_name": np.nan},
        {"thread_id": 7, "post_id": 2, "parent_id": 1.0, "body": "So.", "accepted": np.True_, "votes": 3},
    ]
    root, reply = threadseek.reconstruct(post | {"created_at": datetime(2024, 5, 1)} for post in posts)
    assert (root.thread_id, root.parent_id, root.author, root.created_at[:10]) == (
        "7",
        None,
        None,
        "2024-05-01",
    )
    assert (reply.parent_id, reply.link, reply.accepted, reply.extra) == ("1", "stored", True, {"votes": 3})


@pytest.mark.parametrize(
    ("post", "message"),
    [
        ({"thread_id": "t", "post_id": "3"}, "number 2: the row has no body"),
        (ROOT_POST | {"body": {1}}, "number 2: it cannot be written as JSON"),
        (ROOT_POST | {"created_at": "soon"}, "number 2: .*soon"),
        ("body", "number 2: expected a dict, not str"),
    ],
)
def test_a_bad_post_is_named_and_nothing_is_added(forum, post, message):
    with pytest.raises(threadseek.ThreadseekError, match=message):
        forum.add([ROOT_POST, post])
    assert not forum.search("kiln", literal=True).total


def test_a_misspelt_option_adds_nothing():
    Path("mine.toml").write_text('data = "elsewhere"')
    forum = threadseek.open(settings=threadseek.load_settings("mine.toml"))
    assert forum.settings.data_folder == Path("elsewhere").absolute()
    with pytest.raises(threadseek.ThreadseekError, match="read_as"):
        forum.add([ROOT_POST], read_as="members")
    with pytest.raises(TypeError, match="readas"):
        forum.add([ROOT_POST], readas="member")
    assert not Path("elsewhere").exists()


def test_reconstruct_is_itself_a_reply_model():
    own = {"mine": lambda thread: threadseek.reconstruct(thread, "last")}
    for table in threadseek.evaluate("replies", POSTS, methods=["last"], own=own).tables:
        assert [float(row[2]) for row in table.rows] == pytest.approx(
            [float(row[1]) for row in table.rows], abs=1e-3
        )


def test_a_forum_sees_what_is_added_later():
    forum = threadseek.open("data")
    with pytest.raises(threadseek.ThreadseekError, match="no archive"):
        forum.search("kiln")
    forum.add([ROOT_POST], site="shed")
    assert forum.search("kiln").hits[0].thread_id == "shed:t"
    forum.add({"thread_id": "t", "post_id": "2", "body": "The relay is stuck."}, site="shed")
    assert forum.search("relay").hits[0].post_id == "shed:2"


@pytest.mark.parametrize("ranker", ["default", "bm25", "dialogue"])
def test_runs_carry_the_scores_that_a_search_shows(forum, ranker):
    hit = forum.search("solenoid", ranker=ranker).hits[0]
    ((_, scores),) = forum.run({"q": "solenoid"}, ranker=ranker)
    assert scores[hit.thread_id] == pytest.approx(hit.score, abs=1e-3)
    Path("queries.tsv").write_text("q\tsolenoid\n")
    lines = map(str.split, invoke(forum.settings.data, "run", "queries.tsv", "--ranker", ranker).splitlines())
    assert [(line[2], float(line[4])) for line in lines] == list(scores.items())


def test_a_function_is_ranked_as_a_built_in_ranker_is(forum):
    own = {
        "function": lambda text: dict(forum.run({"q": text}, ranker="post"))["q"],
        "run": forum.run(QUERIES, ranker="post"),
    }
    report = threadseek.evaluate(
        "search", forum, queries=QUERIES, qrels=QRELS, methods=["post"], own=own, baseline="bm25"
    )
    rows = {row[0]: row[1:] for row in report.tables[0].rows}
    assert rows["function"] == rows["run"] == rows["post"] != rows["bm25"]
    assert report.gains.system == "function"


def test_a_function_sees_no_labels_and_cannot_change_them():
    def parents(thread):
        assert not any(post.parent_id for post in thread)
        thread.reverse()
        return {post.post_id: thread[-1].post_id for post in thread}

    def answers(thread):
        assert not any(post.accepted for post in thread)
        return {post.post_id: -len(post.body) for post in thread}

    table = threadseek.evaluate("replies", POSTS, methods=["first"], own={"mine": parents}).tables[0]
    assert table["edge accuracy", "mine"].value == table["edge accuracy", "first"].value
    table = threadseek.evaluate("answers", POSTS, methods=["structure"], own={"shortest": answers}).tables[0]
    assert 0 < table["shortest", "MAP"].value < 1


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"default": lambda _: []}, "name of a built-in"),
        ({"mine": lambda _: None}, "mine, query 'q1': expected a list"),
        ({"mine": lambda _: ["102", "102"]}, "ranked twice"),
        ({"mine": lambda _: {"102": float("nan")}}, "not a number"),
        ({"mine": lambda _: ["nowhere"]}, "none of its ids"),
    ],
)
def test_a_method_that_would_score_a_silent_zero_is_refused(forum, own, message):
    with pytest.raises(threadseek.ThreadseekError, match=message):
        threadseek.evaluate("search", forum, queries=QUERIES, qrels=QRELS, own=own)


@pytest.mark.parametrize("unit", ["threads", "posts", "answers"])
def test_search_features_describe_what_a_run_ranks(forum, unit):
    queries, column = {"q": QUERIES["q2"]}, "thread_id" if unit == "threads" else "post_id"
    ((_, scores),) = forum.run(queries, unit, depth=3)
    table = threadseek.features("search", forum, queries=queries, unit=unit, depth=3)
    assert dict(zip(table[column], table["score"], strict=True)) == pytest.approx(scores, abs=1e-3)
    given = {"q": [list(scores)[-1], "nowhere"]}
    reranked = threadseek.features("search", forum, queries=queries, unit=unit, rerank=given)
    assert reranked.keys() == table.keys() and list(reranked[column]) == given["q"][:1]


@pytest.mark.parametrize(("task", "label"), [("replies", "parent_id"), ("answers", "accepted")])
def test_no_feature_reads_the_label(task, label):
    table = threadseek.features(task, POSTS)
    blind = threadseek.features(task, [post | {label: None} for post in POSTS])
    assert np.nansum(table.pop("label")) == sum(bool(post.get(label)) for post in POSTS)
    assert len(table) > 50
    for name, column in table.items():
        np.testing.assert_array_equal(column, blind[name], name)


def test_features_are_printed_as_csv_that_holds_no_formula():
    posts = [ROOT_POST, {"thread_id": "t", "post_id": "=2", "body": "Check the relay."}]
    Path("posts.jsonl").write_text("\n".join(map(json.dumps, posts)))
    (row,) = csv.DictReader(invoke("data", "features", "replies", "posts.jsonl").splitlines())
    assert (row["post_id"], row["candidate_id"], row["label"], row["position: distance"]) == (
        "'=2",
        "1",
        "",
        "1",
    )
