import random
import re

import pytest

from tests.search.web.prose.pages import card, html, page, texts
from threadseek.forum.formatting import Mark, fits
from threadseek.forum.importers.markup.bbcode import bbcode_to_text
from threadseek.forum.importers.markup.extras import with_poll
from threadseek.forum.importers.markup.html import html_to_text
from threadseek.forum.importers.markup.markdown import markdown_to_text
from threadseek.forum.importers.markup.s9e import s9e_to_text
from threadseek.forum.importers.markup.text import Attachment, Text

STEPS = (
    '<ol type="1" start="1"><li><p><strong>Open <em>it</em></strong></p>'
    "<ul><li><p>with <code>a&lt;b</code></p>"
    '</li></ul></li><li><p>See <a href="http://a.example/(1)" title="http://a.example/(1)">the guide</a></p>'
    '</li></ol><figure><a class="picture" href="http://a.example/p.png">Picture</a></figure>'
)


@pytest.mark.parametrize(
    "text",
    [
        html_to_text(
            "<ol><li><b>Open <i>it</i></b><ul><li>with <code>a&lt;b</code></ul>\n<li>See "
            '<a href="http://a.example/(1)">the guide</a></ol><img src="http://a.example/p.png">'
        ),
        markdown_to_text(
            "1. **Open *it***\n   - with `a<b`\n2. See [the guide](http://a.example/(1))\n\n"
            "![](http://a.example/p.png)"
        ),
        bbcode_to_text(
            "[list=1]\r\n[*][b]Open [i]it[/b][/i][list][*]with [icode]a<b[/icode][/list]\r\n[*]See "
            "[url=http://a.example/(1)]the guide[/url][/list][img]http://a.example/p.png[/img]"
        ),
        s9e_to_text(
            '<r><LIST type="decimal"><LI><B>Open <I>it</I></B><LIST><LI>with <C>a&lt;b</C></LI></LIST></LI>'
            '<LI>See <URL url="http://a.example/(1)">the guide</URL></LI></LIST>'
            '<IMG src="http://a.example/p.png"><URL url="http://a.example/p.png">p.png</URL></IMG></r>'
        ),
    ],
)
def test_every_markup_gives_the_same_page(text):
    assert text.body == "1. Open it\n  - with a<b\n2. See the guide (http://a.example/(1))"
    assert html(text) == STEPS


def test_numbering_goes_on_after_code():
    shown = page(html_to_text('<ol start="2"><li>run<pre class="lang-sh">cd x</pre><li>wait</ol>'))
    assert shown.css_first("ol").attributes["start"] == "2"
    assert texts(shown, "li") == ["runcd x", "wait"]
    assert texts(shown, "li pre .name") == ["cd"]


@pytest.mark.parametrize(
    "text",
    [
        markdown_to_text("| a | b |\n|---|---|\n| | x \\| y |"),
        bbcode_to_text(
            "[table]\n[tr][th]a[/th] [th]b[/th][/tr]\n[tr]\n[td][/td]\n[td]x | y[/td][/tr][/table]"
        ),
    ],
)
def test_tables(text):
    assert [texts(row, "th, td") for row in page(text).css("tr")] == [["a", "b"], ["", "x | y"]]


def test_headings_stand_below_the_pages_own_and_skip_no_level():
    shown = page(markdown_to_text("### a\n##### b\n# c"))
    assert [(node.tag, node.text()) for node in shown.iter()] == [("h2", "a"), ("h3", "b"), ("h2", "c")]


def test_blocks_within_nested_quotations():
    text = bbcode_to_text("[quote=B][quote=A][list][*]a\nb[/list][/quote][code]> c[/code][/quote]Mine")
    shown = page(text)
    assert texts(shown, "cite") == ["B wrote:", "A wrote:"]
    assert texts(shown, "blockquote blockquote li") == ["a\nb"]
    assert texts(shown, "blockquote > pre") == ["> c"]
    assert card(text).text() == "Mine"


def test_a_picture_loads_only_from_an_allowed_host():
    text = html_to_text(
        '<a class="lightbox" href="/big.png" title="chart"><img src="/small.png">chart10×10 1 KB</a>'
        '<p>Press <img src="//other.example/i.png" alt="save"> now</p>'
        '<a href="https://f.example@other.example/x.png"><img src="https://f.example@other.example/x.png"></a>',
        "https://f.example/",
    )
    assert texts(page(text), "a") == ["Picture: chart", "Picture: save", "Picture"]
    assert not page(text).css("img")
    allowed = page(text, hosts=["F.example"])
    assert [image.attributes["src"] for image in allowed.css("img")] == ["https://f.example/big.png"]


