"""Links between threads."""

import pytest

from tests.search.forums import filler, imported, thread, threads_of
from threadseek.forum.settings import ImportSettings, Settings


@pytest.fixture
def settings(tmp_path):
    return Settings(data=str(tmp_path / "data"))


def linked(searcher, name):
    return [target for post in searcher.thread(name).posts for target in post.linked_threads]


@pytest.mark.parametrize(
    "path",
    ["t/any-slug/7/2?u=bob", "t/7", "viewtopic.php?f=2&t=7", "viewtopic.php?p=70#p70", "showthread.php?tid=7",
     "showthread.php?7-Some-title", "index.php?topic=7.0", "index.php?topic=7.msg70#msg70",
     "threads/a-b.7/post-70", "posts/70/", "questions/7/a-b", "a/70", "r/pots/comments/7/a_b/",
     "test/read.cgi/pots/7/2"],
)  # fmt: skip
def test_each_platforms_permalinks_resolve_on_the_given_host(tmp_path, path):
    settings = Settings(
        data=str(tmp_path / "data"), importing=ImportSettings(base_url="https://pots.example")
    )
    target = thread("7", "Target", "Question", "Answer")
    target[1].post_id = "70"
    source = thread("8", "Source", f"See (https://www.pots.example/{path}). Not https://other.example/t/x/9")
    assert linked(imported(settings, [*target, *source, *thread("9", "Unrelated", "Text")]), "8") == ["7"]


def test_the_own_host_is_inferred_from_slugs_that_agree_with_titles(settings):
    text = "https://pots.example/t/cracked-mugs/1 and https://cars.example/t/flat-tyre/2"
    posts = [*thread("1", "Cracked mugs", "a"), *thread("2", "Glaze runs", "b"), *thread("3", "Links", text)]
    assert linked(imported(settings, posts), "3") == ["1"]


def test_a_posts_own_url_resolves_under_a_site_name(settings):
    posts = [
        *thread("a", "First", "Text", url="https://list.example/msg/abc"),
        *thread("b", "Second", "As in http://list.example/msg/abc.", url="https://list.example/msg/def"),
    ]
    assert linked(imported(settings, posts, site="list"), "list:b") == ["list:a"]


def test_words_around_a_link_find_its_target_until_the_link_is_gone(engine_settings):
    base = [
        *filler(30),
        *thread("1", "Cracked mugs", "They split."),
        *thread("2", "Hint", "https://pots.example/t/cracked-mugs/1"),
    ]
    imported(engine_settings, base)
    searcher = imported(
        engine_settings, thread("3", "Help", "Dunting: https://pots.example/t/cracked-mugs/1")
    )
    assert threads_of(searcher.search("dunting")) == ["3", "1"]
    assert searcher.search("dunting").total == 1
    assert threads_of(imported(engine_settings, base, complete=True).search("dunting")) == []
