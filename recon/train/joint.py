"""Boost the edge potentials by the gradient of the whole CRF's likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Int32s
from threadseek.learning.boosting import BoostedTrees
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.ranker.edges import cell_rows
from threadseek.recon.ranker.shortlist import Shortlist
from threadseek.recon.threadcrf.inference import Graph
from threadseek.recon.threadcrf.model import Field, allowed_rows

TREES_A_STEP = 8  # between two runs of inference
TOLERANCE = 1e-2
LEAST_CURVATURE = 0.003  # a cell that is all but certain teaches nothing
DAMPING = 3.0  # the cells of one post move together, so a Newton step for each alone overshoots
TREE_OPTIONS: dict[str, Any] = {
    "max_depth": 5,
    "num_leaves": 20,
    "learning_rate": 0.15,
    "lambda_l2": 100,
    "max_bin": 31,
    "feature_fraction": 0.6,
    "feature_pre_filter": False,
    "force_col_wise": True,
}


@dataclass(slots=True)
class TrainingField:
    """A batch's CRF, with the first round's node scores and the edge scores so far."""

    listed: Shortlist
    graph: Graph
    allowed: Bools  # [rows]
    rows: Float32s  # [cells, features]
    scores: Floats  # [cells]

    @classmethod
    def of(cls, evidence: ReplyEvidence, listed: Shortlist, truth: Int32s) -> "TrainingField":
        graph, parts = cell_rows(evidence, listed.candidates)
        rows = np.concatenate(list(parts))
        return cls(listed, graph, allowed_rows(listed.candidates, truth), rows, np.zeros(len(rows)))

    def under_edges(self) -> Field:
        return Field.of_scores(self.listed.candidates, self.graph, self.listed.scores, self.scores)

    def derivatives(self) -> tuple[Float32s, Floats, Floats]:
        """The cells in doubt, with the loss's slope and curvature by each one's score."""
        field = self.under_edges()
        known, free = (
            field.expectations(rows, TOLERANCE)[2] for rows in (self.allowed, np.ones_like(self.allowed))
        )
        curvatures = free * (1 - free)
        doubted = curvatures > LEAST_CURVATURE
        return self.rows[doubted], (free - known)[doubted], DAMPING * curvatures[doubted]


def fit_edges(fields: Sequence[TrainingField], steps: int) -> BoostedTrees:
    """Leaves the trees' scores in `fields`."""
    parts = []
    for _ in range(steps):
        parts.append(
            _newton_step(*map(np.concatenate, zip(*(field.derivatives() for field in fields), strict=True)))
        )
        for field in fields:
            field.scores += parts[-1].score(field.rows)
    return BoostedTrees.joined(parts)


def _newton_step(rows: Float32s, slopes: Floats, curvatures: Floats) -> BoostedTrees:
    def quadratic(added: Floats, _: object) -> tuple[Floats, Floats]:
        return slopes + curvatures * added, curvatures

    return BoostedTrees.fit(rows, slopes, TREES_A_STEP, objective=quadratic, **TREE_OPTIONS)
