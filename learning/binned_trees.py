"""Boosted trees applied to many rows. Features become bytes, which the processor compares 32 at a time."""

from typing import NamedTuple

import numpy as np

from threadseek.forum.arrays.jit import Bytes, Float32s, Int32s, Ints, compiled

BLOCK_ROWS = 1024
MOST_BINS = 255  # a feature with more thresholds has several columns
MOST_LEAVES = 128  # so that a node's number is a byte


class Splits(NamedTuple):
    """A value's bin is how many of its column's thresholds it exceeds."""

    features: Ints  # [columns]
    column_thresholds: Ints  # [columns + 1]
    thresholds: Float32s  # ascending within a column
    tree_splits: Ints  # [trees + 1]
    nodes: Bytes  # [splits] ascending within a tree
    columns: Ints  # [splits]
    bins: Bytes  # [splits] go right if the bin is greater

    @classmethod
    def of(cls, features: Int32s, thresholds: Float32s) -> "Splits":
        """From the complete trees of BoostedTrees, where an early leaf has an infinite threshold."""
        used = thresholds != np.inf
        used[:, 0] = False
        for node in range(2, used.shape[1]):
            used[:, node] &= used[:, node // 2]
        trees, nodes = np.nonzero(used)
        values, ranks = np.unique(thresholds[used], return_inverse=True)
        tests, places = np.unique(features[used].astype(np.int64) << 32 | ranks, return_inverse=True)
        tested = tests >> 32
        bins = (np.arange(len(tests)) - tested.searchsorted(tested)) % MOST_BINS
        return cls(
            tested[bins == 0],
            np.append(np.flatnonzero(bins == 0), len(tests)),
            values[tests & 0xFFFFFFFF],
            trees.searchsorted(np.arange(len(used) + 1)),
            nodes.astype(np.uint8),
            (np.cumsum(bins == 0) - 1)[places],
            bins[places].astype(np.uint8),
        )

    def score(self, rows: Float32s, leaves: Float32s) -> Float32s:
        width = leaves.shape[1]
        values = np.concatenate((leaves, leaves), axis=1)
        for node in range(width - 1, 0, -1):  # an early leaf's value is at the end of the path to the left
            values[:, node] = values[:, 2 * node]
        blocks = (rows[first : first + BLOCK_ROWS].T for first in range(0, len(rows), BLOCK_ROWS))
        return np.concatenate([_score(np.ascontiguousarray(b, np.float32), self, values) for b in blocks])


@compiled
def _score(block: Float32s, splits: Splits, values: Float32s) -> Float32s:
    """`block` is [features, rows]. Every split sees every row, and moves those that stand at its node."""
    rows = block.shape[1]
    binned, exceeded = np.empty((len(splits.features), rows), np.uint8), np.empty(rows, np.int32)
    for column in range(len(binned)):
        feature = block[splits.features[column]]
        exceeded[:] = 0
        for at in range(splits.column_thresholds[column], splits.column_thresholds[column + 1]):
            threshold = splits.thresholds[at]
            for row in range(rows):
                exceeded[row] += feature[row] > threshold
        for row in range(rows):
            binned[column, row] = exceeded[row]
    scores, nodes = np.zeros(rows, np.float32), np.empty(rows, np.uint8)
    for tree in range(len(values)):
        nodes[:] = 1
        for split in range(splits.tree_splits[tree], splits.tree_splits[tree + 1]):
            bins, node, highest = binned[splits.columns[split]], splits.nodes[split], splits.bins[split]
            for row in range(rows):
                nodes[row] += np.uint8((nodes[row] == node) * np.uint8(node + (bins[row] > highest)))
        for row in range(rows):
            scores[row] += values[tree, nodes[row]]
    return scores
