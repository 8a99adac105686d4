from urllib.parse import quote, urldefrag

import pytest
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser as Html

from tests.search.web.forums import BUSHY_POSTS, CHAIN_DEPTH, MARKUP, ODD_ID
from threadseek.forum.errors import InputError
from threadseek.forum.settings import SiteSettings
from threadseek.search.web.app import STATIC, create_app

ODD_THREAD = f"/t/{quote(ODD_ID, safe='')}"


def page(client, address, status=200):
    response = client.get(address)
    assert response.status_code == status, address
    return Html(response.text)


def href(document, words, within="main"):
    return next(link.attributes["href"] for link in document.css(f"{within} a") if words in link.text())


def client_with(settings, **site):
    return create_app(replace(settings, site=SiteSettings(**site))).test_client()


def post_ids(document):
    return [post.id for post in document.css("details.post")]


def test_home_shows_the_archive_and_its_forums_can_be_browsed(client):
    home = page(client, "/")
    assert f"{client.get('/api/overview').json['threads']} threads" in home.css_first(".totals").text()
    assert home.css(".rows .state")
    browsed = page(client, href(home, "API and scripting", "nav"))
    assert {forum.text() for forum in browsed.css(".hits .forum")} == {"API and scripting"}


def test_results_lead_with_the_answer_and_highlight_the_words(client):
    results = page(client, "/search?q=502+login")
    assert "proxy_buffer_size" in results.css_first(".answer").text()
    assert "Accepted answer" in results.css_first(".verdict").text()
    assert [mark.text() for mark in results.css(".hits li:first-child h2 mark")] == ["502", "login"]


def test_each_filters_count_is_what_it_gives_and_it_can_be_removed(client):
    results = page(client, "/search?q=hub")
    for choice in results.css(".filters a"):
        narrowed = page(client, choice.attributes["href"])
        assert narrowed.css_first("h1").text().split()[0] == choice.css_first(".count").text(), choice.text()
        assert narrowed.css_first(".chip.active").attributes["href"] == "/search?q=hub"


def test_paging_keeps_the_order_and_the_mode(client):
    first = page(client, "/search?q=hub&sort=oldest&posts=1")
    second = page(client, href(first, "Next", ".pager"))
    dates = [time.attributes["datetime"] for each in (first, second) for time in each.css(".hits time")]
    assert len(set(dates)) == 20
    assert dates == sorted(dates)


def test_an_empty_result_offers_a_respelling_or_something_looser(client):
    assert href(page(client, "/search?q=solenoyd&literal=1"), "solenoid", ".respelt") == "/search?q=solenoid"
    empty = page(client, "/search?q=solenoid+year:1999")
    assert page(client, href(empty, "solenoid", ".empty")).css(".hits li")


def test_ask_gives_the_question_and_the_reason(client):
    question = "The firmware update stops with E-4012: write failed, no space left on device"
    for response in (
        client.get("/ask", query_string={"q": question}),
        client.post("/ask", data={"q": question}),
    ):
        answer = Html(response.text).css_first(".answer")
        assert "lupin asked" in answer.css_first(".lead-up").text()
        assert answer.css_first(".reason")
    assert page(client, "/ask?q=zebra+xylophone").css(".empty")


def test_unanswered_questions_come_with_leads(client):
    listed = page(client, "/unanswered?forum=API+and+scripting")
    question = next(each for each in listed.css(".open-question") if "over MQTT" in each.text())
    assert href(question, "MQTT disconnects", ".leads").startswith("/t/115")


def test_a_thread_tells_guesses_from_records(client):
    recorded, inferred = page(client, "/t/102"), page(client, "/t/121")
    assert "Accepted answer" in recorded.css_first("#answer").text()
    assert not recorded.css(".post.inferred")
    assert "Accepted" not in inferred.css_first("main").text()
    assert all("%" in label.text() for label in inferred.css(".link-kind.inferred"))
    assert inferred.css(".post.inferred") and inferred.css(".map .to-answer")


def test_a_threads_orders_and_conversations(client):
    tree = page(client, "/t/102")
    assert post_ids(tree) == [f"p-102-{n}" for n in (2, 3, 4, 7, 5, 6)]
    assert post_ids(page(client, href(tree, "In time order"))) == [f"p-102-{n}" for n in range(2, 8)]
    assert post_ids(page(client, href(tree, "Only this conversation", "#p-102-7"))) == ["p-102-4", "p-102-7"]
    assert href(tree, "Original", "#p-102-5").endswith("/102/5")


def test_a_link_to_another_thread_opens_it_here(client):
    assert href(page(client, "/t/119"), "Hub won't join") == "/t/102"


@pytest.mark.parametrize(("thread", "replies"), [("chain", CHAIN_DEPTH), ("bush", BUSHY_POSTS - 1)])
def test_the_pages_of_a_long_thread_show_each_post_once_and_link_to_its_parent(client, thread, replies):
    document = page(client, f"/t/{thread}")
    seen = post_ids(document)
    while following := document.css_first("a[rel=next]"):
        document = page(client, following.attributes["href"])
        seen += post_ids(document)
        address, anchor = urldefrag(document.css_first(".reply-to a").attributes["href"])
        assert page(client, address).css_first(f"#{anchor}")
    assert len(seen) == len(set(seen)) == replies


