import shutil
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from tests.forum.importers.discourse.fixtures import Api, message, serving, site, topic
from tests.forum.importers.sql.boards import stored_bytes
from threadseek.forum.archive.ingest import ingest
from threadseek.forum.archive.removal import remove
from threadseek.forum.errors import InputError
from threadseek.forum.importers.discourse import site as discourse_site
from threadseek.forum.settings import ImportSettings


def test_only_the_public_posts_are_stored(forum):
    summary = forum.update("/latest/")
    assert list(forum.posts()) == ["1001", "1002", "1007"]
    assert forum.posts()["1007"].parent_id == "1002"
    assert forum.posts()["1002"].url == f"{forum.address}/t/topic-1/1/2"
    assert summary.left_out == {"whisper": 1, "hidden": 1, "deleted": 2, "automatic notice": 1}
    assert b"SECRET" not in stored_bytes(forum.tmp_path)


@pytest.mark.parametrize("mega", [set(), {10}])
def test_paging_and_long_topics(forum, mega):
    forum.grow(range(11, 64))
    forum.api.topics[10] = topic(10, [message(10, n, reply_to_post_number=n - 1) for n in range(1, 66)])
    forum.api.mega = mega
    assert forum.update().added == 3 + 53 + 65
    assert forum.posts()["10061"].parent_id == "10060"


def test_a_category_missing_from_the_main_list_is_listed_by_itself(forum):
    forum.api.muted = {1}
    forum.api.categories[0]["topic_count"] = 1
    assert forum.update().added == 3


def test_retry_after_is_obeyed(forum):
    answers = [
        (429, {"Retry-After": "7"}, b""),
        (429, {"Retry-After": formatdate(time.time() + 600, usegmt=True)}, b""),
        (502, {}, b""),
        (200, {"Content-Length": 99}, b"{"),
    ]
    forum.api.interfere = lambda path: answers.pop(0) if "/t/" in path and answers else None
    assert forum.update().added == 3
    assert forum.waits == [7, pytest.approx(500, abs=100), 4, 8]


def test_an_interrupted_crawl_resumes(forum):
    forum.grow(range(10, 20))
    forum.api.interfere = lambda path: (429, {"Retry-After": "86400"}, b"") if "/t/15" in path else None
    with pytest.raises(InputError, match=r"wait 86,400 seconds.*resume"):
        forum.update()
    forum.api.interfere = lambda path: None
    assert forum.update().added == 13
    assert forum.fetched() == set(range(15, 20))


@pytest.mark.parametrize("name", [None, "pots"])
def test_a_refresh_fetches_what_changed_and_a_few_more(forum, name):
    forum.grow(range(10, 40))
    forum.update(site=name)
    topics = forum.api.topics
    topics[20]["post_stream"]["posts"].append(message(20, 2))
    topics[21]["category_id"] = 2
    del topics[22]
    forum.api.unlisted = {23}  # as if paging had skipped it
    topics[39]["post_stream"]["posts"][0]["cooked"] = "Edited without a trace in the list"
    summary = forum.update(site=name)
    assert (summary.added, summary.changed, summary.removed) == (1, 1, 2)
    assert forum.fetched() == {20, 21, 22, 23} | {38, 39} | {1, 10}


def test_an_old_edit_is_noticed_in_its_turn(forum):
    forum.grow(range(10, 18))
    forum.update()
    forum.api.topics[14]["post_stream"]["posts"][0]["cooked"] = "Edited"
    assert [forum.update().changed for _ in range(4)] == [0, 0, 1, 0]


def test_the_cache_keeps_no_text_and_is_not_trusted_without_the_archive(forum):
    forum.grow(range(10, 20))
    forum.update()
    assert b"Cool slowly" not in stored_bytes(forum.tmp_path / "cache")
    (forum.tmp_path / "archive.sqlite").unlink()
    assert forum.update().added == 13


def test_a_removed_post_does_not_come_back_into_the_cache(forum):
    forum.update()
    remove(forum.settings, posts=["1002"])
    for _ in range(2):
        forum.update()
        assert list(forum.posts()) == ["1001", "1007"]
        assert b"Cool slowly" not in stored_bytes(forum.tmp_path)


