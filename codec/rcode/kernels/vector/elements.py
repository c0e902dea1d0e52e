"""What NumPy would do to the elements of a vector."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from rcode.kernels.vector.kind import (
    INDEX,
    VectorType,
    as_vector,
    assemble,
    common,
    primitive,
    shuffle,
)


@primitive
def full(_: Any, width: Any, value: Any) -> Any:
    """np.full(width, value)"""
    result = VectorType(types.unliteral(value), width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return as_vector(context, builder, arguments[1], value, result)

    return result(width, value), emit


@primitive
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """vector.astype(dtype). Floats only widen, or become integers whose range they are within."""
    source, result = vector.dtype, VectorType(dtype.dtype, vector.width)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(source, types.Float):
            cast = builder.fpext if isinstance(result.dtype, types.Float) else builder.fptosi
        elif isinstance(result.dtype, types.Float):
            cast = builder.sitofp if source.signed else builder.uitofp
        elif result.dtype.bitwidth < source.bitwidth:
            cast = builder.trunc
        else:
            cast = builder.sext if source.signed else builder.zext
        return cast(arguments[0], context.get_value_type(result))

    return result(vector, dtype), emit


@primitive
def view(_: Any, value: Any, dtype: Any) -> Any:
    """value.view(dtype) for a vector or scalar, between types of one size."""
    is_vector = isinstance(value, VectorType)
    result = VectorType(dtype.dtype, value.width) if is_vector else dtype.dtype

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(value, dtype), emit


@primitive
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """np.where(mask, chosen, other); of two scalars it makes 32-bit integers."""
    result = common(chosen, other) or VectorType(types.int32, mask.width)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = as_vector(context, builder, arguments[1], chosen, result)
        second = as_vector(context, builder, arguments[2], other, result)
        return builder.select(arguments[0], first, second)

    return result(mask, chosen, other), emit


@primitive
def to_bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), emit


@primitive
def from_bits(_: Any, bits: Any, width: Any) -> Any:
    """The mask that the low bits of an integer spell."""
    result = VectorType(types.boolean, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrowed = builder.trunc(arguments[0], ir.IntType(result.width))
        return builder.bitcast(narrowed, context.get_value_type(result))

    return result(bits, width), emit


@primitive
def permute(_: Any, vector: Any, order: Any) -> Any:
    """vector[order]. LLVM makes one instruction of it where the CPU has one."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, indices = arguments
        picks = [builder.extract_element(indices, INDEX(lane)) for lane in range(vector.width)]
        return assemble(builder, [builder.extract_element(values, pick) for pick in picks])

    return vector(vector, order), emit


@primitive
def lane(_: Any, vector: Any, index: Any) -> Any:
    """vector[index]"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return vector.dtype(vector, index), emit


@primitive
def total(_: Any, vector: Any) -> Any:
    """vector.sum(), by halves, so that every CPU rounds alike."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        add = builder.fadd if isinstance(vector.dtype, types.Float) else builder.add
        while half := sums.type.count // 2:
            low, high = (shuffle(builder, sums, sums, range(at, at + half)) for at in (0, half))
            sums = add(low, high)
        return builder.extract_element(sums, INDEX(0))

    return vector.dtype(vector), emit


@primitive
def sqrt(_: Any, vector: Any) -> Any:
    """np.sqrt(vector)"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, name = arguments[0].type, f"llvm.sqrt.v{vector.width}f{vector.dtype.bitwidth}"
        root = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name)
        return builder.call(root, arguments)

    return vector(vector), emit
