"""What guests may search and list, what members may read, and what an import reports."""

import pytest

from tests.forum.archives import Workspace, write_rows
from tests.forum.importers.sql.boards import BOARDS, NAMED, dump, mybb, phpbb, read_dump, smf, table
from threadseek.forum.importers.sql import importer as sql_forums
from threadseek.forum.settings import ImportSettings, Settings

PUBLIC = ["1", "2", "3"]
RULE = "group_id forum_id auth_option_id auth_role_id auth_setting"


def imported(folder, board, **importing):
    """The exhausted source, and the ids of its posts."""
    (path := folder / "dump.sql").write_bytes(dump(board))
    source = sql_forums.read(str(path), Settings(importing=ImportSettings(**importing)))
    return source, sorted(post.post_id for post in source.posts)


def searchable_phpbb():
    board = phpbb()
    board["acl_options"] += table("auth_option_id auth_option", (9, "f_search"), (10, "u_search"))
    board["acl_roles_data"] += table("role_id auth_option_id auth_setting", (5, 9, 1))
    board["acl_groups"] += table(RULE, (1, 0, 10, 0, 1))
    for forum in board["forums"]:
        forum["enable_indexing"] = 1
    return board


def searchable_mybb():
    board = mybb()
    for row in (*board["forumpermissions"], *board["usergroups"]):
        row["cansearch"] = 1
    return board


@pytest.mark.parametrize(
    ("forum", "option", "reason"),
    [(2, 9, "forum closed to search"), (2, 8, "private forum"), (1, 8, "private forum")],
)
def test_phpbb_forums_that_guests_may_not_search_or_list(tmp_path, forum, option, reason):
    board = searchable_phpbb()
    assert imported(tmp_path, board)[1] == PUBLIC  # though its category grants no search
    board["acl_groups"] += table(RULE, (1, forum, option, 0, 0))
    source, ids = imported(tmp_path, board, public_forums=("2",))
    assert ids == []
    assert source.left_out[reason] >= 7
    assert set(PUBLIC) <= set(source.withdrawn)


def test_a_phpbb_forum_that_its_own_search_does_not_index(tmp_path):
    board = searchable_phpbb()
    board["forums"][1]["enable_indexing"] = 0
    assert imported(tmp_path, board)[1] == []


def test_mybb_takes_searching_from_the_nearest_rule(tmp_path):
    board = searchable_mybb()
    columns = "fid gid canview canviewthreads canonlyviewownthreads cansearch"
    board["forumpermissions"] += table(columns, (1, 1, 1, 1, 0, 0))
    assert imported(tmp_path, board)[1] == []
    board["forumpermissions"] += table(columns, (2, 1, 1, 1, 0, 1))
    assert imported(tmp_path, board)[1] == PUBLIC


@pytest.mark.parametrize("platform", ["phpbb", "mybb", "smf"])
def test_a_board_that_guests_may_not_search_at_all_needs_its_forums_named(tmp_path, platform):
    if platform == "phpbb":
        (board := searchable_phpbb())["acl_groups"].pop()
    elif platform == "mybb":
        (board := searchable_mybb())["usergroups"][0]["cansearch"] = 0
    else:
        board = smf() | {"permissions": table("id_group permission add_deny", (0, "search_posts", 1))}
    source, ids = imported(tmp_path, board)
    assert ids == []
    assert any("does not let guests search" in note and "--public-forum" in note for note in source.notes)
    assert imported(tmp_path, board, public_forums=("Kilns",))[1] == PUBLIC


def test_phpbb_30_global_announcements_are_for_whoever_can_read_a_forum(tmp_path):
    board = phpbb()
    board["topics"][2]["forum_id"] = 0
    assert len(read_dump(tmp_path, board)) == 3  # later versions keep them in a forum
    announcement = read_dump(tmp_path, dump(board).replace(b"_visibility", b"_approved"))[-1]
    assert (announcement.post_id, announcement.forum) == ("23", "Global announcements")
    strays = board | {"topics": [topic | {"topic_type": 0} for topic in board["topics"]]}
    assert len(read_dump(tmp_path, dump(strays).replace(b"_visibility", b"_approved"))) == 3
    board["forums"][1]["forum_password"] = "x"
    assert read_dump(tmp_path, dump(board).replace(b"_visibility", b"_approved")) == []


