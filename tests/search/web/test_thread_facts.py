"""What the thread page says about its posts: their numbers, parents and pictures."""

import json

import pytest
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser as Html

from threadseek.forum.settings import Settings, SiteSettings
from threadseek.search.web.app import create_app
from threadseek.writing import import_and_index

PICTURE = [["figure", 0, 0, [], "chart", "https://forum.example/chart.png"]]


def thread(name, *posts):
    rows = [
        {"thread_id": name, "post_id": f"{name}{at}", "body": "Words."} | each
        for at, each in enumerate(posts)
    ]
    return [rows[0] | {"title": "A thread"} | posts[0], *rows[1:]]


FORUM = [
    *thread("stored", {"post_number": 1}, {"post_number": "4"}, {"post_number": 12.0}),
    *thread("7", {"post_id": "7-1"}, {"post_id": "7-4"}, {"post_id": "7-12"}),
    *thread("linked", *({"url": f"https://forum.example/t/slug/9{end}"} for end in ("", "/4", "/12"))),
    *thread("8", {"post_id": "8-500"}, {"post_id": "8-504"}, {"post_id": "8-512"}),
    *thread("gap", {"parent_id": "0"}, {"parent_id": "gap"}, {"parent_id": "lost"}, {"parent_missing": True}),
    *thread("late", {"parent_id": "late"}, {"parent_id": "late"}, {"parent_id": "late0"}),
    *thread("pictured", {"formatting": PICTURE}),
    *thread(
        "long",
        {"title": "Why does my wombat kiln stop?", "body": "Why does my wombat kiln stop?"},
        *({"parent_id": f"long{at}"} for at in range(10)),
        {"parent_id": "long10", "accepted": True, "body": "The wombat kiln stops when its relay is worn."},
    ),
]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("facts")
    (folder / "posts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in FORUM))
    settings = Settings(data=str(folder / "data"), workers=1)
    import_and_index(settings, [str(folder / "posts.jsonl")])
    return settings


@pytest.fixture(scope="module")
def client(settings):
    return create_app(settings).test_client()


@pytest.mark.parametrize("name", ["stored", "7", "linked", "8"])
def test_posts_have_the_forums_numbers_where_they_are_known(client, name):
    links = Html(client.get(f"/t/{name}").text).css(".actions a")
    numbers = {link.text() for link in links if link.text().startswith("#")}
    assert numbers == ({"#1", "#2", "#3"} if name == "8" else {"#1", "#4", "#12"})


@pytest.mark.parametrize(("name", "missing"), [("gap", [0, 0, 1, 1]), ("late", [1, 1, 0])])
def test_a_missing_parent_is_not_replaced_by_a_guess(client, name, missing):
    posts = client.get(f"/api/threads/{name}").json["posts"]
    assert [post["parent_missing"] for post in posts] == missing
    assert not any(post["confidence"] for post in posts if post["parent_missing"])
    lines = [line.text() for line in Html(client.get(f"/t/{name}").text).css(".reply-to")]
    assert lines.count("Replies to a post that is missing from this thread") == sum(missing)


def test_the_owner_can_allow_pictures(client, settings):
    default = client.get("/t/pictured")
    assert not Html(default.text).css(".prose img")
    assert "img-src 'self';" in default.headers["Content-Security-Policy"]
    site = SiteSettings(picture_hosts=("forum.example",))
    allowed = create_app(replace(settings, site=site)).test_client().get("/t/pictured")
    assert Html(allowed.text).css_first(".prose img").attributes["alt"] == "chart"
    assert "img-src 'self' forum.example;" in allowed.headers["Content-Security-Policy"]


def test_all_replies_before_an_answer_are_counted(client):
    asked = Html(client.get("/ask?q=Why+does+my+wombat+kiln+stop").text)
    assert asked.css_first(".lead-up summary").text() == "10 replies in between"
