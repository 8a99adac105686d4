"""Rank each thread's replies as answers, and say what state the thread is in."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from forum.batch import Batch
from forum.compiled import Bools, Floats, Int32s, Ints
from forum.errors import ThreadseekError
from qa.appraisal import Appraisal
from qa.authors import AuthorRecords
from qa.baselines import structure_scores
from qa.features import last_of_asker, of_post
from qa.methods import METHODS
from qa.model import AnswerModel
from qa.reasons import LIKELY, explain
from qa.verdicts import ANSWERED, DISCUSSION, NO_POST, PROBABLY_SOLVED, SOLVED, UNANSWERED, Verdicts
from recon.trees import Trees

__all__ = ["METHODS", "pronounce", "rank_answers", "ranked_ids", "scores_by"]

ASKING = 0.5
SECONDING = 0.6  # a third person's "thanks" is less often about the question than the asker's is
LEFT_OPEN = 0.5  # over all threads of three support forums, such posts were marked 0.3 to 0.75 times as often
RELAPSE = 0.4  # an asker who comes back with more has the same problem again, or else a new one


def rank_answers(
    batch: Batch, trees: Trees, authors: AuthorRecords, model: AnswerModel, method: str = "default"
) -> Verdicts:
    """`method` decides the order. Probabilities, states and reasons are always the model's."""
    accepted = np.array([post.accepted for post in batch.posts], bool)
    return pronounce(Appraisal.of(batch, trees, authors, model), model, accepted, method)


def pronounce(appraisal: Appraisal, model: AnswerModel, accepted: Bools, method: str = "default") -> Verdicts:
    """Only here do accepted marks come in."""
    roles = appraisal.evidence.roles
    roots, accepted = np.flatnonzero(~roles.is_reply), accepted & roles.is_reply
    ranks = roles.ranks(accepted, scores_by(appraisal, method))
    eligible = accepted | (appraisal.attempts >= model.show_threshold)
    # In a language it cannot read, the model takes any short last word for satisfaction.
    confirmable = eligible & appraisal.evidence.legible
    confirmations = _confirmations(appraisal, confirmable, model.solved_threshold)
    settled = _resolution(appraisal, confirmable, confirmations)[roots] >= model.solved_threshold
    shown = roles.best_of(roles.roots, -ranks, eligible)[roots]

    asking = np.maximum(appraisal.features["question.asks"], appraisal.evidence.tagged_solved[roles.threads])
    states = np.select(
        [
            of_post(accepted, shown) > 0,
            asking[roots] < ASKING,
            shown == NO_POST,
            settled | appraisal.evidence.tagged_solved,
        ],
        [SOLVED, DISCUSSION, UNANSWERED, PROBABLY_SOLVED],
        ANSWERED,
    )
    return Verdicts(
        ranks=ranks.astype(np.int32),
        probabilities=(
            expit(appraisal.log_odds) * _still_open(appraisal) * np.minimum(asking / ASKING, 1)
        ).astype(np.float32),
        reasons=explain(appraisal, accepted, eligible, confirmations),
        confirmations=confirmations.astype(np.int32),
        states=states.astype(np.uint8),
        shown=np.where(states == DISCUSSION, NO_POST, shown).astype(np.int32),
    )


def ranked_ids(batch: Batch, ranks: Ints | Int32s) -> Iterator[tuple[str, list[str]]]:
    """Each thread's id and its replies' ids, the likeliest answer first."""
    for thread, root in zip(batch.threads, batch.thread_posts.tolist(), strict=False):
        order = np.argsort(ranks[root : root + len(thread.posts)])[1:].tolist()
        yield thread.thread_id, [thread.posts[place].post_id for place in order]


def scores_by(appraisal: Appraisal, method: str) -> Floats:
    if method not in METHODS:
        raise ThreadseekError(f"The method {method!r} is not one of: {', '.join(METHODS)}.")
    evidence = appraisal.evidence
    if method == "structure":
        return structure_scores(evidence.roles, evidence.parents)
    return evidence.similarities if method == "similarity" else appraisal.log_odds


def _still_open(appraisal: Appraisal) -> Floats:
    """The model learns from solved threads alone, so it cannot know that ending on "did not work" is bad."""
    roles = appraisal.evidence.roles
    likeliest = roles.best_of(roles.roots, appraisal.log_odds, roles.is_reply)[roles.roots]
    last_word = appraisal.reception.reactions == last_of_asker(roles)
    left_open = of_post(last_word * appraisal.features["reaction.follows_up"], likeliest)
    return 1 - LEFT_OPEN * left_open.astype(np.float64)


def _confirmations(appraisal: Appraisal, eligible: Bools, threshold: float) -> Ints:
    """A confirmation that replies to the question itself goes to the likeliest answer just before it."""
    roles, features, reception = appraisal.evidence.roles, appraisal.features, appraisal.reception
    answers = eligible & ~roles.by_asker
    next_asker = reception.next_asker
    likeliest = roles.best_of(next_asker, appraisal.log_odds, answers & (next_asker != NO_POST))
    unclaimed = ~answers[appraisal.evidence.parents[next_asker]]
    satisfied = (features["satisfied"] >= threshold) & (
        features["confirms"] >= LIKELY * features["satisfied"]
    )
    confirmations = np.select(
        [
            of_post(satisfied, reception.reactions) > 0,
            of_post(satisfied, reception.namings) > 0,
            (of_post(satisfied, next_asker) > 0)
            & unclaimed
            & (likeliest[next_asker] == np.arange(len(answers))),
            of_post(features["seconds"], reception.seconders) >= SECONDING,
        ],
        [reception.reactions, reception.namings, next_asker, reception.seconders],
        NO_POST,
    )
    return np.where(eligible & (answers | (confirmations == reception.seconders)), confirmations, NO_POST)


def _resolution(appraisal: Appraisal, eligible: Bools, confirmations: Ints) -> Floats:
    """[posts] how sure it is that the thread's question was settled."""
    roles, features = appraisal.evidence.roles, appraisal.features
    last = last_of_asker(roles)
    relapse = RELAPSE * of_post(features["follows_up"], last) * (np.arange(len(last)) < last)
    satisfied = features["satisfied"] * (roles.count_so_far(eligible) > 0)
    seconded = of_post(features["seconds"], confirmations)
    return roles.each_thread(np.maximum, np.maximum(satisfied, seconded) * (1 - relapse))
