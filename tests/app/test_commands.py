"""The commands that search, on the demo forum."""

import re
import subprocess
import sys
from pathlib import Path

import ir_measures
import pytest

from tests.app.commands import DEMO, invoke, invoke_json
from tests.search.forums import thread, write
from tests.search.web.processes import command, environment
from threadseek.cli.main import COMMANDS, EVALUATE_COMMANDS, TRAIN_COMMANDS, cli
from threadseek.search.methods import RANKERS
from threadseek.search.rank.baselines import BASELINES

HIT_KEYS = {"thread_id", "post_id", "title", "author", "created_at", "url", "snippet", "score"}
ROOT = Path(__file__).parents[2]
JUDGED = ("--queries", DEMO / "queries.tsv", "--qrels", DEMO / "threads.qrels")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands") / "data"
    invoke(folder, "import", DEMO / "posts.jsonl")
    return folder


@pytest.fixture(scope="module")
def query():
    return (DEMO / "queries.tsv").read_text().splitlines()[0].split("\t")[1]


def test_json_documents_have_the_promised_keys(data, query):
    for name in ("search", "ask"):
        found = invoke_json(data, name, query)
        assert "total" in found
        assert found["hits"][0].keys() >= HIT_KEYS
    shown = invoke_json(data, "thread", found["hits"][0]["thread_id"])
    assert shown["posts"][1].keys() >= {"post_id", "parent_id", "link", "confidence", "answer_rank"}
    status = invoke_json(data, "status")
    assert (status["engine"], status["in_sync"]) == ("embedded", True)
    assert status["posts"] == len((DEMO / "posts.jsonl").read_text().splitlines())


def test_text_output(data, query):
    hit = invoke_json(data, "search", query)["hits"][0]
    assert hit["title"] in invoke(data, "search", *query.split(), "-zzz", "--explain")
    assert "Asked:" in invoke(data, "ask", query)
    assert "Ranked" in invoke(data, "thread", hit["thread_id"])
    assert "--limt" in invoke(data, "search", query, "--limt", fails=True)


def test_posts_cannot_steer_the_terminal(tmp_path):
    posts = thread("t", "Bell \x1b]0;owned\x07 title", "A \x1b[2J bell \x9b body")
    invoke(tmp_path / "data", "import", write(tmp_path / "posts.jsonl", posts))
    for arguments in (("search", "bell"), ("thread", "t")):
        assert not re.search("[\x07\x1b\x9b]", invoke(tmp_path / "data", *arguments))


def test_without_an_archive_the_remedy_is_named_and_nothing_is_made(tmp_path):
    for arguments in (["search", "x"], ["status"], ["reindex"]):
        assert "import" in invoke(tmp_path / "none", *arguments, fails=True)
    assert not (tmp_path / "none").exists()


@pytest.mark.parametrize("unit", ["threads", "posts"])
def test_evaluate_search_equals_trec_eval_on_the_runs_that_run_writes(data, unit):
    flags, qrels = ["--posts"] * (unit == "posts"), DEMO / f"{unit}.qrels"
    table = invoke(data, "evaluate", "search", "--queries", DEMO / "queries.tsv", "--qrels", qrels)
    measures = [ir_measures.AP, ir_measures.P @ 1, ir_measures.P @ 10]
    for ranker in ("post", "dialogue", "default"):
        run = ir_measures.read_trec_run(invoke(data, "run", DEMO / "queries.tsv", "--ranker", ranker, *flags))
        expected = ir_measures.calc_aggregate(measures, ir_measures.read_trec_qrels(str(qrels)), run)
        row = next(line for line in table.splitlines() if line.startswith(ranker))
        assert re.findall(r"\d\.\d{4}", row)[:3] == [f"{expected[measure]:.4f}" for measure in measures]


def test_outside_runs_are_compared_with_the_default(data, tmp_path):
    outside = tmp_path / "other.run"
    outside.write_text(invoke(data, "run", DEMO / "queries.tsv", "--ranker", "bm25", "--depth", 3))
    report = invoke_json(data, "evaluate", "search", *JUDGED, outside, "--report", tmp_path / "report.html")
    assert [row[0].split()[0] for row in report["tables"][0]["rows"]] == ["other.run", "default"]
    assert "<svg" in (tmp_path / "report.html").read_text()
    reranked = invoke(data, "run", DEMO / "queries.tsv", "--rerank", outside)
    assert sorted(line.split()[:3] for line in reranked.splitlines()) == sorted(
        line.split()[:3] for line in outside.read_text().splitlines()
    )


def test_ids_that_match_nothing_are_an_error(data, tmp_path):
    query = (DEMO / "queries.tsv").read_text().split("\t")[0]
    (tmp_path / "strange.qrels").write_text(f"{query} 0 nowhere 1\n")
    (tmp_path / "strange.run").write_text(f"{query} Q0 nowhere 1 1 x\n")
    assert "'nowhere'" in invoke(
        data, "evaluate", "search", *JUDGED[:3], tmp_path / "strange.qrels", fails=True
    )
    assert "none of its ids" in invoke(
        data, "evaluate", "search", *JUDGED, tmp_path / "strange.run", fails=True
    )


def test_interpreted_loops_give_what_compiled_ones_do(data, query, tmp_path):
    variables = environment(THREADSEEK_DATA=tmp_path / "data", NUMBA_DISABLE_JIT=1)
    subprocess.run(command("import", DEMO / "posts.jsonl"), env=variables, check=True, capture_output=True)
    interpreted = subprocess.run(
        command("run", DEMO / "queries.tsv", "--depth", 3),
        env=variables,
        check=True,
        capture_output=True,
        text=True,
    )
    assert interpreted.stdout == invoke(data, "run", DEMO / "queries.tsv", "--depth", 3)
    assert not interpreted.stderr


def test_help_loads_no_heavy_library():
    script = """if True:
        import sys
        from threadseek.cli.main import cli
        for group in ([], ["evaluate"], ["train"]):
            cli([*group, "--help"], standalone_mode=False)
        assert not {"numpy", "numba", "flask", "scipy"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert ("default", "words", *BASELINES) == RANKERS


def test_every_command_and_option_is_in_the_docs():
    docs = "\n".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    groups = {"": COMMANDS, "evaluate": EVALUATE_COMMANDS, "train": TRAIN_COMMANDS}
    for group, names in groups.items():
        for name in names:
            assert f"{group} {name}".strip() in docs
            found = (cli.get_command(None, group) if group else cli).get_command(None, name)
            options = [parameter.opts[0] for parameter in found.params if parameter.opts[0].startswith("--")]
            assert [option for option in options if option not in docs] == []


def test_links_in_the_docs_lead_to_files():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
