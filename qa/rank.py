"""Rank each thread's replies as answers, and say what state the thread is in."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from threadseek.forum.arrays.jit import Bools, Floats, Int32s, Ints
from threadseek.forum.batch import Batch
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.thread import NO_POST
from threadseek.qa.baselines import structure_scores
from threadseek.qa.exchanges import Exchanges
from threadseek.qa.features.authors import AuthorRecords
from threadseek.qa.features.replies import of_post
from threadseek.qa.methods import METHODS
from threadseek.qa.model import AnswerModel
from threadseek.qa.prediction import Prediction
from threadseek.qa.reasons import LIKELY, SUCCESS, explain
from threadseek.qa.verdicts import ANSWERED, DISCUSSION, PROBABLY_SOLVED, SOLVED, UNANSWERED, Verdicts
from threadseek.recon.trees import Trees

# The least chances, chosen by cross-validation on the labelled threads.
ASKING, OFFERING, OPEN, FIT, SHOWN = 0.5, 0.4, 0.5, 0.65, 0.25
SETTLED, SETTLED_UNSAID = 0.45, 0.75  # for a post with words of success to quote, and for one without


def rank_answers(
    batch: Batch, trees: Trees, authors: AuthorRecords, model: AnswerModel, method: str = "default"
) -> Verdicts:
    """`method` decides the order. Probabilities, states and reasons are always the model's."""
    accepted = np.array([post.accepted for post in batch.posts], bool)
    prediction = Prediction.of(batch, trees, authors, model)
    verdicts = verdicts_of(prediction, accepted, method)
    offers = prediction.features["offers"] > OFFERING
    for later in Exchanges.cut(batch, trees, prediction.evidence.turns, verdicts.questions, offers):
        within = Prediction.of(later.batch, later.trees, authors, model)
        later.enter(verdicts_of(within, np.zeros(len(later.posts), bool), asked=True), verdicts)
    return verdicts


def verdicts_of(
    prediction: Prediction, accepted: Bools, method: str = "default", asked: bool = False
) -> Verdicts:
    """Only here do accepted marks come in. `asked` tells that every thread is known to be a question."""
    evidence, turns = prediction.evidence, prediction.evidence.turns
    roots, accepted = turns.thread_posts[:-1], accepted & turns.is_reply
    scores = scores_by(prediction, method)
    ranks = turns.ranks(accepted, scores)
    # In a language it cannot read, the model takes any short last word for satisfaction.
    least = np.where(evidence.outcomes.said[:, SUCCESS].any(axis=1), SETTLED, SETTLED_UNSAID)
    settles = (prediction.settling >= least) & evidence.legible
    tagged = evidence.tagged_solved[turns.threads] & (not asked)
    solved = turns.each_thread(np.maximum, settles) | tagged
    left_open = prediction.openness * ~solved
    asking = np.maximum(prediction.features["question.asks"], tagged | asked)
    probabilities = expit(prediction.log_odds) * (1 - left_open) * np.minimum(asking / ASKING, 1)
    likely = (probabilities >= SHOWN) | solved
    eligible = accepted | ((prediction.fitness >= FIT) & likely & (left_open < OPEN))
    # What settled a thread is in it, however little it looks like an answer.
    lacking = solved & ~turns.each_thread(np.maximum, eligible)
    possible = (prediction.fitness > 0) & (settles | ~turns.by_asker)
    eligible |= lacking & (turns.best_of(turns.roots, -ranks, possible)[turns.roots] == np.arange(len(turns)))
    states = np.select(
        [turns.each_thread(np.maximum, accepted), asking < ASKING, solved, left_open >= OPEN],
        [SOLVED, DISCUSSION, PROBABLY_SOLVED, UNANSWERED],
        ANSWERED,
    )
    # An asker who says that it worked, and then asks something more, has still confirmed that answer.
    telling = settles | (solved & prediction.features["success.asker"])
    confirmations = _confirmations(prediction, eligible, telling)
    vouched = of_post(turns.by_asker, confirmations) > 0
    answers = turns.best_of(turns.roots, -turns.ranks(accepted, vouched, scores), eligible)
    answers[states == DISCUSSION] = NO_POST
    shown = answers[roots]
    questions = np.where(
        answers[turns.roots] == np.arange(len(turns)), turns.roots, prediction.reception.questions
    )
    return Verdicts(
        ranks=ranks.astype(np.int32),
        scores=scores.astype(np.float32),
        probabilities=probabilities.astype(np.float32),
        reasons=explain(prediction, accepted, eligible, settles, confirmations),
        confirmations=confirmations.astype(np.int32),
        questions=np.where(questions[questions] == questions, questions, turns.roots).astype(np.int32),
        exchange_probabilities=(probabilities * (questions[questions] == turns.roots)).astype(np.float32),
        answers=answers.astype(np.int32),
        states=states[roots].astype(np.uint8),
        shown=shown.astype(np.int32),
    )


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
        return structure_scores(evidence.turns, evidence.parents)
    return evidence.similarities if method == "similarity" else prediction.log_odds


def _confirmations(prediction: Prediction, eligible: Bools, settles: Bools) -> Ints:
    """A confirmation goes to the answer whose author it names, else to its parent, else to the likeliest
    answer just before it. Whoever reports a fix of their own confirms nobody's."""
    turns, features, reception = prediction.evidence.turns, prediction.features, prediction.reception
    answers, posts = eligible & ~turns.by_asker, np.arange(len(turns))
    confirming = settles & np.where(
        turns.by_asker, features["confirms"] > features["solves"], features["answers"] < LIKELY
    )
    confirmations = np.full(len(turns), NO_POST)
    for ties in (reception.namings, reception.reactions, reception.next_asker, reception.seconders):
        tied = (answers | (eligible & (ties is reception.seconders))) & (of_post(confirming, ties) > 0)
        tied &= (confirmations == NO_POST) & ~np.isin(ties, confirmations)
        chosen = tied & (turns.best_of(ties, prediction.log_odds, tied)[ties] == posts)
        confirmations[chosen] = ties[chosen]
    return confirmations
