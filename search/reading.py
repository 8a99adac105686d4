"""From what was typed to what is searched for."""

import re
from dataclasses import dataclass, replace

import numpy as np

from threadseek.forum.limits import MAX_CONDITION_WORDS
from threadseek.forum.text.terms import COMMON_BIT, fold
from threadseek.indexer.engine import NO_TERMS
from threadseek.indexer.schema.conditions import Conditions, Forms
from threadseek.indexer.schema.records import name_hash
from threadseek.search.post_lists import passing_posts
from threadseek.search.query import pastes
from threadseek.search.query.filters import conditions_of, within_limits
from threadseek.search.query.syntax import Clause, Query, parse, plain_query
from threadseek.search.query.terms import Words
from threadseek.search.snapshot import Snapshot

MOST_PREFIXES, PREFIX_WORDS, PREFIX_SPELLINGS = 3, 48, 300  # the words are shared between the prefixes
VERBATIM_DASHES, VERBATIM_THREADS, VERBATIM_POSTS = 2, 5, 20
NEAR_NAMES, NAME_CHARACTERS = 3, 100

_PREFIX = re.compile(r"(\w{2,40})\*")


@dataclass(slots=True)
class Reading:
    text: str  # the query as it is searched
    query: Query
    words: Words
    conditions: Conditions
    corrected: str | None = None
    did_you_mean: str | None = None


def read_query(snapshot: Snapshot, text: str, posts: bool = False, literal: bool = False) -> Reading:
    query, notes = parse(text), []
    if short := pastes.shortened(query, snapshot.index):
        text, query, notes = short, parse(short), [pastes.SHORTENED]
    corrected, offered = snapshot.speller.respell(query)
    if corrected and not literal:
        text, query = corrected, parse(corrected)
    query.notes[:0] = notes
    _keep_verbatim_dashes(snapshot, query)
    quotes = query.pasted and any(clause.quoted and not clause.name for clause in query.clauses)
    if quotes and not _has_full_match(snapshot, query, posts):
        query.clauses = [c.as_words() if c.quoted and not c.name else c for c in query.clauses]
        query.notes.append("No post has the quoted words exactly, so they were searched as plain words.")
    return Reading(text, query, *_understood(snapshot, query, posts), None if literal else corrected, offered)


def read_question(snapshot: Snapshot, text: str, literal: bool = False) -> tuple[Words, str | None]:
    """A question has no operators. Returns its words, and the question as corrected if it was."""
    corrected = None if literal else snapshot.speller.respell(plain_query(text)).corrected
    return snapshot.variants.add(snapshot.words(pastes.error_first(corrected or text))), corrected


def words_of(snapshot: Snapshot, query: Query) -> Words:
    return _words(snapshot, query, _prefixes(snapshot, query))


def with_near_author(snapshot: Snapshot, query: Query) -> str | None:
    """The query with a member's name in place of one that nobody has."""

    def has_posted(name: str) -> bool:
        return snapshot.index.count(NO_TERMS, Conditions(authors=(name_hash(name) or 1,))).total > 0

    typed = next((clause for clause in query.clauses if clause.name == "author"), None)
    if typed is None or not typed.value.strip("@ ") or has_posted(name := typed.value.removeprefix("@")):
        return None
    near = next(filter(has_posted, snapshot.lexicon.authors_like(name[:NAME_CHARACTERS], NEAR_NAMES)), None)
    if near is None:
        return None
    return " ".join(Clause.of("author", near).text if c is typed else c.text for c in query.clauses)


def _understood(snapshot: Snapshot, query: Query, posts: bool) -> tuple[Words, Conditions]:
    prefixes = _prefixes(snapshot, query)
    words = _words(snapshot, query, prefixes)
    forms = {typed: _as_forms(spelt) for typed, spelt in prefixes.items()}
    return words, conditions_of(query, words, snapshot.language, forms, posts)


