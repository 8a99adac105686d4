"""Ridge regression on sparse rows, such as the words of posts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from threadseek.forum.arrays.jit import Float32s, Ints


def fit_ridge(rows: Any, targets: Float32s, penalty: float, steps: int = 15) -> Float32s:
    """[columns, targets] the weights w that minimise |rows w - targets|² + penalty |w|².

    Conjugate gradients on the normal equations, for all of `targets` ([rows, any]) at once.
    """
    diagonal = (rows.multiply(rows).sum(axis=0) + penalty)[:, None]
    residual = rows.T @ targets
    weights, direction, previous = np.zeros_like(residual), np.zeros_like(residual), np.ones(targets.shape[1])
    for _ in range(steps):
        current = (residual**2 / diagonal).sum(axis=0) + 1e-12
        direction = (residual / diagonal + current / previous * direction).astype(np.float32)
        image = rows.T @ (rows @ direction) + penalty * direction
        step = current / ((direction * image).sum(axis=0) + 1e-12)
        weights, residual, previous = weights + step * direction, residual - step * image, current
    return np.asarray(weights, np.float32)


def out_of_fold(rows: Any, folds: Ints, weights_without: Sequence[Float32s]) -> Float32s:
    """Each row's predictions by the weights that were fitted without its fold.

    A later stage must learn from these, or it would trust the regression too much.
    """
    predictions = np.zeros((len(folds), weights_without[0].shape[1]), np.float32)
    for fold, weights in enumerate(weights_without):
        predictions[folds == fold] = rows[folds == fold] @ weights
    return predictions
