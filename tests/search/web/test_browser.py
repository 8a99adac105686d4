"""The main journeys, in real Chromium against the real server."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.search.web.processes import served

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}
PAGES = [
    "/",
    "/search?q=502+login+is:solved",
    "/search?q=zzzz",
    "/ask?q=my+valve+keeps+dripping",
    "/t/121?q=solenoid",
    "/t/120",
    "/unanswered",
    "/help",
    "/evaluation",
    "/t/nothing",
]


@pytest.fixture(scope="module")
def address(browser, site_settings, tmp_path_factory):
    variables = {
        "THREADSEEK_DATA": site_settings.data,
        "THREADSEEK_SITE_PATH_PREFIX": "/find",
        "THREADSEEK_SITE_SHOW_EVALUATION": "true",
    }
    with served(tmp_path_factory.mktemp("browser"), **variables) as (_, address):
        yield address


@pytest.fixture
def visit(browser, address):
    """Opens a page. A script's error, a blocked resource or a request to another host fails the test."""
    tabs, problems = [], []

    def open_page(path, **options):
        tabs.append(tab := browser.new_page(**options))
        tab.on("pageerror", problems.append)
        tab.on("dialog", problems.append)
        tab.on(
            "console", lambda message: "Content Security" in message.text and problems.append(message.text)
        )
        tab.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        tab.goto(address + path)
        return tab

    yield open_page
    for tab in tabs:
        tab.close()
    assert not problems


def overflows(tab):
    return tab.evaluate("document.documentElement.scrollWidth > innerWidth")


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_from_a_search_to_one_conversation_without_javascript(visit, viewport):
    tab = visit("/", java_script_enabled=False, viewport=viewport)
    tab.get_by_role("searchbox").fill("wi-fi")
    tab.keyboard.press("Enter")
    expect(tab.locator(".hits").first).to_be_visible()
    if tab.get_by_text("Filters", exact=True).is_visible():
        tab.get_by_text("Filters", exact=True).click()
    tab.locator(".filters").get_by_role("link", name="Accepted answer").click()
    tab.locator(".hits").get_by_role("link", name="Hub won't join").click()
    expect(tab.locator("#answer")).to_contain_text("2.4 GHz")
    tab.locator("#p-102-2 > summary").click()
    expect(tab.locator("#p-102-3")).to_be_hidden()
    tab.locator("#p-102-6").get_by_role("link", name="Only this conversation").click()
    expect(tab.locator("details.post")).to_have_count(2)


def test_a_deep_branch_keeps_most_of_a_phones_width(visit):
    tab = visit("/t/bush", viewport=PHONE)
    assert tab.locator(".post.flat").count()
    widths = tab.locator(".post .prose").evaluate_all("all => all.map(each => each.clientWidth)")
    assert min(widths) >= 0.7 * PHONE["width"]


def test_suggestions_by_keyboard(visit):
    tab = visit("/help")
    tab.keyboard.press("/")
    tab.keyboard.type("loud ban")
    expect(tab.get_by_role("option").first).to_contain_text("Loud bang")
    assert not Axe().run(tab).violations_count
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Enter")
    expect(tab.locator("h1")).to_contain_text("Loud bang")


def test_markup_in_a_suggestion_and_its_thread_stays_text(visit):
    tab = visit("/")
    tab.get_by_role("combobox").fill("quokk")
    tab.get_by_role("option", name="<script>").click()
    expect(tab.locator("h1")).to_contain_text("<img src=x")


def test_a_pasted_page_is_posted(visit):
    tab = visit("/ask")
    tab.get_by_role("textbox").fill(
        "ERROR E-4012: write failed (/data/update.img): no space left on device\n" * 150
    )
    tab.keyboard.press("Control+Enter")
    expect(tab.locator(".answer").first).to_contain_text("87%")
    assert tab.url.endswith("/ask")


@pytest.mark.parametrize("path", ["/t/chain?post=chain-499#p-chain-499", "/t/bush?post=bush-340#p-bush-340"])
def test_deep_threads_stay_readable_on_a_phone(visit, path):
    tab = visit(path, viewport=PHONE)
    expect(tab.locator(":target > summary")).to_be_in_viewport()
    assert (
        tab.evaluate("Math.min(...[...document.querySelectorAll('.prose')].map(text => text.clientWidth))")
        > 180
    )
    assert not overflows(tab)


@pytest.mark.parametrize(
    ("viewport", "scheme"), [(PHONE, "dark"), (DESKTOP, "light")], ids=["phone", "desktop"]
)
def test_every_page_is_accessible_and_fits(visit, address, viewport, scheme):
    tab = visit("/", viewport=viewport, color_scheme=scheme)
    for path in PAGES:
        tab.goto(address + path)
        findings = Axe().run(tab)
        assert not findings.violations_count, f"{path}\n{findings.generate_report()}"
        assert not overflows(tab), path
