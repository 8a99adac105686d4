"""The log of searches, and what the owner does with it."""

import csv
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from msgspec.structs import replace

from tests.app.commands import invoke, invoke_json
from tests.search.forums import filler, imported, thread
from tests.search.web.visitors import BROWSER, html, press, sign_in, site_with, submit
from threadseek.forum.archive import curating
from threadseek.forum.archive.lock import writer_lock
from threadseek.forum.settings import ImportSettings, MeaningSettings, Settings
from threadseek.owner.failures import grouped
from threadseek.pipeline import applied, refresh_vectors
from threadseek.search.searcher import Searcher
from threadseek.search.usage.log import FILE_NAME, KEPT_DAYS, Event, SearchLog, first_day
from threadseek.search.usage.tallies import Period, Tally
from threadseek.search.web.site import EXTENSION

KILN = thread(
    "kiln 1",
    "Why does my kiln trip the breaker?",
    "My kiln trips the breaker. How can I stop that?",
    "Replace the relay.",
    "Fit a bigger fuse.",
    authors=("asker", "first", "second"),
)
KILN[1].accepted = True
FORUM = [*KILN, *thread("glaze", "Glaze for a kiln", "Which glaze?", "Celadon."), *filler(20)]


@pytest.fixture
def settings(tmp_path):
    settings = Settings(data=str(tmp_path / "data"), workers=1, importing=ImportSettings(lock_wait_seconds=0))
    imported(settings, FORUM)
    return settings


@pytest.fixture
def app(settings):
    return site_with(settings, owner_password="boss")


@pytest.fixture
def owner(app):
    client = app.test_client()
    sign_in(client, "boss")
    return client


def logged(app):
    log = app.extensions[EXTENSION].log
    log.flush()
    return Period(log, KEPT_DAYS)


def react(client, kind, query, thread_id, post_id="", **options):
    return client.post(
        "/feedback", data={"kind": kind, "q": query, "thread": thread_id, "post": post_id}, **options
    )


def test_there_is_no_log_without_a_password(settings):
    client = site_with(settings).test_client()
    assert "Did this help" not in client.get("/ask?q=kiln+trips+the+breaker").text
    assert react(client, "click", "kiln", "glaze").status_code == 404
    assert not (settings.data_folder / FILE_NAME).exists()


def test_searches_clicks_and_votes_are_counted_without_a_trace_of_who(app, owner):
    member = app.test_client()
    member.environ_base |= {"REMOTE_ADDR": "192.0.2.7", "HTTP_USER_AGENT": "Telltale"}
    for path in ("/search?q=Kiln", "/api/search?q=kiln", "/search?q=zzzqx+ann@mail.example"):
        assert "Set-Cookie" not in member.get(path).headers
    for uncounted in ("/search?q=kiln&page=2", "/search?q=is:solved", "/api/suggest?q=kil", "/healthz"):
        member.get(uncounted)
    owner.get("/search?q=kiln")
    assert "Thank you" in press(member, "/ask?q=kiln+trips+the+breaker", "Yes", kind="helped").text
    assert react(member, "click", "kiln", "glaze").status_code == 204
    assert react(member, "click", "kiln", "nothing").status_code == 404
    foreign = {"Origin": "https://other.example", "Sec-Fetch-Site": "cross-site"}
    assert react(member, "helped", "kiln", "glaze", headers=foreign).status_code == 403

    assert logged(app).by_query("1") == {
        "kiln": Tally(found=2, clicks=1),
        "kiln trips the breaker": Tally(found=1, helped=1),
        "zzzqx (address)": Tally(nothing=1),
    }
    stored = logged(app).log.file.read_bytes()
    assert not any(trace in stored for trace in (b"192.0.2.7", b"Telltale", b"mail.example"))
    assert "zzzqx" in html(owner.get("/owner")).css_first("#failures").text()