@pytest.mark.parametrize(
    ("where", "answer", "cause"),
    [
        ("/t/1", (500, {}, b""), "HTTP 500 after 8 attempts"),
        ("/t/1", (403, {}, b"<html>Firewall"), "HTTP 403"),
        ("/t/1", (403, {}, b"Forbidden"), "HTTP 403, perhaps from a proxy"),
        ("/t/1", (404, {}, b"404 page not found"), "HTTP 404, perhaps from a proxy"),
        ("/t/1", (410, {}, b""), "HTTP 410"),
        ("/t/1", (403, {}, {"message": "Forbidden"}), "HTTP 403"),
        ("/t/1", (200, {}, b"<html>"), "not Discourse's JSON"),
        ("/latest", (404, {}, b""), "front page of a public Discourse site"),
        ("/latest", (302, {"Location": "/forum/latest.json"}, b""), "too many redirects"),
    ],
)
def test_a_failing_site_removes_nothing(forum, where, answer, cause):
    forum.update()
    forum.api.interfere = lambda path: answer if where in path else None
    with pytest.raises(InputError, match=cause):
        forum.update()
    assert len(forum.posts()) == 3


def test_a_redirect_to_another_server_is_not_followed(forum):
    other = Api(*site())
    with serving(other) as elsewhere:
        forum.api.interfere = lambda path: (301, {"Location": f"{elsewhere}/site.json"}, b"")
        with pytest.raises(InputError, match="import its new address"):
            forum.update()
    assert other.requests == []


def test_a_site_that_starts_to_require_login_is_withdrawn(forum):
    def locked(path):
        return 403, {}, {"error_type": "not_logged_in"}

    forum.api.interfere = locked
    with pytest.raises(InputError, match="logged-out"):
        forum.update()
    forum.api.interfere = lambda path: None
    forum.update()
    forum.api.interfere = locked
    assert forum.update().removed == 3


def test_a_live_site_cannot_be_read_as_a_member(forum):
    with pytest.raises(InputError, match="Import a backup"):
        forum.update(importing=ImportSettings(read_as="member"))


def test_a_topic_is_gone_without_discourse_s_word_only_if_unlisted_while_the_site_answers(forum):
    forum.grow([10])
    forum.update()
    del forum.api.topics[10]
    forum.api.interfere = lambda path: (404, {}, b"Not found") if 10 in forum.fetched() else None
    with pytest.raises(InputError, match="HTTP 404"):
        forum.update()
    forum.api.interfere = lambda path: (404, {}, b"<html>") if "/t/10" in path else None
    assert forum.update().removed == 1


@pytest.mark.parametrize("importing", [ImportSettings(), ImportSettings(public_forums=("Kilns", "Glazes"))])
def test_a_category_that_closes_goes_at_once_even_without_the_cache(forum, importing):
    forum.api.categories.append({"id": 4, "name": "Glazes", "parent_category_id": None})
    forum.api.topics |= {number: topic(number, category_id=4) for number in range(10, 90)}
    forum.update(importing=importing, site="pots")
    shutil.rmtree(forum.settings.cache_folder)
    forum.api.categories.pop()
    forum.api.topics = {1: forum.api.topics[1]}
    assert forum.update(importing=importing, site="pots").removed == 80


def test_a_hidden_post_goes_within_the_hours_set_however_few_the_refreshes(forum, monkeypatch):
    def refresh_after(hours):
        monkeypatch.setattr(discourse_site, "time", SimpleNamespace(time=lambda: time.time() + 3600 * hours))
        return forum.update()

    forum.grow(range(10, 50))
    forum.update()
    assert refresh_after(6).removed == 0
    assert 10 < len(forum.fetched()) < 15  # a quarter of them, and the most active
    forum.api.topics[40]["post_stream"]["posts"][0]["hidden"] = True
    assert refresh_after(24).removed == 1


@pytest.mark.parametrize(
    "censored",
    [
        r"(?:\W|^)(topic)(?=\W|$)",
        [{r"(?:\P{L}|^)(topic)(?=\P{L}|$)": {"case_sensitive": False}}],
        [{"regexp": r"(?:\P{L}|^)(Topic)(?=\P{L}|$)", "case_sensitive": True}],
    ],
)
def test_a_newly_censored_word_leaves_every_title(forum, censored):
    forum.grow(range(10, 20))
    forum.api.topics[15]["title"] = "My Topic, topical"
    forum.update()
    forum.api.facts = {"censored_regexp": censored}
    forum.update()
    assert forum.posts()["15001"].title == "My ■■■■■, topical"
    assert not any("Topic" in (post.title or "") or "topic-" in post.url for post in forum.posts().values())


def test_credentials_are_refused_and_not_shown(forum):
    with pytest.raises(InputError, match="as a guest") as raised:
        ingest(forum.settings, [forum.address.replace("//", "//admin:hunter2@")])
    assert "hunter2" not in str(raised.value)
    assert forum.api.requests == []
