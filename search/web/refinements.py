"""The filters beside search results. Each is a link to the query with one term changed."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from threadseek.forum.text.terms import fold
from threadseek.search.query.syntax import STATES, Clause, Query, first_day
from threadseek.search.results import Facets, Results
from threadseek.search.web.parameters import Narrowing

MOST_CHIPS, MOST_CHOICES = 12, 100  # each repeats the query in its address
CHIP_LABELS = {
    "author": "By {}",
    "after": "From {}",
    "before": "Before {}",
    "site": "Site: {}",
    "thread": "Thread {}",
}
STATE_LABELS = {
    "solved": "Solved, or probably",
    "accepted": "Accepted answer",
    "answered": "Answered",
    "unanswered": "Unanswered",
    "question": "Any question",
    "discussion": "Discussion",
}


class Choice(NamedTuple):
    label: str
    matches: int
    query: str  # with this filter added or, if it is active, removed
    active: bool
    adds: bool = False  # its matches would join those of a choice that is active


def state_counts(facets: Facets) -> dict[str, int]:
    return {value: sum(facets.states.get(state, 0) for state in states) for value, states in STATES.items()}


def forums_by_size(facets: Facets) -> dict[str, int]:
    return dict(sorted(facets.forums.items(), key=lambda item: (-item[1], item[0])))


def refinements(query: Query, results: Results) -> dict[str, list[Choice]]:
    """The choices under each heading. An active filter is listed even if it matches nothing."""
    facets, others = results.facets, results.other_choices
    groups = {
        "State": list(_choices(query, "is", state_counts(facets), {})),
        "Forum": list(_choices(query, "forum", forums_by_size(facets), forums_by_size(others))),
        "Year": list(_choices(query, "year", facets.years, others.years)),
    }
    return {heading: group for heading, group in groups.items() if group}


def chips(query: Query) -> list[tuple[str, str]]:
    """Each filter and excluded word: a label, and the query without it."""
    narrowing = {_identity(clause): clause for clause in query.clauses if not clause.is_searched}
    return [(_label(clause), _without(query, clause)) for clause in list(narrowing.values())[:MOST_CHIPS]]


def narrowing_of(query: Query) -> tuple[Narrowing, str]:
    """What the form for phrase, author and dates shows of a query, and the rest of that query."""
    fields: dict[str, str] = {}
    rest = []
    for clause in query.clauses:
        field = clause.name or ("phrase" if clause.quoted else "")
        if field in Narrowing.__struct_fields__ and field not in fields and not clause.sign:
            day = first_day(clause.value) if field in ("after", "before") else None
            fields[field] = day.isoformat() if day else clause.value
        else:
            rest.append(clause.text)
    return Narrowing(**fields), " ".join(rest)


def narrowed(text: str, form: Narrowing) -> str:
    fields = {
        "": form.phrase.strip('"“” '),
        "author": form.author,
        "after": form.after,
        "before": form.before,
    }
    added = [Clause.of(name, value.strip()).text for name, value in fields.items() if value.strip()]
    return " ".join([text, *added]).strip()


def _choices(
    query: Query, name: str, counts: Mapping[str, int], others: Mapping[str, int]
) -> Iterator[Choice]:
    active = {_identity(clause): clause for clause in query.clauses if clause.name == name}
    spelt = {fold(value): value for value in counts}
    for clause in list(active.values())[:MOST_CHOICES]:
        value = spelt.get(fold(clause.value), clause.value)
        yield Choice(_label(Clause.of(name, value)), counts.get(value, 0), _without(query, clause), True)
    text = str(query)
    for value, count in list((others if active else counts).items())[:MOST_CHOICES]:
        if count:
            clause = Clause.of(name, value)
            yield Choice(_label(clause), count, f"{text} {clause.text}".lstrip(), False, bool(active))


def _identity(clause: Clause) -> tuple[str, str, str]:
    return clause.sign, clause.name, fold(clause.value)


def _without(query: Query, clause: Clause) -> str:
    unwanted = _identity(clause)
    return " ".join(other.text for other in query.clauses if other.is_plain or _identity(other) != unwanted)


def _label(clause: Clause) -> str:
    if clause.sign == "-":
        return f"Not in the title: {clause.value}" if clause.name else f"Without {clause.value}"
    if clause.name == "is":
        return STATE_LABELS[fold(clause.value)]
    return CHIP_LABELS.get(clause.name, "{}").format(clause.value)
