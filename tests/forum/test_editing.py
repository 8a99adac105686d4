import random

from threadseek.forum.formatting import every_mark, fits
from threadseek.forum.importers.markup.bbcode import bbcode_to_text
from threadseek.forum.importers.markup.s9e import s9e_to_text


def marked(text):
    return [(mark.kind, text.body[mark.start : mark.end]) for mark in every_mark(text.formatting)]


def test_marks_stay_on_their_words_through_any_edit():
    rng = random.Random(2)
    for _ in range(200):
        words = [f"w{n}" for n in range(12)]
        bold = rng.sample(words, 4)
        gaps = [" ", " ", "\n", "\n\n"]
        text = bbcode_to_text("".join((f"[b]{w}[/b]" if w in bold else w) + rng.choice(gaps) for w in words))
        target, other = rng.choice(words[2:]), rng.choice(["", "****", "two words", "a\nb"])
        edited = text.edited(lambda body: body.replace(target, other))  # noqa: B023
        assert fits(edited.formatting, 0, len(edited.body))
        assert {("strong", word) for word in bold if word != target} <= set(marked(edited))
        assert not any("w" in on.replace("two words", "") and on not in bold for _, on in marked(edited))


def test_an_edit_reaches_what_a_picture_says():
    text = bbcode_to_text('[img alt="darn kiln"]http://a.example/darn.png[/img]')
    (picture,) = text.edited(lambda words: words.replace("darn", "****")).formatting
    assert (picture.label, picture.address) == ("**** kiln", "")


def test_a_picture_in_hidden_text_goes_with_it():
    picture = '<IMG src="http://a.example/%s.png"></IMG>'
    text = s9e_to_text(f"<r>a {picture % 'open'} [hide]b {picture % 'secret'} c[/hide] <B>d</B></r>")
    assert "secret" not in repr(text)
    assert marked(text) == [("picture", ""), ("strong", "d")]
