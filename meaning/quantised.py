"""Unit vectors as bytes, which is how they are cached, stored and compared."""

import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.jit import Float32s

Int8s = NDArray[np.int8]
SCALE = 400  # of a few hundred numbers whose squares add up to 1, hardly any is above 127 / 400


def unit(vectors: Float32s) -> Float32s:
    """Each row at length 1. A row of zeros stays so."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    scaled: Float32s = vectors / np.maximum(lengths, np.float32(1e-9))
    return scaled


def quantise(vectors: Float32s) -> Int8s:
    rounded: Int8s = np.rint(unit(vectors) * SCALE).clip(-127, 127).astype(np.int8)
    return rounded


def restore(vectors: Int8s) -> Float32s:
    restored: Float32s = np.multiply(vectors, np.float32(1 / SCALE), dtype=np.float32)
    return restored
