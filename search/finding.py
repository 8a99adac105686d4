"""One page of search results."""

from dataclasses import dataclass, replace

import numpy as np

from threadseek.forum.arrays.jit import Floats
from threadseek.forum.limits import MAX_RESULTS
from threadseek.forum.text.terms import fold
from threadseek.indexer.engine import Matches
from threadseek.indexer.schema.conditions import Conditions
from threadseek.indexer.smoothing import UNITS_A_NAT
from threadseek.qa.verdicts import STATE_NAMES
from threadseek.search.asking import SURE_MATCH, answer_of, match_strengths
from threadseek.search.present.hits import Found, make_hits, missing_words
from threadseek.search.query.filters import conditions_of
from threadseek.search.query.syntax import Query, parse
from threadseek.search.query.terms import Words
from threadseek.search.rank import features
from threadseek.search.rank.post_lists import matching_posts, posts_by_date
from threadseek.search.rank.ranker import CandidateFeatures, Ranking
from threadseek.search.results import Answer, Facets, Results
from threadseek.search.snapshot import Snapshot

VERBATIM_THREADS = 5
CARD_AMONG = 3  # the answer card comes from one of the first few threads


@dataclass(frozen=True, slots=True)
class Request:
    posts: bool = False
    sort: str = "relevance"
    limit: int = 10
    offset: int = 0
    ranker: str = "default"
    explain: bool = False


def find(snapshot: Snapshot, text: str, request: Request) -> Results:
    query = parse(text)
    _keep_verbatim_dashes(snapshot, query)
    words, conditions, matches = _match(snapshot, query)
    if (
        not matches.total
        and query.pasted
        and any(clause.quoted and not clause.name for clause in query.clauses)
    ):
        query.clauses = [
            clause.as_words() if clause.quoted and not clause.name else clause for clause in query.clauses
        ]
        query.notes.append("No post has the quoted words exactly, so they were searched as plain words.")
        words, conditions, matches = _match(snapshot, query)
    if not words.weights and not conditions and query.clauses:  # nothing but punctuation
        return Results(total=0, hits=[], notes=query.notes)
    end = request.offset + request.limit
    listed = _list(snapshot, words, conditions, request, min(end + 1, MAX_RESULTS))
    page = listed.found.take(slice(request.offset, end))
    evidence = snapshot.ranker.gather(words, page)
    found = _found(snapshot, words, conditions, request, evidence, listed.scores[request.offset : end])
    hits = make_hits(list(found.values()), words, snapshot.language)
    return Results(
        total=len(matching_posts(snapshot, words, conditions, True, MAX_RESULTS))
        if request.posts
        else matches.total,
        total_is_exact=not request.posts or matches.total <= MAX_RESULTS,
        hits=hits,
        more=len(listed.found) > end,
        partial=any(hit.missing for hit in hits),
        facets=facets_of(matches),
        answer=_card(snapshot, words, evidence, found)
        if request.sort == "relevance" and not request.offset
        else None,
        did_you_mean=snapshot.speller.did_you_mean(query, words),
        notes=query.notes,
    )


def facets_of(matches: Matches) -> Facets:
    return Facets(
        forums=dict(sorted(matches.forums.items(), key=lambda entry: (-entry[1], entry[0]))),
        years={str(year): count for year, count in sorted(matches.years.items(), reverse=True)},
        states={STATE_NAMES[state]: count for state, count in sorted(matches.states.items(), reverse=True)},
    )


def _match(snapshot: Snapshot, query: Query) -> tuple[Words, Conditions, Matches]:
    words = snapshot.words(query.words())
    conditions = conditions_of(query, words, snapshot.language)
    return words, conditions, snapshot.index.count(words.held(), conditions)


def _keep_verbatim_dashes(snapshot: Snapshot, query: Query) -> None:
    """In "cannot find -lm" the dash excludes nothing, which shows in that a post has the same words."""
    for place, (before, clause) in enumerate(zip(query.clauses, query.clauses[1:], strict=False), 1):
        if before.is_plain and clause.sign == "-" and not (clause.name or clause.quoted):
            typed = f"{before.text} {clause.text}"
            words = snapshot.words(typed)
            if not words.sequence:
                continue
            holders = snapshot.index.top_threads(
                words.weighted(), Conditions(required=(tuple(words.sequence),)), VERBATIM_THREADS
            )
            texts = (
                text
                for thread in snapshot.documents(holders)
                if thread
                for text in (thread.title, *(post.body for post in thread.posts))
            )
            if any(fold(typed) in fold(text) for text in texts):
                query.clauses[place] = clause.as_words()
                query.notes.append(
                    f'Posts here have "{typed}" just so. To exclude the word, write -"{clause.value}".'
                )


