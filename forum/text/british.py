"""British spellings as American ones, so that both are one term. Nobody sees the result."""

import re

_ENDINGS = "(?:e|e[sdr]|ers|ing|ingly|able|ations?|ational)$"
# Each pattern's first group is replaced. In precise, otherwise and noise, -ise is no suffix.
_RULES = (
    (f"(?:(?<=...[dghlmnrst])i|[ao]ly)(s){_ENDINGS}", "z"),
    ("(?:behavi|col|endeav|fav|flav|harb|hon|hum|lab|neighb|od|rum|tum|vap|arm)(our)", "or"),
    ("(?:cent|met|lit|fib|theat|calib)(re)s?$", "er"),
    ("cent(r)(?:ed|ing)$", "er"),
    ("cent(re)(?:line|point)", "er"),
    ("(?:ana|cata|dia)lo(gue)s?$", "g"),
    ("(?:lic|def|off)en(c)es?$", "s"),
    ("(?:^h|p|^an|leuk|isch)(ae)(?:m|d|sth)", "e"),
    ("^(oe)(?:soph|dema|strog)", "e"),
    ("^gr(e)y(?:s|ed|ish|scale)?$", "a"),
    ("^art(e)fact", "i"),
    ("^progra(mme)s?$", "m"),
    ("^alumin(ium)$", "um"),
    ("^m(ou)ld", "o"),
)
_BRITISH = re.compile("|".join(pattern for pattern, _ in _RULES))
# Every rule needs one of these, and this test is many times quicker.
_HINT = re.compile("[iy]s[eia]|ou[rl]|[tb]re|tring|gue|ence|[ao]e|grey|tef|mme|ium")


def americanised(word: str) -> str:
    """`word` is in lower case."""
    return _BRITISH.sub(_respelt, word) if _HINT.search(word) else word


def _respelt(match: re.Match[str]) -> str:
    group, word = match.lastindex or 0, match.string
    return (
        word[match.start() : match.start(group)] + _RULES[group - 1][1] + word[match.end(group) : match.end()]
    )
