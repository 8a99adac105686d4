"""A parsed query as the conditions that an engine tests."""

from collections.abc import Mapping
from dataclasses import replace

from threadseek.forum.errors import QueryError
from threadseek.forum.limits import MAX_CONDITION_WORDS, MAX_CONDITIONS, MAX_FILTER_CHARACTERS
from threadseek.forum.text.terms import fold, stable_hash
from threadseek.forum.text.tokens import tokenizer
from threadseek.indexer.schema.conditions import EPOCH, UNCONDITIONAL, Conditions, Forms, Memory, Phrase
from threadseek.indexer.schema.records import name_hash
from threadseek.qa.verdicts import STATE_NAMES
from threadseek.search.query.syntax import STATES, Query, first_day
from threadseek.search.query.terms import Words

NO_STATE = len(STATE_NAMES)
TOO_MANY = (
    f"The query is past the limit of {MAX_CONDITIONS} phrases and +, - or title: terms, with "
    f"{MAX_CONDITION_WORDS} words in all, and {MAX_FILTER_CHARACTERS:,} characters of filters."
)


def conditions_of(
    query: Query, words: Words, language: str, prefixes: Mapping[str, Forms], posts: bool
) -> Conditions:
    """`prefixes` has the forms of each word that was typed with a star."""
    if all(clause.is_plain for clause in query.clauses):
        return UNCONDITIONAL
    if not within_limits(query, language):
        raise QueryError(TOO_MANY)

    def asked(name: str, excluded: bool) -> list[Forms]:
        chosen = (
            c for c in query.clauses if c.name == name and not c.is_plain and (c.sign == "-") == excluded
        )
        forms = (
            prefixes[value]
            if value in prefixes and not quoted
            else (tuple(tokenizer(language).terms(value)),)
            for value, quoted in dict.fromkeys((clause.value, clause.quoted) for clause in chosen)
        )
        return [each for each in dict.fromkeys(forms) if each[0]]

    def refused(name: str) -> tuple[Phrase, ...]:
        return tuple(dict.fromkeys(phrase for forms in asked(name, True) for phrase in forms))

    def names(name: str) -> tuple[int, ...]:
        return tuple(
            name_hash(value.removeprefix("@") if name == "author" else value) or 1
            for value in query.values(name)
        )

    def days(name: str) -> list[int]:
        return [day.toordinal() - EPOCH for day in map(first_day, query.values(name)) if day]

    titled, required = asked("title", False), asked("", False)
    years = tuple(int(fold(year)) for year in query.values("year"))
    conditions = Conditions(
        threads=tuple(map(stable_hash, query.values("thread"))),
        forums=names("forum"),
        sites=names("site"),
        years=() if posts else years,
        states=_states(query.values("is")),
        in_title=tuple(forms[0] for forms in titled if len(forms) == 1),
        not_in_title=refused("title"),
        forms_in_title=tuple(forms for forms in titled if len(forms) > 1),
        required=tuple(forms[0] for forms in required if len(forms) == 1),
        excluded=refused(""),
        forms_in_post=tuple(forms for forms in required if len(forms) > 1),
        authors=names("author"),
        first_day=max(days("after"), default=None),
        last_day=min((day - 1 for day in days("before")), default=None),
        post_years=years if posts else (),
        memory=Memory(),
    )
    # Otherwise any "thanks" by that author, or without that word, would let a matching thread through.
    picks_posts = conditions.excluded or conditions.authors or days("after") or days("before")
    if picks_posts and not required and any(clause.is_plain for clause in query.clauses):
        return with_some_word(conditions, words)
    return conditions


def with_some_word(conditions: Conditions, words: Words) -> Conditions:
    """The post must also have one of the query's words."""
    forms = tuple(dict.fromkeys(form for forms in words.wording() for form in forms))
    if not forms or forms in conditions.forms_in_post:
        return conditions
    memory = conditions.memory or Memory()
    return replace(conditions, forms_in_post=(*conditions.forms_in_post, forms), memory=memory)


def within_limits(query: Query, language: str) -> bool:
    """Each of these words may be looked up in every thread. Repeats are free."""
    distinct = {clause.text: clause for clause in query.clauses if not clause.is_plain}.values()
    worded = [clause.value for clause in distinct if clause.name in ("", "title")]
    return (
        len(worded) <= MAX_CONDITIONS
        and sum(len(clause.text) for clause in distinct) <= MAX_FILTER_CHARACTERS
        and (not worded or len(tokenizer(language).tokenize(worded).terms) <= MAX_CONDITION_WORDS)
    )


def _states(values: list[str]) -> tuple[int, ...]:
    if not values:
        return ()
    allowed = set(STATE_NAMES).intersection(*(STATES[fold(value)] for value in values))
    return tuple(sorted(map(STATE_NAMES.index, allowed))) or (NO_STATE,)
