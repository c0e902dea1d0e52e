"""Vectors to and from arrays. With NUMBA_BOUNDSCHECK=1, every access is checked."""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from rcode.kernels.vector.kind import INDEX, VectorType, assemble, primitive, shuffle


def pointer_to(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    """A pointer to `pointee` at array[index], which are the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        itemsize = context.get_abi_sizeof(context.get_data_type(signature.args[0].dtype))
        span = -(-context.get_abi_sizeof(pointee) // itemsize)
        for edge in (index, builder.add(index, index.type(span - 1))):
            cgutils.do_boundscheck(context, builder, edge, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index], inbounds=True), pointee.as_pointer())


def _pointers(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    """Like `pointer_to`, for each index of a vector."""
    array, indices = signature.args[:2]
    for position in range(indices.width):
        place = arguments[0], builder.extract_element(arguments[1], INDEX(position))
        yield pointer_to(context, builder, types.void(array, indices.dtype), place, pointee)


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    loaded = context.get_value_type(signature.return_type)
    return builder.load(pointer_to(context, builder, signature, arguments, loaded), align=1)


@primitive
def load(_: Any, array: Any, index: Any, width: Any) -> Any:
    """array[index : index + width]"""
    return VectorType(array.dtype, width.literal_value)(array, index, width), _load


@primitive
def load_as(_: Any, array: Any, index: Any, dtype: Any, width: Any) -> Any:
    """array[index:].view(dtype)[:width]"""
    return VectorType(dtype.dtype, width.literal_value)(array, index, dtype, width), _load


@primitive
def load_scalar_as(_: Any, array: Any, index: Any, dtype: Any) -> Any:
    """array[index:].view(dtype)[0]"""
    return dtype.dtype(array, index, dtype), _load


@primitive
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write the bytes of a vector or scalar at array[index], whatever the array's dtype."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = pointer_to(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], pointer, align=1)

    return types.void(array, index, value), emit


@primitive
def gather(_: Any, array: Any, indices: Any, first: Any, width: Any) -> Any:
    """array[indices[first : first + width]], for indices that are not negative."""
    return _gathering(array.dtype, 0, array, indices, first, width)


@primitive
def gather_pairs(_: Any, array: Any, indices: Any, first: Any, width: Any) -> Any:
    """Like `gather` from an array of int16, but each entry behind the one before, as an int32."""
    return _gathering(types.int32, -1, array, indices, first, width)


def _gathering(dtype: Any, shift: int, array: Any, indices: Any, first: Any, width: Any) -> Any:
    # Plain loads: on most CPUs they are no slower than the gather instructions.
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.cast(builder, arguments[2], first, types.intp)
        element, loaded = context.get_value_type(dtype), []
        for lane in range(width.literal_value):
            place = (arguments[1], builder.add(start, start.type(lane)))
            pointer = pointer_to(context, builder, types.void(indices, types.intp), place, INDEX)
            # Atomic, or LLVM would take an index that was just stored from its vector, slowly.
            index = builder.load_atomic(pointer, "monotonic", 4)
            place = (arguments[0], builder.add(builder.zext(index, start.type), start.type(shift)))
            pointer = pointer_to(context, builder, types.void(array, types.intp), place, element)
            loaded.append(builder.load(pointer, align=1))
        return assemble(builder, loaded)

    return VectorType(dtype, width.literal_value)(array, indices, first, width), emit


@primitive
def take(_: Any, array: Any, indices: Any) -> Any:
    """array[indices], for indices that are in a vector."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = context.get_value_type(array.dtype)
        pointers = _pointers(context, builder, signature, arguments, element)
        return assemble(builder, [builder.load(pointer) for pointer in pointers])

    return VectorType(array.dtype, indices.width)(array, indices), emit


def _transpose_halves(builder: Any, rows: list[Any]) -> list[Any]:
    """Transpose the two squares that the halves of four vectors of eight make."""
    weaves = ([0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15])
    for _ in range(2):
        rows = [shuffle(builder, rows[i], rows[i + 2], weave) for i in (0, 1) for weave in weaves]
    return rows


@primitive
def load_records(_: Any, array: Any, starts: Any) -> Any:
    """(array[starts], array[starts + 1], array[starts + 2], array[starts + 3]) for eight starts."""
    fields = types.UniTuple(VectorType(array.dtype, 8), 4)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        record = context.get_value_type(VectorType(array.dtype, 4))
        pointers = _pointers(context, builder, signature, arguments, record)
        records = [builder.load(pointer, align=1) for pointer in pointers]
        pairs = [shuffle(builder, records[i], records[i + 4], range(8)) for i in range(4)]
        return context.make_tuple(builder, fields, _transpose_halves(builder, pairs))

    return fields(array, starts), emit


@primitive
def store_records(_: Any, array: Any, starts: Any, fields: Any) -> Any:
    """Undo `load_records`. Where two starts are equal, the later one wins."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pairs = _transpose_halves(builder, cgutils.unpack_tuple(builder, arguments[2]))
        records = [shuffle(builder, p, p, range(at, at + 4)) for at in (0, 4) for p in pairs]
        pointers = _pointers(context, builder, signature, arguments, records[0].type)
        for record, pointer in zip(records, pointers, strict=True):
            builder.store(record, pointer, align=1)

    return types.void(array, starts, fields), emit


@primitive
def transpose(_: Any, source: Any, stride: Any, target: Any, target_stride: Any, size: Any) -> Any:
    """Transpose a square of `size` rows between two (array, index) pairs."""
    width = size.literal_value

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row_type = context.get_value_type(VectorType(source[0].dtype, width))

        def rows(side: int) -> Iterable[Any]:
            array, start = cgutils.unpack_tuple(builder, arguments[side])
            place = types.void(signature.args[side][0], types.intp)
            step = context.cast(builder, arguments[side + 1], signature.args[side + 1], types.intp)
            for row in range(width):
                index = builder.add(start, builder.mul(step, step.type(row)))
                yield pointer_to(context, builder, place, (array, index), row_type)

        square = [builder.load(pointer, align=1) for pointer in rows(0)]
        # Each round swaps one bit of the row number with the same bit of the column number.
        for bit in (1 << power for power in range(width.bit_length() - 1)):
            low = [lane - bit + width if lane & bit else lane for lane in range(width)]
            high = [lane + bit for lane in low]
            square = [
                shuffle(builder, square[row & ~bit], square[row | bit], high if row & bit else low)
                for row in range(width)
            ]
        for row, pointer in zip(square, rows(2), strict=True):
            builder.store(row, pointer, align=1)

    return types.void(source, stride, target, target_stride, size), emit


@primitive
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring array[index] into the cache. Any index will do."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, *[INDEX] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, INDEX(0), INDEX(3), INDEX(1)])  # read, keep, data

    return types.void(array, index), emit
