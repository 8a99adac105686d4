import pytest

from tests.search.forums import filler, imported, thread
from threadseek.forum.settings import Settings

FIX = thread("1", "Relay replacement guide", "How do I fit one?", "Unplug it, then swap the relay.")
FIX[0].url = "https://pots.example/t/relay-replacement-guide/1"
ASKED = thread(
    "2",
    "Kiln trips the breaker after an hour",
    "My kiln trips the breaker. How can I stop that?",
    f"This solves it: {FIX[0].url}",
)
FIX[1].accepted = ASKED[1].accepted = True


@pytest.fixture(scope="module")
def suggested(tmp_path_factory):
    settings = Settings(data=str(tmp_path_factory.mktemp("suggest") / "data"), workers=1)
    searcher = imported(settings, [*FIX, *ASKED, *filler(30)])
    return lambda text: [found.thread_id for found in searcher.suggest(text, 5)]


def test_a_new_title_finds_its_duplicate_and_the_thread_that_answered_it(suggested):
    assert set(suggested("Help - my new kiln keeps tripping the breaker")) == {"1", "2"}


def test_the_last_word_may_be_unfinished(suggested):
    assert suggested("why does my kiln keep tripping the brea")[0] == "2"


def test_an_unrelated_title_finds_nothing(suggested):
    assert suggested("Wedding photographer wanted for June") == suggested("?!") == suggested("") == []
