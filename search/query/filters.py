"""A parsed query as the conditions that an engine tests."""

from dataclasses import replace
from datetime import date

from threadseek.forum.text.terms import fold, stable_hash
from threadseek.forum.text.tokens import tokenizer
from threadseek.indexer.schema.conditions import UNCONDITIONAL, Conditions, Phrase
from threadseek.indexer.schema.records import name_hash
from threadseek.qa.verdicts import STATE_NAMES
from threadseek.search.query.syntax import STATES, Query, first_day
from threadseek.search.query.terms import Words

EPOCH = date(1970, 1, 1).toordinal()
NO_STATE = len(STATE_NAMES)


def conditions_of(query: Query, words: Words, language: str) -> Conditions:
    if all(clause.is_plain for clause in query.clauses):
        return UNCONDITIONAL

    def phrases(name: str, excluded: bool) -> tuple[Phrase, ...]:
        chosen = (
            c for c in query.clauses if c.name == name and not c.is_plain and (c.sign == "-") == excluded
        )
        return tuple(filter(None, (tuple(tokenizer(language).terms(clause.value)) for clause in chosen)))

    def names(name: str) -> tuple[int, ...]:
        return tuple(
            name_hash(value.removeprefix("@") if name == "author" else value) or 1
            for value in query.values(name)
        )

    def days(name: str) -> list[int]:
        return [day.toordinal() - EPOCH for day in map(first_day, query.values(name)) if day]

    conditions = Conditions(
        threads=tuple(map(stable_hash, query.values("thread"))),
        forums=names("forum"),
        sites=names("site"),
        years=tuple(int(fold(year)) for year in query.values("year")),
        states=_states(query.values("is")),
        in_title=phrases("title", False),
        not_in_title=phrases("title", True),
        required=phrases("", False),
        excluded=phrases("", True),
        authors=names("author"),
        first_day=max(days("after"), default=None),
        last_day=min((day - 1 for day in days("before")), default=None),
    )
    # Otherwise any "thanks" by that author, or without that word, would let a matching thread through.
    picks_posts = conditions.excluded or conditions.authors or days("after") or days("before")
    if picks_posts and not conditions.required and words.spans and any(c.is_plain for c in query.clauses):
        return replace(
            conditions, forms_in_post=(tuple((term,) for term in words.spans if term in words.weights),)
        )
    return conditions


def _states(values: list[str]) -> tuple[int, ...]:
    if not values:
        return ()
    allowed = set(STATE_NAMES).intersection(*(STATES[fold(value)] for value in values))
    return tuple(sorted(map(STATE_NAMES.index, allowed))) or (NO_STATE,)
