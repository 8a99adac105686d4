import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser as Html

from threadseek.search.web.display import anchor, percent, web_address
from threadseek.search.web.text import inline, marked, own_excerpt, post_html

PIECES = [
    "<b>",
    "</pre>",
    "&amp;",
    '"',
    "`",
    "```",
    "\n",
    "> ",
    " ",
    "word",
    "http://a.example/",
    "(",
    ")",
    "語",
]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
spans = st.lists(st.integers(0, 90), unique=True).map(sorted).map(lambda at: [*zip(at[::2], at[1::2])])  # noqa: B905


@settings(derandomize=True, max_examples=200, deadline=None)
@given(texts, spans)
def test_marking_keeps_the_text_and_highlights_exactly_the_spans(text, spans):
    page = Html(f"<div>{marked(text, spans)}</div>")
    assert page.css_first("div").text() == text
    assert [mark.text() for mark in page.css("mark")] == [text[a:b] for a, b in spans if text[a:b]]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(texts, st.text("012345", max_size=8), spans)
def test_a_post_makes_only_our_own_elements_and_loses_no_word(text, kinds, spans):
    page = Html(f"<div>{post_html(text, kinds, spans)}</div>")
    ours = {"p", "pre", "code", "a", "mark", "details", "summary", "span", "blockquote"}
    assert {node.tag for node in page.css("div *")} <= ours
    assert all(link.attributes["href"].startswith("http://") for link in page.css("a"))
    assert page.css_first("div").text().count("<b>") >= text.count("<b>")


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
    assert [link.attributes["href"] for link in Html(inline(text)).css("a")] == [address]


def test_code_keeps_its_layout_and_drops_its_fences():
    code = "def f():\n\n\treturn  1"
    assert Html(post_html(f"Try:\n```python\n{code}\n```\nDone.", "0111110")).css_first("pre").text() == code


def test_a_console_session_is_code_rather_than_a_quotation():
    page = Html(post_html("I ran\n\n> nrow(x)\n[1] 3", "0000"))
    assert page.css_first("pre").text() == "> nrow(x)\n[1] 3"
    assert not page.css("blockquote")


def test_long_quotations_and_signatures_start_folded():
    body = "Ann wrote:\n> short\n\nMine.\n" + "> quoted words\n" * 30 + "-- \nBob"
    kinds = "4200" + "2" * 30 + "55"
    folds = Html(post_html(body, kinds)).css("details")
    assert ["open" in fold.attributes for fold in folds] == [True, False, False]
    assert folds[0].css_first("blockquote").text() == "Ann wrote:\nshort"
    assert own_excerpt(body, kinds) == ("\nMine.", "00")


def test_small_values():
    assert percent(0.9999) == "99%"
    assert web_address(" javascript:alert(1)//http://") is None
    assert len({anchor(post_id) for post_id in ("a b", "a%20b", "a~20b")}) == 3
