"""What the site says of answers that are doubtful, later questions, and a long list of open ones."""

import json

import pytest
from selectolax.lexbor import LexborHTMLParser as Html

from threadseek.forum.limits import MAX_RESULTS
from threadseek.forum.settings import Settings
from threadseek.search.web.app import create_app
from threadseek.writing import import_and_index

TALK = (
    ("ann", None, "My scanner is not detected since Monday. How do I get it back?"),
    ("bob", 0, "Open the device manager, remove the scanner and plug it into another USB port."),
    ("ann", 1, "Thanks. That fixed it!"),
    ("dan", 0, "I have a similar problem. My printer is not found over the network. How can I add it?"),
    ("eve", 3, "Add the printer by its IP address in the settings, then restart the spooler."),
    ("dan", 4, "That worked, thanks!"),
)
OPEN = MAX_RESULTS + 15


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("states")
    posts = [
        {"thread_id": "t", "post_id": f"p{n}", "author_name": name, "body": body}
        | ({"parent_id": f"p{parent}"} if n else {"title": "Scanner not detected"})
        for n, (name, parent, body) in enumerate(TALK)
    ]
    posts += [
        {"thread_id": f"q{n}", "post_id": f"q{n}", "title": "Export fails", "body": "How can I fix this?"}
        for n in range(OPEN)
    ]
    (folder / "posts.jsonl").write_text("\n".join(map(json.dumps, posts)))
    settings = Settings(data=str(folder / "data"), workers=1)
    import_and_index(settings, [str(folder / "posts.jsonl")])
    return create_app(settings)


def test_a_later_question_is_shown_with_its_own_answer(site):
    page = Html(site.test_client().get("/t/t").text)
    assert "The asker confirms it: “That fixed it!”" in page.css_first("#answer").text()
    exchange = page.css_first(".exchange")
    assert "by its IP address" in exchange.text() and exchange.css_first("a").attrs["href"].endswith("p4")
    labels = [label.text().strip() for label in page.css(".post .state")]
    assert labels == ["Likely answer", "Later question", "Likely answer to #4"]


def test_only_a_likely_answer_gets_a_tick(site):
    label = site.jinja_env.get_template("parts.html").module.answer_label
    assert "<svg" in label(False, 0.7) and "<svg" in label(True, 0.1)
    assert "<svg" not in label(False, 0.3) and "Possible answer" in label(False, 0.3)


def test_the_last_open_question_can_be_reached(site):
    client = site.test_client()
    last = client.get(f"/api/unanswered?offset={OPEN - 2}").json
    assert (last["total"], len(last["questions"]), last["more"]) == (OPEN, 2, False)
    assert client.get(f"/api/unanswered?offset={10**30}").json["questions"] == []
    following = Html(client.get("/unanswered?page=100").text).css_first("a[rel=next]").attrs["href"]
    assert Html(client.get(following).text).css(".open-question")
