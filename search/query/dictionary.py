"""Real words. A forum that never uses a word is no reason to take that word for a slip."""

import gzip
from functools import cache
from importlib.resources import files

import msgspec

from threadseek.forum.text.british import americanised

CODES = {
    "arabic": "ar",
    "basque": "eu",
    "dutch": "nl",
    "english": "en",
    "french": "fr",
    "german": "de",
    "italian": "it",
    "porter": "en",
    "portuguese": "pt",
    "russian": "ru",
    "spanish": "es",
}


def is_word(word: str, language: str) -> bool:
    """`word` is in lower case. A language without a list has no words."""
    listing = _listing(CODES[language]) if language in CODES else ""
    return any(f"\n{spelling}\n" in listing for spelling in {word, americanised(word)})


@cache
def _listing(code: str) -> str:
    """The library's own reader takes five times as long, and keeps twenty times the memory."""
    packed = (files("spellchecker") / "resources" / f"{code}.json.gz").read_bytes()
    return "\n".join(["", *msgspec.json.decode(gzip.decompress(packed), type=dict[str, int]), ""])
