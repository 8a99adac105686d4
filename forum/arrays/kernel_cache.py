"""Compiled code on disk that is never stale.

numba watches only a kernel's own file, yet it compiles in the kernels and constants that come from others.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache


class KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        # An editable install is a tree of links that is made anew each time, so cache beside the real file.
        real = str(Path(function.__code__.co_filename).resolve())
        function.__code__ = function.__code__.replace(co_filename=real)
        super().__init__(function)

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):  # on a full disk the kernel still runs, and is compiled again next time
            super().save_overload(signature, data)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(signature, codegen), _digest(self._py_func))


@cache
def _digest(function: FunctionType) -> str:
    """Of a kernel's code, and of all that it reaches by name."""
    return hashlib.sha256(repr(list(_parts(function.__code__, function))).encode()).hexdigest()


def _parts(code: CodeType, function: FunctionType) -> Iterator[object]:
    yield code.co_code, code.co_names, function.__defaults__
    for constant in code.co_consts:
        yield from _parts(constant, function) if isinstance(constant, CodeType) else [constant]
    reached = [function.__globals__.get(name) for name in code.co_names]
    modules = [value for value in reached if isinstance(value, ModuleType) and value is not np]
    reached += [vars(module).get(name) for module in modules for name in code.co_names]
    for value in reached:
        if (callee := getattr(value, "py_func", function)) is not function:
            yield _digest(callee)
        elif isinstance(value, np.ndarray):
            yield value.shape, value.tobytes()
        elif isinstance(value, int | float | str | bytes | tuple | np.generic):
            yield value
        elif isinstance(value, type):
            yield getattr(value, "_fields", None)
