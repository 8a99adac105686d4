"""/widget.js in real Chromium, on pages that a second server holds."""

import re
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from werkzeug import Request, Response

from tests.search.forums import imported, thread
from tests.search.web.forums import MARKUP
from tests.search.web.processes import in_a_thread
from tests.search.web.visitors import html, site_with
from threadseek.forum.settings import Settings
from threadseek.search.usage.tallies import REACTIONS, Period
from threadseek.search.web.site import EXTENSION
from threadseek.search.web.theme import accents

# Each platform's search box and new topic's title, as far as the widget looks at them.
PLATFORMS = {
    "phpbb": """<form id=search action=search.php><input name=keywords class=box>
        <input type=submit name=submit></form><form id=postform action="posting.php?mode=post&f=2">
        <dl><dd><input name=subject class=title></dl></form>""",
    "mybb": """<form action=search.php><fieldset id=search><input name=keywords class=box></fieldset></form>
        <form action="newthread.php?fid=2"><input name=subject class=title></form>""",
    "smf": """<form id=search_form action=search.php><input name=search class=box>
        <select name=scope><option>all<option>topic</select></form>
        <form id=postmodify action="index.php?action=post2;board=1">
        <input name=subject class=title></form>""",
    "xenforo": """<form data-xf-init=quick-search action=search.php>
        <input name=keywords class=box></form>
        <form action="/forums/a.2/post-thread"><textarea name=title class=title></textarea></form>""",
    "discourse": """<input id=search-term class=box>
        <div id=reply-control class=composer-action-create-topic><input id=reply-title class=title></div>""",
    "message": """<form id=postform action="ucp.php?i=pm&mode=compose&action=post">
        <input name=subject class=title></form>""",
}
STYLES = "a, nav, small, threadseek-widget { display: none; color: red }"


@pytest.fixture
def forum(browser, site_settings, client):
    """Opens a forum's page that carries the widget of a site with these settings."""
    state = SimpleNamespace()
    client.get("/api/suggest?q=loud+bang+in+the+pi")  # compiling takes longer than the widget waits

    @Request.application
    def host(request):
        if request.path == "/style.css":
            return Response(STYLES, mimetype="text/css")
        script = f'<script src="{state.ours}/widget.js"></script><link rel=stylesheet href=/style.css>'
        policy = f"default-src 'self'; script-src {state.ours}/; connect-src {state.ours}/"
        page = f"<!doctype html>{script}{PLATFORMS.get(request.path[1:], 'The forum’s own search')}"
        return Response(page, mimetype="text/html", headers={"Content-Security-Policy": policy})

    def open_page(platform, site=None, **sign_in):
        state.app = site_with(
            site_settings,
            {"allowed_origins": (state.theirs,), "path_prefix": "/find"} | (site or {}),
            **sign_in,
        )
        state.ours = state.running.enter_context(in_a_thread(state.app)) + "/find"
        tab = context.new_page()
        tab.on("pageerror", lambda error: errors.append(error))
        tab.goto(f"{state.theirs}/{platform}")
        return tab

    errors = []
    with in_a_thread(host) as state.theirs, ExitStack() as state.running, browser.new_context() as context:
        state.open = open_page
        expect.set_options(timeout=15_000)
        yield state
    assert errors == []


@pytest.mark.parametrize("platform", ["phpbb", "mybb", "smf", "xenforo", "discourse"])
def test_both_fields_work_by_keyboard(forum, platform):
    tab = forum.open(platform)
    tab.fill(".title", "Loud bang in the pipes")
    expect(tab.locator(".topic a").first).to_contain_text("Loud bang in the pipes when a valve closes")
    tab.keyboard.press("ArrowDown")
    with tab.context.expect_page() as opened:
        tab.keyboard.press("Enter")
    expect(opened.value).to_have_url(re.compile("/find/t/111"))
    assert tab.input_value(".title") == "Loud bang in the pipes"

    tab.fill(".box", "solen")
    expect(tab.locator(".search a").first).to_be_visible()
    tab.keyboard.press("Escape")
    expect(tab.locator(".search")).to_be_hidden()
    tab.keyboard.type("oid")
    expect(tab.locator(".search a").first).to_be_visible()
    tab.keyboard.press("Enter")
    expect(tab).to_have_url(f"{forum.ours}/search?q=solenoid")


