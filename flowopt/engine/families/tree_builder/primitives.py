"""The small operations that the compiled code is made of."""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types

from ...._compat.numba import WITHOUT_RUNTIME, WITHOUT_WRAPPERS
from .records import LANES

#: As in C, a division by zero gives an infinity or NaN.
_jit: Any = partial(njit, error_model="numpy", **WITHOUT_RUNTIME)
entry_point = _jit(nogil=True)
compiled = _jit(**WITHOUT_WRAPPERS)
inlined = _jit(forceinline=True, **WITHOUT_WRAPPERS)
#: Such a function writes LLVM's instructions itself. Its callers leave out the first argument.
intrinsic: Any = extending.intrinsic

_LARGEST_DRAW = 2**31 - 1


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    """How many bits of a 64-bit integer are set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(word), generate


@intrinsic
def lanes_below(_: Any, items: Any, start: Any, bound: Any) -> Any:
    """A bit for each of the ``LANES`` items from ``start`` on, set if it is below the bound."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        vector = ir.VectorType(ir.IntType(64), LANES)
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())
        bounds = ir.Constant(vector, None)
        for lane in range(LANES):
            bounds = builder.insert_element(bounds, arguments[2], ir.IntType(32)(lane))
        are_below = builder.icmp_signed("<", builder.load(address, align=8), bounds)
        return builder.zext(builder.bitcast(are_below, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(items, types.int64, types.int64), generate


@intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two values, without a jump: the processor would guess it wrong half of the time."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return if_true(types.boolean, if_true, if_true), generate


@inlined
def copy(source: np.ndarray, target: np.ndarray) -> None:
    """Fill the beginning of ``target``. Assigning to a slice might have to allocate."""
    for index in range(len(source)):
        target[index] = source[index]


@inlined
def _draw(generator: np.ndarray) -> np.uint32:
    """Marsaglia's 32-bit xorshift, without its highest bit."""
    state = generator[0] or np.uint32(1)
    state = np.uint32(state ^ (state << 13))
    state = np.uint32(state ^ (state >> 17))
    generator[0] = state = np.uint32(state ^ (state << 5))
    return np.uint32(state & _LARGEST_DRAW)


@inlined
def draw_integer(generator: np.ndarray, low: int, high: int) -> int:
    """From ``low`` up to but not including ``high``."""
    return low + int(np.uint32(_draw(generator) % np.uint32(high - low)))


@inlined
def draw_uniform(generator: np.ndarray, low: float, high: float) -> float:
    return (high - low) * _draw(generator) / _LARGEST_DRAW + low
