"""Boosted trees as plain arrays: LightGBM fits them, and a compiled loop applies them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Float32s, Int32s, compiled
from threadseek.learning.binned_trees import MOST_LEAVES, Splits

ROWS_AT_ONCE = 64
MANY_ROWS = 2_000  # binning takes more steps than walking, so it is no way to score a few, or uncompiled


@dataclass
class BoostedTrees:
    """Complete binary trees: node n has the children 2n and 2n + 1, and the root is 1. Rows hold no NaN."""

    features: Int32s  # [trees, 2^depth]
    thresholds: Float32s  # [trees, 2^depth] go right if the feature is greater
    leaves: Float32s  # [trees, 2^depth]

    @classmethod
    def fit(
        cls, rows: Float32s, labels: Any, rounds: int, *, dataset: Any = None, **options: Any
    ) -> "BoostedTrees":
        """`options` are LightGBM's parameters, and `dataset` its Dataset's (weight, group, init_score)."""
        import lightgbm

        defaults = {"max_depth": 6, "num_threads": 1, "verbose": -1, "deterministic": True, "seed": 0}
        parameters = defaults | {"use_missing": False} | options
        booster = lightgbm.train(parameters, lightgbm.Dataset(rows, labels, **(dataset or {})), rounds)
        roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
        shape = (len(roots), 1 << parameters["max_depth"])
        trees = cls(np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(shape, np.float32))
        for tree, root in enumerate(roots):
            trees._store(tree, 1, root)
        return trees

    @classmethod
    def joined(cls, parts: Sequence["BoostedTrees"]) -> "BoostedTrees":
        """Trees of one depth, whose score is the sum of the parts' scores."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @classmethod
    def from_arrays(cls, arrays: Arrays, name: str) -> "BoostedTrees":
        return cls(*(arrays[f"{name}.{part}"] for part in ("features", "thresholds", "leaves")))

    def to_arrays(self, name: str) -> Arrays:
        return {f"{name}.{part}": getattr(self, part) for part in ("features", "thresholds", "leaves")}

    def score(self, rows: Float32s) -> Float32s:
        """Each row's raw score (a logit, under the binary objective)."""
        if len(rows) >= MANY_ROWS and self.leaves.shape[1] <= MOST_LEAVES:
            return self._splits.score(rows, self.leaves)
        return _score(np.ascontiguousarray(rows, np.float32), self.features, self.thresholds, self.leaves)

    @cached_property
    def _splits(self) -> Splits:
        return Splits.of(self.features, self.thresholds)

    def _store(self, tree: int, node: int, subtree: dict[str, Any]) -> None:
        width = self.leaves.shape[1]
        if node >= width:
            self.leaves[tree, node - width] = subtree["leaf_value"]
        elif "leaf_value" in subtree:
            self.thresholds[tree, node] = np.inf
            self._store(tree, 2 * node, subtree)
        else:
            # Round down, so that a float32 feature falls on the same side as it does of the float64.
            exact = np.float64(subtree["threshold"])
            rounded = np.float32(exact)
            self.thresholds[tree, node] = np.nextafter(rounded, -np.inf) if rounded > exact else rounded
            self.features[tree, node] = subtree["split_feature"]
            self._store(tree, 2 * node, subtree["left_child"])
            self._store(tree, 2 * node + 1, subtree["right_child"])


@compiled
def _score(rows: Float32s, features: Int32s, thresholds: Float32s, leaves: Float32s) -> Float32s:
    """Walks many rows down a tree level by level, so that no step waits for the one before."""
    scores = np.zeros(len(rows), np.float32)
    nodes = np.empty(ROWS_AT_ONCE, np.uint32)
    width = leaves.shape[1]
    for first in range(0, len(rows), ROWS_AT_ONCE):
        block = rows[first : first + ROWS_AT_ONCE]
        for tree in range(len(leaves)):
            feature, threshold = features[tree], thresholds[tree]
            nodes[:] = 1
            level = 1
            while level < width:
                for row in range(len(block)):
                    node = nodes[row]
                    nodes[row] = 2 * node + (block[row, np.uint32(feature[node])] > threshold[node])
                level *= 2
            for row in range(len(block)):
                scores[first + row] += leaves[tree, nodes[row] - width]
    return scores