def _has_full_match(snapshot: Snapshot, query: Query, posts: bool) -> bool:
    if not within_limits(query, snapshot.language):
        return False
    words, conditions = _understood(snapshot, query, posts)
    return snapshot.index.count(NO_TERMS, replace(conditions, wording=words.wording())).total > 0


def _prefixes(snapshot: Snapshot, query: Query) -> dict[str, dict[int, str]]:
    """For each word with a star, the forum's words that it begins, by term."""
    starred = (c.value for c in query.clauses if c.name in ("", "title") and not (c.quoted or query.pasted))
    distinct, prefixes = list(dict.fromkeys(filter(_PREFIX.fullmatch, starred))), {}
    if distinct[MOST_PREFIXES:]:
        query.note(f"Only the first {MOST_PREFIXES} words with a star were completed.")
    for typed in distinct[:MOST_PREFIXES]:
        most = PREFIX_WORDS // min(len(distinct), MOST_PREFIXES)
        spelt = snapshot.lexicon.distinct(snapshot.lexicon.beginning_with(typed[:-1], PREFIX_SPELLINGS))
        if len(spelt) > most:
            query.note(f"{typed} stands for the {most} most used of the words that begin so.")
        if spelt:
            prefixes[typed] = dict(list(spelt.items())[:most])
    return prefixes


def _words(snapshot: Snapshot, query: Query, prefixes: dict[str, dict[int, str]]) -> Words:
    """A prefix is ranked as the most used word that it begins, with the others as that word's variants."""
    heads = {typed: min(spelt, key=lambda term: term & COMMON_BIT) for typed, spelt in prefixes.items()}
    searched = [clause for clause in query.clauses if clause.is_searched]
    values = [prefixes[c.value][heads[c.value]] if c.value in heads else c.value for c in searched]
    words = snapshot.words(pastes.error_first(" ".join(values)))
    words.labels = {term: typed for typed, term in heads.items()}
    exact = " ".join(clause.value for clause in searched if not clause.is_plain)
    given = {heads[typed]: _as_forms(spelt) for typed, spelt in prefixes.items()}
    return snapshot.variants.add(words, given, {*snapshot.words(exact).sequence, *given} if exact else given)


def _as_forms(spelt: dict[int, str]) -> Forms:
    return tuple((term,) for term in spelt)


def _keep_verbatim_dashes(snapshot: Snapshot, query: Query) -> None:
    """In "cannot find -lm" the dash excludes nothing, which shows in that a post has the same words."""
    verbatim: dict[str, bool] = {}
    for place, (before, clause) in enumerate(zip(query.clauses, query.clauses[1:], strict=False), 1):
        if before.is_plain and clause.sign == "-" and not (clause.name or clause.quoted):
            typed = f"{before.text} {clause.text}"
            if typed not in verbatim and len(verbatim) < VERBATIM_DASHES:
                verbatim[typed] = _is_in_a_post(snapshot, typed)
            if verbatim.get(typed):
                query.clauses[place] = clause.as_words()
                query.note(
                    f'Posts here have "{typed}" just so. To exclude the word, write -"{clause.value}".'
                )


def _is_in_a_post(snapshot: Snapshot, typed: str) -> bool:
    words = snapshot.words(typed)
    if not 0 < len(words.sequence) <= MAX_CONDITION_WORDS:
        return False
    conditions = Conditions(required=(tuple(words.sequence),))
    posts = passing_posts(
        snapshot.index.top_threads(words.sought(), conditions, VERBATIM_THREADS), conditions
    )
    posts = posts.take(np.argsort(posts.posts, kind="stable")[:VERBATIM_POSTS])
    return any(
        fold(typed) in fold(f"{thread.title}\n{thread.posts[number].body}")
        for thread, number in zip(snapshot.documents(posts), posts.posts.tolist(), strict=True)
        if thread and number < len(thread.posts)
    )
