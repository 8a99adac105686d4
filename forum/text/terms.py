"""What makes two spellings the same word: folding, stemming, and the 64-bit terms that stand for words."""

import re
import unicodedata
from hashlib import blake2b

import Stemmer

from threadseek.forum.errors import ThreadseekError
from threadseek.forum.text.british import americanised

# A term's lowest bit says that it is a function word, so that loops need no list of them.
COMMON_BIT = 1

ENGLISH_FUNCTION_WORDS = """
    a about after all also am an and any are as at be because been but by can could did do does for from had
    has have he her here him his how i i'd i'm i've if in into is it it's its just me my of on or our she
    should so some such than that the their them then there these they this those to too us very was we were
    what when where which while who why will with would you your
"""

# Letters with no Unicode decomposition, and punctuation that word processors substitute.
_MARKS = str.maketrans("‘’ʼ´‐‑‒–−", "''''-----")
_LOOKALIKES = _MARKS | str.maketrans("øłđıħ", "oldih")
# With what only varies an emoji: presentation selectors, the keycap and skin tones.
_INVISIBLE = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff\ufe00-\ufe0f\u20e3\U0001f3fb-\U0001f3ff]")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_ACCENTS = re.compile(f"[\u0300-\u036f]|{_INVISIBLE.pattern}")
_ELISION = re.compile("^(?:[cdjlmnst]|qu|dell|all|nell|un)'(?=..)")


def fold(text: str) -> str:
    """Remove differences of case, width, accent and typography, and write all digits as 0 to 9."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.translate(_LOOKALIKES)).casefold()
    decomposed = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), decomposed)
    return unicodedata.normalize("NFC", _ACCENTS.sub("", decomposed)).translate(_LOOKALIKES)


def fold_case(text: str) -> str:
    """Remove differences of case, width and typography, and keep accents."""
    if text.isascii():
        return text.lower()
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text.translate(_MARKS)).lower())


def stable_hash(text: str) -> int:
    """A signed 64-bit hash that is the same in every process."""
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)


class Vocabulary:
    """Turns words into terms, in one language."""

    def __init__(self, language: str) -> None:
        if language != "none" and language not in Stemmer.algorithms():
            choices = ", ".join(["none", *Stemmer.algorithms()])
            raise ThreadseekError(f"The setting language = {language!r} is not one of: {choices}.")
        self._stemmer = None if language == "none" else Stemmer.Stemmer(language, 0)
        # Other languages' stemmers know endings by their accents, which therefore go only afterwards.
        self._prepare = fold if language in ("english", "porter", "none") else fold_case
        self._english = language in ("english", "porter")
        self._common = set(self._stems(ENGLISH_FUNCTION_WORDS.split()) if language == "english" else ())

    def terms(self, words: list[str]) -> list[int]:
        return [stable_hash(stem) & ~COMMON_BIT | (stem in self._common) for stem in self._stems(words)]

    def _stems(self, words: list[str]) -> list[str]:
        folded = [_without_apostrophes(self._prepare(word).replace("-", "")) for word in words]
        if self._stemmer is None:
            return folded
        if self._english:
            folded = list(map(americanised, folded))
        # Three letters are more often an acronym than a plural: iOS is not IO.
        stems = self._stemmer.stemWords(folded)
        return [fold(word if word[2:] == "s" else stem) for word, stem in zip(folded, stems, strict=True)]


def _without_apostrophes(word: str) -> str:
    return _ELISION.sub("", word).removesuffix("'s").replace("'", "") if "'" in word else word
