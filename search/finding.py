"""One page of search results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from threadseek.forum.arrays.jit import Ints
from threadseek.forum.limits import MAX_RESULTS
from threadseek.forum.text.terms import stable_hash
from threadseek.indexer.engine import Matches
from threadseek.indexer.schema.conditions import Conditions
from threadseek.qa.verdicts import STATE_NAMES
from threadseek.search.asking import card
from threadseek.search.matching import Matching, Row, distinct_threads
from threadseek.search.pins import pinned_threads
from threadseek.search.present.explanations import explanation
from threadseek.search.present.hits import Found, make_hits, missing_words, thread_answer
from threadseek.search.query.syntax import parse
from threadseek.search.query.terms import Words
from threadseek.search.rank.baselines import BASELINES
from threadseek.search.reading import read_query, with_near_author
from threadseek.search.results import Facets, Results
from threadseek.search.snapshot import Snapshot

LAST_PAGE = f"Paging ends at {MAX_RESULTS:,} results. Add a word or a filter to reach the others."


@dataclass(frozen=True, slots=True)
class Request:
    posts: bool = False
    sort: str = "relevance"
    limit: int = 10
    offset: int = 0
    ranker: str = "default"
    explain: bool = False
    literal: bool = False  # search for slips as they were typed
    always_looser: bool = False  # list looser results after a sort by date too


def find(snapshot: Snapshot, text: str, request: Request) -> Results:
    # What the owner pinned a thread to is no slip.
    literal = request.literal or bool(pinned_threads(snapshot.index.manifest, parse(text).words()))
    reading = read_query(snapshot, text, request.posts, literal)
    query, words, conditions = reading.query, reading.words, reading.conditions
    if not words.weights and not conditions and query.clauses:  # nothing but punctuation
        return Results(total=0, hits=[], query=reading.text, notes=query.notes)
    if request.ranker in BASELINES:
        words = replace(words, variants={}, leads=())
    ranked = request.sort == "relevance" and bool(words.weights)
    pins = [] if request.posts else pinned_threads(snapshot.index.manifest, query.words())
    pinned = list(map(stable_hash, pins))
    matching = Matching(snapshot, words, conditions, request.posts, request.ranker, pinned)
    counts, end = matching.counts, request.offset + request.limit
    rows = matching.rows(request.sort, min(end + 1, MAX_RESULTS), ranked or request.always_looser)
    page = _with_evidence(snapshot, words, (_descending(rows) if ranked else rows)[request.offset : end])
    found = _found(snapshot, words, conditions, request, ranked, page, pinned)
    hits = make_hits(found, words, snapshot.language)
    for hit, entry in zip(hits, [] if request.posts else found, strict=False):
        hit.thread_answer = thread_answer(entry.thread)
    near_author = None if counts.total else with_near_author(snapshot, query)
    evidence = matching.head.evidence if ranked and not request.offset else None
    ranker = snapshot.rankers.get(request.ranker, snapshot.rankers["words"])
    return Results(
        total=counts.total,
        total_is_exact=counts.is_exact,
        hits=hits,
        more=len(rows) > end,
        partial=any(hit.missing for hit in hits),
        facets=facets_of(counts.matches),
        answer=card(snapshot, ranker, words, conditions, evidence, pinned) if evidence else None,
        did_you_mean=near_author or reading.did_you_mean,
        corrected=reading.corrected,
        query=reading.text,
        other_choices=_other_choices(matching),
        dated_by=_dated_by(conditions, request.posts, ranked),
        notes=query.notes + [LAST_PAGE] * (end == len(rows) == MAX_RESULTS and counts.total != end),
    )


def facets_of(matches: Matches) -> Facets:
    return Facets(
        forums=dict(sorted(matches.forums.items(), key=lambda entry: (-entry[1], entry[0]))),
        years={str(year): count for year, count in sorted(matches.years.items(), reverse=True)},
        states={STATE_NAMES[state]: count for state, count in sorted(matches.states.items(), reverse=True)},
    )


def _other_choices(matching: Matching) -> Facets:
    conditions, chosen = matching.conditions, matching.counts.matches
    forums = matching.count(replace(conditions, forums=())).matches.forums if conditions.forums else {}
    any_year = replace(conditions, years=(), post_years=())
    years = matching.count(any_year).matches.years if any_year != conditions else {}
    return facets_of(
        Matches(
            0,
            {forum: count for forum, count in forums.items() if forum not in chosen.forums},
            {
                year: count
                for year, count in years.items()
                if year not in conditions.years + conditions.post_years
            },
            {},
        )
    )


def _dated_by(conditions: Conditions, posts: bool, ranked: bool) -> list[str]:
    by_post = posts or conditions.first_day is not None or conditions.last_day is not None
    by_thread = not posts and (bool(conditions.years) or not ranked)
    return ["thread"] * by_thread + ["post"] * by_post


def _descending(rows: list[Row]) -> list[Row]:
    """A row that stands below one with a lower score is lowered to follow it, and so are those after it."""
    scores = np.array([row.score if row.evidence else np.nan for row in rows])
    scores = np.nan_to_num(scores, nan=next((row.score for row in rows if row.evidence), 0.0))
    scores[1:] -= np.cumsum(np.maximum(np.diff(scores), 0))
    return [
        row if row.score == score else row._replace(score=score)
        for row, score in zip(rows, scores.tolist(), strict=True)
    ]


def _with_evidence(snapshot: Snapshot, words: Words, page: list[Row]) -> list[Row]:
    """Rows that no ranker chose have no features yet. They all come from one list."""
    bare = [row for row in page if row.evidence is None]
    if not bare:
        return page
    evidence = snapshot.rankers["words"].gather(
        words, distinct_threads(bare[0].found.take(np.array([row.at for row in bare])))
    )
    places = {key: place for place, key in enumerate(evidence.threads.column("key").tolist())}
    return [row if row.evidence else row._replace(evidence=evidence, place=places[row.key]) for row in page]


def _found(
    snapshot: Snapshot,
    words: Words,
    conditions: Conditions,
    request: Request,
    ranked: bool,
    page: list[Row],
    pinned: Sequence[int],
) -> list[Found]:
    threads, found = snapshot.documents_by_key([row.key for row in page]), []
    best_posts: dict[int, Ints] = {}
    for row in page:
        evidence, thread, number = row.evidence, threads.get(row.key), row.post
        assert evidence is not None
        if number < 0:
            if id(evidence) not in best_posts:
                best_posts[id(evidence)] = evidence.best_posts(evidence.passing(conditions))
            number = int(best_posts[id(evidence)][row.place])
        if thread is None or number >= len(thread.posts):
            continue
        held, score = int(evidence.held[row.place]), row.score if ranked else 0.0
        entry = Found(
            thread, number, score, missing_words(words, held), looser=row.looser, pinned=row.key in pinned
        )
        entry.by_meaning = bool(words.weights) and not held and not entry.pinned
        if request.explain:
            shares = (snapshot, request.ranker, words, evidence, row.place, number, request.posts, score)
            entry.explanation = explanation(*shares) if ranked else {}
        found.append(entry)
    return found
