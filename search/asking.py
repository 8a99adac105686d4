"""Answers from the whole forum: replies ranked against the visitor's question, each with its confidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from threadseek.forum.arrays.jit import Bools, Floats, Ints
from threadseek.indexer.engine import NO_TERMS
from threadseek.indexer.schema.conditions import UNCONDITIONAL, Conditions
from threadseek.indexer.schema.vectors import LEAST_ANSWER_CHANCE
from threadseek.search.present.answers import answer_of, followed
from threadseek.search.query.terms import Words
from threadseek.search.rank import confidence
from threadseek.search.rank.evidence import CandidateFeatures
from threadseek.search.rank.ranker import Ranker, by_window
from threadseek.search.results import Answer, Answers, ThreadSummary
from threadseek.search.snapshot import Snapshot

# The least confidence for `ask` to answer, for a further answer, and for a card that nobody asked for.
FIRST_BAR, FURTHER_BAR, CARD_BAR = 0.17, 0.08, 0.45
SIMILAR_BAR = 0.03
NEAREST_THREADS, MOST_AGREEING, COMPARED, MOST_POINTERS = 5, 3, 20, 50
NOTHING_FOUND = "Nothing in this forum looks like an answer to that."


@dataclass(slots=True)
class Replies:
    """The best reply of each candidate thread, the likeliest answer first."""

    evidence: CandidateFeatures
    places: Ints  # among the candidates' posts
    owners: Ints  # their threads' places
    scores: Floats
    inputs: Floats  # of the confidence model
    confidences: Floats

    @classmethod
    def of(cls, ranker: Ranker, evidence: CandidateFeatures, allowed: Bools | bool = True) -> "Replies":
        may_answer = evidence.of_posts["likely answer"] >= LEAST_ANSWER_CHANCE
        shown = evidence.threads.column("answer")
        may_answer[(evidence.post_starts[:-1] + shown)[shown > 0]] = True
        places = np.flatnonzero((may_answer & allowed)[: evidence.post_starts[evidence.head]])
        scores = ranker.answer_scores(evidence)
        places = places[np.argsort(-scores[places], kind="stable")]
        owners = evidence.thread_of_posts()[places]
        best = np.sort(np.unique(owners, return_index=True)[1])
        places, owners = places[best], owners[best]
        inputs = confidence.inputs(evidence, places, scores[places], ranker.index.manifest.threads)
        chances = confidence.confidences(inputs, ranker.model.confidence)
        return cls(evidence, places, owners, scores[places], inputs, chances)


def ask(snapshot: Snapshot, words: Words, limit: int, pinned: Sequence[int] = ()) -> Answers:
    """`pinned` are the keys of threads whose answers the owner wants first."""
    evidence = snapshot.ranker.candidates(words, UNCONDITIONAL, for_posts=True)
    replies = Replies.of(snapshot.ranker, evidence, _reached(evidence))
    answers = {answer.post_id: answer for answer in _pinned(snapshot, words, UNCONDITIONAL, pinned)}
    if len(replies.places) and replies.confidences[0] >= FIRST_BAR:
        for answer in islice(_answers(snapshot, words, replies, FURTHER_BAR), limit):
            answers.setdefault(answer.post_id, answer)
    if hits := list(answers.values())[:limit]:
        return Answers(total=len(hits), hits=hits)
    nearest = _best_threads(snapshot, replies, NEAREST_THREADS, 0)
    return Answers(total=0, hits=[], message=NOTHING_FOUND, nearest=nearest)


def card(
    snapshot: Snapshot,
    ranker: Ranker,
    words: Words,
    conditions: Conditions,
    evidence: CandidateFeatures,
    pinned: Sequence[int],
) -> Answer | None:
    """The answer above search results, which meets their conditions."""
    if pinned:
        return next(_pinned(snapshot, words, conditions, pinned), None)
    replies = Replies.of(ranker, evidence, _meeting(evidence, conditions) & _reached(evidence))
    return next(_answers(snapshot, words, replies, CARD_BAR, follow=not conditions), None)


def similar(snapshot: Snapshot, words: Words, limit: int) -> list[ThreadSummary]:
    evidence = snapshot.ranker.candidates(words, UNCONDITIONAL)
    return _best_threads(snapshot, Replies.of(snapshot.ranker, evidence), limit, SIMILAR_BAR)


def all_answers(snapshot: Snapshot, ranker: Ranker, words: Words, depth: int) -> dict[str, float]:
    """Scores by reply, the likeliest answer first, with no bar. A link's target precedes it, at its score."""
    evidence = ranker.candidates(words, UNCONDITIONAL, depth // 4 + 1, for_posts=True)
    replies = np.flatnonzero(evidence.of_posts["is the first post"] == 0)
    later = [evidence.post_starts[evidence.head]]
    places, scores = by_window(replies, later, ranker.answer_scores(evidence), depth)
    posts = evidence.as_posts(places)
    ranked = list(zip(posts.ids(), scores.tolist(), strict=True))
    is_shown = (posts.posts == posts.column("answer")) & (posts.column("links_out") > 0)
    pointing = np.flatnonzero(is_shown)[:MOST_POINTERS]
    threads = snapshot.documents(posts.take(pointing))
    for place, thread in reversed(list(zip(pointing.tolist(), threads, strict=True))):
        if thread and (number := int(posts.posts[place])) < len(thread.posts):
            ranked.insert(
                place, (followed(snapshot, thread, thread.posts[number])[1].post_id, ranked[place][1])
            )
    best = dict(reversed(ranked))
    return {name: best[name] for name in islice(dict(ranked), depth)}


def _answers(
    snapshot: Snapshot, words: Words, replies: Replies, bar: float, follow: bool = True
) -> Iterator[Answer]:
    evidence, posts = replies.evidence, replies.evidence.as_posts(replies.places)
    credible = np.flatnonzero(replies.confidences[:COMPARED] >= FURTHER_BAR).tolist()
    shown: set[str] = set()
    for rank in np.flatnonzero(replies.confidences >= bar).tolist():
        (thread,) = snapshot.documents(posts.take(slice(rank, rank + 1)))
        if thread is None or posts.posts[rank] >= len(thread.posts):
            continue
        post = thread.posts[posts.posts[rank]]
        if thread.chosen_by_owner and post.post_id != thread.answer_id:
            continue
        answer = answer_of(snapshot, thread, post, words, float(replies.scores[rank]), follow)
        answer.confidence = round(float(replies.confidences[rank]), 4)
        answer.by_meaning = not evidence.held[replies.owners[rank]] and not answer.linked_from
        agrees = evidence.agreement
        others = [at for at in credible if at != rank and agrees and agrees(*replies.places[[rank, at]])]
        agreeing = snapshot.summaries(posts.take(np.array(others[:MOST_AGREEING], np.int64)))
        answer.agreeing = [other for other in agreeing if other.thread_id != answer.thread_id]
        if answer.post_id not in shown:
            shown.add(answer.post_id)
            yield answer


def _pinned(
    snapshot: Snapshot, words: Words, conditions: Conditions, keys: Sequence[int]
) -> Iterator[Answer]:
    for key in keys:
        if key in (conditions.threads or keys):
            found = snapshot.index.by_date(NO_TERMS, replace(conditions, threads=(key,)), True, 1)
            evidence = snapshot.ranker.gather(words, found)
            is_shown = np.isin(np.arange(evidence.post_starts[-1]), found.column("answer"))
            replies = Replies.of(snapshot.ranker, evidence, is_shown & _meeting(evidence, conditions))
            for answer in _answers(snapshot, words, replies, 0, follow=False):
                answer.pinned, answer.by_meaning = True, False
                yield answer


def _best_threads(snapshot: Snapshot, replies: Replies, limit: int, bar: float) -> list[ThreadSummary]:
    """In the order of a search. A thread that has no answer is as good as its place suggests."""
    evidence = replies.evidence
    reached = np.flatnonzero((evidence.held != 0) | evidence.close_threads())
    order = reached[np.argsort(-snapshot.ranker.thread_scores(evidence)[reached], kind="stable")]
    chances = dict(zip(replies.owners.tolist(), replies.confidences.tolist(), strict=True))
    fitting = [rank for rank, place in enumerate(order[:COMPARED].tolist()) if chances.get(place, 0) >= bar]
    kept = [place for place in order[: max(fitting, default=-1) + 1].tolist() if chances.get(place, 1) >= bar]
    found = snapshot.summaries(evidence.threads.take(np.array(kept[:limit], np.int64)))
    for summary, place in zip(found, kept, strict=False):
        summary.confidence = round(chances[place], 4) if place in chances else None
    return found


def _reached(evidence: CandidateFeatures) -> Bools:
    """[posts] whether its thread has a word of the query, or is close to it in meaning."""
    reached: Bools = ((evidence.held != 0) | evidence.close_threads())[evidence.thread_of_posts()]
    return reached


def _meeting(evidence: CandidateFeatures, conditions: Conditions) -> Bools:
    """[posts] An answer need not repeat a required phrase, but its question must not have an excluded one."""
    questions = evidence.passing(Conditions(excluded=conditions.excluded))[evidence.post_starts[:-1]]
    own = evidence.passing(replace(conditions, required=(), forms_in_post=()))
    meeting: Bools = own & questions[evidence.thread_of_posts()]
    return meeting