@pytest.mark.parametrize(("enabled", "ids"), [("1", PUBLIC), ("0", ["1", "2", "26", "3"])])
def test_smf_s_recycle_board_is_ordinary_while_recycling_is_off(tmp_path, enabled, ids):
    board = smf()
    board["settings"] += table("variable value", ("recycle_enable", enabled))
    assert imported(tmp_path, board)[1] == ids


def members_only(platform):
    """The board, with Kilns closed to guests and open to members."""
    board = BOARDS[platform]()
    if platform == "phpbb":
        board["groups"] = table("group_id group_name", (9, "REGISTERED"), (2, "ADMINISTRATORS"))
        for rule in board["acl_groups"]:
            rule["group_id"] = {1: 9}.get(rule["group_id"], 2)
    elif platform == "mybb":
        board["settings"][1]["value"] = "1"
        board["usergroups"] += table("gid canview canviewthreads", (2, 1, 1))
        board["forumpermissions"][0]["gid"] = 2
    elif platform == "smf":
        board["settings"][0]["value"] = "0"
        board["boards"][3]["deny_member_groups"] = "4"
        board["membergroups"] = table("id_group min_posts", (2, -1), (4, 0))
        for row in board["boards"]:
            row["member_groups"] = row["member_groups"].replace("-1", "0")
        for row in board["board_permissions_view"]:
            row["id_group"] = max(row["id_group"], 0)
    elif platform == "vbulletin":
        board["usergroup"] = table("usergroupid forumpermissions", (1, 0), (2, 524291))
        for rule in board["forumpermission"]:
            rule["usergroupid"] = 2
    else:
        for rule in board["permission_cache_content"]:
            rule["permission_combination_id"] = 3 - rule["permission_combination_id"]
    return board


@pytest.mark.parametrize("platform", BOARDS)
def test_a_members_only_board(tmp_path, platform):
    board, named = members_only(platform), NAMED.get(platform, ())
    source, ids = imported(tmp_path, board, public_forums=named)
    assert ids == []
    assert "a guest may read" in source.notes[-1]
    assert "--read-as member" in source.notes[-1]
    posts = read_dump(tmp_path, board, read_as="member", public_forums=("2", "3", "4", "5"))
    assert [post.post_id for post in posts] == PUBLIC
    assert "SECRET" not in repr(posts)


def test_what_phpbb_s_newcomers_may_never_read_is_not_every_member_s(tmp_path):
    board = members_only("phpbb")
    board["groups"] += table("group_id group_name", (7, "NEWLY_REGISTERED"))
    board["acl_groups"] += table(RULE, (7, 2, 7, 0, 0))
    assert imported(tmp_path, board, read_as="member")[1] == []


def test_the_private_mark_lasts_until_the_forum_is_read_as_a_guest(tmp_path):
    (path := tmp_path / "dump.sql").write_bytes(dump(members_only("mybb")))
    assert "private" in str(Workspace(tmp_path, read_as="member").read(path))
    assert Workspace(tmp_path).read(path).unchanged == 3
    restored = Workspace(tmp_path / "restored")
    restored.read(write_rows(tmp_path / "export.jsonl", Workspace(tmp_path).rows))
    with restored.open() as archive:
        assert archive.private
    assert Workspace(tmp_path, read_as="guest").read(path).removed == 3
    with Workspace(tmp_path).open() as archive:
        assert not archive.private


def test_only_what_the_board_shows_as_hidden_is_withdrawn(tmp_path):
    board = mybb()
    del board["threads"][-1], board["forums"][-2]  # as if the dump held only some rows
    source, _ = imported(tmp_path, board)
    assert sorted(source.withdrawn) == ["10", "11", "12", "22", "23", "24"]
    assert sorted(source.withdrawn_threads) == ["2", "3", "4"]
    assert source.left_out["its thread or forum is missing"] == 2


def test_the_owner_hears_of_a_missing_censor_table(tmp_path):
    assert "x_badwords is missing" in imported(tmp_path, mybb())[0].notes[0]
