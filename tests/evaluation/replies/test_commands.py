import json

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from tests.recon.forums import random_thread
from threadseek.cli.main import cli
from threadseek.forum.archive.export import write_posts
from threadseek.recon.methods import METHODS


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("THREADSEEK_DATA", raising=False)


@pytest.fixture
def save(tmp_path):
    def saved(name, posts):
        with (tmp_path / name).open("wb") as file:
            write_posts(posts, file)
        return name

    return saved


def forum(seeds, size=6, **options):
    return [post for seed in seeds for post in random_thread(seed, size, **options).posts]


def run(*arguments, fails=False):
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.stderr if fails else result.stdout


def tables(*arguments):
    report = json.loads(run("evaluate", "replies", "--json", *arguments))
    return {table["title"]: {row[0]: row[1:] for row in table["rows"]} for table in report["tables"]}


def test_reconstruct_fills_in_every_post_in_file_order(save, tmp_path):
    posts = forum(range(2), record=False)[::-1]
    posts[0] = replace(posts[0], parent_id=posts[4].post_id, extra={"votes": 3})
    posts[1] = replace(posts[1], parent_id="gone")
    rows = [json.loads(line) for line in run("reconstruct", save("posts.jsonl", posts)).splitlines()]
    assert [(row["post_id"], row["body"]) for row in rows] == [(post.post_id, post.body) for post in posts]
    assert [rows[0][key] for key in ("parent_id", "link", "confidence", "votes")] == [
        posts[4].post_id,
        "stored",
        1,
        3,
    ]
    for row in rows[1:5]:
        assert row["parent_id"] < row["post_id"]
        assert row["link"] == "inferred" and 0 < row["confidence"] <= 1 and row["reason"]
    assert rows[5]["parent_id"] is None
    assert not (tmp_path / "threadseek-data").exists()


def test_evaluate_hides_the_parents_and_tests_against_the_baseline(save):
    found = tables(save("a.jsonl", forum(range(30))), "--baseline", "last")
    edges = dict(zip(METHODS, found["Micro average: each post counts once"]["edge accuracy"], strict=True))
    assert edges["last"]["value"] < 0.7 < edges["similarity"]["value"]
    assert edges["similarity"]["p_value"] < 0.01
    assert "p_value" not in edges["last"]
    assert len(found["Macro average: each thread counts once"]) == 8


def test_the_papers_experiments(save, tmp_path):
    files = (
        save("words.jsonl", forum(range(40))),
        save("flat.jsonl", forum(range(40, 80), choose=lambda _: 0)),
    )
    found = tables(
        *files, "--method", "paper", "--learning-curve", "--cross", "--weights", "--report", "r.html"
    )
    assert list(found["Learning curve"]) == [0, 10, 30, 60]
    cross = found["Micro path accuracy of paper, trained on one file and tested on another"]
    assert cross["words"][0] > cross["flat"][0] and cross["flat"][1] > cross["words"][1]
    assert found["Weights of the paper's model"]["Sim"][1] == 1
    assert "Learning curve" in (tmp_path / "r.html").read_text()


def test_an_outside_run_is_scored_as_a_built_in_method_is(save, tmp_path):
    flat = save("flat.jsonl", [replace(post, parent_id=None) for post in forum(range(20))])
    (tmp_path / "mine.jsonl").write_text(run("reconstruct", flat, "--method", "paper"))
    found = tables(
        save("a.jsonl", forum(range(20))), "--run", "mine.jsonl", "--method", "paper", "--baseline", "last"
    )
    for title in ("Micro average: each post counts once", "Macro average: each thread counts once"):
        assert all(paper == mine for _, paper, mine in found[title].values())
        assert "p_value" in found[title]["path accuracy"][2]
    _, paper, mine = found["Confidence"]["calibration error"]
    assert mine == pytest.approx(paper, abs=1e-3)


def test_a_run_needs_only_ids_and_what_it_lacks_is_wrong(save, tmp_path):
    posts = forum(range(2), choose=lambda number: number - 1)
    rows = [f"{post.thread_id};{post.post_id};{post.parent_id or ''}" for post in posts]
    del rows[3]  # which cuts off two more posts
    (tmp_path / "mine.csv").write_text("\n".join(["Thread ID;Post ID;Parent ID", *rows]))
    arguments = save("a.jsonl", posts), "--run", "mine.csv", "--method", "first"
    found = tables(*arguments, "--report", "r.html")
    micro = {name: row[1] for name, row in found["Micro average: each post counts once"].items()}
    assert micro["edge accuracy"]["value"] == pytest.approx(0.9)
    for measure in ("path accuracy", "path precision", "path recall"):
        assert micro[measure]["value"] == pytest.approx(0.7)
    assert found["Confidence"]["calibration error"][1] is None
    assert "gives 1 of the replies no parent" in run("evaluate", "replies", *arguments)


def test_a_run_that_copied_the_labels_or_has_other_ids_is_refused(save, tmp_path):
    arguments = "evaluate", "replies", save("a.jsonl", forum(range(3))), "--run", "mine.jsonl"
    (tmp_path / "mine.jsonl").write_text(run("reconstruct", "a.jsonl"))
    assert "copied from the labels" in run(*arguments, fails=True)
    save("mine.jsonl", forum([7]))
    assert "check its ids" in run(*arguments, fails=True)
    (tmp_path / "mine.jsonl").write_text('{"thread_id": 1, "post_id": 2, "parent_id": 1, "confidence": 7}')
    assert "mine.jsonl, line 1: confidence" in run(*arguments, fails=True)


def test_long_threads_only(save):
    file = save("a.jsonl", forum(range(5), 10) + forum([9], 11))
    assert "10 known links in 1 thread" in run("evaluate", "replies", file, "--long", "--method", "last")


def test_a_file_without_parents_is_named(save):
    message = run("evaluate", "replies", save("flat.jsonl", forum(range(3), record=False)), fails=True)
    assert "flat.jsonl" in message and "parent_id" in message


def test_training_from_files_will_not_overwrite_posts(save):
    file = save("a.jsonl", forum(range(3)))
    assert "--output" in run("train", "replies", file, fails=True)
    assert ".npz" in run("train", "replies", file, "--output", file, fails=True)


def test_an_adapted_model_is_kept_and_used(save, tmp_path):
    def two_back(seeds, **options):
        return forum(seeds, 7, choose=lambda number: max(0, number - 2), **options)

    run("import", save("forum.jsonl", two_back(range(150))))
    assert "Kept the new model" in run("train", "replies")
    assert (tmp_path / "threadseek-data" / "models" / "replies.npz").is_file()
    rows = run("reconstruct", save("new.jsonl", two_back([500], record=False))).splitlines()
    assert [json.loads(row)["parent_id"] for row in rows] == [post.parent_id for post in two_back([500])]


def test_a_model_that_0_1_trained_is_passed_over_and_training_clears_it(save, tmp_path, caplog):
    old = tmp_path / "threadseek-data" / "models" / "replies.npz"
    run("import", save("forum.jsonl", forum(range(3), record=False)))
    old.parent.mkdir(exist_ok=True)
    np.savez(old, **{"replies.format": np.array(1)})
    run("reindex")
    assert "set aside" in caplog.text and old.exists()
    assert "too little to learn from" in run("train", "replies")
    assert not old.exists() and json.loads(run("status", "--json"))["in_sync"]
