"""Long pasted text: logs and tracebacks, whose end matters most."""

import re

from threadseek.indexer.engine import Index
from threadseek.search.query.syntax import Query
from threadseek.search.query.terms import read_words

LONG_PASTE = 2_000  # characters
END_CHARACTERS, WORD_CHARACTERS = 250, 40
SHORTENED = "That is a long paste, so it was searched by its beginning, its end and its most telling words."

_ERROR = re.compile(r"(?<![\w.])[\w.]{0,80}(?:Error|Exception|Warning|Interrupt): ")
# What every frame has, and what differs from one member's machine to the next.
_FRAME = re.compile(r"Traceback \(most recent call last\):|\bFile\b|\bline \d+|(?<!\S)\S*[/\\]")
_OPERATORS = re.compile(r"""(?<!\S)[-+－＋]+|["“”„«»＂*]""")


def error_first(text: str) -> str:
    """A traceback names its error last, and ranking heeds the first words and the repeated ones most."""
    frames = text.find("Traceback")
    start = max((match.start() for match in _ERROR.finditer(text, frames)), default=0) if frames >= 0 else 0
    if start <= max(frames, 0):
        return text
    error = text[start : start + END_CHARACTERS]
    called = dict.fromkeys(reversed(_FRAME.sub(" ", text[frames:start]).split()))
    return " ".join([error, text[:frames], text[start:], *called])


def shortened(query: Query, index: Index) -> str | None:
    """A query that is short enough for a link, or None if this one is. Filters stay; quotes become words."""
    if len(str(query)) <= LONG_PASTE:
        return None
    text = " ".join(clause.text for clause in query.clauses if not clause.name and not clause.sign)
    conditions = dict.fromkeys(clause.text for clause in query.clauses if clause.name or clause.sign)
    if len(text) <= LONG_PASTE:
        short = " ".join([text, *conditions]).strip()
        return short if len(conditions) < sum(bool(c.name or c.sign) for c in query.clauses) else None
    ordered = error_first(text)
    (words,) = read_words([ordered], index)
    ends = f"{ordered[:END_CHARACTERS].rpartition(' ')[0]} {text[-END_CHARACTERS:].partition(' ')[2]}"
    kept = set(read_words([ends], index)[0].sequence)
    spans = (span for term, span in words.spans.items() if term in words.weights and term not in kept)
    telling = [ordered[start:end] for start, end in spans if end - start <= WORD_CHARACTERS]
    plain = _OPERATORS.sub(" ", " ".join([ends, *telling]))[:LONG_PASTE]
    return " ".join([*plain.split(), *conditions])
