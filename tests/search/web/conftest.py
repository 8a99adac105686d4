import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.search.web.forums import write_forum
from threadseek.forum.settings import Settings
from threadseek.search.web.app import create_app
from threadseek.writing import import_and_index


@pytest.fixture(scope="session")
def site_settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    settings = Settings(data=str(folder / "data"), workers=1)
    import_and_index(settings, [str(write_forum(folder / "posts.jsonl"))])
    return settings


@pytest.fixture(scope="session")
def client(site_settings):
    return create_app(site_settings).test_client()


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
