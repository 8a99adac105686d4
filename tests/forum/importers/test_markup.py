import random

import pytest

from threadseek.forum.importers.markup.bbcode import bbcode_to_text, escaped_bbcode_to_text
from threadseek.forum.importers.markup.html import html_to_text
from threadseek.forum.importers.markup.markdown import markdown_to_text
from threadseek.forum.importers.markup.s9e import s9e_to_text
from threadseek.forum.importers.markup.text import LimitError
from threadseek.forum.limits import MAX_POST_CHARACTERS, MAX_QUOTE_NESTING

CONVERTERS = [bbcode_to_text, escaped_bbcode_to_text, s9e_to_text, html_to_text, markdown_to_text]
ONE_POST = (
    "> > inner\n>\n> outer\n\nSee the guide (http://a.example/?x=1&y=2)\n\n```\nif a[i] < b:\n    go\n```"
)


@pytest.mark.parametrize(
    ("convert", "source"),
    [
        (
            bbcode_to_text,
            "[QUOTE][quote]inner[/quote]outer[/QUOTE]\r\n[b]See[/b] "
            "[url=http://a.example/?x=1&y=2]the guide[/url][code=py]\r\nif a[i] < b:\r\n    go\r\n[/code]",
        ),
        (
            lambda stored: escaped_bbcode_to_text(stored, "u1"),
            "[quote:u1][quote:u1]inner[/quote:u1]outer[/quote:u1]See "
            "[url=http&#58;//a&#46;example/?x=1&amp;y=2:u1]the guide[/url:u1]"
            "[code:u1]if a&#91;i&#93; &lt; b&#58;<br />&nbsp; &nbsp; go[/code:u1]",
        ),
        (
            s9e_to_text,
            "<r><QUOTE><s>[quote]</s><QUOTE>inner</QUOTE>outer<e>[/quote]</e></QUOTE>See "
            '<URL url="http://a.example/?x=1&amp;y=2"><s>[url]</s>the guide</URL>'
            "<CODE><s>[code]</s>if a[i] &lt; b:\n    go</CODE></r>",
        ),
        (
            html_to_text,
            "<blockquote><blockquote>inner</blockquote><p>outer</blockquote><p><b>See</b>\n <a href="
            '"http://a.example/?x=1&amp;y=2">the guide</a>'
            "<pre><code>if a[i] &lt; b:<br>    go\n</code></pre>",
        ),
        (
            markdown_to_text,
            ">> inner\n>\n> outer\n\n**See** [the guide](http://a.example/?x=1&y=2)\n\n"
            "    if a[i] < b:\n        go",
        ),
    ],
)
def test_every_markup_gives_the_same_text(convert, source):
    assert convert(source).body == ONE_POST


@pytest.mark.parametrize(
    ("opening", "author", "cites"),
    [
        ("[quote=Ann Lee]", "Ann Lee", ()),
        ('[quote="[AL] Ann"]', "[AL] Ann", ()),
        ("[quote=Ann post_id=7 time=5 user_id=2]", "Ann", ("7",)),
        ("[quote=Ann msg_id=7]", "Ann", ()),
        ("[quote=\"Ann Lee\" pid='7' dateline='5']", "Ann Lee", ("7",)),
        ("[quote author=Ann Lee link=msg=7 date=5]", "Ann Lee", ("7",)),
        ("[quote author=Ann link=topic=3.msg7#msg7 date=5]", "Ann", ("7",)),
        ("[QUOTE=Ann;7]", "Ann", ("7",)),
        ("[QUOTE=Ann;n7]", "Ann", ("7",)),
        ('[QUOTE="Lee, Ann, post: 7, member: 4"]', "Lee, Ann", ("7",)),
    ],
)
def test_attributions(opening, author, cites):
    assert bbcode_to_text(f"{opening}said[/quote]")[:2] == (f"{author} wrote:\n> said", cites)


def test_only_outermost_quotations_are_cited_and_each_once():
    text = bbcode_to_text("[quote=B;2][quote=A;1]a[/quote]b[/quote][quote=C;3]c[/quote][quote=B;2]d[/quote]")
    assert text.cites == ("2", "3")
    assert text.body.startswith("B wrote:\n> A wrote:\n> > a\n>\n> b\n\nC wrote:\n> c")


@pytest.mark.parametrize(
    ("bbcode", "body"),
    [
        ("row[i] and [ERROR] [/b] [quote]", "row[i] and [ERROR] [/b] [quote]"),
        ("[list]\n[*]one\n[*]two\n[/list]", "- one\n- two"),
        ("[url]http://a.example[/url] [img]http://a.example/p.png[/img]", "http://a.example"),
        ("[url=http://a.example/long/path]a.example/lo...th[/url]", "http://a.example/long/path"),
        ("[noparse][b]x[/b][/noparse]", "[b]x[/b]"),
        ("[code][quote]x[/quote]\n```[/code]", "```\n[quote]x[/quote]\n'''\n```"),
        ("a &lt; b", "a &lt; b"),
        ("a[hide]x[/hide]b[HIDE-THANKS=3]y[/HIDE-THANKS]c", "a b c"),
        ("a[hide]x[hide]y[/hide]z[/hide]b", "a b"),
        ("a[hide]x[hide]y[/hide]b", "a b"),
        ("[code]a[hide]x[/code]y[/hide]b", "[code]a b"),
        ("[private]\npath = /srv", "[private]\npath = /srv"),
    ],
)
def test_bbcode(bbcode, body):
    assert bbcode_to_text(bbcode).body == body


def test_phpbb_s_stored_html():
    stored = (
        '<!-- s:) --><img src="x.gif" alt=":)" /><!-- s:) --> <!-- m --><a class="postlink" '
        'href="http://a.example/long">http://a.ex ... ng</a><!-- m -->[hide:u1]x[/hide:u1]'
    )
    assert escaped_bbcode_to_text(stored, "u1").body == ":) http://a.example/long"