def _list(snapshot: Snapshot, words: Words, conditions: Conditions, request: Request, depth: int) -> Ranking:
    index, ranker = snapshot.index, snapshot.ranker
    if request.sort != "relevance" or not words.weights:
        newest = request.sort != "oldest"
        if request.posts:
            found = posts_by_date(snapshot, words, conditions, newest, depth)
        else:
            found = index.by_date(words.held(), conditions, newest, depth)
        return Ranking(found, np.zeros(len(found)))
    if request.ranker != "default":
        if not conditions:
            found = snapshot.baselines.rank(request.ranker, words, request.posts, depth)
        else:
            passing = index.top_threads(words.weighted(), conditions, MAX_RESULTS)
            found = snapshot.baselines.rank_among(
                passing, request.ranker, words, request.posts, depth, conditions
            )
        return Ranking(found, found.scores / UNITS_A_NAT)
    return (ranker.posts if request.posts else ranker.threads)(words, conditions, depth)


def _found(
    snapshot: Snapshot,
    words: Words,
    conditions: Conditions,
    request: Request,
    evidence: CandidateFeatures,
    scores: Floats,
) -> dict[int, Found]:
    """By place on the page."""
    page = evidence.threads
    best_posts = evidence.best_posts(evidence.passing(conditions))
    numbers = np.where(page.posts >= 0, page.posts, best_posts).tolist()
    found = {}
    rows = zip(snapshot.documents(page), numbers, scores.tolist(), evidence.held.tolist(), strict=False)
    for place, (thread, number, score, held) in enumerate(rows):
        if thread and number < len(thread.posts):
            found[place] = Found(thread, number, score, missing_words(words, held))
            if request.explain:
                found[place].explanation = _explanation(
                    snapshot, request, words, evidence, place, number, score
                )
    return found


def _explanation(
    snapshot: Snapshot,
    request: Request,
    words: Words,
    evidence: CandidateFeatures,
    place: int,
    number: int,
    score: float,
) -> dict[str, float]:
    """Shares that add up to the score: by feature for the default ranker, by word for the others."""
    ranker = snapshot.ranker
    if request.sort != "relevance" or not words.weights:
        return {}
    if request.ranker == "default":
        shares = ranker.thread_weights.shares(evidence.of_threads[place], evidence.longness)
        if request.posts:
            shares |= ranker.post_weights.shares(
                evidence.of_posts[evidence.post_starts[place] + number], evidence.longness
            )
        rest = "lower among the candidates"
    else:
        thread, shares = evidence.threads.take(slice(place, place + 1)), {}
        for term, (start, end) in words.spans.items():
            alone = replace(
                words,
                weights={term: words.weights.get(term, 0)},
                sequence=[t for t in words.sequence if t == term],
            )
            share = snapshot.baselines.post_scores(thread, request.ranker, alone)[number] / UNITS_A_NAT
            shares[words.text[start:end]] = float(share)
        rest = "joined words and rounding"
    shares[rest] = score - sum(shares.values())
    return {
        name: round(share, 4)
        for name, share in sorted(shares.items(), key=lambda s: -abs(s[1]))
        if abs(share) >= 5e-5
    }


def _card(
    snapshot: Snapshot, words: Words, evidence: CandidateFeatures, found: dict[int, Found]
) -> Answer | None:
    """A likely answer from a thread that plainly asks what the query asks."""
    if not words.weights:
        return None
    likely = evidence.of_threads[:, features.ANSWER_PROBABILITY] > 0.5
    sure = (match_strengths(evidence) >= SURE_MATCH) & (
        likely | (evidence.of_threads[:, features.IS_SOLVED] > 0)
    )
    for place in np.flatnonzero(sure[:CARD_AMONG]).tolist():
        if place in found and found[place].thread.answer_id:
            return answer_of(snapshot, found[place].thread, words, found[place].score)
    return None
