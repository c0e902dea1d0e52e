"""Integers of any size to and from int32, so that one kernel serves every dtype.

`data` is an array's bytes, and `kind` its item size, negated if it is signed.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from rcode.kernels.vector.kind import INDEX, VectorType, primitive
from rcode.kernels.vector.memory import pointer_to


def _by_size(
    context: Any, builder: Any, signature: Any, arguments: Any, width: int, act: Callable
) -> None:
    """Call `act` with a pointer to the elements, in a branch for each size."""
    data, index, kind = arguments[:3]
    size = builder.select(builder.icmp_signed("<", kind, kind.type(0)), builder.neg(kind), kind)
    end = builder.append_basic_block()
    for itemsize in (2, 1, 4, 8):
        with builder.if_then(builder.icmp_signed("==", size, size.type(itemsize))):
            place = data, builder.mul(index, index.type(itemsize))
            act(
                pointer_to(context, builder, signature, place, _vector(8 * itemsize, width)),
                8 * itemsize,
            )
            builder.branch(end)
    builder.unreachable()
    builder.position_at_end(end)


def _vector(bits: int, width: int) -> Any:
    return ir.VectorType(ir.IntType(bits), width)


@primitive
def load_widened(_: Any, data: Any, index: Any, kind: Any, width: Any) -> Any:
    """data.view(dtype)[index : index + width].astype(np.int32)"""
    wanted = ir.VectorType(INDEX, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = cgutils.alloca_once(builder, wanted)

        def act(pointer: Any, bits: int) -> None:
            loaded = builder.load(pointer, align=1)
            if bits >= 32:
                builder.store(builder.trunc(loaded, wanted), result)
                return
            with builder.if_else(
                builder.icmp_signed("<", arguments[2], arguments[2].type(0))
            ) as ways:
                for way, extend in zip(ways, (builder.sext, builder.zext), strict=True):
                    with way:
                        builder.store(extend(loaded, wanted), result)

        _by_size(context, builder, signature, arguments, wanted.count, act)
        return builder.load(result)

    return VectorType(types.int32, wanted.count)(data, types.int64, types.int64, width), emit


@primitive
def store_narrowed(_: Any, data: Any, index: Any, kind: Any, vector: Any) -> Any:
    """data.view(dtype)[index : index + width] = vector"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def act(pointer: Any, bits: int) -> None:
            cast = builder.sext if bits > 32 else builder.trunc
            builder.store(cast(arguments[3], _vector(bits, vector.width)), pointer, align=1)

        _by_size(context, builder, signature, arguments, vector.width, act)

    return types.void(data, types.int64, types.int64, vector), emit