def test_results_are_text_can_open_the_forum_and_are_logged(forum, site_settings):
    tab = forum.open("phpbb", {"open_results": "forum", "colour": "#060"}, owner_password="boss")
    tab.fill(".box", "quokka")
    result = tab.locator(".search a").first
    expect(result).to_contain_text(MARKUP)
    expect(result).to_have_css("color", "rgb(0, 102, 0)")
    tab.keyboard.press("ArrowDown")
    expect(tab.get_by_role("status")).to_contain_text("Quokka")
    with tab.expect_response("**/feedback"):
        tab.keyboard.press("Enter")
    expect(tab.locator("h1")).to_contain_text("Quokka")  # its own address is javascript:, so ours opens
    log = forum.app.extensions[EXTENSION].log
    log.flush()
    assert Period(log, 1).by_query(REACTIONS)["quokka"].clicks == 1

    tab.go_back()
    tab.fill(".box", "solenoid fault")
    expect(result).to_have_attribute("href", re.compile(r"https://forum\.example/t/"))


@pytest.mark.parametrize("why", ["we are down", "another origin", "a narrowed search"])
def test_the_forums_own_search_runs_when_ours_cannot(forum, why):
    site = {"allowed_origins": ()} if why == "another origin" else {}
    tab = forum.open("smf" if why == "a narrowed search" else "phpbb", site)
    if why == "we are down":
        forum.running.close()
    if why == "a narrowed search":
        tab.select_option("select", "topic")
    tab.fill(".box", "valve")
    tab.keyboard.press("Enter")
    expect(tab).to_have_url(re.compile(rf"{forum.theirs}/search\.php\?\w+=valve&(submit|scope)="))


def test_a_private_messages_subject_is_not_sent(forum):
    tab, requests = forum.open("message"), []
    tab.on("request", lambda request: requests.append(request.url))
    tab.fill(".title", "valve secrets")
    tab.wait_for_timeout(400)
    assert not [address for address in requests if "secrets" in address]


def test_a_members_site_lends_its_widget_to_members_only(forum):
    tab = forum.open("phpbb", members_password="clay")
    assert not tab.evaluate("window.threadseekWidget")
    tab.goto(forum.ours)
    tab.fill("#password", "clay")
    tab.keyboard.press("Enter")
    expect(tab).to_have_url(f"{forum.ours}/")
    tab.goto(f"{forum.theirs}/phpbb")
    tab.fill(".box", "solen")
    expect(tab.locator(".search a").first).to_be_visible()


@pytest.mark.parametrize(
    ("url", "home"),
    [
        ("https://Pots.example:443/board/viewtopic.php?p=1#p1", "https://Pots.example:443/board/"),
        ("https://pots.example/t/a-title/1/2", "https://pots.example/"),
        ("https://pots.example/questions/1", "https://pots.example/"),
    ],
)
def test_the_forum_is_linked_and_allowed_without_any_setting(tmp_path, url, home):
    settings = Settings(data=str(tmp_path / "data"), workers=1)
    imported(settings, thread("a", "Glaze", "Which one?", url=url))
    client = site_with(settings, {"allowed_origins": ("https://www.example.org/",)}).test_client()
    assert html(client.get("/help")).css("header nav a")[-1].attributes["href"] == home

    def allows(origin, path="/api/suggest?q=gl"):
        return client.get(path, headers={"Origin": origin}).access_control_allow_origin == origin

    assert allows("https://pots.example") and allows("https://www.example.org")
    assert not any(
        map(allows, ["https://pots.example.net", "https://potsxexample", "http://pots.example", "null"])
    )
    assert not allows("https://pots.example", "/search?q=glaze")


def test_the_owners_colour_stays_readable_and_their_style_sheet_comes_last(site_settings, tmp_path):
    assert accents("#ff0") == ("#696900", "#ffff00")
    (sheet := tmp_path / "own.css").write_text("h1 { color: teal }")
    client = site_with(site_settings, {"colour": "#0b6e4f", "style_sheet": str(sheet)}).test_client()
    styles = client.get(html(client.get("/")).css("link[rel=stylesheet]")[-1].attributes["href"]).text
    assert "--accent: #0b6e4f" in styles and styles.endswith("h1 { color: teal }")
