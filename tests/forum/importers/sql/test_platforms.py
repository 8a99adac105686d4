import pytest

from tests.forum.importers.sql.boards import (
    AWKWARD,
    BOARDS,
    NAMED,
    WHEN,
    dump,
    mybb,
    phpbb,
    read_dump,
    smf,
    stored_bytes,
    table,
)
from threadseek.forum.archive.ingest import ingest
from threadseek.forum.archive.reader import Archive
from threadseek.forum.errors import InputError
from threadseek.forum.settings import ImportSettings, Settings

PERMALINKS = {
    "phpbb": "viewtopic.php?p=2#p2",
    "mybb": "showthread.php?pid=2#pid2",
    "smf": "index.php?msg=2",
    "vbulletin": "showthread.php?p=2#post2",
    "xenforo": "index.php?posts/2/",
}


def ids(posts):
    return sorted(post.post_id for post in posts)


@pytest.mark.parametrize("platform", BOARDS)
@pytest.mark.parametrize("prefix", ["", "my_board2"])
def test_a_guest_s_view(tmp_path, platform, prefix):
    posts = read_dump(tmp_path, dump(BOARDS[platform](), prefix), public_forums=NAMED.get(platform, ()))
    question, answer, last = posts
    assert "SECRET" not in repr(posts)
    assert (question.title, question.body, question.forum) == ("Pots & lids", "Cracked", "Kilns")
    assert (question.author_id, question.author_name, question.timestamp) == ("2", "Ann", WHEN)
    assert (answer.body, answer.cites) == ("Ann wrote:\n> Cracked\n\nCool slowly", ("1",))
    assert (answer.author_id, answer.author_name, answer.title) == (None, "visitor", None)
    assert answer.url == f"https://f.example/{PERMALINKS[platform]}"
    assert answer.accepted == (platform == "xenforo")
    assert answer.parent_id is None  # the first post is only the platform's default
    assert last.parent_id == ("2" if platform in ("mybb", "vbulletin") else None)
    assert last.body == AWKWARD


@pytest.mark.parametrize("platform", NAMED)
def test_second_hand_schemas_need_the_public_forums_named(tmp_path, platform):
    board = BOARDS[platform]()
    with pytest.raises(InputError, match=r"(?s)public_forums.* 2  Top > Kilns\n.*Top > Staff  \(closed to"):
        read_dump(tmp_path, board)
    with pytest.raises(InputError, match='no forum is called "Kiln"'):
        read_dump(tmp_path, board, public_forums=("Kiln",))
    # Naming cannot open what the board itself closes, and a heading does not stand for its forums.
    assert ids(read_dump(tmp_path, board, public_forums=(" kilns", "1", "3", "4", "5"))) == ["1", "2", "3"]


def test_a_name_that_two_forums_share_is_refused(tmp_path):
    board = mybb()
    board["forums"][3]["name"] = "Kilns"
    with pytest.raises(InputError, match="several forums"):
        read_dump(tmp_path, board, public_forums=("Kilns",))


@pytest.mark.parametrize(
    ("platform", "name", "row", "column", "value"),
    [
        ("phpbb", "acl_roles_data", 0, "auth_setting", -1),
        ("phpbb", "acl_groups", 0, "auth_setting", -1),
        ("phpbb", "user_group", 0, "user_pending", 1),
        ("phpbb", "forums", 0, "forum_password", "x"),
        ("phpbb", "forums", 0, "parent_id", 2),  # a cycle
        ("phpbb", "forums", 0, "parent_id", 99),
        ("phpbb", "topics", 0, "forum_id", 99),
        ("phpbb", "topics", 0, "topic_visibility", 7),
        ("mybb", "settings", 1, "value", "1"),
        ("mybb", "usergroups", 0, "canviewthreads", 0),
        ("mybb", "usergroups", 0, "gid", 9),
        ("mybb", "forumpermissions", 0, "fid", 1),
        ("mybb", "forums", 0, "active", 0),
        ("mybb", "threads", 0, "closed", "moved|5"),
        ("smf", "settings", 0, "value", "0"),
        ("smf", "board_permissions_view", 0, "deny", 1),
        ("smf", "board_permissions_view", 0, "id_group", 0),
        ("smf", "boards", 0, "member_groups", "-11,1"),
        ("vbulletin", "forum", 0, "options", 2),
        ("vbulletin", "forumpermission", 0, "forumpermissions", 524289),
        ("vbulletin", "thread", 0, "open", 10),
        ("xenforo", "permission_cache_content", 0, "content_id", 1),
        ("xenforo", "thread", 0, "discussion_state", "moderated"),
    ],
)
def test_one_change_closes_the_thread(tmp_path, platform, name, row, column, value):
    board = BOARDS[platform]()
    board[name][row][column] = value
    assert read_dump(tmp_path, board, public_forums=("2",)) == []


