"""Words in Japanese, told apart without a dictionary: by where the script changes.

Kanji and katakana carry the subject. Hiragana between them are particles and endings.
"""

import re
from collections.abc import Iterator, Sequence

KANJI, KATAKANA, HIRAGANA = (
    "\u3005\u3400-\u9fff\uf900-\ufaff",
    "\u30a1-\u30fa\u30fc\uff66-\uff9f",
    "\u3041-\u309a",
)
PARTICLES = "はがをにのでともへや"
SHORTEST_PART = 4  # of a katakana word; fewer letters than this match other words by chance

HAS_KANA = re.compile(f"[{KATAKANA}{HIRAGANA}]")
_ENDING = f"(?![{PARTICLES}])[{HIRAGANA}](?:(?![はがをにのへ]|です|から|けど|とき|こと)[{HIRAGANA}])*"
_ALONE = rf"(?<![\w{HIRAGANA}])[{HIRAGANA}ー]+(?!\w)"
_WORD = re.compile(f"{_ALONE}|[{KATAKANA}][{KATAKANA}\u3099\u309a]*|[{KANJI}]{{2,}}|[{KANJI}](?:{_ENDING})?")
_INFLECTED = re.compile(f"[{KANJI}][{HIRAGANA}]")
_JAPANESE = re.compile(f"[{KANJI}{KATAKANA}{HIRAGANA}]+")


def words_in(text: str) -> Iterator[tuple[int, int, int]]:
    """Each word's start, the end of the part that does not inflect, and its end."""
    for word in _WORD.finditer(text):
        yield word.start(), word.start() + 2 if _INFLECTED.match(word[0]) else word.end(), word.end()


def is_japanese(text: str) -> bool:
    return bool(_JAPANESE.fullmatch(text))


def as_words(text: str, spans: Sequence[tuple[int, int]], asked: Sequence[str]) -> list[tuple[int, int]]:
    """Matches of pairs of characters as whole words. What is only a piece of another word is dropped."""
    whole = {start: (stem_end, end) for start, stem_end, end in words_in(text)}
    kept = []
    for span_start, span_end in spans:
        if not _JAPANESE.search(text, span_start, span_end):
            kept.append((span_start, span_end))
            continue
        for part in re.finditer(
            f"{_INFLECTED.pattern}$|[{KANJI}]+|[{KATAKANA}]+|[^{KANJI}{KATAKANA}]+", text[span_start:span_end]
        ):
            start, end = span_start + part.start(), span_start + part.end()
            stem_end, word_end = whole.get(start, (-1, -1))
            if start < stem_end <= span_end:
                kept.append((start, word_end))
            elif not HAS_KANA.search(part[0]) or part[0] in asked or end - start >= SHORTEST_PART:
                kept.append((start, end))
    return kept
