"""Vectors of ``LANES`` numbers in single precision, which compiled code treats all at once.

They can be added, subtracted, multiplied and divided. LLVM turns each operation into as few
instructions as the processor allows.
"""

import math
import operator
from typing import Any

from llvmlite import ir
from numba import extending, types

from .primitives import inlined, intrinsic
from .records import LANES

#: The annotation for such a vector. It exists in compiled code only.
Lanes = Any

_INTEGER = ir.IntType(32)
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INTEGER, LANES)
_ZEROS = ir.Constant(_FLOATS, None)
_ROOT_2, _LOG_2 = math.sqrt(2), math.log(2)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()


@extending.register_model(_LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _define(operation: Any, instruction: str) -> None:
    @extending.type_callable(operation)
    def result_type(_: Any) -> Any:
        return lambda left, right: _LANES if left == right == _LANES else None

    @extending.lower_builtin(operation, _LanesType, _LanesType)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """That of the vector which the first two arguments name: an array and an index."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _FLOATS.as_pointer())


def _shuffled(builder: Any, vector: Any, sources: Any) -> Any:
    """Each lane takes the one that ``sources`` names, or zero if that is negative."""
    places = [source if source >= 0 else LANES for source in sources]
    return builder.shuffle_vector(vector, _ZEROS, ir.Constant(_INTEGERS, places))


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_ZEROS, arguments[0], _INTEGER(0))
        return _shuffled(builder, first, [0] * LANES)

    return _LANES(types.float32), generate


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LANES(array, types.int64), generate


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.none(array, types.int64, _LANES), generate


@intrinsic
def where_at_most(_: Any, value: Any, bound: Any, if_so: Any, if_not: Any) -> Any:
    """``numpy.where(value <= bound, if_so, if_not)``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<=", *arguments[:2]), *arguments[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), generate


@intrinsic
def bits_at_most(_: Any, value: Any, bound: Any) -> Any:
    """An integer with a bit for each lane, which is set if ``value <= bound``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *arguments), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(_LANES, _LANES), generate


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        own, step = arguments[0], LANES
        while step := step // 2:
            other = _shuffled(builder, own, [lane ^ step for lane in range(LANES)])
            own = builder.select(builder.fcmp_ordered(">", own, other), own, other)
        return builder.extract_element(own, _INTEGER(0))

    return types.float32(_LANES), generate


@intrinsic
def running_sums(_: Any, vector: Any) -> Any:
    """``numpy.cumsum(vector)``, and its last number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for power in range(LANES.bit_length() - 1):
            shifted = _shuffled(builder, sums, [lane - 2**power for lane in range(LANES)])
            sums = builder.fadd(sums, shifted)
        total = _shuffled(builder, sums, [LANES - 1] * LANES)
        return context.make_tuple(builder, signature.return_type, [sums, total])

    return types.UniTuple(_LANES, 2)(_LANES), generate


@intrinsic
def _parts(_: Any, vector: Any) -> Any:
    """The mantissas, from 1 up to 2, and the exponents of numbers that are not negative."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits, width, bias = builder.bitcast(arguments[0], _INTEGERS), 23, 127
        fraction = builder.and_(bits, _INTEGERS([2**width - 1] * LANES))
        mantissa = builder.or_(fraction, _INTEGERS([bias << width] * LANES))
        exponent = builder.lshr(bits, _INTEGERS([width] * LANES))
        exponent = builder.sub(exponent, _INTEGERS([bias] * LANES))
        parts = [builder.bitcast(mantissa, _FLOATS), builder.sitofp(exponent, _FLOATS)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(_LANES, 2)(_LANES), generate


@inlined
def x_log_x(x: Lanes) -> Lanes:
    """With a logarithm that is right to 3e-6, from the first terms of the series for ``atanh``."""
    mantissa, exponent = _parts(x)
    z = (mantissa - spread(_ROOT_2)) / (mantissa + spread(_ROOT_2))
    series = z * (spread(2) + z * z * (spread(2 / 3) + z * z * spread(2 / 5)))
    return x * (series + (exponent + spread(0.5)) * spread(_LOG_2))
