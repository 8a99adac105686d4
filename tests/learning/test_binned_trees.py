import numpy as np

from threadseek.learning.binned_trees import MOST_BINS
from threadseek.learning.boosting import MANY_ROWS, BoostedTrees


def test_many_rows_score_exactly_as_a_few_at_a_time_do():
    random = np.random.default_rng(0)
    shape = (60, 64)
    thresholds = random.normal(size=shape).astype(np.float32)
    thresholds[:, 1:][random.random((60, 63)) < 0.05] = np.inf
    for node in range(1, 32):  # below an early leaf, the leftmost path is all that is reached
        thresholds[np.isinf(thresholds[:, node]), 2 * node] = np.inf
    features = random.integers(3, size=shape).astype(np.int32)
    trees = BoostedTrees(features, thresholds, random.normal(size=shape).astype(np.float32))
    assert len(np.unique(thresholds[features == 0])) > 2 * MOST_BINS
    rows = random.choice(thresholds[np.isfinite(thresholds)], (MANY_ROWS + 100, 3))  # so that many tie
    few_at_a_time = np.concatenate([trees.score(part) for part in np.array_split(rows, 10)])
    assert np.array_equal(trees.score(rows), few_at_a_time)
    assert np.array_equal(trees.score(np.asfortranarray(rows)), few_at_a_time)
