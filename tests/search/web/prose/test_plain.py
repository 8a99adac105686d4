import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.search.web.prose.pages import card, html, page, texts

PIECES = [
    *(
        "<b>",
        "</pre>",
        "&amp;",
        '"',
        "`",
        "```",
        "\n",
        "\n",
        "> ",
        " ",
        "word",
        "http://a.example/",
        "(",
        ")",
    ),
    *("語", "x = f(1)", "   ", ":smile:", "\r"),
]
SENTENCES = "The valve keeps dripping after I close it, and Ann at the shop could not tell me why. " * 3


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.text("012345", max_size=8))
def test_a_post_makes_only_our_own_elements_and_loses_no_word(text, kinds):
    shown = page(text, kinds, [(2, 5), (9, 30)])
    ours = {"main", "p", "pre", "code", "a", "mark", "details", "summary", "span", "blockquote"}
    assert {node.tag for node in shown.css("*")} <= ours
    assert all(link.attributes["href"].startswith("http://") for link in shown.css("a"))
    for piece in ("<b>", "&amp;", "x = f(1)"):
        assert shown.text().count(piece) >= text.count(piece)


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("the manual (https://a.example/x?y=1&z=2).", "https://a.example/x?y=1&z=2"),
        ("see https://a.example/wiki/Tree_(graph), then", "https://a.example/wiki/Tree_(graph)"),
        ("<https://a.example/>", "https://a.example/"),
        ("https://a.example/aを見てください", "https://a.example/a"),
    ],
)
def test_a_link_ends_where_its_address_does(text, address):
    assert [link.attributes["href"] for link in page(text).css("a")] == [address]


def test_code_keeps_its_layout_and_gains_colours_and_highlights():
    code = "def f():\n\n\treturn  1"
    shown = page(f"Try:\n```python\n{code}\n```\nDone.", "0111110", [(26, 32)])
    assert texts(shown, "pre") == [code]
    assert texts(shown, "pre .keyword") == ["def", "return"]
    assert texts(shown, "pre mark") == ["return"]


@pytest.mark.parametrize(
    "code",
    [
        "> nrow(x)\n[1] 3",
        "import os\n\nfor name in os.listdir():\n    # only files\n    print(name)",
        'node = slicer.util.getNode("a b c d e")',
        "if (ready) {\n  start(1);\n}",
        'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nValueError: it is not there',
        "$ make install",
        "name     size\nvalve    12",
    ],
)
def test_code_is_found_without_fences(code):
    shown = page(f"This is what I ran:\n\n{code}\n\nThanks.")
    assert texts(shown, "pre") == [code]
    assert texts(shown, "p") == ["This is what I ran:", "Thanks."]


@pytest.mark.parametrize(
    "prose", ["x = the number of the valves we have", "Regards,\nAnn (Leeds)", ">>119 そうです", "Size = 3"]
)
def test_prose_is_not_code(prose):
    assert texts(page(prose), "p") == [prose]


def test_long_quotations_and_signatures_start_folded():
    body = "Ann wrote:\n> short\n\nMine.\n" + "> quoted words\n" * 30 + "-- \nBob"
    kinds = "4200" + "2" * 30 + "55"
    folds = page(body, kinds).css("details")
    assert ["open" in fold.attributes for fold in folds] == [True, False, False]
    assert folds[0].css_first("blockquote").text() == "Ann wrote:\nshort"
    assert card(body, kinds).text() == "Mine."


def test_quotations_nest():
    shown = page("> > > first\n> > second\n> third\n\nMine.", "222")
    assert texts(shown, "blockquote") == ["firstsecondthird", "firstsecond", "first"]


@pytest.mark.parametrize("width", [60, 72, 78])
def test_hard_wrapped_mail_flows_again(width):
    wrapped = textwrap.fill(SENTENCES, width)
    quoted = textwrap.indent(wrapped, "> ")
    assert texts(page(f"{quoted}\n\n{wrapped}\n\nBest,\nBob"), "p") == [
        *[SENTENCES.strip()] * 2,
        "Best,\nBob",
    ]


def test_meant_line_breaks_stay():
    steps = f"Steps:\n1. {textwrap.fill(SENTENCES, 70)}\n2. Close it.\nVersion: 3"
    assert page(steps).text() == f"Steps:\n1. {SENTENCES.strip()}\n2. Close it.\nVersion: 3"


def test_debris_is_a_label_on_the_page_and_gone_from_a_card():
    body = "Look :slight_smile: `:smile:`\n\nimage1650×435 39.9 KB"
    assert texts(page(body), "p") == ["Look 🙂 :smile:", "Picture"]
    assert card(body).text() == "Look 🙂 :smile:"


def test_a_card_is_cut_between_words():
    assert card("word " * 500).text().endswith("word word…")
    assert 600 < len(card("語" * 2000).text()) < 720


def test_a_page_colours_only_so_much_code():
    assert "keyword" not in html("```python\n" + "return 1\n" * 5000 + "```")
