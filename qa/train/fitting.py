"""Fit the whole answer model to labelled threads."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from threadseek.forum.arrays.jit import Float32s, Floats
from threadseek.forum.arrays.ragged import Values, starts_of, totals
from threadseek.learning.boosting import BoostedTrees
from threadseek.learning.softmax import Choices
from threadseek.qa.features.acts import ANSWERS, SOLVES
from threadseek.qa.features.analysis import AnswerEvidence
from threadseek.qa.features.phrases import Phrasebook
from threadseek.qa.model import AnswerModel
from threadseek.qa.scoring import HEADS, Scorer, head_odds, thread_rows, weigh
from threadseek.qa.train.crossfit import FOLDS, Examples, cross_fit
from threadseek.qa.train.labelled import UNLABELLED, LabelledThreads
from threadseek.recon.cpmi.relevance import PairRelevance

# Few threads are labelled, so the trees are many, small and random.
TREE_OPTIONS: dict[str, Any] = {
    "max_depth": 4,
    "num_leaves": 16,
    "learning_rate": 0.06,
    "feature_fraction": 0.2,
    "min_data_in_leaf": 40,
    "lambda_l2": 10,
    "extra_trees": True,
    "max_bin": 31,
    "force_col_wise": True,
}
ROUNDS = 300
LINEAR_PENALTY, LINEAR_SHARE = 400, 0.2
IMPOVERISHED_WEIGHT = 0.5
# Where only acts are labelled, the thread's attempts at an answer share this chance of being the one.
ATTEMPTS_SUCCEED = 0.75
HEAD_REGULARISATION = 0.02


def fit_model(
    lessons: Sequence[LabelledThreads],
    book: Phrasebook,
    unlabelled_cues: Float32s,
    rounds: int = ROUNDS,
) -> AnswerModel:
    pairs = PairRelevance.load()
    evidence = [
        AnswerEvidence.gather(lesson.batch, lesson.trees, lesson.authors, book, pairs) for lesson in lessons
    ]
    crossfit = cross_fit(lessons, evidence, unlabelled_cues)
    scorer = fit_scorer(crossfit.examples, rounds)
    model = AnswerModel(
        book, crossfit.cue_weights, crossfit.act_weights, crossfit.examples.names, scorer, pairs
    )
    return AnswerModel.from_arrays(model.to_arrays())  # rounded as it will be when stored


def fit_scorer(examples: Examples, rounds: int) -> Scorer:
    """The blend and the heads are fitted on replies that the trees have not seen."""
    views = np.zeros((len(examples.rows), 3))
    for held_out in (examples.folds < FOLDS // 2, examples.folds >= FOLDS // 2):
        scorer = _fit_views(examples.where(~held_out), rounds)
        views[held_out] = scorer.views(examples.rows[held_out], examples.groups[held_out])
    weights = np.where(examples.intact, 1, IMPOVERISHED_WEIGHT)
    blend = _fit_logistic(views[:, :-1], _chances(examples), weights, 1)
    log_odds, labelled = weigh(views, blend), examples.acts != UNLABELLED
    inputs = np.column_stack((examples.rows, log_odds))
    attempts = np.isin(examples.acts, (ANSWERS, SOLVES))
    fit = np.where(examples.good == UNLABELLED, ATTEMPTS_SUCCEED * attempts, examples.good)
    heads = (
        _fit_logistic(inputs, fit, weights * labelled),
        _fit_logistic(inputs, examples.settles, weights * (examples.settles != UNLABELLED)),
    )
    starts = starts_of(examples.groups)
    summaries = thread_rows(
        examples.column, [*(head_odds(head, examples.rows, log_odds) for head in heads), log_odds], starts
    )
    whole = totals(labelled, starts) == np.expm1(examples.column("replies")[starts[:-1]]).round()
    unanswered = totals(fit + (examples.settles == 1), starts) == 0
    openness = _fit_logistic(summaries[:, :-1], unanswered, weights[starts[:-1]] * whole, 0.1)
    scorer = _fit_views(examples, rounds)
    return replace(scorer, blend=blend, fitness=heads[0], settling=heads[1], openness=openness)


def _fit_views(examples: Examples, rounds: int) -> Scorer:
    weights = np.where(examples.intact, 1, IMPOVERISHED_WEIGHT)
    grades = np.maximum(examples.accepted, examples.good)
    judged = grades != UNLABELLED
    choices = Choices.of(
        examples.rows[judged], examples.groups[judged], grades[judged] == 1, 0, weights[judged]
    )
    rivalry = choices.fit_trees(rounds, **TREE_OPTIONS)
    rivalry.leaves *= 1 - LINEAR_SHARE
    options = TREE_OPTIONS | {"objective": "cross_entropy", "feature_pre_filter": False}
    merit = BoostedTrees.fit(
        examples.rows, _chances(examples), rounds, dataset={"weight": weights}, **options
    )
    unfitted = np.zeros((len(HEADS), 0), np.float32)
    return Scorer(LINEAR_SHARE * choices.fit_weights(LINEAR_PENALTY), rivalry, merit, *unfitted)


def _chances(examples: Examples) -> Floats:
    """How surely each reply answers its question, going by whichever label it has."""
    judged = np.maximum(examples.accepted, examples.good)
    attempts = np.isin(examples.acts, (ANSWERS, SOLVES))
    attempts_in_thread = np.maximum(np.bincount(examples.groups, attempts), 1)[examples.groups]
    return np.where(judged == UNLABELLED, ATTEMPTS_SUCCEED * attempts / attempts_in_thread, judged)


def _fit_logistic(
    inputs: Values, chances: Values, weights: Values, regularisation: float = HEAD_REGULARISATION
) -> Float32s:
    """The inputs' weights and a constant. Each row counts as true by its chance, and as false by the rest."""
    inputs, chances, weights = (part[weights > 0] for part in (inputs, chances, weights))
    means, scales = inputs.mean(axis=0), inputs.std(axis=0) + 0.05
    shares = np.concatenate((weights * chances, weights * (1 - chances)))
    fitted = LogisticRegression(C=regularisation, max_iter=300)
    fitted.fit(np.tile((inputs - means) / scales, (2, 1)), np.repeat([True, False], len(inputs)), shares)
    slopes = fitted.coef_[0] / scales
    return np.append(slopes, fitted.intercept_[0] - slopes @ means).astype(np.float32)
