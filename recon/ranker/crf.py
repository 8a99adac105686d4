"""The default model: one threadCRF, whose node and edge potentials include the scores of boosted trees."""

from dataclasses import dataclass

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Float32s, Floats, Int32s, Ints, compiled
from threadseek.forum.batch import Batch
from threadseek.learning.boosting import BoostedTrees
from threadseek.recon.cpmi.relevance import PairRelevance
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.ranker.edges import cell_rows
from threadseek.recon.ranker.shortlist import Shortlist, shortlist
from threadseek.recon.tables import Pairs
from threadseek.recon.threadcrf.features import EDGE_FEATURES
from threadseek.recon.threadcrf.model import Field, potentials, weighted

NODE_FEATURES = ("Learned score", "Content relevance", "Functional relevance")
DEFAULT_FEATURES = (*NODE_FEATURES, *EDGE_FEATURES, "Learned edge score")
TREES = ("first", "second", "edges")


@dataclass(slots=True)
class DefaultModel:
    first: BoostedTrees  # of every candidate
    second: BoostedTrees  # of those still in doubt; it adds to the first
    edges: BoostedTrees
    weights: Floats  # [DEFAULT_FEATURES]

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "DefaultModel":
        first, second, edges = (BoostedTrees.from_arrays(arrays, name) for name in TREES)
        return cls(first, second, edges, arrays["default.weights"])

    def to_arrays(self) -> Arrays:
        trees = {key: array for name in TREES for key, array in getattr(self, name).to_arrays(name).items()}
        return {**trees, "default.weights": self.weights}

    def weigh(self, batch: Batch, evidence: ReplyEvidence, clamped: Int32s) -> tuple[Pairs, Floats, Floats]:
        """The candidates, the scores whose peaks are the tree, and each candidate's probability.

        The tree is read from the marginals, which gets more links right than the likeliest tree does.
        """
        listed = shortlist(self.first, evidence, clamped)
        pairs, marginals = listed.candidates, self.marginals(batch, evidence, listed)
        gains = _expected_gains(pairs.post_rows, pairs.earlier, marginals)
        return pairs, gains, marginals * listed.kept[pairs.later]

    def marginals(self, batch: Batch, evidence: ReplyEvidence, listed: Shortlist) -> Floats:
        node_weights, edge_weights = np.split(self.weights, [len(NODE_FEATURES)])
        nodes = weighted(self.node_features(batch, listed), node_weights)
        graph, parts = cell_rows(evidence, listed.candidates)
        cells, done = np.empty(graph.edge_cells[-1]), 0
        for rows in parts:
            cells[done : (done := done + len(rows))] = potentials(
                weighted(self.edge_features(rows), edge_weights)
            )
        return Field(listed.candidates, graph, nodes, cells).beliefs()

    def node_features(self, batch: Batch, listed: Shortlist) -> Float32s:
        """[rows, NODE_FEATURES]"""
        nodes = np.zeros((len(listed.candidates), len(NODE_FEATURES)), np.float32)
        nodes[:, 0] = listed.scores
        if len(contested := listed.candidates.where(listed.contested)):
            relevances = PairRelevance.load().score(batch, contested.earlier, contested.later)
            scores = np.concatenate([self.second.score(rows) for rows in listed.parts()])
            nodes[listed.contested] += np.stack((scores, *relevances), axis=1)
        return nodes

    def edge_features(self, rows: Float32s) -> Float32s:
        """[cells, the rest of DEFAULT_FEATURES]"""
        features = np.empty((len(rows), len(EDGE_FEATURES) + 1), np.float32)
        features[:, :-1], features[:, -1] = rows[:, : len(EDGE_FEATURES)], self.edges.score(rows)
        return features


@compiled
def _expected_gains(post_rows: Ints, parents: Int32s, marginals: Floats) -> Floats:
    """The chance that the link is right, plus the right paths to expect of the post and those below it."""
    gains, paths, below = np.empty(len(marginals)), np.ones(len(post_rows) - 1), np.ones(len(post_rows) - 1)
    for post in range(len(below) - 1, -1, -1):
        for row in range(post_rows[post], post_rows[post + 1]):
            # A link must be both chosen and right, and each is about as likely as its marginal.
            below[parents[row]] += marginals[row] ** 2 * below[post]
    for post in range(len(paths)):
        best = 0.0
        for row in range(post_rows[post], post_rows[post + 1]):
            path = marginals[row] * paths[parents[row]]
            gains[row] = marginals[row] + path * below[post]
            if gains[row] >= best:
                best, paths[post] = gains[row], path
    return gains
