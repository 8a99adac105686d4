import numpy as np
import pytest
from scipy.sparse import random_array
from scipy.special import softmax

from threadseek.forum.arrays import ragged
from threadseek.learning.ridge import fit_ridge
from threadseek.learning.softmax import Choices


def test_the_grouped_softmax_bears_empty_groups_and_large_scores():
    scores = np.array([1000.0, 999, -np.inf, -5, 3, 3])
    starts = np.array([0, 0, 3, 3, 4, 6, 6])
    assert ragged.softmax(scores, starts) == pytest.approx([*softmax(scores[:3]), 1, 0.5, 0.5])
    assert ragged.best(scores, starts).tolist() == [-1, 0, -1, 3, 5, -1]
    assert ragged.starts_of(np.array([7, 7, 2, 7])).tolist() == [0, 2, 3, 4]
    assert ragged.starts_of(np.zeros(0)).tolist() == [0]


def test_ridge_equals_the_closed_form():
    random = np.random.default_rng(0)
    rows = random_array((200, 12), density=0.3, format="csr", dtype=np.float32, random_state=random)
    targets = random.normal(size=(200, 2)).astype(np.float32)
    exact = np.linalg.solve((rows.T @ rows).toarray() + 3 * np.eye(12), rows.T @ targets)
    assert fit_ridge(rows, targets, 3) == pytest.approx(exact, abs=1e-4)


def test_both_fits_recover_what_made_the_choices():
    random, truth = np.random.default_rng(0), np.array([2.0, -1, 0])
    rows = random.normal(size=(8000, 3)).astype(np.float32)
    utilities = (rows @ truth + random.gumbel(size=len(rows))).reshape(-1, 4)
    right = (utilities == utilities.max(axis=1, keepdims=True)).ravel()
    right[:4], right[4:8] = True, False
    choices = Choices.of(rows, np.arange(len(rows)) // 4, right)
    assert len(choices.sizes) == 1998
    assert choices.fit_weights(1.0) == pytest.approx(truth, abs=0.15)
    assert np.corrcoef(choices.fit_trees(40).score(rows), rows @ truth)[0, 1] > 0.9
