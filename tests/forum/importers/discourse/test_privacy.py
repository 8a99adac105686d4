"""What backups and saved JSON hold, but guests do not see."""

import json

import pytest

from tests.forum.importers.discourse.fixtures import backup, message, site, topic
from tests.forum.importers.sql.boards import table
from threadseek.forum.importers.discourse import importer as discourse
from threadseek.forum.settings import ImportSettings, Settings

CATEGORIES = table(
    "id name read_restricted parent_category_id",
    (1, "Kilns", False, None), (2, "Staff", True, None), (4, "Help", False, None), (5, "Below", False, 4),
)  # fmt: skip


def imported(path, **importing):
    source = discourse.read(str(path), Settings(importing=ImportSettings(**importing)))
    return source, {int(post.post_id): post for post in source.posts}


def from_backup(folder, topics, importing=None, categories=CATEGORIES, **tables):
    (path := folder / "dump.sql").write_bytes(backup(categories, topics, **tables))
    return imported(path, **importing or {})


def from_files(folder, *documents, **importing):
    for number, document in enumerate(documents):
        (folder / f"{number}.json").write_text(json.dumps(document))
    return imported(folder, **importing)


def settings(**values):
    return table("name value", ("title", "Pots"), *values.items())


def test_shared_drafts(tmp_path):
    topics = [topic(1), topic(2), topic(3, category_id=4)]
    source, posts = from_backup(
        tmp_path, topics, shared_drafts=[{"topic_id": 2}], site_settings=settings(shared_drafts_category=4)
    )
    assert list(posts) == [1001]
    assert source.withdrawn_threads == ["2", "3"]


@pytest.mark.parametrize(
    ("field", "value", "switches", "is_closed"),
    [
        ("private_topics_enabled", "true", {"private_topics_enabled": "t"}, True),
        ("private_topics_enabled", "t", {}, True),
        ("private_topics_enabled", "true", {"private_topics_enabled": "f"}, False),
        ("private_topics_enabled", "false", {}, False),
        ("lockdown_enabled", "t", {"category_lockdown_enabled": "t"}, True),
    ],
)
@pytest.mark.parametrize("reader", ["guest", "member"])
def test_plugins_that_close_a_category_s_topics(tmp_path, field, value, switches, is_closed, reader):
    _, posts = from_backup(
        tmp_path,
        [topic(1, category_id=4), topic(2, category_id=5)],
        {"read_as": reader},
        category_custom_fields=table("category_id name value", (4, field, value)),
        site_settings=settings(**switches),
    )
    assert list(posts) == ([2001] if is_closed else [1001, 2001])


def replies():
    """By the asker, a member, the staff, the asker and a deleted user."""
    return [
        message(1, number, user_id=user, staff=user == 4, reply_to_post_number=number - 1)
        for number, user in enumerate([2, 3, 4, 2, None], 1)
    ]


def test_private_replies(tmp_path):
    tables = {
        "topic_custom_fields": table("topic_id name value", (1, "private_replies", "t")),
        "users": table("id username admin moderator", (3, "bob", False, False), (4, "mod", False, True)),
    }
    source, posts = from_backup(tmp_path, [topic(1, replies(), user_id=2)], **tables)
    assert list(posts) == [1001, 1003, 1004]
    assert (posts[1003].parent_id, source.withdrawn) == (None, ["1002", "1005"])
    tables["site_settings"] = settings(private_replies_see_all_from_groups="41")
    assert list(from_backup(tmp_path, [topic(1, replies(), user_id=2)], **tables)[1]) == [1001, 1004]


def test_watched_words(tmp_path):
    topics = [topic(1, [message(1, 1, '<a href="http://Frak.org">a frakking</a> OK ok.')], title="Frak it")]
    words = table("word action case_sensitive", ("frak*", 2, False), ("OK", 2, True), ("it", 1, False))
    post = from_backup(tmp_path, topics, watched_words=words)[1][1001]
    assert (post.title, post.url) == ("■■■■ it", "https://f.example/t/topic/1/1")
    assert post.body == "a ■■■■■■■■ (http://■■■■■■■■) ■■ ok."
    patterns = settings(watched_words_regular_expressions="t")
    words = table("word action", (r"fr\w", 2))
    assert (
        from_backup(tmp_path, topics, watched_words=words, site_settings=patterns)[1][1001].title == "■■■k it"
    )


