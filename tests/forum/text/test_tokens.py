import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from threadseek.forum.errors import ThreadseekError
from threadseek.forum.text.tokens import Tokenizer, tokenizer


@pytest.mark.parametrize(
    ("one", "other"),
    [("Café", "cafe\u0301"), ("ＡＢＣ１", "abc1"), ("Straße", "STRASSE"), ("ﬁle", "files"), ("can’t", "cant"),
     ("ｶﾞｲﾄﾞ", "ガイド"), ("ﾊﾟｽ", "パス"), ("Ann's", "ann"), ("try", "trying"), ("soft\u00adware", "software"),
     ("Søren", "soren"), ("ΣΟΦΟΣ", "σοφός"), ("٤٠٤", "404"), ("E४२", "e42"), ("๑๒", "12"), ("👍🏽", "👍"),
     ("❤\ufe0fthanks", "❤ thanks"), ("anonymise", "anonymize"), ("anonymisation", "anonymized"),
     ("analysed", "analyze"), ("colourised", "colorize"), ("centres", "center"), ("greyscale", "grayscale"),
     ("precise", "precision"), ("tumours", "tumor"), ("licence", "licensed")],
)  # fmt: skip
def test_same_terms(one, other):
    assert tokenizer().terms(one) == tokenizer().terms(other)


@pytest.mark.parametrize(
    ("language", "words"),
    [("russian", "новый Новые"), ("portuguese", "configuração configurações"),
     ("french", "cassé CASSÉES casse"),
     ("spanish", "canción cancion canciones")],
)  # fmt: skip
def test_stemmers_see_accents(language, words):
    assert len(set(tokenizer(language).terms(words))) == 1


def test_distinct_terms():
    terms = tokenizer().terms("C C++ C# iOS IO DNS DNA 10 010 か が 🥕 🐙 🇸🇪 🇪🇸 four for prise prize")
    assert len(set(terms)) == len(terms) == 19


def test_an_unknown_language_names_the_choices():
    with pytest.raises(ThreadseekError, match="german"):
        Tokenizer("klingon")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=30) | st.text("ab+#'.:ｶﾞ\n1", max_size=12), max_size=5))
def test_a_texts_tokens_do_not_depend_on_its_neighbours(texts):
    together = tokenizer().tokenize(texts)
    for number, text in enumerate(texts):
        alone, span = tokenizer().tokenize([text]), slice(*together.text_tokens[number : number + 2])
        assert together.terms[span].tolist() == alone.terms.tolist()
        assert together.pairs[span].tolist() == alone.pairs.tolist()
        assert all(0 <= start < end <= len(text) for start, end in zip(alone.starts, alone.ends, strict=True))