@pytest.mark.parametrize(
    ("xml", "body"),
    [
        ("<r><B><s>[b]</s>hi<e>[/b]</e></B></r>", "hi"),
        ("<t>a<br/>\nb [b]c[/b]</t>", "a\nb [b]c[/b]"),
        ("<r>a <HIDE><s>[hide]</s>x<B>y</B><HIDE>z</HIDE>w<e>[/hide]</e></HIDE>b</r>", "a b"),
        ("<t>a[hide]x[/hide]b</t>", "a b"),
        ("<r><CODE>cut sho", "```\ncut sho\n```"),
    ],
)
def test_s9e(xml, body):
    assert s9e_to_text(xml).body == body


@pytest.mark.parametrize("convert", [s9e_to_text, html_to_text])
def test_entities_are_not_expanded(convert, tmp_path):
    (secret := tmp_path / "file").write_text("SECRET")
    xml = f'<!DOCTYPE r [<!ENTITY a "many"><!ENTITY b SYSTEM "{secret.as_uri()}">]><r>&a;&b;</r>'
    assert convert(xml).body.endswith("&a;&b;")
    assert "SECRET" not in convert(xml).body


@pytest.mark.parametrize(
    ("html", "body"),
    [
        ("a<script>x</script><style>y</style><!-- z --><span hidden>w</span>b", "ab"),
        ("<ul><li><p>one</p></li>\n<li>two</ul>", "- one\n\n- two"),
        ("<table><tr><th>a</th><td>b</td></tr><tr><td>c</table>", "a | b\nc"),
        ('<a href="javascript:x()">go</a> <a class="mention" href="/u/ann">@ann</a>', "go @ann"),
        ('<a href="/t/x/5">this</a><img class="emoji" alt=":+1:">', "this (https://f.example/t/x/5):+1:"),
        ('<a href="http://[bad">x</a>', "x"),
        ('<aside class="onebox"><a href="http://a.example">A</a><p>preview</p></aside>', "http://a.example"),
    ],
)
def test_html(html, body):
    assert html_to_text(html, "https://f.example/").body == body


def test_discourse_quotations():
    cooked = (
        '<aside class="quote" data-post="2" data-topic="9"><div class="title"><img class="avatar"> ann:</div>'
        "<blockquote><p>said</p></blockquote></aside><p>Yes</p>"
    )
    assert html_to_text(cooked)[:2] == ("ann wrote:\n> said\n\nYes", ("9/2",))


def test_markdown_keeps_what_looks_like_html():
    assert markdown_to_text("List<String> a\nb").body == "List<String> a\nb"


def test_plain_markdown_takes_a_short_cut_to_the_same_text():
    rng = random.Random(1)
    for _ in range(300):
        prose = "".join(
            rng.choices(["word", "é", " ", "\n", "\n\n", ".", "1", "-", "(", "!", "'", '"'], k=12)
        )
        assert markdown_to_text(f"*x*\n\n{prose}").body == f"x\n\n{markdown_to_text(prose).body}".strip()


@pytest.mark.parametrize(
    ("convert", "opening", "closing"),
    [
        (bbcode_to_text, "[quote]", "[/quote]"),
        (s9e_to_text, "<QUOTE>", "</QUOTE>"),
        (html_to_text, "<blockquote>", "</blockquote>"),
        (markdown_to_text, ">", ""),
    ],
)
def test_nesting_is_limited(convert, opening, closing):
    deepest = MAX_QUOTE_NESTING
    assert convert(opening * deepest + "x" + closing * deepest).body == "> " * deepest + "x"
    for depth in (deepest + 1, 5_000):
        with pytest.raises(LimitError, match="nested"):
            convert(opening * depth + "x" + closing * depth)


@pytest.mark.parametrize("convert", CONVERTERS)
def test_size_is_limited(convert):
    with pytest.raises(LimitError, match="longer than"):
        convert("x" * (MAX_POST_CHARACTERS + 1))


def test_markup_that_would_take_quadratic_time():
    with pytest.raises(LimitError, match="50,000 HTML tags"):
        html_to_text("<dd><li>" * 500_000)
    with pytest.raises(LimitError, match="1,000 attributes"):
        html_to_text("<a " + "".join(f'a{n}=">"' for n in range(200_000)) + ">")
    assert html_to_text("".join(f"<p><b id={n}>x</p>" for n in range(5_000))).body.count("x") == 5_000
    assert markdown_to_text("![" * 1_000_000).body == "![" * 1_000_000


def test_quote_marks_cannot_swell_a_post_past_the_limit():
    with pytest.raises(LimitError, match="longer than"):
        bbcode_to_text("[quote]" * 200 + "x\n" * 30_000 + "[/quote]" * 200)


@pytest.mark.parametrize("convert", CONVERTERS)
def test_fuzz(convert):
    tags = [
        "quote",
        "code",
        "url",
        "hide",
        "list",
        "img",
        "b",
        "pre",
        "blockquote",
        "a",
        "table",
        "li",
        "aside",
    ]
    pieces = [form % tag for tag in tags for form in ("[%s]", "[/%s]", "[%s=", "<%s>", "</%s>", "<%s ")]
    pieces += [
        *"[]<>&=\"'*`_\n\r\0 ;#(",
        "```",
        "word",
        "&#",
        "9" * 5000,
        'class="quote" ',
        "href=",
        "&#xD800;",
    ]
    rng = random.Random(7)
    for _ in range(500):
        body = convert("".join(rng.choices(pieces, k=rng.randrange(40)))).body
        assert body == body.encode().decode().strip("\n")
        assert "\r" not in body
