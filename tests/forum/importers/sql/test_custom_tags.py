import time

import pytest

from tests.forum.importers.sql.boards import BOARDS, NAMED, phpbb, read_dump, table
from threadseek.forum.importers.sql.custom_tags import CustomTag, HidingTags

USAGE = "[club]{TEXT}[/club]"
XML = "<r>a <CLUB><s>[club]</s>inner<e>[/club]</e></CLUB> b</r>"


def choose(test, then, otherwise):
    return (
        f'<xsl:choose><xsl:when test="{test}">{then}</xsl:when>'
        f"<xsl:otherwise>{otherwise}</xsl:otherwise></xsl:choose>"
    )


def shown(folder, template, stored=XML, usage=USAGE, tag="club", **importing):
    board = phpbb()
    board["acl_groups"] += [rule | {"group_id": 2} for rule in board["acl_groups"]]
    board["bbcodes"] = table("bbcode_tag bbcode_match bbcode_tpl", (tag, usage, template))
    board["posts"][0]["post_text"] = stored
    return read_dump(folder, board, **importing)[0]


@pytest.mark.parametrize(
    ("template", "to_guests", "to_members"),
    [
        ("<b>{TEXT}</b>", True, True),
        ('<div style="display:none"><xsl:apply-templates/></div>', True, True),  # a spoiler
        (choose("$S_USER_LOGGED_IN", "{TEXT}", "Log in"), False, True),
        (choose("not($S_REGISTERED_USER)", "Log in", "<xsl:apply-templates />"), False, True),
        (choose("$S_USER_LOGGED_IN and not($S_IS_BOT)", "{TEXT}", ""), False, True),
        (choose("$S_USER_LOGGED_IN", "", "{TEXT}"), True, False),
        (choose("$S_USER_LOGGED_IN", "<b>{TEXT}</b>", "{TEXT}"), True, True),
        (choose("@size > 2", "<b>{TEXT}</b>", "{TEXT}"), True, True),
        (choose("$S_IS_STAFF", "{TEXT}", "Staff only"), False, False),
        (choose("$S_VIEWIMG", choose("$S_IS_BOT or $S_USER_LOGGED_IN", "{TEXT}", ""), "{TEXT}"), False, True),
        ("<xsl:if test='$S_USER_LOGGED_IN'>{TEXT}</xsl:if>", False, True),
        ('<xsl:if test="$S_USER_LOGGED_IN">Hello</xsl:if>{TEXT}', True, True),
        ('<xsl:if test="$STYLE_ID = 2">{TEXT}</xsl:if>', False, False),
        ('<xsl:if test="$S_USER_LOGGED_IN">{TEXT}', False, False),
        ("<!-- IF S_USER_LOGGED_IN -->{TEXT}<!-- ELSE -->Log in<!-- ENDIF -->", False, True),
        ("{% if not S_USER_LOGGED_IN %}Log in{% else %}{TEXT}{% endif %}", False, True),
        ("<!-- {TEXT} -->", False, False),
        ("<i>{L_HIDDEN}</i>", False, False),
        ("", False, False),
    ],
)
def test_a_template_is_read_for_our_reader(tmp_path, template, to_guests, to_members):
    assert ("inner" in repr(shown(tmp_path, template))) == to_guests
    assert ("inner" in repr(shown(tmp_path, template, read_as="member"))) == to_members


@pytest.mark.parametrize(
    "stored",
    [
        XML,
        "<r>a <CLUB><s>[club]</s><CLUB><s>[club]</s>x<e>[/club]</e></CLUB>inner<e>[/club]</e></CLUB> b</r>",
        '<r>a b<CLUB club="inner"><s>[CLUB=inner]</s><URL url="http://inner">inner</URL></CLUB></r>',
        "<t>a [club]inner[/club] b</t>",
        "a [club:u1]inner[/club:u1] b",
        "a [Club=&quot;inner&quot;:u1][quote:u1]inner[/quote:u1]\n[/club:u1] b",
    ],
)
def test_each_stored_form(tmp_path, stored):
    post = shown(tmp_path, "", stored, tag="club=")
    assert post.body.split() == ["a", "b"]
    assert "inner" not in repr(post)


@pytest.mark.parametrize("stored", ['<r>a <KEY key="inner">[key=inner]</KEY> b</r>', "a [key=inner:u1] b"])
def test_a_tag_without_content(tmp_path, stored):
    template = choose("$S_USER_LOGGED_IN", "{TEXT}", "")
    assert shown(tmp_path, template, stored, "[key={TEXT}]", "key=").body.split() == ["a", "b"]


def test_unclosed_tags_take_linear_time():
    stored, start = "[key=" * 20_000, time.process_time()
    assert HidingTags([CustomTag("key", paired=False)]).mark(stored) == stored
    assert time.process_time() - start < 1


def test_a_title_that_guests_see_does_not_open_the_content(tmp_path):
    template = "{TEXT1}" + choose("$S_USER_LOGGED_IN", "{TEXT2}", "")
    assert "inner" not in repr(shown(tmp_path, template, usage="[club={TEXT1}]{TEXT2}[/club]"))


@pytest.mark.parametrize(
    ("platform", "name", "columns", "hiding", "showing"),
    [
        (
            "mybb",
            "mycode",
            "regex replacement active",
            (r"\[club=(.*?)\](.*?)\[/club\]", "$1: members only", 1),
            (r"\[note=(.*?)\](.*?)\[\/note\]", "<b>$2</b>", 1),
        ),
        ("vbulletin", "bbcode", "bbcodetag bbcodereplacement", ("club", "<!-- %1$s -->"), ("note", "%1$s")),
        (
            "xenforo",
            "bb_code",
            "bb_code_id bb_code_mode replace_html",
            ("club", "callback", ""),
            ("note", "replace", "<b>{text}</b>"),
        ),
    ],
)
def test_other_platforms(tmp_path, platform, name, columns, hiding, showing):
    board = BOARDS[platform]() | {name: table(columns, hiding, showing)}
    post = (board.get("posts") or board["post"])[0]
    post["pagetext" if platform == "vbulletin" else "message"] = "[CLUB=a]inner[/CLUB][note=a]open[/note]"
    assert read_dump(tmp_path, board, public_forums=NAMED.get(platform, ()))[0].body == "open"
