"""The conditional random field over a thread's parents: its marginals, its best tree, and its training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Int32s
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.tables import Pairs
from threadseek.recon.threadcrf.features import EDGE_FEATURES, edge_features
from threadseek.recon.threadcrf.inference import Graph, bethe, propagate

PRIOR_VARIANCE = 10.0
MAX_SWEEPS = 12
TOLERANCE = 1e-3
MAX_EXPONENT = 30.0


@dataclass(slots=True)
class Field:
    """A batch's CRF under given weights."""

    candidates: Pairs
    graph: Graph
    scores: Floats  # [rows] log potentials
    cells: Floats  # [cells] potentials

    @classmethod
    def of(
        cls, evidence: ReplyEvidence, candidates: Pairs, nodes: Float32s, weights: Floats, reach: int
    ) -> "Field":
        """`weights` are those of the columns of `nodes`, then those of EDGE_FEATURES."""
        node_weights, edge_weights = np.split(weights, [nodes.shape[1]])
        graph, cells = edge_features(evidence, candidates, reach, edge_weights[:, None])
        return cls.of_scores(candidates, graph, weighted(nodes, node_weights), cells[:, 0])

    @classmethod
    def of_scores(cls, candidates: Pairs, graph: Graph, nodes: Floats, cells: Floats | Float32s) -> "Field":
        return cls(candidates, graph, nodes, potentials(cells))

    def beliefs(self, maximise: bool = False) -> Floats:
        """[rows] marginals, or max-marginals, whose peaks are the best tree."""
        return self._propagate(self.candidates.softmax(self.scores), maximise, TOLERANCE)[0]

    def expectations(self, allowed: Bools, tolerance: float) -> tuple[float, Floats, Floats]:
        """log Z over the trees that use only allowed rows, and the marginals of the rows and of the cells."""
        scores = np.where(allowed, self.scores, -np.inf)
        nodes = self.candidates.softmax(scores)
        beliefs, messages = self._propagate(nodes, False, tolerance)
        log_partition, cell_marginals = bethe(self.graph, nodes, self.cells, beliefs, messages)
        peaks = self.candidates.best(scores)
        peaks = peaks[peaks >= 0]
        return log_partition + float((scores[peaks] - np.log(nodes[peaks])).sum()), beliefs, cell_marginals

    def _propagate(self, nodes: Floats, maximise: bool, tolerance: float) -> tuple[Floats, Floats]:
        sweeps = round(MAX_SWEEPS * np.log(tolerance) / np.log(TOLERANCE))
        return propagate(self.graph, nodes, self.cells, maximise, sweeps, tolerance)


@dataclass(slots=True)
class Example:
    """A batch with some of its parents known."""

    candidates: Pairs
    graph: Graph
    nodes: Float32s  # [rows, features]
    cells: Float32s  # [cells, features]
    allowed: Bools  # [rows] whether the row agrees with what is known

    @classmethod
    def of(
        cls, evidence: ReplyEvidence, candidates: Pairs, nodes: Float32s, truth: Int32s, reach: int
    ) -> "Example":
        graph, cells = edge_features(evidence, candidates, reach, np.eye(len(EDGE_FEATURES)))
        return cls(candidates, graph, nodes, cells, allowed_rows(candidates, truth))

    def log_likelihood(self, weights: Floats, tolerance: float) -> tuple[float, Floats]:
        """Equations 3 and 4, with the unknown parents summed out: log Z(known) - log Z, and its gradient."""
        node_weights, edge_weights = np.split(weights, [self.nodes.shape[1]])
        field = Field.of_scores(
            self.candidates, self.graph, self.nodes @ node_weights, self.cells @ edge_weights
        )
        known, known_rows, known_cells = field.expectations(self.allowed, tolerance)
        free, free_rows, free_cells = field.expectations(np.ones_like(self.allowed), tolerance)
        gradient = np.append((known_rows - free_rows) @ self.nodes, (known_cells - free_cells) @ self.cells)
        return known - free, gradient


def allowed_rows(candidates: Pairs, truth: Int32s) -> Bools:
    """A post whose parent is unknown, or is not among its candidates, is left free."""
    correct = candidates.earlier == truth[candidates.later]
    return np.asarray(correct | (candidates.totals(correct) == 0)[candidates.later])


def objective(
    weights: Floats, examples: Sequence[Example], tolerance: float = TOLERANCE, centre: Floats | float = 0.0
) -> tuple[float, Floats]:
    """The negative log posterior under a Gaussian prior, and its gradient."""
    loss, gradient = (
        float(np.sum((weights - centre) ** 2)) / (2 * PRIOR_VARIANCE),
        (weights - centre) / PRIOR_VARIANCE,
    )
    for example in examples:
        likelihood, slope = example.log_likelihood(weights, tolerance)
        loss, gradient = loss - likelihood, gradient - slope
    return loss, gradient


def fit_weights(examples: Sequence[Example], start: Floats) -> Floats:
    """L-BFGS from `start`, which is also the prior's centre."""
    from scipy.optimize import minimize

    options = {"maxiter": 60, "maxfun": 80, "ftol": 1e-5}
    return np.array(
        minimize(objective, start, (examples, TOLERANCE, start), "L-BFGS-B", True, options=options).x
    )


def potentials(scores: Floats | Float32s) -> Floats:
    return np.exp(np.clip(scores, -MAX_EXPONENT, MAX_EXPONENT).astype(np.float64))


def weighted(features: Float32s, weights: Floats) -> Floats:
    """Row by row, so that no result depends on its place in the batch, as a BLAS product's can."""
    return np.asarray((features * weights).sum(axis=1))
