"""The filters beside search results. Each is a link to the query with one term changed."""

from collections.abc import Mapping
from typing import NamedTuple

from threadseek.search.query.syntax import STATES, active_filters, with_filter
from threadseek.search.results import Facets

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
    threads: int
    query: str  # with this filter added or, if it is active, removed
    active: bool


def state_counts(facets: Facets) -> dict[str, int]:
    return {value: sum(facets.states.get(state, 0) for state in states) for value, states in STATES.items()}


def forums_by_size(facets: Facets) -> dict[str, int]:
    return dict(sorted(facets.forums.items(), key=lambda item: (-item[1], item[0])))


def refinements(query: str, facets: Facets) -> dict[str, list[Choice]]:
    """The choices under each heading. An active filter is listed even if it matches nothing."""
    active = active_filters(query)

    def choices(name: str, counts: Mapping[str, int]) -> list[Choice]:
        def label(value: str) -> str:
            return STATE_LABELS.get(value.lower(), value) if name == "is" else value

        if name in active:  # the other values' counts are unknown while this one narrows the results
            chosen = next((value for value in counts if value.lower() == active[name].lower()), active[name])
            return [Choice(label(chosen), counts.get(chosen, 0), with_filter(query, name, None), True)]
        return [
            Choice(label(value), count, with_filter(query, name, value), False)
            for value, count in counts.items()
            if count
        ]

    groups = {
        "State": choices("is", state_counts(facets)),
        "Forum": choices("forum", forums_by_size(facets)),
        "Year": choices("year", dict(sorted(facets.years.items(), reverse=True))),
    }
    return {heading: group for heading, group in groups.items() if group}
