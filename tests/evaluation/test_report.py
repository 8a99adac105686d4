import hashlib
import json

import click
import pytest
from click.testing import CliRunner
from selectolax.lexbor import LexborHTMLParser

from benchmarks.quality.markdown import markdown_table, place_figures
from threadseek.cli.reporting import emit, report_options
from threadseek.evaluation.comparison import compare_runs
from threadseek.evaluation.page import as_html
from threadseek.evaluation.report import Estimate, Plot, Provenance, Report, Table, as_text
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.settings import ClusterSettings, Settings

MARKUP = '<script>alert("x")</script>'
QRELS = {f"q{number}": {"good": 1, "bad": 0} for number in range(8)}
RUNS = {
    "default": {query: ["good", "bad"] for query in list(QRELS)[1:]},
    "bm25": {query: ["bad", "other", "good"] for query in QRELS},
    "perfect": {query: ["good"] for query in QRELS},
}


def compared(**options):
    queries = dict.fromkeys(QRELS, MARKUP)
    return compare_runs(RUNS, QRELS, queries, **{"baseline": "bm25", "describe": lambda _: MARKUP} | options)


def test_the_table_has_means_coverage_and_corrected_p_values():
    table = compared(measures=["map"]).tables[0]
    assert table.columns == ["System", "MAP", "Queries covered", "judged@10"]
    default, baseline, perfect = table.rows
    assert (default[1].value, default[2]) == (7 / 8, 7)
    assert default[1].interval[0] < 7 / 8 < default[1].interval[1]
    assert baseline[1].p_value is None
    assert [row[3] for row in table.rows] == pytest.approx([7 / 8, 2 / 3, 1])
    assert perfect[1].p_value == 2 * 2 / 2**8  # both tails, and the smaller p of two


def test_the_worst_case_shows_both_rankings_and_what_was_missed():
    report = compared()
    ours, theirs = report.cases[0].sides.values()
    assert report.cases[0].title.startswith("q0")
    assert [(line.text.split(":")[0], line.mark) for line in ours] == [("Not found", "wrong")]
    assert [line.mark for line in theirs] == ["", "", "right"]
    assert sorted(change.gain for change in report.gains.changes) == pytest.approx([-1 / 3] + [2 / 3] * 7)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"baseline": "nope"}, "not one of"), ({"relevance_level": 2}, "nothing is relevant")],
)
def test_a_comparison_that_would_mislead_is_refused(options, message):
    with pytest.raises(ThreadseekError, match=message):
        compared(**options)


def test_the_page_is_self_contained_and_keeps_text_as_text():
    page = LexborHTMLParser(as_html(compared()))
    assert page.css_first("title").text() == "Search quality"
    assert not page.css("script, [src], [href]")
    assert len(page.css("figure > svg")) == 2
    assert MARKUP in page.css_first("details").text()


@pytest.mark.parametrize("points", [[], [(0, 0)], [(5, 0.5), (5000, 0.5)]])
@pytest.mark.parametrize("log_x", [False, True])
def test_points_lie_inside_the_plot(points, log_x):
    page = LexborHTMLParser(
        as_html(Report("pairs", "T", plots=[Plot("P", "x", "y", {"s": points}, log_x=log_x)]))
    )
    places = [(float(dot.attributes["cx"]), float(dot.attributes["cy"])) for dot in page.css("circle")]
    assert len(places) == len(points)
    assert all(0 < across < 400 and 0 < down < 290 for across, down in places)


def test_a_text_table_is_never_cut_and_holds_no_control_characters():
    name = "long " * 60 + "\x1b[2J"
    text = as_text(Report("search", "T", tables=[Table("S", ["System", "MAP"], [[name, 1 / 3]])]))
    assert text.splitlines()[-1] == name.replace("\x1b", " ") + "  0.3333"


def test_provenance_hashes_the_data_and_holds_no_secret(tmp_path):
    files = [tmp_path / folder / "qrels" for folder in "ab"]
    for file in files:
        file.parent.mkdir()
        file.write_bytes(b"judgments")
    cluster = ClusterSettings(url="https://ann:secret@example.invalid", api_key="secret", password="secret")
    provenance = Provenance.of(Settings(data="secret", elasticsearch=cluster), data=files)
    assert list(provenance.data.values()) == ["sha256:" + hashlib.sha256(b"judgments").hexdigest()] * 2
    page = as_html(Report("search", "T", provenance=provenance))
    assert "secret" not in page and str(tmp_path) not in page


@pytest.mark.parametrize("archived", [False, True])
def test_a_report_is_copied_only_into_an_archive_that_exists(tmp_path, archived):
    settings = Settings(data=str(tmp_path / "data"))
    if archived:
        settings.data_folder.mkdir()
    command = click.command()(report_options(lambda **options: emit(compared(), settings, **options)))
    result = CliRunner().invoke(command, ["--json", "--report", str(tmp_path / "new" / "r.html")])
    assert json.loads(result.stdout)["tables"][0]["rows"][0][1]["value"] == 7 / 8
    assert (tmp_path / "new" / "r.html").is_file()
    assert settings.data_folder.exists() == (settings.reports_folder / "r.html").is_file() == archived
    assert "must end in .html" in CliRunner().invoke(command, ["--report", "posts.jsonl"]).stderr


def test_figures_replace_only_their_own_blocks(tmp_path):
    page, other = tmp_path / "page.md", "<!-- figures:other -->kept<!-- /figures -->"
    page.write_text(f"<!-- figures:mine -->\nold\n<!-- /figures -->\n{other}")
    table = markdown_table(["a|b", "MAP"], [["x", Estimate(0.5, (0.25, 0.75))]])
    assert place_figures({"mine": table, "lost": ""}, tmp_path) == {"lost"}
    assert page.read_text("utf-8") == (
        "<!-- figures:mine -->\n\n| a\\|b | MAP |\n| --- | --- |\n| x | 0.5000 (0.2500–0.7500) |\n\n"
        f"<!-- /figures -->\n{other}"
    )