@pytest.mark.parametrize(
    ("views", "login_required", "importing", "is_private"),
    [
        ([("2024-03-01", None), ("2024-03-02", 2)], None, {}, False),
        ([("2024-02-28", None), ("2024-03-02", 2)], None, {}, True),
        ([("2024-03-02", 2)], "f", {}, True),  # the environment overrides the stored setting
        ([], "f", {}, False),
        ([], None, {}, True),
        ([], None, {"read_as": "guest"}, False),
        ([], None, {"public_forums": ("Kilns",)}, False),
    ],
)
def test_a_backup_is_public_only_with_a_sign_that_guests_can_read(
    tmp_path, views, login_required, importing, is_private
):
    source, posts = from_backup(
        tmp_path,
        [topic(1)],
        importing,
        topic_views=table("viewed_at user_id", *views) or [{"other": 1}],
        site_settings=settings(**{"login_required": login_required} if login_required else {}),
    )
    assert posts[1001].members_only == is_private
    assert any("--read-as guest" in note for note in source.notes) == is_private


def test_a_members_only_site(tmp_path):
    categories, topics = site()
    categories.append({"id": 4, "name": "Lounge", "read_restricted": True, "parent_category_id": None})
    arguments = tmp_path, [*topics, topic(10, category_id=4)]
    tables = {
        "categories": categories,
        "category_groups": table("category_id group_id", (2, 3), (2, 13), (4, 10)),
        "site_settings": settings(login_required="t"),
    }
    source, posts = from_backup(*arguments, {"read_as": "guest"}, **tables)
    assert (posts, len(source.withdrawn_threads)) == ({}, 7)
    assert "--read-as member" in source.notes[0]
    _, posts = from_backup(*arguments, {"read_as": "member"}, **tables)
    assert list(posts) == [1001, 1002, 1007, 10001]
    assert "SECRET" not in repr(posts)


def test_posts_whose_topic_the_dump_lacks_are_not_withdrawn(tmp_path):
    (path := tmp_path / "dump.sql").write_bytes(
        backup(CATEGORIES, [topic(1), topic(2)]).replace(b"\n2\tTopic 2", b"\n9\tTopic 2")
    )
    source, posts = imported(path)
    assert (len(posts), source.withdrawn, source.withdrawn_threads) == (1, [], [])


@pytest.mark.parametrize(
    "saved",
    [
        topic(1, details={"can_create_post": True}),
        topic(1, [message(1, 1, actions_summary=[{"id": 2, "can_act": True}])]),
        message(1, 1, yours=True, category_id=1),
        {"latest_posts": [message(1, 1, can_edit=True, category_id=1)]},
    ],
)
def test_json_saved_by_a_member(tmp_path, saved):
    for reader in ("auto", "guest", "member"):  # it might be a staff topic
        source, posts = from_files(tmp_path, saved, read_as=reader)
        assert (posts, source.withdrawn, source.withdrawn_threads) == ({}, [], [])
        assert "/site.json" in source.notes[0]
    assert not from_files(tmp_path, saved, public_forums=("1",))[1][1001].members_only
    facts = {"categories": CATEGORIES[:1]}
    assert from_files(tmp_path, saved, facts)[1][1001].members_only
    assert not from_files(tmp_path, saved, facts, read_as="guest")[1][1001].members_only


def test_json_saved_by_a_guest_is_public_unless_the_site_s_list_lacks_its_category(tmp_path):
    saved = topic(1, [message(1, 1, yours=False, actions_summary=[{"id": 2, "can_act": None}])])
    assert not from_files(tmp_path, saved)[1][1001].members_only
    assert list(from_files(tmp_path, saved, {"category_list": {"categories": CATEGORIES[2:]}})[1]) == [1001]
    assert from_files(tmp_path, saved, {"categories": CATEGORIES[2:]})[1] == {}


def test_saved_json_shows_drafts_and_plugins_too(tmp_path):
    closed = CATEGORIES[2] | {"custom_fields": {"private_topics_enabled": "true"}}
    source, posts = from_files(
        tmp_path,
        {"categories": [*CATEGORIES[:2], closed]},
        topic(1, replies(), private_replies=True),
        topic(2, destination_category_id=1),
        topic(3, category_id=4),
        topic(4, category_id=2),
        {"topic_list": {"topics": [{"id": number, "category_id": 1} for number in (1, 2, 4)]}},
    )
    assert list(posts) == [1001, 1003, 1004]
    assert source.withdrawn_threads == ["2", "3", "4"]
