import json
from functools import partial

import ir_measures
import pytest

from tests.app.commands import invoke
from tests.qa.forums import marked_forum, thread
from threadseek.forum.archive.export import write_posts

FORUM = [
    thread("bob: Same here.", "cy: Replace the cable.", "ann: That worked, thanks!", key="a", accepted=2),
    thread("bob: Update the driver.", "ann: Thanks, it works now.", "cy: lol", key="b", accepted=3),
    thread("bob: Reboot.", key="c", accepted=1),
    thread(key="d"),
]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("THREADSEEK_WORKERS", "1")
    save(tmp_path, FORUM)
    return partial(invoke, tmp_path / "threadseek-data")


def save(folder, threads):
    with (folder / "posts.jsonl").open("wb") as file:
        write_posts([post for member in threads for post in member.posts], file)


def ranking_table(output):
    table = json.loads(output)["tables"][0]
    return {
        row[0]: dict(zip(table["columns"][1:], (cell["value"] for cell in row[1:]), strict=True))
        for row in table["rows"]
    }


def test_answers_ranks_every_reply_with_the_accepted_first(run, tmp_path):
    lines = [line.split() for line in run("answers", "posts.jsonl").splitlines()]
    assert sorted(line[2] for line in lines) == ["a.1", "a.2", "a.3", "b.1", "b.2", "b.3", "c.1"]
    assert [(line[0], line[2]) for line in lines if line[3] == "1"] == [
        ("a", "a.2"),
        ("b", "b.3"),
        ("c", "c.1"),
    ]
    assert not (tmp_path / "threadseek-data").exists()


def test_evaluation_hides_the_marks_and_skips_single_replies(run):
    output = run("evaluate", "answers", "posts.jsonl", "--json")
    assert "6 candidates in 2 threads" in json.loads(output)["summary"]
    assert ranking_table(output)["default"]["P@1"] == 0.5


def test_the_archive_scores_as_its_file_does(run):
    run("import", "posts.jsonl")
    assert ranking_table(run("evaluate", "answers", "--json")) == ranking_table(
        run("evaluate", "answers", "posts.jsonl", "--json")
    )


@pytest.mark.parametrize("method", ["similarity", "structure", "default"])
def test_figures_agree_with_ir_measures_on_the_run(run, tmp_path, method):
    forum = marked_forum(12)
    qrels = "".join(
        f"{post.thread_id} 0 {post.post_id} 1\n" for member in forum for post in member.posts if post.accepted
    )
    for member in forum:
        for post in member.posts:
            post.accepted = False
    save(tmp_path, forum)
    (tmp_path / "qrels").write_text(qrels)
    ranked = ir_measures.read_trec_run(run("answers", "posts.jsonl", "--method", method))
    expected = ir_measures.calc_aggregate(
        [ir_measures.AP, ir_measures.P @ 1], ir_measures.read_trec_qrels(qrels), ranked
    )
    ours = ranking_table(
        run("evaluate", "answers", "posts.jsonl", "--qrels", "qrels", "--method", method, "--json")
    )
    assert (ours[method]["MAP"], ours[method]["P@1"]) == pytest.approx(
        (expected[ir_measures.AP], expected[ir_measures.P @ 1])
    )


def test_graded_qrels_choose_the_candidates_and_the_level(run, tmp_path):
    (tmp_path / "qrels").write_text("a 0 a.1 2\na 0 a.2 1\nb 0 b.2 0\nb 0 b.3 0\n")
    arguments = ("evaluate", "answers", "posts.jsonl", "--qrels", "qrels", "--json")
    assert ranking_table(run(*arguments))["default"]["SemEval-MAP"] == 0.25
    assert ranking_table(run(*arguments, "--relevance-level", "1"))["default"]["SemEval-MAP"] == 0.5


def test_the_papers_trees_and_the_page(run, tmp_path):
    output = run("evaluate", "answers", "posts.jsonl", "--trees", "--report", "page.html")
    assert all(name in output for name in ("chain", "Ranking SVM", "threadCRF", "calibration error"))
    assert "Update the driver." in (tmp_path / "page.html").read_text()


def test_an_outside_run_is_scored_as_a_built_in_method_is(run, tmp_path):
    forum = marked_forum(12)
    save(tmp_path, forum)
    (tmp_path / "labelled.jsonl").write_bytes((tmp_path / "posts.jsonl").read_bytes())
    for post in (post for member in forum for post in member.posts):
        post.accepted = False
    save(tmp_path, forum)
    (tmp_path / "mine.run").write_text(run("answers", "posts.jsonl", "--method", "similarity"))
    arguments = ("evaluate", "answers", "labelled.jsonl", "--run", "mine.run", "--json")
    rows = {row[0]: row[1:] for row in json.loads(run(*arguments))["tables"][0]["rows"]}
    assert rows["mine.run"] == rows["similarity"] and "p_value" in rows["mine.run"][0]
    assert json.loads(run(*arguments, "--baseline", tmp_path / "mine.run"))["gains"]["baseline"] == "mine.run"


def test_what_a_run_lacks_is_not_found_and_strange_ids_are_refused(run, tmp_path):
    arguments = ("evaluate", "answers", "posts.jsonl", "--run", "mine.run")
    (tmp_path / "mine.run").write_text("a Q0 a.0 1 9 x\na Q0 a.2 2 8 x\n")
    output = run(*arguments, "--json")
    assert ranking_table(output)["mine.run"]["P@1"] == 0.5
    assert "mine.run leaves out 5 of the candidates" in output
    (tmp_path / "mine.run").write_text("a Q0 2 1 9 x\n")
    assert "mine.run: it ranks no reply" in run(*arguments, fails=True)


def test_missing_labels_are_explained(run, tmp_path):
    (tmp_path / "qrels").write_text("x 0 y 1\n")
    assert "judges no thread" in run("evaluate", "answers", "posts.jsonl", "--qrels", "qrels", fails=True)
    save(tmp_path, FORUM[2:])
    assert "--qrels" in run("evaluate", "answers", "posts.jsonl", fails=True)


def test_training_keeps_a_better_model_and_reindexes(run, tmp_path):
    forum = marked_forum(101)
    (solution,) = (post for post in forum[0].posts if post.accepted)
    solution.accepted = False
    save(tmp_path, forum)
    run("import", "posts.jsonl")
    assert "Kept" in run("train", "answers")
    posts = json.loads(run("thread", "t0", "--json"))["posts"]
    assert [post["post_id"] for post in posts if post["answer_rank"] == 1] == [solution.post_id]
    assert "All 100 threads were training data" in run("evaluate", "answers")


@pytest.mark.parametrize(("threads", "message"), [(5, "Training needs 30"), (40, "not better")])
def test_training_without_gain_changes_nothing(run, tmp_path, threads, message):
    talk = ("bob: Same here.", "cy: Replace the cable.", "ann: That worked, thanks!")
    save(
        tmp_path, [thread(*talk, key=f"t{n}", title=f"Scanner {n} lost", accepted=2) for n in range(threads)]
    )
    run("import", "posts.jsonl")
    assert message in run("train", "answers")
    assert not (tmp_path / "threadseek-data" / "models" / "answers.npz").exists()
