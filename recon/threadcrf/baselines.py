"""The paper's threadCRF and the four baselines it is compared with. All are linear in its features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Floats, Int32s
from threadseek.recon.features.analysis import WINDOW, ReplyEvidence
from threadseek.recon.tables import Pairs
from threadseek.recon.threadcrf.features import EDGE_FEATURES, NODE_FEATURES, node_features
from threadseek.recon.threadcrf.model import Example, Field, fit_weights, weighted

RULES = {"first": "First", "last": "Last", "similarity": "Sim"}
BASELINES = (*RULES, "ranking-svm")
PAPER_FEATURES = NODE_FEATURES + EDGE_FEATURES


@dataclass(slots=True)
class LinearModels:
    crf: Floats  # [PAPER_FEATURES]
    svm: Floats  # [NODE_FEATURES]
    sharpness: Floats  # [BASELINES] the factor that makes a softmax of the baseline's scores likeliest

    @classmethod
    def untrained(cls) -> "LinearModels":
        """Every weight 1, as at the start of the paper's learning curve."""
        return cls(np.ones(len(PAPER_FEATURES)), np.ones(len(NODE_FEATURES)), np.ones(len(BASELINES)))

    @classmethod
    def fit(cls, labelled: Sequence[tuple[ReplyEvidence, Int32s]]) -> "LinearModels":
        """Each batch comes with its true parents, some of which may be NO_POST."""
        examples = []
        for evidence, truth in labelled:
            candidates = evidence.nearby()
            examples.append(
                Example.of(evidence, candidates, node_features(evidence, candidates), truth, WINDOW)
            )
        models = cls.untrained()
        if all(example.allowed.all() for example in examples):
            return models
        models.crf, models.svm = (
            fit_weights(examples, np.zeros(len(PAPER_FEATURES))),
            _fit_ranking_svm(examples),
        )
        models.sharpness = np.array([_fit_sharpness(examples, models._direction(name)) for name in BASELINES])
        return models

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "LinearModels":
        return cls(arrays["paper.crf"], arrays["paper.svm"], arrays["paper.sharpness"])

    def to_arrays(self) -> Arrays:
        return {"paper.crf": self.crf, "paper.svm": self.svm, "paper.sharpness": self.sharpness}

    def weigh(self, evidence: ReplyEvidence, clamped: Int32s, method: str) -> tuple[Pairs, Floats, Floats]:
        """The candidates, the scores whose peaks are the tree, and each candidate's probability."""
        candidates = evidence.nearby(clamped)
        nodes = node_features(evidence, candidates)
        if method == "paper":
            field = Field.of(evidence, candidates, nodes, self.crf, WINDOW)
            return candidates, field.beliefs(maximise=True), field.beliefs()
        scores = weighted(nodes, self._direction(method))
        return candidates, scores, candidates.softmax(scores * self.sharpness[BASELINES.index(method)])

    def _direction(self, baseline: str) -> Floats:
        if baseline in RULES:
            return np.array([name == RULES[baseline] for name in NODE_FEATURES], np.float64)
        return self.svm


def _fit_ranking_svm(examples: Sequence[Example]) -> Floats:
    """A linear SVM on the differences between the true parent and each other candidate (Joachims, 2002)."""
    from sklearn.svm import LinearSVC

    parts = []
    for example in examples:
        true_rows = example.candidates.best(example.allowed)[example.candidates.later]
        parts.append((example.nodes[true_rows] - example.nodes)[~example.allowed])
    differences = np.concatenate(parts)
    both_ways, signs = np.concatenate((differences, -differences)), np.repeat([1, -1], len(differences))
    return np.array(
        LinearSVC(C=0.5, fit_intercept=False, dual=False).fit(both_ways, signs).coef_[0], np.float64
    )


def _fit_sharpness(examples: Sequence[Example], direction: Floats) -> float:
    from scipy.optimize import minimize_scalar

    scored = [(example, example.nodes @ direction) for example in examples]

    def loss(factor: float) -> float:
        total = 0.0
        for example, scores in scored:
            allowed = example.candidates.totals(example.candidates.softmax(factor * scores) * example.allowed)
            total -= np.log(allowed[allowed > 0]).sum()
        return total

    return float(minimize_scalar(loss, bounds=(-20, 20), method="bounded", options={"xatol": 0.01}).x)
