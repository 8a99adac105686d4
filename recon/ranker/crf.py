"""The default model: one CRF whose node features are the learned score and the two relevances."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Float32s, Floats, Int32s, Ints, compiled
from threadseek.forum.batch import Batch
from threadseek.recon.cpmi.relevance import PairRelevance
from threadseek.recon.features.analysis import ReplyEvidence
from threadseek.recon.ranker.scorer import Scorer, Shortlist, shortlist
from threadseek.recon.tables import Pairs
from threadseek.recon.threadcrf.features import EDGE_FEATURES
from threadseek.recon.threadcrf.model import Field

NODE_FEATURES = ("Learned score", "Content relevance", "Functional relevance")
DEFAULT_FEATURES = NODE_FEATURES + EDGE_FEATURES
REACH = 6  # how many of the posts before it a post is joined to, besides its candidates


@dataclass(slots=True)
class DefaultModel:
    scorer: Scorer
    weights: Floats  # [DEFAULT_FEATURES]

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "DefaultModel":
        return cls(Scorer.from_arrays(arrays), arrays["default.weights"])

    def to_arrays(self) -> Arrays:
        return {**self.scorer.to_arrays(), "default.weights": self.weights}

    def weigh(self, batch: Batch, evidence: ReplyEvidence, clamped: Int32s) -> tuple[Pairs, Floats, Floats]:
        """The candidates, the scores whose peaks are the tree, and each candidate's probability.

        The tree is read from the marginals, which gets more links right than the likeliest tree does.
        """
        listed = shortlist(self.scorer.first, evidence, clamped)
        nodes = node_features(batch, self.scorer, listed)
        marginals = Field.of(evidence, listed.candidates, nodes, self.weights, REACH).beliefs()
        pairs = listed.candidates
        return (
            pairs,
            _expected_gains(pairs.post_rows, pairs.earlier, marginals),
            marginals * listed.kept[pairs.later],
        )


def node_features(batch: Batch, scorer: Scorer, listed: Shortlist) -> Float32s:
    """[rows, NODE_FEATURES]"""
    nodes = np.zeros((len(listed.candidates), len(NODE_FEATURES)), np.float32)
    nodes[:, 0] = scorer.scores(listed)
    if len(contested := listed.candidates.where(listed.contested)):
        relevances = _relevance().score(batch, contested.earlier, contested.later)
        nodes[listed.contested, 1:] = np.stack(relevances, axis=1)
    return nodes


@compiled
def _expected_gains(post_rows: Ints, parents: Int32s, marginals: Floats) -> Floats:
    """The chance that the link is right, plus the chance that the whole path to the root then is."""
    gains, paths = np.empty(len(marginals)), np.ones(len(post_rows) - 1)
    for post in range(len(paths)):
        best = 0.0
        for row in range(post_rows[post], post_rows[post + 1]):
            path = marginals[row] * paths[parents[row]]
            gains[row] = marginals[row] + path
            if gains[row] >= best:
                best, paths[post] = gains[row], path
    return gains


@cache
def _relevance() -> PairRelevance:
    return PairRelevance.load()
