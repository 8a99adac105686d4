"""The results page in real Chromium: forgiving typing, agreeing with itself, and its controls."""

import threading
from itertools import pairwise
from urllib.parse import quote

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from werkzeug.serving import make_server

from tests.search.forums import filler, imported, thread
from threadseek.forum.settings import Settings
from threadseek.search.web.app import create_app

PHONE, DESKTOP = {"width": 360, "height": 640}, {"width": 1280, "height": 800}
MATCHES, LOOSER = ".found > .hits > li", ".looser li"


def forum():
    posts = filler(20)
    for number in range(6):
        year = 2019 + number % 3
        rendering = thread(
            f"r{number}",
            "Volume rendering",
            "It is dark.",
            "Volume rendering needs light.",
            date=f"{year}-0{number + 1}-01",
        )
        rendering[1].created_at = f"{2030 - number}-01-01T00:00:00Z"
        posts += rendering
    solved = thread(
        "kiln",
        "Kiln cracks teapots",
        "Why does my kiln crack teapots?",
        "Cool it slowly.\n\n" + "Then wait.\n\n" * 30,
        authors=("ann", "lassoan"),
    )
    solved[1].accepted = True
    return [
        *posts,
        *solved,
        *thread("loud", "Too loud", "Turn the volume down."),
        *thread("deep", "Shelves", *["Nothing to add.\n" * 12] * 25, "Try a zirconium wash."),
        *thread("forms", "Pictures", "A screen shot from macOS, anonymised, of a thermostat 🥕 ٤٠٤."),
        *thread("error", "It stops", "I get ZeroDivisionError: glaze thickness is zero"),
        *thread("japanese", "質問", "プリンタで印刷できません。助けませんか。"),
        *(post for number in range(1005) for post in thread(f"n{number}", "Note", "Ditto.")),
    ]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    settings = Settings(data=str(tmp_path_factory.mktemp("results") / "data"), workers=1)
    imported(settings, forum())
    return settings


@pytest.fixture(scope="module")
def tab(browser, settings):
    server = make_server("127.0.0.1", 0, create_app(settings), threaded=True)
    threading.Thread(target=server.serve_forever).start()
    tab, errors = browser.new_page(base_url=f"http://127.0.0.1:{server.server_port}"), []
    tab.on("pageerror", errors.append)
    yield tab
    tab.close()
    server.shutdown()
    assert not errors


def visit(tab, query, viewport=DESKTOP, more=""):
    tab.set_viewport_size(viewport)
    tab.goto(f"/search?q={quote(query)}{more}")


def type_in(tab, text):
    tab.get_by_label("Search the forum").fill(text)
    with tab.expect_navigation():
        tab.keyboard.press("Enter")


def follow(tab, name, within="main"):
    with tab.expect_navigation():
        tab.locator(within).get_by_role("link", name=name).first.click()


def test_a_slip_is_corrected_and_the_literal_words_are_offered(tab):
    visit(tab, "volume rendring")
    expect(tab.locator(".respelt")).to_contain_text("Showing results for volume rendering")
    expect(tab.locator("h1")).to_have_text("6 threads")
    follow(tab, "volume rendring")
    follow(tab, "Newest")
    expect(tab.locator(MATCHES)).to_have_count(0)
    expect(tab.locator(".respelt")).to_have_text("Did you mean volume rendering?")


def test_ask_corrects_and_offers_the_literal_words(tab):
    tab.goto("/ask?q=why+does+my+kiln+crack+teapost")
    expect(tab.locator(".respelt")).to_contain_text("why does my kiln crack teapots")
    expect(tab.locator(".answer").first).to_contain_text("Cool it slowly")
    tab.get_by_role("button", name="as typed").click()
    expect(tab.locator(".respelt")).to_have_count(0)
    expect(tab.get_by_role("textbox")).to_have_value("why does my kiln crack teapost")


def test_other_ways_to_write_a_word_are_found_and_marked(tab):
    visit(tab, "screenshot mac anonymize thermo* 🥕 404")
    expect(tab.locator(f"{MATCHES} mark")).to_have_text(
        ["screen shot", "macOS", "anonymised", "thermostat", "🥕", "٤٠٤"]
    )


def test_the_box_takes_a_whole_paste(tab):
    frames = "".join(f'File "/srv/step{number}.py", line {number}, in run ' for number in range(300))
    paste = f"Traceback (most recent call last): {frames}ZeroDivisionError: glaze thickness is zero"
    visit(tab, "kiln")
    type_in(tab, paste)
    expect(tab.get_by_label("Search the forum")).to_have_value(paste)
    follow(tab, "Posts")
    expect(tab.locator(".hits .title").first).to_have_text("It stops")
    type_in(tab, paste * 2)
    expect(tab.locator("main")).to_contain_text("limit of 20,000 characters")


