from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser as Html

from threadseek.search.web.display import anchor, original_label, percent, web_address
from threadseek.search.web.text import marked

PIECES = ["<b>", "</pre>", "&amp;", '"', "`", "\n", "> ", " ", "word", "語"]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
spans = st.lists(st.integers(0, 90), unique=True).map(sorted).map(lambda at: [*zip(at[::2], at[1::2])])  # noqa: B905


@settings(derandomize=True, max_examples=200, deadline=None)
@given(texts, spans)
def test_marking_keeps_the_text_and_highlights_exactly_the_spans(text, spans):
    page = Html(f"<div>{marked(text, spans)}</div>")
    assert page.css_first("div").text() == text
    assert [mark.text() for mark in page.css("mark")] == [text[a:b] for a, b in spans if text[a:b]]


def test_small_values():
    assert percent(0.9999) == "99%"
    assert web_address(" javascript:alert(1)//http://") is None
    assert len({anchor(post_id) for post_id in ("a b", "a%20b", "a~20b")}) == 3


def test_a_link_to_an_index_is_not_called_the_original():
    archive = "https://lists.example/pipermail/help"
    assert original_label(f"{archive}/2016-March/thread.html") == "Month’s index"
    assert original_label(archive) == "List’s archive"
    assert original_label(f"{archive}/2016-March/001234.html") == "Original"
    assert original_label("https://forum.example/t/thread.html") == "Original"
