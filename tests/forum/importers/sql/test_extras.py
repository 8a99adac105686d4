import pytest

from tests.forum.importers.sql.boards import BOARDS, NAMED, read_dump, table
from tests.forum.importers.sql.test_censors import board_with


def with_extras(platform, text="Look"):
    """Its first post has a poll and the file frak.pdf, and it censors "frak". Other files are SECRET."""
    board = board_with(platform, text, ("frak", "****"))
    for thread in board.get("topics") or board.get("threads") or board["thread"]:
        thread |= {"poll_title": "<t>Which frak?</t>", "id_poll": 7, "pollid": 7}
    return board | {
        "phpbb": {
            "attachments": table(
                "attach_id post_msg_id in_message is_orphan real_filename attach_comment",
                (5, 1, 0, 0, "frak.pdf", ""), (6, 1, 1, 0, "SECRET", "SECRET"), (7, 1, 0, 1, "SECRET", ""),
            ),
            "poll_options": table(
                "poll_option_id topic_id poll_option_text",
                (10, 1, "frak[hide]SECRET[/hide]"), (2, 1, "<t>six</t>"),
            ),
        },
        "mybb": {
            "attachments": table("aid pid filename visible", (5, 1, "frak.pdf", 1), (6, 1, "SECRET", 0)),
            "polls": table("tid question options", (1, "Which frak?", "six||~|~||frak")),
        },
        "smf": {
            "attachments": table(
                "id_attach id_msg filename attachment_type approved",
                (5, 1, "frak.pdf", 0, 1), (6, 1, "SECRET", 3, 1), (7, 1, "SECRET", 0, 0),
            ),
            "polls": table("id_poll question", (7, "Which frak?")),
            "poll_choices": table("id_poll id_choice label", (7, 0, "six"), (7, 1, "frak")),
        },
        "vbulletin": {
            "attachment": table(
                "attachmentid contenttypeid contentid filename state",
                (5, 1, 1, "frak.pdf", "visible"), (6, 8, 1, "SECRET", "visible"),
                (7, 1, 1, "SECRET", "moderation"),
            ),
            "contenttype": table("contenttypeid class", (1, "Post"), (8, "Album")),
            "poll": table("pollid question options", (7, "Which frak?", "six|||frak")),
        },
        "xenforo": {
            "attachment": table(
                "attachment_id data_id content_type content_id",
                (5, 1, "post", 1), (6, 2, "conversation_message", 1),
            ),
            "attachment_data": table("data_id filename", (1, "frak.pdf"), (2, "SECRET")),
            "poll": table("poll_id content_type content_id question", (7, "thread", 1, "Which frak?")),
            "poll_response": table("poll_response_id poll_id response", (1, 7, "six"), (2, 7, "frak")),
        },
    }[platform]  # fmt: skip


@pytest.mark.parametrize("platform", BOARDS)
def test_files_and_polls_are_kept_and_censored(tmp_path, platform):
    posts = read_dump(tmp_path, with_extras(platform), public_forums=NAMED.get(platform, ()))
    assert posts[0].body == "Look\n\n****.pdf\n\nWhich ****?\n- six\n- ****"
    (file,) = (mark for mark in posts[0].formatting if mark.kind == "attachment")
    assert file.address.startswith("https://f.example/")
    assert file.address.rstrip("/").endswith("5")
    assert "SECRET" not in repr(posts)
    assert "six" not in repr(posts[1:])


@pytest.mark.parametrize(
    ("platform", "text"),
    [
        ("phpbb", '<r><HIDE><ATTACHMENT filename="frak.pdf">frak.pdf</ATTACHMENT></HIDE></r>'),
        ("phpbb", "[hide:u1][attachment=0:u1]<!-- ia0 -->frak.pdf<!-- ia0 -->[/attachment:u1][/hide:u1]"),
        ("mybb", "[hide][attachment=5][/hide]"),
    ],
)
def test_a_file_placed_in_hidden_text_stays_hidden(tmp_path, platform, text):
    assert "pdf" not in repr(read_dump(tmp_path, with_extras(platform, text)))


def test_what_the_board_does_not_show_to_guests(tmp_path):
    phpbb = with_extras("phpbb")
    phpbb["acl_options"] += table("auth_option_id auth_option", (9, "f_download"))
    assert "pdf" not in repr(read_dump(tmp_path, phpbb))
    smf = with_extras("smf")
    for board in smf["boards"]:
        board["id_profile"] = 1
    columns = "id_group id_profile permission add_deny"
    smf["board_permissions"] = table(columns, (0, 1, "view_attachments", 1), (-1, 2, "poll_view", 1))
    assert read_dump(tmp_path, smf)[0].body == "Look"
    smf["board_permissions"] += table(columns, (-1, 1, "poll_view", 1))
    assert read_dump(tmp_path, smf)[0].body.startswith("Look\n\nWhich")


def test_the_formatted_form_holds_nothing_censored_or_hidden(tmp_path):
    text = (
        '<r><URL url="http://frak.example/">a</URL><IMG src="http://frak.example/a.png">x</IMG>'
        '<SPOILER title="frak">b</SPOILER><CODE lang="frak">c</CODE>'
        '<CLUB><URL url="http://SECRET">d</URL><IMG src="http://SECRET/a.png">x</IMG></CLUB>'
        '[club]<IMG src="http://SECRET/b.png">x</IMG><URL url="http://SECRET">e</URL>[/club]</r>'
    )
    board = board_with("phpbb", text, ("frak", "nice"))
    board["bbcodes"] = table("bbcode_tag bbcode_match bbcode_tpl", ("club", "[club]{TEXT}[/club]", ""))
    post = read_dump(tmp_path, board)[0]
    assert "http://nice.example/a.png" in repr(post.formatting)
    assert "frak" not in repr(post)
    assert "SECRET" not in repr(post)