def test_the_log_is_kept_ninety_days_even_once_the_password_is_gone(settings):
    log = SearchLog(settings.data_folder)
    log.write(
        {
            Event(first_day(KEPT_DAYS), "found", "kept"): 1,
            Event(first_day(KEPT_DAYS + 1), "found", "stale"): 1,
        }
    )
    site_with(settings)
    assert b"kept" in log.file.read_bytes() and b"stale" not in log.file.read_bytes()


def test_a_locked_or_damaged_log_neither_slows_nor_fails_a_search(app, owner):
    member = app.test_client()
    member.get("/search?q=kiln")
    file = logged(app).log.file
    with closing(sqlite3.connect(file)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        started = time.monotonic()
        assert member.get("/search?q=glaze").status_code == 200
        assert time.monotonic() - started < 4  # SQLite would wait for five seconds
    logged(app)
    file.write_bytes(b"not a database" * 100)
    assert member.get("/search?q=glaze").status_code == 200
    assert "Deleting it starts a new log" in owner.get("/owner").text


def test_exports_keep_text_as_text_and_feed_an_evaluation(app, owner, settings, tmp_path):
    member = app.test_client()
    for query in ("=kiln(1)", "007", "@kiln", 'kiln, "hot"'):
        member.get("/search", query_string={"q": query})
    react(member, "helped", "kiln breaker", "kiln 1", "kiln 1.2")
    react(member, "click", "kiln breaker", "glaze")
    react(member, "unhelpful", "kiln breaker", "glaze")
    react(member, "click", "garden", "filler1")
    invoke(settings.data, "curate", "hide", "filler1")
    rows = csv.reader(owner.get("/owner/searches.csv").data.decode("utf-8-sig").splitlines())
    assert {"'=kiln(1)", "'007", "'@kiln", 'kiln, "hot"'} <= {row[0] for row in rows}

    for name in ("queries.tsv", "threads.qrels", "posts.qrels"):
        (tmp_path / name).write_bytes(owner.get(f"/owner/{name}").data)
    assert sorted(line[-1] for line in (tmp_path / "threads.qrels").read_text().splitlines()) == ["0", "2"]
    assert len((tmp_path / "posts.qrels").read_text().splitlines()) == 1
    files = "--queries", tmp_path / "queries.tsv", "--qrels", tmp_path / "threads.qrels"
    assert "1.000" in invoke(settings.data, "evaluate", "search", *files)


def test_buttons_set_clear_hide_and_undo(app, owner):
    member, page = app.test_client(), "/t/kiln%201"
    assert not html(member.get(page)).css("form.correct")
    press(owner, page, "Make this the answer")
    assert member.get("/api/threads/kiln%201").json["answer_id"] == "kiln 1.3"
    for shown in (page, "/ask?q=Why+does+my+kiln+trip+the+breaker"):
        assert "chosen by" in html(member.get(shown)).css_first(".answer").text()
        assert "Accepted answer" not in member.get(shown).text
    press(owner, page, "Clear the answer")
    assert member.get("/api/threads/kiln%201").json["answer_id"] is None

    assert press(owner, page, "Hide this thread").location == "/owner"
    assert member.get(page).status_code == 404
    paths = "/ /search /ask /unanswered /t/glaze /feed.atom /suggestions.json /api/suggest /api/similar/glaze"
    assert not [path for path in paths.split() if "breaker" in member.get(f"{path}?q=kiln").text]
    press(owner, "/owner", "Undo")
    assert member.get(page).status_code == 200


def test_one_click_mends_a_failed_search(app, owner):
    member = app.test_client()
    member.get("/search?q=zorblat+breaker")
    press(owner, "/owner", "Pin Why does my kiln")
    for path in ("/api/search", "/api/ask"):
        first = member.get(f"{path}?q=Breakers+of+the+zorblat").json["hits"][0]
        assert (first["thread_id"], first["pinned"]) == ("kiln 1", True)
    assert member.get("/api/suggest?q=zorblat+breaker").json[0]["thread_id"] == "kiln 1"
    assert "Found now" in owner.get("/owner").text

    member.get("/search?q=qwixel")
    press(owner, "/owner", "Add synonyms", words="qwixel, celadon")
    assert member.get("/api/search?q=qwixel").json["hits"][0]["thread_id"] == "glaze"


def test_a_mistake_or_a_busy_archive_is_explained(owner, settings):
    assert "no thread" in press(owner, "/t/glaze", "Hide", thread="nothing").text
    assert "different words" in press(owner, "/owner", "Add synonyms", words="one").text
    form = next(form for form in html(owner.get("/t/glaze")).css("form") if "Hide" in form.text())
    with writer_lock(settings), ThreadPoolExecutor() as another_thread:
        assert "being written by" in another_thread.submit(submit, owner, form).result().text
    assert invoke_json(settings.data, "curate", "list") == []


def test_a_server_without_an_archive_applies_pins_and_says_where_to_correct(cluster_settings):
    imported(cluster_settings, FORUM)
    applied(cluster_settings, lambda settings: curating.correct(settings, curating.pin("zorblat", "glaze")))
    applied(
        cluster_settings, lambda settings: curating.correct(settings, curating.synonyms(["qwixel", "relay"]))
    )
    web = replace(cluster_settings, data=f"{cluster_settings.data}-web")
    client = site_with(web, owner_password="boss").test_client()
    for query, first in (("zorblat", "glaze"), ("qwixel", "kiln 1")):
        assert client.get(f"/api/search?q={query}").json["hits"][0]["thread_id"] == first
    sign_in(client, "boss")
    assert client.get("/owner", headers=BROWSER).status_code == 200
    assert "threadseek curate hide -- glaze" in press(client, "/t/glaze", "Hide").text


def test_remove_clears_the_log_of_what_it_removes(app, settings):
    member = app.test_client()
    for query in ("celadon", "kiln", "zzzqx", "posts by Helper"):
        member.get("/search", query_string={"q": query})
    react(member, "click", "kiln", "glaze", "glaze.2")
    react(member, "click", "kiln", "kiln 1", "kiln 1.2")
    file = logged(app).log.file
    invoke(settings.data, "remove", "--author", "helper")
    assert logged(app).by_query("1") == {"kiln": Tally(found=1, clicks=1), "zzzqx": Tally(nothing=1)}
    assert b"celadon" not in file.read_bytes()


def test_a_failed_import_is_shown(owner, settings, tmp_path):
    invoke(settings.data, "import", tmp_path / "posts.jsonl")
    (tmp_path / "posts.jsonl").write_text("{broken")
    invoke(settings.data, "import", tmp_path / "posts.jsonl", fails=True)
    shown = html(owner.get("/owner")).css_first("#freshness").text()
    assert "posts.jsonl" in shown and "not recorded" not in shown


def test_failed_searches_are_grouped_by_meaning(settings):
    refresh_vectors(settings)
    queries = [
        "get my money back",
        "bicycle puncture",
        "can i have a refund",
        "punctured bicycles",
        "tax law",
    ]
    assert grouped(Searcher(settings).snapshot(), queries) == [queries[0:3:2], queries[1:4:2], queries[4:]]
    without_encoder = Searcher(replace(settings, meaning=MeaningSettings("none"))).snapshot()
    assert queries[1:4:2] in grouped(without_encoder, queries)


def test_a_pinned_thread_without_an_answer_is_offered_for_a_question(app, settings):
    invoke(settings.data, "curate", "answer", "glaze", "none")
    invoke(settings.data, "curate", "pin", "what is a zorblat?", "glaze")
    assert (
        "Glaze for a kiln" in html(app.test_client().get("/ask?q=What+is+zorblat")).css_first(".rows").text()
    )
    assert logged(app).total() == Tally(found=1)
    assert "Glaze for a kiln" in invoke(settings.data, "ask", "What is zorblat")
