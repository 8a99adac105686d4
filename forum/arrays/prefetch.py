"""LLVM's prefetch instruction, for compiled loops that know what they will read next."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

FOR_READING, INTO_EVERY_CACHE, AS_DATA = (ir.IntType(32)(value) for value in (0, 3, 1))


def prefetch(array: NDArray[Any], place: int) -> None:
    """Begin to load array[place], and go on. The place may lie outside the array."""


def _instruction(_: Any, array: Any, place: Any) -> tuple[Any, Callable[..., None]]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        operands = [address, FOR_READING, INTO_EVERY_CACHE, AS_DATA]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), operands)

    return types.void(array, types.intp), generate


_typed_instruction = intrinsic(_instruction)
overload(prefetch)(lambda array, place: lambda array, place: _typed_instruction(array, place))
