"""The query language. No text is a syntax error: what is not understood is searched as words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

from threadseek.forum.text.terms import fold

FILTER_NAMES = ("title", "author", "forum", "site", "before", "after", "year", "is", "thread")
STATES = {
    "solved": ("solved", "probably solved"),
    "accepted": ("solved",),
    "answered": ("solved", "probably solved", "answered"),
    "unanswered": ("unanswered",),
    "question": ("solved", "probably solved", "answered", "unanswered"),
    "discussion": ("discussion",),
}

MOST_NOTES, MOST_LOOSENINGS = 5, 8

_PLAIN_MARKS = str.maketrans("“”„«»＂：－＋\u3000", '"""""":-+ ')
_CLAUSE = re.compile(
    rf"""(?P<sign>(?:-(?!\d)|\+)(?=["\w]))? (?:(?P<name>{"|".join(FILTER_NAMES)}):(?=[^\s:/]))?
    (?: "(?P<quoted>[^"]*)" | (?P<bare>\S+) )""",
    re.VERBOSE | re.IGNORECASE,
)
_PASTED = re.compile(r"[\[\]{}()=<>\\]|:(?:\s|$)|^--\w")
_DAY = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?")


@dataclass(slots=True)
class Clause:
    """One word, phrase or filter."""

    text: str  # as typed
    value: str
    sign: str = ""  # "+", "-" or none
    name: str = ""  # a filter's
    quoted: bool = False

    @classmethod
    def of(cls, name: str, value: str) -> "Clause":
        """A filter or, with no name, a phrase."""
        value = re.sub('["“”„«»＂]', "'", value)
        quoted = not (name and re.fullmatch(r"\w\S*", value))
        return cls(f"{name}:" * bool(name) + (f'"{value}"' if quoted else value), value, "", name, quoted)

    @property
    def is_plain(self) -> bool:
        return not (self.sign or self.name or self.quoted)

    @property
    def is_searched(self) -> bool:
        """Whether its words are wanted in the text."""
        return self.sign != "-" and self.name in ("", "title")

    def as_words(self) -> "Clause":
        return Clause(self.text, self.text)


@dataclass(slots=True)
class Query:
    clauses: list[Clause] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    pasted: bool = False  # it reads like an error message or a command line

    def words(self) -> str:
        """Without operators, filters and what is excluded."""
        return " ".join(clause.value for clause in self.clauses if clause.is_searched)

    def note(self, note: str) -> None:
        if note not in self.notes and len(self.notes) < MOST_NOTES:
            self.notes.append(note)

    def values(self, name: str) -> list[str]:
        return list(dict.fromkeys(clause.value for clause in self.clauses if clause.name == name))

    def __str__(self) -> str:
        return " ".join(clause.text for clause in self.clauses)


def parse(text: str) -> Query:
    query = Query()
    for clause in _clauses(text):
        if problem := _problem(clause):
            query.note(f"{clause.text} was searched as words: {problem}.")
        query.clauses.append(clause.as_words() if problem else clause)
    query.pasted = any(_PASTED.search(clause.text) for clause in query.clauses if clause.is_plain)
    if query.pasted:  # in "ld: cannot find -lm", the dash is part of the message
        query.clauses = [c.as_words() if c.sign and not (c.name or c.quoted) else c for c in query.clauses]
    return query


def plain_query(text: str) -> Query:
    """Text that has no operators, such as a question. What it quotes is still marked as quoted."""
    clauses = [c if c.quoted and not (c.sign or c.name) else c.as_words() for c in _clauses(text)]
    return Query(clauses)


def first_day(text: str) -> date | None:
    """When "2024", "2024-03" or "2024-03-09" begins."""
    match = _DAY.fullmatch(fold(text))
    try:
        return date(*map(int, match.groups("1"))) if match else None
    except ValueError:
        return None


def with_filter(query: str, name: str, value: str | None) -> str:
    """The query with this filter set to one value, or taken away."""
    kept = [clause.text for clause in parse(query).clauses if clause.name != name]
    if value is not None:
        kept.append(Clause.of(name, value).text)
    return " ".join(kept)


def loosenings(query: str) -> list[tuple[str, str]]:
    """Ways to ask for less: each a label and a query."""
    clauses = parse(query).clauses
    options: list[tuple[str, str]] = []
    for place, clause in enumerate(clauses):
        if clause.is_plain or len(options) == MOST_LOOSENINGS:
            continue
        before, after = ([other.text for other in side] for side in (clauses[:place], clauses[place + 1 :]))
        if not clause.is_searched:
            options.append((f"Remove {clause.text}", " ".join([*before, *after])))
        else:
            label = f"Search {clause.value} anywhere" if clause.name else f"Do not require {clause.text}"
            options.append((label, " ".join([*before, clause.value, *after])))
    return [(label, looser) for label, looser in options if looser]


def _clauses(text: str) -> Iterator[Clause]:
    for match in _CLAUSE.finditer(text.translate(_PLAIN_MARKS)):
        quoted = match["quoted"] is not None
        # The marks were swapped one for one, so the value can be cut from the text as it was typed.
        value = text[slice(*match.span("quoted" if quoted else "bare"))]
        yield Clause(
            text[slice(*match.span())], value, match["sign"] or "", (match["name"] or "").lower(), quoted
        )


def _problem(clause: Clause) -> str | None:
    if clause.sign == "-" and clause.name not in ("", "title"):
        return "only words, phrases and title: can be excluded"
    if clause.name == "is" and fold(clause.value) not in STATES:
        return f"is: takes {', '.join(STATES)}"
    if clause.name in ("before", "after") and first_day(clause.value) is None:
        return "write a date as 2024, 2024-03 or 2024-03-09"
    if clause.name == "year" and not re.fullmatch("(?!0000)[0-9]{4}", fold(clause.value)):
        return "write a year as 2024"
    return None
