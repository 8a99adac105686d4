"""Fit the whole answer model to labelled threads."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from threadseek.forum.arrays.jit import Float32s, Floats, Ints
from threadseek.forum.arrays.ragged import Values, starts_of, totals
from threadseek.learning.boosting import BoostedTrees
from threadseek.learning.softmax import Choices
from threadseek.qa.features.acts import ANSWERS, SOLVES
from threadseek.qa.features.analysis import AnswerEvidence
from threadseek.qa.features.phrases import Phrasebook
from threadseek.qa.model import AnswerModel
from threadseek.qa.scoring import HEADS, Scorer, head_odds, thread_rows, weigh
from threadseek.qa.train.crossfit import FOLDS, Examples, cross_fit
from threadseek.qa.train.labelled import SOLUTION, UNLABELLED, LabelledThreads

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
# Where nobody says what worked, the thread's attempts at an answer share this chance of being the one.
ATTEMPTS_SUCCEED = 0.75
HEAD_REGULARISATION, OPENNESS_REGULARISATION = 0.02, 0.005


def fit_model(
    lessons: Sequence[LabelledThreads],
    book: Phrasebook,
    unlabelled_cues: Float32s,
    rounds: int = ROUNDS,
) -> AnswerModel:
    evidence = [AnswerEvidence.gather(lesson.batch, lesson.trees, lesson.authors, book) for lesson in lessons]
    crossfit = cross_fit(lessons, evidence, unlabelled_cues)
    scorer = fit_scorer(crossfit.examples, rounds)
    model = AnswerModel(book, crossfit.cue_weights, crossfit.act_weights, crossfit.examples.names, scorer)
    return AnswerModel.from_arrays(model.to_arrays())  # rounded as it will be when stored


def fit_scorer(examples: Examples, rounds: int) -> Scorer:
    """The blend and the heads are fitted on replies that the trees have not seen."""
    views = np.zeros((len(examples.rows), 3))
    for held_out in (examples.folds < FOLDS // 2, examples.folds >= FOLDS // 2):
        scorer = _fit_views(examples.where(~held_out), rounds)
        views[held_out] = scorer.views(examples.rows[held_out], examples.groups[held_out])
    weights = np.where(examples.intact, 1, IMPOVERISHED_WEIGHT)
    graded = (examples.right != UNLABELLED) & (_marks(examples) == UNLABELLED)
    blend = _fit_logistic(views[:, :-1], np.where(graded, examples.right > 0, _chances(examples)), weights, 1)
    log_odds, labelled = weigh(views, blend), examples.acts != UNLABELLED
    inputs, by_asker = np.column_stack((examples.rows, log_odds)), examples.column("by_asker") > 0
    attempts = np.isin(examples.acts, (ANSWERS, SOLVES))
    fit = np.where(examples.right == UNLABELLED, ATTEMPTS_SUCCEED * attempts, examples.right > 0)
    fitness, settling = (
        np.stack([_fit_logistic(inputs, wanted, weights * told * role) for role in (~by_asker, by_asker)])
        for wanted, told in ((fit, labelled), (examples.settles, examples.settles != UNLABELLED))
    )
    starts = starts_of(examples.groups)
    odds = [head_odds(head, examples.rows, log_odds, by_asker) for head in (fitness, settling)]
    summaries = thread_rows(examples.rows, examples.names, [*odds, log_odds], starts)
    whole = totals(labelled, starts) == np.expm1(examples.column("replies")[starts[:-1]]).round()
    unanswered = totals(fit + (examples.settles == 1), starts) == 0
    summaries, unanswered, weights = summaries[whole], unanswered[whole], weights[starts[:-1]][whole]
    return replace(
        _fit_views(examples, rounds),
        blend=blend,
        fitness=fitness,
        settling=settling,
        openness=_fit_logistic(summaries[:, :-1], unanswered, weights, OPENNESS_REGULARISATION),
        openness_trees=_fit_trees(summaries, unanswered, weights, rounds * 2 // 3, min_data_in_leaf=15),
    )


def _fit_views(examples: Examples, rounds: int) -> Scorer:
    weights, marks = np.where(examples.intact, 1, IMPOVERISHED_WEIGHT), _marks(examples)
    judged = marks != UNLABELLED
    choices = Choices.of(
        examples.rows[judged], examples.groups[judged], marks[judged] == 1, 0, weights[judged]
    )
    rivalry = choices.fit_trees(rounds, **TREE_OPTIONS)
    rivalry.leaves *= 1 - LINEAR_SHARE
    merit = _fit_trees(examples.rows, _chances(examples), weights, rounds)
    unfitted = np.zeros((len(HEADS), 0), np.float32)
    return Scorer(LINEAR_SHARE * choices.fit_weights(LINEAR_PENALTY), rivalry, merit, merit, *unfitted)


def _marks(examples: Examples) -> Ints:
    """What people said of each reply: its asker, or SemEval's graders."""
    return np.maximum(examples.accepted, examples.good)


def _chances(examples: Examples) -> Floats:
    """How surely each reply is the answer. Where no mark tells, the thread's best replies share a chance."""
    attempts, right = np.isin(examples.acts, (ANSWERS, SOLVES)), examples.right
    solved = np.bincount(examples.groups, right == SOLUTION)[examples.groups] > 0
    best = np.select([solved, right != UNLABELLED], [right == SOLUTION, right > 0], attempts)
    rivals = np.maximum(np.bincount(examples.groups, best), 1)[examples.groups]
    marks = _marks(examples)
    return np.where(marks == UNLABELLED, np.where(solved, 1, ATTEMPTS_SUCCEED) * best / rivals, marks)


def _fit_trees(rows: Float32s, chances: Values, weights: Values, rounds: int, **options: Any) -> BoostedTrees:
    settings = TREE_OPTIONS | {"objective": "cross_entropy", "feature_pre_filter": False} | options
    return BoostedTrees.fit(rows, chances.astype(float), rounds, dataset={"weight": weights}, **settings)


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
