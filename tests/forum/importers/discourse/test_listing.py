"""Topics and categories that a live site's first answers leave out."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.forum.importers.discourse import fixtures
from tests.forum.importers.discourse.fixtures import message, topic
from threadseek.forum.errors import InputError
from threadseek.forum.settings import ImportSettings


def test_lazily_loaded_categories(forum):
    forum.api.is_lazy = True
    forum.api.categories += [
        {"id": 4, "name": "Glazes", "parent_category_id": None, "subcategory_ids": [5]},
        {"id": 5, "name": "Muted", "parent_category_id": 4, "topic_count": 1},
        {"id": 6, "name": "Deep", "parent_category_id": 1},
    ]
    forum.api.topics |= {10: topic(10, category_id=5), 11: topic(11, category_id=6)}
    forum.api.muted = {5}
    with pytest.raises(InputError, match='no forum is called "Shallow"'):
        forum.update(importing=ImportSettings(public_forums=("Shallow",)))
    assert forum.update(importing=ImportSettings(public_forums=("Deep",))).added == 1
    forum.update()
    assert {post.thread_id: post.forum for post in forum.posts().values()} == {
        "1": "Kilns",
        "10": "Muted",
        "11": "Deep",
    }


def with_muted_tags(forum):
    forum.api.topics = {number: topic(number) for number in range(10, 60, 2)}
    forum.api.muted_by_tag = {20, 58}
    forum.api.categories[0] |= {"topic_count": 24, "topic_url": "/t/about-kilns/10"}


def test_topics_with_a_muted_tag_come_from_the_sitemap(forum):
    with_muted_tags(forum)
    forum.api.has_sitemap = True
    assert forum.update().added == 25
    assert forum.fetched() == set(forum.api.topics)
    assert forum.update().unchanged == 25
    assert not forum.fetched() & {20, 58}
    forum.api.topics[20] = topic(20, [message(20, 1), message(20, 2)], bumped_at="2025-01-01")
    assert forum.update().added == 1


def test_without_a_sitemap_ids_are_tried_once_until_the_counts_agree(forum):
    with_muted_tags(forum)
    assert forum.update().added == 25
    assert min(forum.fetched() - set(forum.api.topics)) == 21
    assert forum.update().unchanged == 25
    assert forum.fetched() <= set(forum.api.topics)
    forum.api.categories[0]["topic_count"] += 1  # counts lag behind deletions
    forum.update()
    forum.update()
    assert all(number > 58 for number in forum.fetched() - set(forum.api.topics))


@pytest.mark.parametrize(("topics", "hours_apart"), [(15, 0), (45, 11), (45, 0)])
def test_a_site_with_more_topics_than_its_list_has_pages(forum, monkeypatch, topics, hours_apart):
    monkeypatch.setattr(fixtures, "PAGE", 3)
    forum.api.last_page = 2
    start = datetime(2020, 1, 1, tzinfo=UTC)
    forum.api.topics = {
        n: topic(n, created_at=f"{start + timedelta(hours=n * hours_apart):%Y-%m-%dT%H:%M:%SZ}")
        for n in range(1, topics + 1)
    }
    assert forum.update().added == topics
    is_all_listed = forum.fetched() == set(forum.api.topics)
    assert is_all_listed == (topics == 15 or hours_apart > 0)
