"""The log, added up by day, by query and by result."""

from dataclasses import dataclass
from datetime import timedelta

from threadseek.search.usage.log import SearchLog, first_day, today

KINDS = ("found", "nothing", "click", "helped", "unhelpful")
SUMS = ", ".join(f"sum(count * (kind = '{kind}')) AS {kind}_count" for kind in KINDS)
SEARCHES, FAILURES = "found_count + nothing_count", "nothing_count"
REACTIONS, VOTES = "click_count + helped_count + unhelpful_count", "helped_count + unhelpful_count"
ALL = -1
HELPED, CLICKED, UNHELPFUL = 2, 1, 0  # as grades of relevance


@dataclass(frozen=True, slots=True)
class Tally:
    found: int = 0
    nothing: int = 0
    clicks: int = 0
    helped: int = 0
    unhelpful: int = 0

    @property
    def searches(self) -> int:
        return self.found + self.nothing

    @property
    def votes(self) -> int:
        return self.helped + self.unhelpful

    @property
    def grade(self) -> int:
        """Votes outweigh clicks, since a title can promise more than its thread holds."""
        if self.helped != self.unhelpful:
            return HELPED if self.helped > self.unhelpful else UNHELPFUL
        return CLICKED


@dataclass(frozen=True, slots=True)
class Period:
    """The last so many days. `order` is one of the sums above: rows where it is zero are left out."""

    log: SearchLog
    days: int

    def total(self) -> Tally:
        return self._tallies("''", "1", ALL).get(("",), Tally())

    def by_day(self) -> dict[str, Tally]:
        counted = self._tallies("day", "1", ALL)
        days = (str(today() - timedelta(ago)) for ago in reversed(range(self.days)))
        return {day: counted.get((day,), Tally()) for day in days}

    def by_query(self, order: str, limit: int = ALL) -> dict[str, Tally]:
        return {query: tally for (query,), tally in self._tallies("query", order, limit).items()}

    def by_thread(self, order: str, limit: int = ALL) -> dict[tuple[str, ...], Tally]:
        """By query and thread."""
        return self._tallies("query, thread_id", order, limit)

    def by_post(self, order: str, limit: int = ALL) -> dict[tuple[str, ...], Tally]:
        """By query, thread and post."""
        return self._tallies("query, thread_id, post_id", order, limit)

    def _tallies(self, columns: str, order: str, limit: int) -> dict[tuple[str, ...], Tally]:
        query = f"""SELECT {columns}, {SUMS} FROM events WHERE day >= ?
            GROUP BY {columns} HAVING {order} > 0 ORDER BY {order} DESC, {columns} LIMIT ?"""
        with self.log.opened() as database:
            rows = database.execute(query, [first_day(self.days), limit])
            return {row[: -len(KINDS)]: Tally(*row[-len(KINDS) :]) for row in rows}
