import pytest

from threadseek.forum.text.debris import without_debris


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("Look:\nimage1650×435 39.9 KB\nOdd.", "Look:\n\nOdd."),
        ("Screen Shot 2022-05-27 at 9.08.08 AM1010×988 1.5 MB", ""),
        ("a ![shot|455x336](upload://x.png)b [image] c [cid:image001.png@01D1]", "a b  c "),
        ("Thanks :slight_smile:", "Thanks 🙂"),
        (":pray::+1:t3: :no_such_name:", "🙏👍 :no_such_name:"),
    ],
)
def test_debris_goes_and_emoji_are_shown(text, clean):
    assert without_debris(text) == clean


@pytest.mark.parametrize(
    "text", ["my scan is only 512×512 1.2 MB", "std::x::y a[:x:] 10:100:1 f[:, :b:]", "a 3×3 matrix, 2 KB"]
)
def test_prose_and_code_stay(text):
    assert without_debris(text) == text
