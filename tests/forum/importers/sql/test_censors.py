import json

import pytest

from tests.forum.importers.sql.boards import BOARDS, NAMED, read_dump, table
from threadseek.forum.errors import InputError
from threadseek.forum.importers import censor

TEXT = {"phpbb": "post_text", "mybb": "message", "smf": "body", "vbulletin": "pagetext", "xenforo": "message"}


def board_with(platform, text, *words, **settings):
    """Its first post is `text`, and it censors `words`: pairs of a word and its replacement."""
    board = BOARDS[platform]()
    posts = board.get("posts") or board.get("post") or board["messages"]
    posts[0][TEXT[platform]] = text
    if platform == "phpbb":
        board["words"] = table("word replacement", *words)
    elif platform == "mybb":
        board["badwords"] = table(
            "badword replacement regex", *((*w, settings.get("regex", 0)) for w in words)
        )
    elif platform == "smf":
        vulgar, proper = map("\n".join, zip(*words, strict=True))
        settings |= {"censor_vulgar": vulgar, "censor_proper": proper}
        board["settings"] += table("variable value", *settings.items())
    elif platform == "vbulletin":
        settings |= {"censorwords": " ".join(word for word, _ in words)}
        board["setting"] += table("varname value", *settings.items())
    else:
        listed = json.dumps([{"word": word, "replace": replacement or 4} for word, replacement in words])
        board["option"] += table(
            "option_id option_value", (b"censorWords", settings.get("raw", listed).encode())
        )
    return board


def first_post(folder, platform, *arguments, **settings):
    board = board_with(platform, *arguments, **settings)
    return read_dump(folder, board, public_forums=NAMED.get(platform, ()))[0]


@pytest.mark.parametrize("platform", BOARDS)
def test_titles_links_quotations_and_code_are_censored(tmp_path, platform):
    text = "POTS [url=http://pots.example/a]here[/url] [quote=Pots]pots[/quote] [code]pots()[/code]"
    post = first_post(tmp_path, platform, text, ("pots", "****"))
    assert post.title == "**** & lids"
    assert "pots" not in repr(post).lower()
    assert post.body.count("****") == 5


@pytest.mark.parametrize(
    ("platform", "word", "settings", "stored", "shown"),
    [
        ("phpbb", "frak", {}, "Frak frakking un-frak", "X frakking un-X"),
        ("phpbb", "*frak*", {}, "so unfrakking good, frak.", "so X good, X."),
        ("phpbb", "f*k", {}, "fk fook f  k forks", "X X X forks"),
        ("phpbb", "a b?c", {}, "<t>ab-c, a  b.c</t>", "X, X"),
        ("phpbb", "B&amp;Q", {}, "<t>&lt;B&amp;Q&gt;</t>", "<X>"),
        ("phpbb", "spam.example", {}, "spam&#46;example &#91;b&#93;a&#91;/b&#93;", "X [b]a[/b]"),
        ("phpbb", "spam", {}, '<r><URL url="http://spam.org">a</URL></r>', "a (http://X.org)"),
        ("phpbb", "r", {}, "<r>r</r>", "X"),
        ("phpbb", "ДУРАК", {}, "<t>дурак дураки</t>", "X дураки"),
        ("mybb", "frak", {}, "Frak frakking", "X frakking"),
        ("mybb", "*frak*", {}, "so unfrakking good, frak.", "so X good, X."),
        ("mybb", "fr++", {}, "fra frak fraks", "fra X fraks"),
        ("mybb", r"\d{3}-\p{N}+", {"regex": 1}, "call 555-1234", "call X"),
        ("mybb", r"\[url=.*?spam.*?\[/url\]", {"regex": 1}, "see [url=http://spam.org]this[/url]", "see X"),
        ("smf", "frak", {}, "Frakking", "Xking"),
        ("smf", "f*k", {}, "Frakking", "Xking"),
        ("smf", "frak*", {"censorWholeWord": "1", "censorIgnoreCase": "1"}, "Frakking unfrak", "X unfrak"),
        ("smf", "frak", {"censorWholeWord": "1", "censorIgnoreCase": "0"}, "Frak frak", "Frak X"),
        ("smf", "o'neil", {}, "O&#039;Neil<br>o&#39;neil", "X\nX"),
        ("vbulletin", "frak", {"censorchar": "#"}, "Frakking", "####king"),
        ("vbulletin", "{frak}", {}, "frak frakking", "**** frakking"),
        ("vbulletin", "frak", {"enablecensor": "0"}, "frak", "frak"),
        ("xenforo", "frak", {}, "Frak frakking", "X frakking"),
        ("xenforo", "frak*", {}, "frakking unfrak", "Xking unfrak"),
        (
            "xenforo",
            "",
            {"raw": 'a:1:{i:0;a:3:{s:4:"word";s:4:"frak";s:5:"regex";s:3:"#x#";s:7:"replace";i:4;}}'},
            "frak",
            "****",
        ),
    ],
)
def test_each_platform_s_way_of_listing_words(tmp_path, platform, word, settings, stored, shown):
    assert first_post(tmp_path, platform, stored, (word, "X"), **settings).body == shown


def test_replacements(tmp_path):
    assert first_post(tmp_path, "mybb", "frak", ("frak", "")).body == "*****"
    assert first_post(tmp_path, "mybb", "a@b.org", (r"(\w+)@\S+", "$1@…$7"), regex=1).body == "a@…"
    assert first_post(tmp_path, "phpbb", "<t>frak</t>", ("frak", r"&lt;b&gt;\1")).body == r"<b>\1"
    assert first_post(tmp_path, "smf", "one two", ("one", "1"), ("two", "")).body == "1"


@pytest.mark.parametrize("platform", BOARDS)
def test_censoring_a_tag_s_name_does_not_uncover_its_content(tmp_path, platform):
    assert first_post(tmp_path, platform, "a[hide]SECRET[/hide]", ("hide", "X")).body == "a"


def test_a_list_that_cannot_be_read_stops_the_import(tmp_path):
    with pytest.raises(InputError, match=r"pattern '\(frak' cannot be read"):
        first_post(tmp_path, "mybb", "", ("(frak", ""), regex=1)
    with pytest.raises(InputError, match="censorWords cannot be read"):
        first_post(tmp_path, "xenforo", "", raw='[{"wo')


def test_a_post_that_a_pattern_cannot_finish_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(censor, "MAX_SECONDS", 0.05)
    board = board_with("mybb", "a" * 60 + "!", (r"^(a|aa)+\1$", "X"), regex=1)
    assert [post.post_id for post in read_dump(tmp_path, board)] == ["3", "2"]
