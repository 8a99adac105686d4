import pytest

from forum.settings import Settings
from search.web.app import create_app
from tests.web.forums import write_forum
from threadseek.commands.importing import import_and_index


@pytest.fixture(scope="session")
def site_settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    settings = Settings(data=str(folder / "data"), workers=1)
    import_and_index(settings, [str(write_forum(folder / "posts.jsonl"))])
    return settings


@pytest.fixture(scope="session")
def client(site_settings):
    return create_app(site_settings).test_client()
