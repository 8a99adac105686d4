"""Answers from the whole forum, by how well a post's thread matches and how likely the post answers it."""

import msgspec
import numpy as np

from threadseek.forum.arrays.jit import Bools, Floats
from threadseek.indexer.schema.conditions import UNCONDITIONAL, Conditions
from threadseek.indexer.schema.documents import CODE_KIND, PostDocument, ThreadDocument, own_lines, own_text
from threadseek.qa.verdicts import ANSWERED, PROBABLY_SOLVED, SOLVED, STATE_NAMES
from threadseek.search.present.hits import Found, make_hits
from threadseek.search.present.snippets import highlights, opening
from threadseek.search.query.terms import Words
from threadseek.search.rank import features
from threadseek.search.rank.ranker import CandidateFeatures
from threadseek.search.results import Answer, Answers, Excerpt
from threadseek.search.snapshot import Snapshot

ANSWER_CHARACTERS, QUESTION_CHARACTERS, PATH_CHARACTERS = 600, 300, 140
MOST_PATH_POSTS = 6
BARE_LINK_WORDS, POINTER_WORDS = 15, 40
# The least match strength, and share of the question in the thread, at a hundred threads and at ten thousand.
GOOD_STRENGTH, GOOD_SHARE = (0.3, 0.42), (0.3, 0.62)
SURE_MATCH = 0.8
MOST_HOPS, MOST_POINTERS = 2, 50
NOTHING_FOUND = "Nothing in this forum looks like an answer to that. Try other words, or search the threads."


def match_strengths(evidence: CandidateFeatures) -> Floats:
    """[threads] how nearly the thread asks what the query asks, with no regard to its popularity."""
    shares = evidence.of_threads[
        :, [features.WORDS_IN_TITLE, features.WORDS_IN_ONE_POST, features.WORDS_IN_THREAD]
    ]
    asked = evidence.of_posts[evidence.post_starts[:-1], features.WORDS_IN_POST]
    strengths: Floats = (asked + shares.sum(1)) / 4 / _reachable(evidence)
    return strengths


def _are_good_matches(snapshot: Snapshot, evidence: CandidateFeatures) -> Bools:
    """A large forum has some thread with half the words of any question. A small one lacks everyday words."""
    size = np.log10(snapshot.index.manifest.threads + 1)
    strength, share = (np.interp(size, (2, 4), bar) for bar in (GOOD_STRENGTH, GOOD_SHARE))
    held = evidence.of_threads[:, features.WORDS_IN_THREAD] / _reachable(evidence)
    good: Bools = (match_strengths(evidence) >= strength) & (held >= share)
    return good


def _reachable(evidence: CandidateFeatures) -> float:
    """No thread has most of a long question's words."""
    return 1 - 0.5 * evidence.longness


def ask(snapshot: Snapshot, words: Words, limit: int, apart_from: str | None = None) -> Answers:
    """One answer from each thread that has one good enough to show."""
    answered = Conditions(states=(ANSWERED, PROBABLY_SOLVED, SOLVED))
    evidence = snapshot.ranker.gather(words, snapshot.ranker.candidates(words, answered))
    shown = evidence.threads.column("answer")
    places = np.flatnonzero((shown >= 0) & _are_good_matches(snapshot, evidence))
    scores = snapshot.ranker.post_scores(evidence, as_answers=True)[
        evidence.post_starts[places] + shown[places]
    ]
    order = np.argsort(-scores, kind="stable")[: 2 * limit + 1]
    answers: dict[str, Answer] = {}
    threads = snapshot.documents(evidence.threads.take(places[order]))
    for thread, score in zip(threads, scores[order].tolist(), strict=True):
        if len(answers) < limit and thread and thread.answer_id and thread.thread_id != apart_from:
            answer = answer_of(snapshot, thread, words, score)
            answers.setdefault(answer.post_id, answer)
    return Answers(
        total=len(answers), hits=list(answers.values()), message=None if answers else NOTHING_FOUND
    )


def all_answers(snapshot: Snapshot, words: Words, depth: int) -> list[str]:
    """Ids of replies, the likeliest answer first, with no threshold. A link's target precedes it."""
    evidence = snapshot.ranker.gather(words, snapshot.ranker.candidates(words, UNCONDITIONAL, depth // 4 + 1))
    replies = np.flatnonzero(evidence.of_posts[:, features.IS_FIRST] == 0)
    order = replies[
        np.argsort(-snapshot.ranker.post_scores(evidence, as_answers=True)[replies], kind="stable")[:depth]
    ]
    posts = evidence.as_posts(order)
    ids = posts.ids()
    pointing = np.flatnonzero((posts.posts == posts.column("answer")) & (posts.column("links_out") > 0))[
        :MOST_POINTERS
    ]
    for place, thread in reversed(
        list(zip(pointing.tolist(), snapshot.documents(posts.take(pointing)), strict=True))
    ):
        if thread and thread.answer_id and (target := _followed(snapshot, thread).answer_id):
            ids.insert(place, target)
    return list(dict.fromkeys(ids))[:depth]


def answer_of(snapshot: Snapshot, asked: ThreadDocument, words: Words, score: float) -> Answer:
    """The thread's shown answer or, if that only points to another thread, the answer there."""
    thread = _followed(snapshot, asked)
    posts = {post.post_id: post for post in thread.posts}
    post = posts[thread.answer_id or ""]
    (hit,) = make_hits([Found(thread, thread.posts.index(post), score)], words, snapshot.language)
    hit.snippet = opening(own_lines(post), ANSWER_CHARACTERS)  # an answer is read from its beginning
    (hit.highlights,) = highlights([hit.snippet], words, snapshot.language)
    between = []
    ancestor = posts.get(post.parent_id or "")
    while ancestor and ancestor.parent_id:
        between.append(ancestor)
        ancestor = posts[ancestor.parent_id]
    return Answer(
        **msgspec.structs.asdict(hit),
        accepted=post.accepted,
        probability=post.answer_probability,
        reason=post.answer_reason,
        question=_excerpt(thread.posts[0], QUESTION_CHARACTERS),
        path=[_excerpt(step, PATH_CHARACTERS) for step in reversed(between[:MOST_PATH_POSTS])],
        replies_between=len(between),
        confirmed_by=_excerpt(posts[post.confirmed_by], PATH_CHARACTERS) if post.confirmed_by else None,
        linked_from=None if thread is asked else asked.thread_id,
    )


def _followed(snapshot: Snapshot, thread: ThreadDocument) -> ThreadDocument:
    """A bare link gives way to any answer. A few more words may be the fix: they need a solved thread."""
    for _ in range(MOST_HOPS):
        post = next(post for post in thread.posts if post.post_id == thread.answer_id)
        words = len(own_text(post).split())
        if not post.linked_threads or words > POINTER_WORDS or CODE_KIND in post.line_kinds:
            break
        target = snapshot.thread(post.linked_threads[0])
        if target is None or target.answer_id is None:
            break
        if words > BARE_LINK_WORDS and target.state not in STATE_NAMES[PROBABLY_SOLVED:]:
            break
        thread = target
    return thread


def _excerpt(post: PostDocument, characters: int) -> Excerpt:
    return Excerpt(post_id=post.post_id, author=post.author, text=opening(own_lines(post), characters))