def test_a_hit_deep_in_a_thread_opens_its_page(client):
    address, anchor = urldefrag(href(page(client, "/search?q=%22remark+437%22&posts=1"), "chain", ".hits"))
    assert anchor == "p-chain-437"
    assert page(client, address).css_first(f"#{anchor} mark")


def test_a_huge_post_is_shortened_until_asked_for(client):
    shortened = page(client, "/t/log")
    assert "finale" not in shortened.text()
    assert "finale" in page(client, href(shortened, "Show all")).text()


@pytest.mark.parametrize(
    "address",
    [
        ODD_THREAD,
        "/search?q=quokka",
        f"/search?q={quote(MARKUP)}",
        f"/ask?q={quote('</textarea>' + MARKUP)}",
        "/",
    ],
)
def test_users_text_stays_text(client, address):
    document = page(client, address)
    assert (len(document.css("script")), len(document.css("img"))) == (1, 1)  # ours, and the logo
    assert not document.css("[onerror], [onclick], [href^=javascript]")
    assert MARKUP in document.text()


def test_any_id_survives_a_link(client):
    address, anchor = urldefrag(href(page(client, "/search?q=feed+quokka&posts=1"), "Quokka", ".hits"))
    assert anchor in [node.id for node in page(client, address).css("[id]")]


@pytest.mark.parametrize(
    ("address", "status", "words"),
    [
        ("/search?q=" + "x" * 20_001, 400, "20,000 characters"),
        ("/ask?q=" + "x" * 20_001, 400, "20,000 characters"),
        ("/search?q=hub&page=101", 400, "limit of 100"),
        ("/search?q=hub&page=two", 400, "whole number"),
        ("/search?q=hub&sort=up", 400, "newest"),
        ("/t/102?page=2", 400, "last page is 1"),
        ("/t/102?only=nothing", 404, "no post nothing"),
        ("/t/nothing", 404, "nothing"),
        ("/evaluation", 404, "Not found"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_refusal_names_its_cause(client, address, status, words):
    assert words in page(client, address, status).css_first("main").text()


def test_a_missing_engine_is_a_plain_503(site_settings, tmp_path):
    broken = client_with(replace(site_settings, data=str(tmp_path)))
    for address in ("/", "/search?q=hub", "/t/102", "/healthz", "/api/search?q=hub"):
        response = broken.get(address)
        assert (response.status_code, response.headers["Retry-After"]) == (503, "30")
        assert tmp_path.name not in response.text


def test_pages_are_locked_down_and_unindexed_unless_the_owner_says_otherwise(client, site_settings):
    response = client.get("/t/102")
    assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert "unsafe" not in response.headers["Content-Security-Policy"]
    assert "noindex" in response.headers["X-Robots-Tag"] and "noindex" in response.text
    opened = client_with(site_settings, allow_indexing=True).get("/t/102")
    assert "X-Robots-Tag" not in opened.headers and "noindex" not in opened.text


def test_every_link_stays_under_the_path_prefix(site_settings):
    mounted = client_with(site_settings, path_prefix="search/")
    for address in ("/search", "/search/search?q=hub", "/search/t/121", "/search/unanswered", "/t/121"):
        for node in page(mounted, address).css("[href], [src], [action]"):
            target = next(filter(None, map(node.attributes.get, ("href", "src", "action"))))
            assert target.startswith(("/search/", "#", "https://forum.example/"))
    assert page(mounted, "/search?q=hub").css(".hits")  # as a proxy that strips the prefix sends it


def test_the_name_and_logo_are_settings(site_settings, tmp_path):
    logo = tmp_path / "logo.svg"
    with pytest.raises(InputError, match=r"site\.logo"):
        client_with(site_settings, logo=str(logo))
    logo.write_text((STATIC / "icon.svg").read_text() + "<!-- ours -->")
    branded = client_with(site_settings, name="Kilns & glazes", logo=str(logo))
    assert page(branded, "/").css_first("title").text() == "Kilns & glazes"
    with branded.get("/logo") as response:
        assert response.text == logo.read_text()


def test_saved_reports_are_listed_by_title(site_settings, tmp_path):
    (tmp_path / "reports").mkdir()
    (tmp_path / "reports" / "run 1.html").write_text("<title>Search &amp; more</title><p>Figures")
    (tmp_path / "private.html").write_text("not a report")
    showing = client_with(replace(site_settings, data=str(tmp_path)), show_evaluation=True)
    with showing.get(href(page(showing, "/evaluation"), "Search & more")) as report:
        assert "Figures" in report.text
        assert "script-src" not in report.headers["Content-Security-Policy"]
    assert showing.get("/evaluation/..%2Fprivate.html").status_code == 404
