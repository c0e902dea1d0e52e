"""Clamps, magnitudes and unsigned shifts. As primitives they cost next to no time to compile."""

from typing import Any

from llvmlite import ir
from numba import types

from rcode.kernels.vector.kind import as_vector, primitive, shuffle
from rcode.kernels.vector.shuffles import NATIVE


def _bounding(relation: str) -> Any:
    @primitive
    def bounded(_: Any, vector: Any, bound: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            limit = as_vector(context, builder, arguments[1], bound, vector)
            is_float = isinstance(vector.dtype, types.Float)
            compare = builder.fcmp_ordered if is_float else builder.icmp_signed
            return builder.select(compare(relation, arguments[0], limit), arguments[0], limit)

        return vector(vector, bound), emit

    return bounded


# np.maximum and np.minimum, but a NaN gives the bound.
at_least, at_most = _bounding(">"), _bounding("<")


@primitive
def magnitude(_: Any, vector: Any) -> Any:
    """np.abs of float32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = ir.VectorType(ir.IntType(32), vector.width)
        cleared = builder.and_(builder.bitcast(arguments[0], bits), bits(0x7FFFFFFF))
        return builder.bitcast(cleared, arguments[0].type)

    return vector(vector), emit


@primitive
def shifted_down(_: Any, vector: Any, count: Any) -> Any:
    """A shift to the right that brings in zeros."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.lshr(arguments[0], as_vector(context, builder, arguments[1], count, vector))

    return vector(vector, count), emit


@primitive
def any_negative(_: Any, vector: Any) -> Any:
    """(vector < 0).any(), for int32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        merged = arguments[0]
        while (half := merged.type.count // 2) >= NATIVE:
            halves = (shuffle(builder, merged, merged, range(at, at + half)) for at in (0, half))
            merged = builder.or_(*halves)
        signs = builder.icmp_signed("<", merged, merged.type(0))
        bits = ir.IntType(merged.type.count)
        return builder.icmp_unsigned("!=", builder.bitcast(signs, bits), bits(0))

    return types.boolean(vector), emit
