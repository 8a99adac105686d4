"""The searches that found nothing, in groups that mean the same, each with what might mend it."""

from dataclasses import dataclass

from threadseek.search.results import Hit
from threadseek.search.searcher import Searcher
from threadseek.search.usage.tallies import Tally
from threadseek.search.web.feedback import succeeded

CANDIDATES = 3
MOST_WORDINGS = 6  # of a group, that one click pins


@dataclass(slots=True)
class Failure:
    queries: list[str]  # the most asked first
    count: int
    open: list[str]  # those of the first few that still find nothing
    candidates: list[Hit]  # the nearest threads
    synonyms: str  # a group to propose, separated by commas


def failures(searcher: Searcher, tallies: dict[str, Tally], limit: int) -> list[Failure]:
    groups = [[query] for query in tallies]
    return [
        _failure(searcher, group, sum(tallies[query].nothing for query in group)) for group in groups[:limit]
    ]


def _failure(searcher: Searcher, queries: list[str], count: int) -> Failure:
    found = searcher.search(queries[0], limit=CANDIDATES)
    return Failure(queries, count, [] if succeeded(found) else queries, found.hits, "")
