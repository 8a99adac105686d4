"""Pooling, and the judging page by keyboard in Chromium."""

import re
import signal
import subprocess

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.app.commands import invoke, invoke_json
from tests.search.forums import filler, imported, thread
from tests.search.web.conftest import browser  # noqa: F401
from tests.search.web.processes import command, environment
from threadseek.evaluation.search.pool import Grades, Item, pool
from threadseek.evaluation.trec import read_qrels
from threadseek.forum.errors import InputError
from threadseek.forum.settings import Settings
from threadseek.judging import Judging, create_judging
from threadseek.search.searcher import Searcher

MARKUP = "<script>alert(1)</script>"
FORUM = [
    *thread("kiln 1", f"Kiln trips the breaker {MARKUP}", "Why?", f"Replace the relay. {MARKUP}"),
    *thread("glaze", "Glaze for a kiln", "Which glaze?", "Celadon."),
    *thread("wheel", "Wheel wobbles", "Since Monday.", "Tighten the head."),
    *filler(20),
]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    settings = Settings(data=str(tmp_path_factory.mktemp("judging") / "data"), workers=1)
    imported(settings, FORUM)
    return settings


def test_the_pool_is_the_union_of_the_tops_in_an_order_that_hides_the_runs():
    names = [str(number) for number in range(30)]
    one, other = {"q": names, "unasked": names}, {"q": names[::-1]}
    pooled = pool([one, other], ["q", "empty"], 10)
    assert sorted(pooled) == sorted(Item("q", name) for name in names[:10] + names[20:])
    assert pooled == pool([{"q": names[20:]}, {"q": names[9::-1]}], ["q"], 10)


def test_saving_keeps_other_judgments_and_never_overwrites_another_kind_of_file(tmp_path):
    file = tmp_path / "qrels"
    file.write_text("q 0 a 2\n")
    grades = Grades(file, {"q": {"a": 0, "b": 1}})
    file.write_text(file.read_text() + "other 0 z 1\n")
    grades.set(Item("q", "c d"), 0)
    assert read_qrels(file) == {"q": {"a": 2, "b": 1, "c d": 0}, "other": {"z": 1}}
    for content in (b"# mine\nq 0 a 2\n", b"q Q0 a 1 2.5 run\n", b"\x1f\x8b\x08", b"q 0 \xff 1\n"):
        file.write_bytes(content)
        with pytest.raises(InputError, match=r"line 1.*--start-from"):
            Grades(file, {})
        assert file.read_bytes() == content


def test_a_post_is_shown_with_its_question_and_only_under_the_random_path(settings, tmp_path):
    searcher, grades = Searcher(settings), Grades(tmp_path / "qrels", {})
    pooled = [Item("q", FORUM[1].post_id), Item("q", "nowhere")]
    judging = Judging.of(searcher.snapshot(), {"q": MARKUP}, pooled, "posts", grades)
    app, path = create_judging(judging, searcher)
    client = app.test_client()
    page = client.get(path, follow_redirects=True).text
    assert page.index("Why?") < page.index("The post to judge") < page.index("Replace the relay")
    assert "<script>alert" not in page
    refused = [("/0", "1", 404), (f"{path}1", "1", 404), (f"{path}0", "7", 400), (f"{path}0", "x", 400)]
    for address, grade, status in refused:
        assert client.post(address, data={"grade": grade}).status_code == status
    assert grades.read() == {}


def test_a_run_of_other_ids_is_refused(settings, tmp_path):
    (tmp_path / "queries").write_text("q\tkiln\n")
    (tmp_path / "run").write_text(f"q Q0 {FORUM[3].post_id} 1 1 x\n")
    arguments = "judge", tmp_path / "queries", tmp_path / "run", "--qrels", tmp_path / "qrels"
    assert "check --posts" in invoke(settings.data, *arguments, fails=True)


def test_judging_by_keyboard(settings, browser, tmp_path):  # noqa: F811
    queries, run, qrels = tmp_path / "queries", tmp_path / "secret.run", tmp_path / "qrels"
    queries.write_text("q1\tkiln breaker\nq2\twheel\n")
    run.write_text("q1 Q0 wheel 1 1 secret\nq1 Q0 nowhere 2 0 secret\nq2 Q0 glaze 1 1 secret\n")
    qrels.write_text("q2 0 wheel 2\n")
    arguments = command("judge", queries, run, "--qrels", qrels, "--ranker", "bm25")
    variables = environment(THREADSEEK_DATA=settings.data)
    with subprocess.Popen(arguments, env=variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "To judge: 4 of 5 results.\n"
            page = browser.new_page()

            def press(key):
                with page.expect_navigation():
                    page.keyboard.press(key)

            page.goto(re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0])
            assert not re.search("secret|bm25", page.content())
            assert not Axe().run(page).violations_count
            press("1")
            assert list(read_qrels(qrels)["q1"].values()) == [1]
            press("ArrowLeft")
            expect(page.get_by_role("button", pressed=True)).to_contain_text("Partly")
            press("ArrowRight")
            press("ArrowLeft")
            while "Every result is judged" not in page.inner_text("h1"):
                press("2" if "trips" in page.inner_text("main h2") else "0")
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert read_qrels(qrels) == {"q1": {"kiln 1": 2, "glaze": 0, "wheel": 0}, "q2": {"wheel": 2, "glaze": 0}}
    options = "--queries", queries, "--qrels", qrels, "--ranker", "bm25", run
    table = invoke_json(settings.data, "evaluate", "search", *options)["tables"][0]
    assert table["columns"][-3:] == ["bpref", "Queries covered", "judged@10"]
    assert [row[-1] for row in table["rows"][:2]] == [0.75, 1]