@pytest.mark.parametrize(
    ("convert", "source", "key"),
    [
        (bbcode_to_text, "a[attachment=0]plan.pdf[/attachment]b", "plan.pdf"),
        (bbcode_to_text, "a[attachment=7]b", "7"),
        (bbcode_to_text, 'a[ATTACH type="full"]7[/ATTACH]b', "7"),
        (bbcode_to_text, "a[ATTACH=CONFIG]7[/ATTACH]b", "7"),
        (bbcode_to_text, "a[attach id=7]plan.pdf[/attach]b", "7"),
        (s9e_to_text, '<r>a<ATTACHMENT filename="plan.pdf" index="0">plan.pdf</ATTACHMENT>b</r>', "plan.pdf"),
    ],
)
def test_attachments_are_named_where_they_were_placed(convert, source, key):
    files = {key: Attachment("plan.pdf", "https://f.example/7"), "8": Attachment("more.zip", comment="logs")}
    text = convert(source, files=files)
    assert text.body == "a\nplan.pdf\nb\n\nmore.zip – logs"
    assert texts(page(text), 'a.attachment[href="https://f.example/7"], span.attachment') == [
        "plan.pdf",
        "more.zip",
    ]
    hidden = source.replace("a[", "a[hide][").replace("a<", "a<HIDE><")
    hidden = hidden.replace("]b", "][/hide]b").replace(">b", "></HIDE>b")
    assert "plan" not in repr(convert(hidden, files=files))


def test_an_attachment_without_a_name_leaves_a_trace():
    assert texts(page(bbcode_to_text("Here: [attach]7[/attach]")), ".attachment") == ["Attachment"]


def test_polls():
    cooked = '<div class="poll"><div class="poll-title">Cone?</div><ul><li>six<li>ten</ul></div>'
    for text in (html_to_text(f"Vote{cooked}"), with_poll(Text("Vote"), "Cone?", ["six", "ten"])):
        assert text.body.split() == ["Vote", "Cone?", "-", "six", "-", "ten"]
        assert texts(page(text), ".poll strong, .poll li") == ["Cone?", "six", "ten"]


def test_highlights_and_shortening_cut_across_marks():
    text = html_to_text('<ul><li>a <b>val</b>ve <a href="http://a.example">leaks here</a><li>later</ul>')
    shown = page(text, spans=[(4, 9)], end=15)
    assert texts(shown, "mark") == ["val", "ve"]
    assert texts(shown, "li") == ["a valve leaks"]
    assert shown.css_first("a").attributes["href"] == "http://a.example"


def test_marks_from_a_file_cannot_add_markup_or_scripts():
    attack = '"><script>alert(1)</script>'
    marks = (
        Mark("link", 0, 23),
        Mark("figure", 23, 23, (), attack, "javascript:alert(1)"),
        Mark("list", 24, 25, (), attack),
        Mark("attachment", 26, 27, (), attack, f"http://a.example/{attack}"),
    )
    shown = page(Text("x (javascript:alert(1))\ny\nz", (), marks))
    assert not shown.css("script")
    assert [link.attributes["href"] for link in shown.css("a")] == [f"http://a.example/{attack}"]
    assert "x (javascript:alert(1))" in shown.text()


@pytest.mark.parametrize(
    ("convert", "forms", "names"),
    [
        (
            html_to_text,
            ("<%s>", "</%s>"),
            "b i p ul ol li table tr td h2 blockquote pre hr br details summary code",
        ),
        (bbcode_to_text, ("[%s]", "[/%s]"), "b i list list=1 * table tr td h2 quote code hr spoiler"),
        (s9e_to_text, ("<%s>", "</%s>"), "B I LIST LI TABLE TR TD H2 QUOTE CODE SPOILER"),
    ],
)
def test_any_markup_shows_every_word_and_picture_once_and_in_order(convert, forms, names):
    picture = {
        html_to_text: '<img src="http://a.example/w%d">',
        bbcode_to_text: "[img]http://a.example/w%d[/img]",
        s9e_to_text: '<IMG src="http://a.example/w%d"></IMG>',
    }[convert]
    tags = [form % name for name in names.split() for form in forms]
    rng = random.Random(3)
    for _ in range(400):
        kinds = [*tags, *["w%d "] * 12, " ", "\n", "\r\n\r\n", "\xa0", picture, picture]
        pieces = [piece.replace("%d", str(at)) for at, piece in enumerate(rng.choices(kinds, k=30))]
        text = convert("".join(pieces))
        assert fits(text.formatting, 0, len(text.body))
        rendered = re.sub(r"<summary><span>.*?</summary>", "", html(text))
        assert re.findall(r"(?<!/)w\d+", rendered) == re.findall(r"(?<!/)w\d+", text.body)
        pictures = re.findall(r"address='[^']*/(w\d+)", repr(text.formatting))
        assert re.findall(r'class="picture" href="[^"]*/(w\d+)', rendered) == pictures
