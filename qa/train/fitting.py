"""Fit the whole answer model to labelled threads."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Ints
from threadseek.learning.boosting import BoostedTrees
from threadseek.qa.features.acts import ANSWERS, CONFIRMS, SOLVES
from threadseek.qa.features.analysis import AnswerEvidence
from threadseek.qa.features.phrases import Phrasebook
from threadseek.qa.features.roles import Values
from threadseek.qa.model import AnswerModel
from threadseek.qa.scoring import Scorer, gate_inputs, log_total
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
    "feature_pre_filter": False,  # on a small forum it can leave no feature, which LightGBM refuses
}
ROUNDS = 300
LINEAR_PENALTY, LINEAR_SHARE = 400, 0.2
IMPOVERISHED_WEIGHT = 0.5
# Where only acts are labelled, the thread's attempts at an answer share this chance of being the one.
ATTEMPTS_SUCCEED = 0.75
GRADED_WEIGHT = 0.1  # a reply that is not graded good may still be an attempt
SHOWN_PRECISION, SOLVED_PRECISION = 0.88, 0.8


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
    examples = crossfit.examples

    # The blend, the gate and the thresholds are set on replies that the trees have not seen.
    views = np.zeros((len(examples.rows), 3))
    for held_out in (examples.folds < FOLDS // 2, examples.folds >= FOLDS - FOLDS // 2):
        scorer = _fit_views(examples.where(~held_out), rounds)
        views[held_out] = scorer.views(examples.rows[held_out], examples.groups[held_out])
    unseen = views[:, -1] > 0
    blend = _fit_logistic(views, _chances(examples), unseen)
    inputs = gate_inputs(views @ blend, examples.column("offers"))
    attempts, labelled = np.isin(examples.acts, (ANSWERS, SOLVES)), examples.acts != UNLABELLED
    weights = np.select([labelled, examples.good != UNLABELLED], [1, GRADED_WEIGHT], 0)
    gate = _fit_logistic(inputs, attempts | (examples.good == 1), unseen * weights)

    tested = unseen & labelled & examples.intact
    askers = (examples.acts >= CONFIRMS) & examples.intact
    satisfied = np.isin(examples.acts, (CONFIRMS, SOLVES))
    model = AnswerModel(
        book,
        crossfit.cue_weights,
        crossfit.act_weights,
        examples.names,
        replace(_fit_views(examples, rounds), blend=blend, gate=gate),
        threshold_for(SHOWN_PRECISION, expit(inputs @ gate)[tested], attempts[tested]),
        threshold_for(SOLVED_PRECISION, examples.column("satisfied")[askers], satisfied[askers]),
        pairs,
    )
    return AnswerModel.from_arrays(model.to_arrays())  # rounded as it will be when stored


def threshold_for(precision: float, scores: Values, right: Bools) -> float:
    """The lowest score such that this share of the cases at or above it are right."""
    order = np.argsort(-scores, kind="stable")
    precise = np.cumsum(right[order]) >= precision * np.arange(1, len(order) + 1)
    return float(scores[order[precise][-1]]) if precise.any() else 1.0


def fit_rivalry_trees(
    rows: Float32s, shares: Floats, groups: Ints, weights: Floats, start: Floats, rounds: int
) -> BoostedTrees:
    """Trees to add to `start`, so that a softmax over each thread gives each reply its share."""

    def derivatives(scores: Floats, _: object) -> tuple[Floats, Floats]:
        predicted = np.exp(scores + start - log_total(scores + start, groups))
        return weights * (predicted - shares), weights * predicted * (1 - predicted) + 1e-6

    return BoostedTrees.fit(rows, shares, rounds, objective=derivatives, **TREE_OPTIONS)


def _fit_views(examples: Examples, rounds: int) -> Scorer:
    weights = np.where(examples.intact, 1, IMPOVERISHED_WEIGHT)
    judged = np.maximum(examples.accepted, examples.good)
    right, wrong = (np.bincount(examples.groups, judged == grade)[examples.groups] for grade in (1, 0))
    contested = (judged != UNLABELLED) & (right > 0) & (wrong > 0)
    contest = (
        examples.rows[contested],
        judged[contested] / right[contested],
        examples.groups[contested],
        weights[contested],
    )
    rivalry = fit_rivalry_trees(*contest, np.zeros(contested.sum()), rounds)
    rivalry.leaves *= 1 - LINEAR_SHARE

    options = TREE_OPTIONS | {"objective": "cross_entropy"}
    merit = BoostedTrees.fit(
        examples.rows, _chances(examples), rounds, dataset={"weight": weights}, **options
    )
    return Scorer(LINEAR_SHARE * _fit_rivalry_weights(*contest), rivalry, merit, np.zeros(3), np.zeros(3))


def _fit_rivalry_weights(rows: Float32s, shares: Floats, groups: Ints, weights: Floats) -> Float32s:
    """The same softmax, linear in the features (a conditional logit), with a Gaussian prior."""
    scales = rows.std(axis=0) + np.float32(0.02)
    standard = (rows - rows.mean(axis=0)) / scales

    def loss(parameters: Floats) -> tuple[float, Floats]:
        scores = (standard @ parameters.astype(np.float32)).astype(np.float64)
        predicted = scores - log_total(scores, groups)
        slopes = (weights * (np.exp(predicted) - shares)).astype(np.float32) @ standard
        penalty = LINEAR_PENALTY * parameters
        return penalty @ parameters / 2 - (weights * shares) @ predicted, slopes + penalty

    fitted = minimize(loss, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": 60})
    result: Float32s = (fitted.x / scales).astype(np.float32)
    return result


def _chances(examples: Examples) -> Floats:
    """How surely each reply answers its question, going by whichever label it has."""
    judged = np.maximum(examples.accepted, examples.good)
    attempts = np.isin(examples.acts, (ANSWERS, SOLVES))
    attempts_in_thread = np.maximum(np.bincount(examples.groups, attempts), 1)[examples.groups]
    return np.where(judged == UNLABELLED, ATTEMPTS_SUCCEED * attempts / attempts_in_thread, judged)


def _fit_logistic(inputs: Floats, chances: Values, weights: Values) -> Floats:
    """The last input is the constant. Each row counts as true by its chance, and as false by the rest."""
    truths = np.repeat([True, False], len(inputs))
    shares = np.concatenate((weights * (1.0 * chances), weights * (1.0 - chances)))
    fitted = LogisticRegression(fit_intercept=False).fit(np.vstack((inputs, inputs)), truths, shares)
    coefficients: Floats = fitted.coef_[0]
    return coefficients
