"""A digest of how text becomes terms. Models hold terms, and mean nothing under another tokenizer."""

from functools import cache
from hashlib import blake2b

from threadseek.forum.text.terms import ENGLISH_FUNCTION_WORDS
from threadseek.forum.text.tokens import tokenizer

# One case of each rule. Add one with each new rule, or the models will not be known to be outdated.
SAMPLE = """
    Thanks, Ann's printers weren't printing: I've tried running, re-installed it and don't know.
    Generally news! colour color organise organize centre ٣٤ ४
    read.table snake_case std::vector camelCase HTTPServer Wi-Fi e-mail C++ C# F# .NET node.js iOS GPUs
    3.3.10 v2 64-bit 3D 1,000 0x1F -42 50% $5 #12 @bob_2 a/b https://example.org/a?b=1 ann@example.org
    Straße café cassé naïve l'été qu’il ﬁles İstanbul søster soft\u00adhyphen Ｆｕｌｌ１２
    печатает принтеры εκτυπωτές الطابعة מדפסת प्रिंटर 印刷できません ｶﾞｲﾄﾞ プリンター 打印机 프린터가 เครื่องพิมพ์ 🙂
"""


@cache
def tokenizer_fingerprint(language: str) -> str:
    """Taken from what the tokenizer does and not from its source, so that a new stemmer shows too."""
    tokens = tokenizer(language).tokenize([SAMPLE, ENGLISH_FUNCTION_WORDS])
    terms = b"".join(part.astype("<i8").tobytes() for part in (tokens.terms, tokens.pairs))
    return blake2b(terms, digest_size=8).hexdigest()
