"""Bit counts and hints, for which Python has no words."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from rcode.kernels.vector.kind import primitive


@primitive
def count_ones(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@primitive
def lowest_one(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit; the type's width if there is none."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return bits(bits), emit


@primitive
def highest_one(_: Any, bits: Any) -> Any:
    """The position of the highest set bit of a positive int64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(arguments[0].type(63), builder.ctlz(arguments[0], cgutils.false_bit))

    return types.int64(types.int64), emit


@primitive
def rarely(_: Any, condition: Any) -> Any:
    """The condition, with a hint that keeps registers for the path where it is false."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flag = ir.IntType(1)
        expect = builder.module.declare_intrinsic(
            "llvm.expect", [flag], ir.FunctionType(flag, [flag] * 2)
        )
        return builder.call(expect, [arguments[0], cgutils.false_bit])

    return types.boolean(types.boolean), emit


@primitive
def is_read_only(_: Any, array: Any) -> Any:
    """A constant of the array's type, so that branches on it cost nothing."""
    return types.boolean(array), lambda *_: ir.IntType(1)(not array.mutable)


@primitive
def either(_: Any, condition: Any, chosen: Any, other: Any) -> Any:
    """`chosen if condition else other` for integers, without a branch to mispredict."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = builder.select(*arguments)
        result.set_metadata("unpredictable", builder.module.add_metadata([]))
        return result

    return types.int64(types.boolean, types.int64, types.int64), emit
