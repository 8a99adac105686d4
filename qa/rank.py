"""Rank each thread's replies as answers, and say what state the thread is in."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from threadseek.forum.arrays.jit import Bools, Floats, Int32s, Ints
from threadseek.forum.batch import Batch
from threadseek.forum.errors import ThreadseekError
from threadseek.qa.baselines import structure_scores
from threadseek.qa.exchanges import Exchanges, find_questions
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.features.replies import last_of_asker, of_post
from threadseek.qa.methods import METHODS
from threadseek.qa.model import AnswerModel
from threadseek.qa.prediction import Prediction
from threadseek.qa.reasons import LIKELY, explain
from threadseek.qa.verdicts import (
    ANSWERED,
    DISCUSSION,
    NO_POST,
    PROBABLY_SOLVED,
    SOLVED,
    UNANSWERED,
    Verdicts,
)
from threadseek.recon.trees import Trees

__all__ = ["METHODS", "rank_answers", "ranked_ids", "scores_by", "verdicts_of"]

ASKING = 0.5
SECONDING = 0.6  # a third person's "thanks" is less often about the question than the asker's is
LEFT_OPEN = 0.5  # over all threads of three support forums, such posts were marked 0.3 to 0.75 times as often
RELAPSE = 0.4  # an asker who comes back with more has the same problem again, or else a new one


def rank_answers(
    batch: Batch, trees: Trees, authors: AuthorRecords, model: AnswerModel, method: str = "default"
) -> Verdicts:
    """`method` decides the order. Probabilities, states and reasons are always the model's."""
    accepted = np.array([post.accepted for post in batch.posts], bool)
    prediction = Prediction.of(batch, trees, authors, model)
    verdicts = verdicts_of(prediction, model, accepted, method)
    if later := Exchanges.cut(batch, trees, prediction.evidence.roles, verdicts.questions.astype(np.int64)):
        within = Prediction.of(later.batch, later.trees, authors, model)
        _add_exchanges(verdicts, later, verdicts_of(within, model, np.zeros(len(later.posts), bool)))
    return verdicts


def verdicts_of(
    prediction: Prediction, model: AnswerModel, accepted: Bools, method: str = "default"
) -> Verdicts:
    """Only here do accepted marks come in."""
    roles = prediction.evidence.roles
    roots, accepted = np.flatnonzero(~roles.is_reply), accepted & roles.is_reply
    ranks = roles.ranks(accepted, scores_by(prediction, method))
    eligible = accepted | (prediction.attempts >= model.show_threshold)
    # In a language it cannot read, the model takes any short last word for satisfaction.
    confirmable = eligible & prediction.evidence.legible
    confirmations = _confirmations(prediction, confirmable, model.solved_threshold)
    settled = _resolution(prediction, confirmable, confirmations)[roots] >= model.solved_threshold
    shown = roles.best_of(roles.roots, -ranks, eligible)[roots]

    asking = np.maximum(
        prediction.features["question.asks"], prediction.evidence.tagged_solved[roles.threads]
    )
    states = np.select(
        [
            of_post(accepted, shown) > 0,
            asking[roots] < ASKING,
            shown == NO_POST,
            settled | prediction.evidence.tagged_solved,
        ],
        [SOLVED, DISCUSSION, UNANSWERED, PROBABLY_SOLVED],
        ANSWERED,
    )
    probabilities = expit(prediction.log_odds) * _still_open(prediction) * np.minimum(asking / ASKING, 1)
    shown = np.where(states == DISCUSSION, NO_POST, shown)
    asks = (prediction.features["me_too"] > LIKELY) & ~np.isin(np.arange(len(ranks)), shown)
    questions = find_questions(prediction.evidence.parents, roles.roots, roles.voices, asks)
    questions[shown[shown != NO_POST]] = roots[shown != NO_POST]
    answers = np.full(len(ranks), NO_POST, np.int32)
    answers[roots] = shown
    return Verdicts(
        ranks=ranks.astype(np.int32),
        probabilities=probabilities.astype(np.float32),
        questions=questions.astype(np.int32),
        exchange_probabilities=np.where(questions == roles.roots, probabilities, 0).astype(np.float32),
        answers=answers,
        reasons=explain(prediction, accepted, eligible, confirmations),
        confirmations=confirmations.astype(np.int32),
        states=states.astype(np.uint8),
        shown=shown.astype(np.int32),
    )


def _add_exchanges(verdicts: Verdicts, later: Exchanges, within: Verdicts) -> None:
    """Within its exchange, a reply is judged as an answer to that exchange's question."""
    outer = np.append(later.posts, NO_POST)
    verdicts.exchange_probabilities[later.posts] = within.probabilities
    verdicts.answers[later.posts[later.batch.thread_posts[:-1]]] = outer[within.shown]
    for answer in within.shown[within.shown != NO_POST]:
        verdicts.reasons[outer[answer]] = within.reasons[answer]
        verdicts.confirmations[outer[answer]] = outer[within.confirmations[answer]]


def ranked_ids(batch: Batch, ranks: Ints | Int32s) -> Iterator[tuple[str, list[str]]]:
    """Each thread's id and its replies' ids, the likeliest answer first."""
    for thread, root in zip(batch.threads, batch.thread_posts.tolist(), strict=False):
        order = np.argsort(ranks[root : root + len(thread.posts)])[1:].tolist()
        yield thread.thread_id, [thread.posts[place].post_id for place in order]


def scores_by(prediction: Prediction, method: str) -> Floats:
    if method not in METHODS:
        raise ThreadseekError(f"The method {method!r} is not one of: {', '.join(METHODS)}.")
    evidence = prediction.evidence
    if method == "structure":
        return structure_scores(evidence.roles, evidence.parents)
    return evidence.similarities if method == "similarity" else prediction.log_odds


def _still_open(prediction: Prediction) -> Floats:
    """The model learns from solved threads alone, so it cannot know that ending on "did not work" is bad."""
    roles = prediction.evidence.roles
    likeliest = roles.best_of(roles.roots, prediction.log_odds, roles.is_reply)[roles.roots]
    last_word = prediction.reception.reactions == last_of_asker(roles)
    left_open = of_post(last_word * prediction.features["reaction.follows_up"], likeliest)
    return 1 - LEFT_OPEN * left_open.astype(np.float64)


def _confirmations(prediction: Prediction, eligible: Bools, threshold: float) -> Ints:
    """A confirmation that replies to the question itself goes to the likeliest answer just before it."""
    roles, features, reception = prediction.evidence.roles, prediction.features, prediction.reception
    answers = eligible & ~roles.by_asker
    next_asker = reception.next_asker
    likeliest = roles.best_of(next_asker, prediction.log_odds, answers & (next_asker != NO_POST))
    unclaimed = ~answers[prediction.evidence.parents[next_asker]]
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


def _resolution(prediction: Prediction, eligible: Bools, confirmations: Ints) -> Floats:
    """[posts] how sure it is that the thread's question was settled."""
    roles, features = prediction.evidence.roles, prediction.features
    last = last_of_asker(roles)
    relapse = RELAPSE * of_post(features["follows_up"], last) * (np.arange(len(last)) < last)
    satisfied = features["satisfied"] * (roles.count_so_far(eligible) > 0)
    seconded = of_post(features["seconds"], confirmations)
    return roles.each_thread(np.maximum, np.maximum(satisfied, seconded) * (1 - relapse))