def test_rows_show_the_date_that_is_filtered_and_sorted_by(tab):
    visit(tab, "needs light year:2020", more="&sort=newest")
    expect(tab.locator(f"{MATCHES} time")).to_have_text(["1 May 2020", "1 Feb 2020"])
    visit(tab, "needs light year:2030", more="&posts=1")
    expect(tab.locator(f"{MATCHES} time")).to_have_text(["1 Jan 2030"])


def test_heading_rows_counts_and_sorts_agree(tab):
    visit(tab, "volume rendering")
    for sort in ("Newest", "Oldest", "Best"):
        follow(tab, sort, ".toolbar")
        expect(tab.locator("h1")).to_have_text("6 threads")
        expect(tab.locator(MATCHES)).to_have_count(6)
        expect(tab.locator(LOOSER).first).to_contain_text("Without rendering")
    follow(tab, "2019 2", ".filters")
    follow(tab, "2021 +2", ".filters")
    expect(tab.locator(".chip")).to_have_text(["2019 ×", "2021 ×"])
    expect(tab.locator(MATCHES)).to_have_count(4)
    follow(tab, "Remove the filter 2019")
    expect(tab.locator("h1")).to_have_text("2 threads")


def test_the_answer_card_obeys_filters_and_leaves_room_on_a_phone(tab):
    visit(tab, "kiln cracks teapost after:2020", PHONE)
    expect(tab.locator(".answer")).to_contain_text("Cool it slowly")
    expect(tab.locator(".hits .title").first).to_be_in_viewport(ratio=1)
    visit(tab, "kiln cracks teapots author:ann", PHONE)
    expect(tab.locator(MATCHES)).to_have_count(1)
    expect(tab.locator(".answer")).to_have_count(0)


def test_a_title_opens_the_quoted_post_and_a_row_shows_the_answer(tab):
    visit(tab, "zirconium")
    follow(tab, "Shelves")
    expect(tab.get_by_text("Try a zirconium wash.")).to_be_in_viewport()
    visit(tab, "teapots", more="&sort=newest")
    expect(tab.locator(".row-answer")).to_contain_text("Accepted answer Cool it slowly.")


def test_editing_the_query_keeps_the_sort(tab):
    visit(tab, "volume", more="&sort=oldest")
    type_in(tab, "rendering")
    expect(tab.get_by_role("link", name="Oldest")).to_have_attribute("aria-current", "true")


def test_the_last_page_says_why_it_is_the_last(tab):
    visit(tab, "ditto", more="&page=99")
    expect(tab.locator(".note")).to_have_count(0)
    follow(tab, "Next")
    expect(tab.locator(".note")).to_contain_text("Paging ends at 1,000")


def test_a_post_without_a_question_is_refused(tab):
    response = tab.request.post("/api/ask", data={})
    assert (response.status, "“q”" in response.json()["error"]) == (400, True)


def test_author_phrase_and_dates_need_no_syntax(tab):
    visit(tab, "kiln", PHONE)
    tab.get_by_text("Author, phrase, dates").click()
    for label, value in {
        "Written by": "lasso",
        "Exact phrase": "cool it",
        "From": "2024-02-01",
        "Before": "2024-04-01",
    }.items():
        tab.get_by_label(label, exact=True).fill(value)
    assert not Axe().run(tab).violations_count
    tab.get_by_role("button", name="Apply").click()
    expect(tab.locator(".chip")).to_have_text(["By lasso ×", "From 2024-02-01 ×", "Before 2024-04-01 ×"])
    follow(tab, "author:lassoan", ".respelt")
    expect(tab.locator(MATCHES)).to_have_count(1)
    expect(tab.locator("[name=phrase]")).to_have_value("cool it")


def test_the_tab_key_follows_the_layout_on_a_phone(tab):
    visit(tab, "volume rendering year:2019", PHONE)
    where = "box => [box.top + scrollY, box.bottom + scrollY, box.left]"
    where = f"({where})(document.activeElement.getBoundingClientRect())"
    places = []
    while not tab.locator(".colophon :focus").count():
        tab.keyboard.press("Tab")
        places += [] if tab.locator(".skip:focus").count() else [tab.evaluate(where)]
    assert len(places) > 15
    for (top, bottom, left), (next_top, next_bottom, next_left) in pairwise(places):
        assert next_top >= bottom - 1 or (next_bottom > top and next_left > left)


def test_japanese_rows_show_words(tab):
    visit(tab, "プリンタが開けません")
    row = tab.locator(".hits li").first
    expect(row.locator("mark")).to_have_text(["プリンタ"])
    expect(row.locator(".missing s")).to_have_text(["開けません"])


def test_a_new_word_is_completed_at_once(tab, settings):
    imported(settings, thread("new", "Xylophone tuning", "It is flat."))
    visit(tab, "kiln")
    tab.get_by_label("Search the forum").fill("xylo")
    expect(tab.get_by_role("listbox").get_by_role("option")).to_have_text(["Xylophone tuning"])
