"""The one way to compile a loop, and the array types that compiled loops take.

A kernel must give the same result when interpreted (NUMBA_DISABLE_JIT=1), which is how the demo opens
without waiting for the compiler: wrap narrow array elements in int() before arithmetic, and seed hashes
with np.int64 so that they wrap around.
"""

import warnings
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from threadseek.forum.arrays.kernel_cache import KernelCache

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Int32s = NDArray[np.int32]
Ints = NDArray[np.int64]
Float32s = NDArray[np.float32]
Floats = NDArray[np.float64]

FEW_KEYS = 1 << 18

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

warnings.filterwarnings("ignore", "overflow encountered in scalar multiply", RuntimeWarning)


def compiled(function: Kernel, **options: bool) -> Kernel:
    """Compile on first call, cache on disk, and release the GIL while running."""
    kernel = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if kernel is not function:
        kernel._cache = KernelCache(function)
    return cast(Kernel, kernel)


def inlined(function: Kernel) -> Kernel:
    """For a helper of a hot loop: it is merged into its callers, which then count no references for it."""
    return compiled(function, forceinline=True)


@compiled
def mix(state: Any, value: Any) -> np.int64:
    """Fold `value` into a 64-bit hash whose low bits are fit to index a table."""
    product = (np.int64(state) ^ np.int64(value)) * np.int64(-7046029254386353131)
    return np.int64(product ^ ((product >> 29) & 0x7FFFFFFFF))


@compiled
def find_slot(keys: Ints, key: Any) -> int:
    """The slot of `key` in an open-addressed table of 2^n keys, or the free (zero) slot it would take."""
    mask = len(keys) - 1
    slot = int(key >> 8) & mask
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + 1) & mask
    return slot


@compiled
def table_size(entries: int) -> int:
    """A power of two that keeps a table of this many entries at most half full."""
    size = 16
    while size < 2 * entries:
        size *= 2
    return size


@compiled
def table_for(keys: Ints, others: int) -> Ints:
    """An empty table with room for these keys and some others. Of many keys, most are repeats."""
    if len(keys) <= FEW_KEYS:
        return np.zeros(table_size(len(keys) + others), np.int64)
    table, distinct = np.zeros(table_size(FEW_KEYS), np.int64), 0
    for key in keys:
        slot = find_slot(table, key)
        distinct += table[slot] != key
        table[slot] = key
        if 2 * distinct > len(table):
            full, table = table, np.zeros(2 * len(table), np.int64)
            for held in full[full != 0]:
                table[find_slot(table, held)] = held
    return np.zeros(table_size(distinct + others), np.int64)


def offsets(lengths: Any) -> Ints:
    """Where each of these consecutive runs starts, followed by where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    starts[1:] = lengths
    return np.add.accumulate(starts, out=starts)
