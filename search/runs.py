"""Rankings of ids, with their scores, for many queries, read as plain words."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from threadseek.forum.arrays.jit import Floats, offsets
from threadseek.forum.errors import QueryError, ThreadseekError
from threadseek.forum.limits import MAX_QUESTION_CHARACTERS
from threadseek.forum.text.terms import stable_hash
from threadseek.indexer.engine import Candidates
from threadseek.indexer.schema.conditions import UNCONDITIONAL
from threadseek.indexer.smoothing import UNITS_A_NAT
from threadseek.search import asking
from threadseek.search.methods import Unit
from threadseek.search.query.terms import Words, read_words
from threadseek.search.rank.baselines import BASELINES
from threadseek.search.rank.evidence import posts_at
from threadseek.search.snapshot import Snapshot
from threadseek.search.ties import untied

QUERIES_AT_ONCE, SEARCHES_IN_A_ROW = 500, 32
GIVEN_ORDER_WEIGHT = 0.8  # on the log of a thread's rank; 0.6 to 1 did best on SemEval's training sets
ORDERED = 0.15  # a correlation with our scores that no shuffled run has


def run(
    snapshot: Snapshot, queries: Mapping[str, str], unit: Unit, ranker: str = "default", depth: int = 1000
) -> Iterator[tuple[str, dict[str, float]]]:
    remaining = read_all(snapshot, queries)
    # A search empties the processor's caches, so several are done in a row, and then all that follows them.
    while group := list(islice(remaining, SEARCHES_IN_A_ROW)):
        ranked = [(query, _rank(snapshot, words, unit, ranker, depth)) for query, words in group]
        yield from [(query, untied(ids, scores)) for query, (ids, scores) in ranked]


def _rank(
    snapshot: Snapshot, words: Words, unit: Unit, ranker: str, depth: int
) -> tuple[list[str], ArrayLike]:
    if ranker in BASELINES:
        found = snapshot.baselines.rank(ranker, words, unit != "threads", depth)
        if unit == "answers":
            found = found.take(np.flatnonzero(found.posts > 0))
        return (found.threads() if unit == "threads" else found).ids(), found.scores / UNITS_A_NAT
    learned = snapshot.rankers[ranker]
    if unit == "answers":
        answers = asking.all_answers(snapshot, learned, words, depth)
        return list(answers), list(answers.values())
    ranking = (learned.posts if unit == "posts" else learned.threads)(words, UNCONDITIONAL, depth)
    return ranking.found.ids(), ranking.scores


def rerank(
    snapshot: Snapshot,
    queries: Mapping[str, str],
    given: Mapping[str, Sequence[str]],
    unit: Unit,
    ranker: str = "default",
) -> Iterator[tuple[str, dict[str, float]]]:
    """Exactly the given candidates, reordered. Those that the index lacks go last."""
    scored = {
        query: _scores(snapshot, threads, words, unit, ranker)
        for query, words, threads in given_threads(snapshot, queries, given, unit)
    }
    weight = 0 if ranker in BASELINES else _worth_of_order(scored.values())
    for query, (names, own, ranks) in scored.items():
        found = dict(zip(names, (own - weight * ranks).tolist(), strict=True))
        scores = {name: found.get(name, -np.inf) for name in given[query]}
        order = sorted(scores, key=lambda name: -scores[name])
        yield query, untied(order, [scores[name] for name in order])


def given_threads(
    snapshot: Snapshot, queries: Mapping[str, str], given: Mapping[str, Sequence[str]], unit: Unit
) -> Iterator[tuple[str, Words, Candidates]]:
    """Each query of a run, with the threads that hold its results."""
    everything = snapshot.baselines.everything
    rows = thread_places(everything, unit)
    if given and not any(stable_hash(name) in rows for names in given.values() for name in names):
        kind = "thread" if unit == "threads" else "post"
        raise ThreadseekError(
            f"None of the ids in the run to rerank is a {kind} id in this archive. "
            "Check --posts, --answers and --site."
        )
    if unasked := [query for query in given if query not in queries]:
        raise ThreadseekError(
            f"The run to rerank has the query {unasked[0]!r}, which the queries file lacks."
        )
    for query, words in read_all(snapshot, {query: queries[query] for query in given}):
        yield query, words, threads_holding(everything, rows, given[query])


class _Scored(NamedTuple):
    names: list[str]
    scores: Floats
    ranks: Floats  # the log of each one's thread's rank in the given run


def _scores(snapshot: Snapshot, threads: Candidates, words: Words, unit: Unit, ranker: str) -> _Scored:
    if not len(threads):
        return _Scored([], np.zeros(0), np.zeros(0))
    learned = snapshot.rankers.get(ranker, snapshot.rankers["words"])
    evidence, ranks = learned.gather(words, threads), np.log1p(np.arange(len(threads)))
    if ranker in BASELINES:
        scores = snapshot.baselines.post_scores(threads, ranker, words) / UNITS_A_NAT
        scores = np.maximum.reduceat(scores, evidence.post_starts[:-1]) if unit == "threads" else scores
    else:
        by_unit = {
            "threads": learned.thread_scores,
            "posts": learned.post_scores,
            "answers": learned.answer_scores,
        }
        scores = by_unit[unit](evidence)
    if unit == "threads":
        return _Scored(threads.ids(), scores, ranks)
    return _Scored(evidence.as_posts(np.arange(len(scores))).ids(), scores, ranks[evidence.thread_of_posts()])


def _worth_of_order(scored: Iterable[_Scored]) -> float:
    """Whatever made a run knew things that we do not, such as clicks, so its order counts too.

    A list that was pooled or shuffled has no order, which shows in that it has nothing in common with ours.
    """
    likenesses = [
        -np.corrcoef(each.scores, each.ranks)[0, 1]
        for each in scored
        if len(each.names) and np.ptp(each.scores) and np.ptp(each.ranks)
    ]
    return GIVEN_ORDER_WEIGHT * float(np.clip(np.mean(likenesses or [1]) / ORDERED, 0, 1))


def thread_places(everything: Candidates, unit: Unit) -> dict[int, int]:
    """The place in `everything` of each thread, or of each post's thread, by key."""
    if unit == "threads":
        return {key: place for place, key in enumerate(everything.column("key").tolist())}
    sizes = everything.column("posts")
    keys = posts_at(everything, offsets(sizes), np.arange(sizes.sum())).post_column("key")
    return dict(zip(keys.tolist(), np.repeat(np.arange(len(sizes)), sizes).tolist(), strict=True))


def threads_holding(everything: Candidates, places: Mapping[int, int], names: Iterable[str]) -> Candidates:
    """The distinct threads of these ids, in order of first appearance. `places` is from thread_places."""
    found = dict.fromkeys(places[key] for key in map(stable_hash, names) if key in places)
    return everything.take(np.fromiter(found, np.int64))


def read_all(snapshot: Snapshot, queries: Mapping[str, str]) -> Iterator[tuple[str, Words]]:
    remaining = iter(queries.items())
    while group := dict(islice(remaining, QUERIES_AT_ONCE)):
        for query, text in group.items():
            if len(text) > MAX_QUESTION_CHARACTERS:
                raise QueryError(
                    f"Query {query} has {len(text):,} characters; the limit is {MAX_QUESTION_CHARACTERS:,}."
                )
        yield from zip(group, read_words(list(group.values()), snapshot.index), strict=True)