def test_phpbb_never_beats_yes_but_no_does_not(tmp_path):
    board = phpbb()
    board["acl_users"][0].update(user_id=1, forum_id=2, auth_setting=-1)
    assert len(read_dump(tmp_path, board)) == 3
    board["acl_users"][0]["auth_setting"] = 0
    assert read_dump(tmp_path, board) == []


def test_older_versions(tmp_path):
    phpbb_30 = dump(phpbb()).replace(b"_visibility", b"_approved")
    assert ids(read_dump(tmp_path, phpbb_30)) == ["1", "2", "3"]
    smf_20 = smf()
    del smf_20["board_permissions_view"]
    for topic in smf_20["topics"]:
        del topic["id_redirect_topic"]
    smf_20["messages"][-1]["icon"] = "moved"
    assert ids(read_dump(tmp_path, smf_20)) == ["1", "2", "3"]


def test_a_missing_permission_table_is_an_error(tmp_path):
    board = mybb()
    del board["forumpermissions"]
    with pytest.raises(InputError, match="x_forumpermissions is missing"):
        read_dump(tmp_path, board)


def test_a_board_closed_for_maintenance_needs_the_owner_s_word(tmp_path):
    board = mybb()
    board["settings"] += table("name value", ("boardclosed", "1"))
    with pytest.raises(InputError, match="the board is closed"):
        read_dump(tmp_path, board)
    assert len(read_dump(tmp_path, board, public_forums=("Kilns",))) == 3


def test_the_title_goes_to_the_first_post_or_else_the_earliest(tmp_path):
    board = mybb()
    board["posts"].reverse()
    assert {post.post_id for post in read_dump(tmp_path, board) if post.title} == {"1"}
    board["posts"][-1]["visible"] = -1
    assert {post.post_id: post.title for post in read_dump(tmp_path, board)} == {
        "2": "Pots & lids",
        "3": None,
    }


def test_several_forums_in_one_dump(tmp_path):
    both = dump(mybb(), "old_") + dump(phpbb(), "new_")
    with pytest.raises(InputError, match=r"phpbb in new_posts, mybb in old_posts.*--format"):
        read_dump(tmp_path, both)
    assert "showthread" in read_dump(tmp_path, both, "mybb")[0].url
    assert len(read_dump(tmp_path, dump(mybb()) + dump({"posts": mybb()["posts"]}, "copy_"))) == 3
    with pytest.raises(InputError, match="holds the posts of smf"):
        read_dump(tmp_path, both, "smf")


def test_base_url_overrides_the_board_s(tmp_path):
    assert (
        read_dump(tmp_path, smf(), base_url="https://new.example/f/")[0].url
        == "https://new.example/f/index.php?msg=1"
    )


def test_updates_reach_the_archive_and_secrets_do_not(tmp_path):
    settings = Settings(data=str(tmp_path / "data"), importing=ImportSettings())
    board, path = mybb(), tmp_path / "dump.sql"

    def update(content=None):
        path.write_bytes(content or dump(board))
        return ingest(settings, [str(path)])

    assert update().left_out == {"private forum": 4, "deleted": 2, "unapproved": 2}
    assert b"SECRET" not in stored_bytes(settings.data_folder)
    with pytest.raises(InputError, match="cut short"):
        update(dump(board)[:-40])
    board["posts"][0]["message"] = "Crazed"
    board["posts"][1]["message"] = "[quote]" * 201 + "[/quote]" * 201
    summary = update()
    assert (summary.changed, summary.removed, summary.unchanged) == (1, 1, 1)
    assert summary.left_out["quotations nested more than 200 deep"] == 1
    board["settings"][1]["value"] = "1"  # everyone must log in
    assert update().removed == 2
    with Archive.open(settings.data_folder) as archive:
        assert archive.counts() == (0, 0)
