"""A small neural network that scores a candidate from the same features as the trees.

It errs in other places than they do, so the mean of the two is better than either.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.files import Arrays
from threadseek.forum.arrays.jit import Bools, Float32s, Floats, Int32s, Ints, offsets
from threadseek.recon.features.links import MISSING

WIDTHS = (128, 48)
POSTS_A_STEP = 256
LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 2e-3, 0.2, 0.15
LAYER_ARRAYS = 5

Reals = NDArray[np.floating[Any]]  # single precision in training, double in scoring


@dataclass(slots=True)
class Network:
    optional: Int32s  # the features that are often MISSING; each gets a flag
    scaling: Float32s  # [2, inputs] mean and spread
    layers: list[Float32s]  # weights and biases of two rectified layers, then the output's weights

    @classmethod
    def fit(cls, rows: Float32s, correct: Bools, scores: Floats, sizes: Ints, epochs: int) -> "Network":
        """AdamW on the softmax likelihood. The network learns what to add to `scores`."""
        random = np.random.default_rng(0)
        optional = np.flatnonzero((rows <= MISSING).mean(axis=0) > 0.02).astype(np.int32)
        spread = _compressed(rows[:: len(rows) // 50_000 + 1], optional)
        shapes = [(spread.shape[1], WIDTHS[0]), (WIDTHS[0],), WIDTHS, (WIDTHS[1],), (WIDTHS[1],)]
        layers = [random.normal(0, shape[0] ** -0.5 if len(shape) == 2 else 0.01, shape) for shape in shapes]
        layers[0][spread.std(axis=0) == 0] = 0  # nothing would ever correct a constant input's weights
        scaling = np.array([spread.mean(axis=0), spread.std(axis=0) + 0.05], np.float32)
        network = cls(optional, scaling, [layer.astype(np.float32) for layer in layers])
        inputs = np.concatenate([network._inputs(part) for part in _blocks(rows)])
        means, squares = ([np.zeros_like(layer) for layer in network.layers] for _ in range(2))
        starts, steps_an_epoch = offsets(sizes), len(sizes) // POSTS_A_STEP + 1
        draws = [
            part
            for _ in range(epochs)
            for part in np.array_split(random.permutation(len(sizes)), steps_an_epoch)
        ]
        for step, posts in enumerate(draws, 1):
            bounds = offsets(sizes[posts])
            chosen = np.repeat(starts[posts] - bounds[:-1], sizes[posts]) + np.arange(bounds[-1])
            kept = (random.random((len(chosen), WIDTHS[0]), np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
            gradients = network.gradients(inputs[chosen], kept, correct[chosen], scores[chosen], sizes[posts])
            rate = LEARNING_RATE * min(step / 100, 1) * (1 - step / len(draws))
            for layer, gradient, mean, square in zip(network.layers, gradients, means, squares, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                layer -= rate * (mean / (np.sqrt(square) + 1e-6) + WEIGHT_DECAY * layer)
        return network

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Network":
        layers = [arrays[f"network.layer{number}"] for number in range(LAYER_ARRAYS)]
        return cls(arrays["network.optional"], arrays["network.scaling"], layers)

    def to_arrays(self) -> Arrays:
        layers = {f"network.layer{number}": layer for number, layer in enumerate(self.layers)}
        return {"network.optional": self.optional, "network.scaling": self.scaling, **layers}

    def score(self, rows: Float32s) -> Float32s:
        # BLAS may round a row by its place in the batch. In double precision that is lost in the last cast.
        hidden = (self._hidden(self._inputs(part).astype(np.float64), 1.0)[1] for part in _blocks(rows))
        return np.concatenate([part @ self.layers[4] for part in hidden], dtype=np.float32)

    def gradients(
        self, inputs: Reals, kept: Reals, correct: Bools, scores: Floats, sizes: Ints
    ) -> list[Reals]:
        """Of the loss summed over posts, for each array of `layers`. `kept` is the dropout mask."""
        first, second = self._hidden(inputs, kept)
        chances, wanted = softmax_targets(second @ self.layers[4] + scores, correct, sizes)
        errors = (chances - wanted).astype(inputs.dtype)
        second_errors = errors[:, None] * self.layers[4] * (second > 0)
        first_errors = second_errors @ self.layers[2].T * (first > 0) * kept
        return [
            inputs.T @ first_errors,
            first_errors.sum(axis=0),
            first.T @ second_errors,
            second_errors.sum(axis=0),
            errors @ second,
        ]

    def _inputs(self, rows: Float32s) -> Float32s:
        standardised = (_compressed(rows, self.optional) - self.scaling[0]) / self.scaling[1]
        return np.asarray(np.clip(standardised, -5, 5))

    def _hidden(self, inputs: Reals, kept: Reals | float) -> tuple[Reals, Reals]:
        first = np.maximum(inputs @ self.layers[0] + self.layers[1], 0) * kept
        return first, np.maximum(first @ self.layers[2] + self.layers[3], 0)


def softmax_targets(scores: Reals, correct: Bools, sizes: Ints) -> tuple[Floats, Floats]:
    """Each row's chance within its post, and the same among the post's correct rows alone.

    Their difference is the gradient of the negative log likelihood.
    """
    starts, weights = offsets(sizes)[:-1], np.exp(np.clip(scores, -40, 40))
    chances, wanted = (
        part / np.repeat(np.add.reduceat(part, starts), sizes) for part in (weights, weights * correct)
    )
    return chances, wanted


def _blocks(rows: Float32s) -> list[Float32s]:
    """Small enough for the processor's cache."""
    return np.array_split(rows, len(rows) // 512 + 1)


def _compressed(rows: Float32s, optional: Int32s) -> Float32s:
    """Counts and seconds span many orders of magnitude, so take signed logarithms."""
    present = np.where(rows <= MISSING, 0, rows)
    logarithms = np.copysign(np.log(1 + 2 * np.abs(present)), present)
    return np.concatenate((logarithms, rows[:, optional] <= MISSING), axis=1, dtype=np.float32)
