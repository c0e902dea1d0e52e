"""Fixed-width vectors for kernels. All of rcode's LLVM IR is here.

A vector lives in registers and takes Python's operators, element by element; a scalar operand
is converted to the vector's element type. The IR names no instruction set, so LLVM picks
AVX-512, AVX2, NEON or scalar code, and each gives the same bits. Widths are constants.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector = Any  # how kernels annotate a value of VectorType

_INDEX = ir.IntType(32)
_primitive = intrinsic(prefer_literal=True)


class VectorType(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"vector({dtype} x {width})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _shuffle(builder: Any, first: Any, second: Any, order: Iterable[int]) -> Any:
    indices = list(order)
    mask = ir.Constant(ir.VectorType(_INDEX, len(indices)), indices)
    return builder.shuffle_vector(first, second, mask)


def _assemble(builder: Any, elements: list[Any]) -> Any:
    vector = ir.Constant(ir.VectorType(elements[0].type, len(elements)), ir.Undefined)
    for lane, element in enumerate(elements):
        vector = builder.insert_element(vector, element, _INDEX(lane))
    return vector


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: VectorType) -> Any:
    if isinstance(given, VectorType):
        return value
    single = _assemble(builder, [context.cast(builder, value, given, wanted.dtype)])
    return _shuffle(builder, single, single, [0] * wanted.width)


def _common(*operands: Any) -> VectorType | None:
    """The one vector type among the operands. Mixing element types needs `convert`."""
    vectors = {operand for operand in operands if isinstance(operand, VectorType)}
    return vectors.pop() if len(vectors) == 1 else None


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    """A pointer to `pointee` at array[index], which are the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        itemsize = context.get_abi_sizeof(context.get_data_type(signature.args[0].dtype))
        span = -(-context.get_abi_sizeof(pointee) // itemsize)
        for edge in (index, builder.add(index, index.type(span - 1))):
            cgutils.do_boundscheck(context, builder, edge, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index], inbounds=True), pointee.as_pointer())


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    loaded = context.get_value_type(signature.return_type)
    return builder.load(_pointer(context, builder, signature, arguments, loaded), align=1)


@_primitive
def load(_: Any, array: Any, index: Any, width: Any) -> Any:
    """array[index : index + width]"""
    return VectorType(array.dtype, width.literal_value)(array, index, width), _load


@_primitive
def load_as(_: Any, array: Any, index: Any, dtype: Any, width: Any) -> Any:
    """array[index:].view(dtype)[:width]"""
    return VectorType(dtype.dtype, width.literal_value)(array, index, dtype, width), _load


@_primitive
def load_scalar_as(_: Any, array: Any, index: Any, dtype: Any) -> Any:
    """array[index:].view(dtype)[0]"""
    return dtype.dtype(array, index, dtype), _load


@_primitive
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write the bytes of a vector or scalar at array[index], whatever the array's dtype."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], pointer, align=1)

    return types.void(array, index, value), emit


@_primitive
def full(_: Any, width: Any, value: Any) -> Any:
    """np.full(width, value)"""
    result = VectorType(types.unliteral(value), width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[1], value, result)

    return result(width, value), emit


@_primitive
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """vector.astype(dtype). Floats must be within the integer's range."""
    source, result = vector.dtype, VectorType(dtype.dtype, vector.width)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(source, types.Float):
            cast = builder.fptosi
        elif isinstance(result.dtype, types.Float):
            cast = builder.sitofp if source.signed else builder.uitofp
        elif result.dtype.bitwidth < source.bitwidth:
            cast = builder.trunc
        else:
            cast = builder.sext if source.signed else builder.zext
        return cast(arguments[0], context.get_value_type(result))

    return result(vector, dtype), emit


@_primitive
def view(_: Any, value: Any, dtype: Any) -> Any:
    """value.view(dtype) for a vector or scalar, between types of one size."""
    is_vector = isinstance(value, VectorType)
    result = VectorType(dtype.dtype, value.width) if is_vector else dtype.dtype

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(value, dtype), emit


@_primitive
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """np.where(mask, chosen, other); of two scalars it makes 32-bit integers."""
    result = _common(chosen, other) or VectorType(types.int32, mask.width)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _as_vector(context, builder, arguments[1], chosen, result)
        second = _as_vector(context, builder, arguments[2], other, result)
        return builder.select(arguments[0], first, second)

    return result(mask, chosen, other), emit


@_primitive
def to_bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), emit


@_primitive
def from_bits(_: Any, bits: Any, width: Any) -> Any:
    """The mask that the low bits of an integer spell."""
    result = VectorType(types.boolean, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrowed = builder.trunc(arguments[0], ir.IntType(result.width))
        return builder.bitcast(narrowed, context.get_value_type(result))

    return result(bits, width), emit


@_primitive
def permute(_: Any, vector: Any, order: Any) -> Any:
    """vector[order]. LLVM makes one instruction of it where the CPU has one."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, indices = arguments
        picks = [builder.extract_element(indices, _INDEX(lane)) for lane in range(vector.width)]
        return _assemble(builder, [builder.extract_element(values, pick) for pick in picks])

    return vector(vector, order), emit


@_primitive
def gather(_: Any, array: Any, indices: Any, first: Any, width: Any) -> Any:
    """array[indices[first : first + width]], for indices that are not negative."""
    return _gathering(array.dtype, 0, array, indices, first, width)


@_primitive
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
            index = builder.load(
                _pointer(context, builder, types.void(indices, types.intp), place, _INDEX)
            )
            place = (arguments[0], builder.add(builder.zext(index, start.type), start.type(shift)))
            pointer = _pointer(context, builder, types.void(array, types.intp), place, element)
            loaded.append(builder.load(pointer, align=1))
        return _assemble(builder, loaded)

    return VectorType(dtype, width.literal_value)(array, indices, first, width), emit


@_primitive
def with_lane(_: Any, vector: Any, lane: Any, value: Any) -> Any:
    """A copy of the vector with vector[lane] = value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.insert_element(arguments[0], arguments[2], arguments[1])

    return vector(vector, lane, value), emit


@_primitive
def total(_: Any, vector: Any) -> Any:
    """vector.sum(), by halves, so that every CPU rounds alike."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        add = builder.fadd if isinstance(vector.dtype, types.Float) else builder.add
        while half := sums.type.count // 2:
            low, high = (_shuffle(builder, sums, sums, range(at, at + half)) for at in (0, half))
            sums = add(low, high)
        return builder.extract_element(sums, _INDEX(0))

    return vector.dtype(vector), emit


@_primitive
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
                yield _pointer(context, builder, place, (array, index), row_type)

        square = [builder.load(pointer, align=1) for pointer in rows(0)]
        # Each round swaps one bit of the row number with the same bit of the column number.
        for bit in (1 << power for power in range(width.bit_length() - 1)):
            low = [lane - bit + width if lane & bit else lane for lane in range(width)]
            high = [lane + bit for lane in low]
            square = [
                _shuffle(builder, square[row & ~bit], square[row | bit], high if row & bit else low)
                for row in range(width)
            ]
        for row, pointer in zip(square, rows(2), strict=True):
            builder.store(row, pointer, align=1)

    return types.void(source, stride, target, target_stride, size), emit


@_primitive
def lane(_: Any, vector: Any, index: Any) -> Any:
    """vector[index]"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return vector.dtype(vector, index), emit


@_primitive
def sqrt(_: Any, vector: Any) -> Any:
    """np.sqrt(vector)"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, name = arguments[0].type, f"llvm.sqrt.v{vector.width}f{vector.dtype.bitwidth}"
        root = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name)
        return builder.call(root, arguments)

    return vector(vector), emit


def _pointers(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    """Like `_pointer`, for each index of a vector."""
    array, indices = signature.args[:2]
    for position in range(indices.width):
        place = arguments[0], builder.extract_element(arguments[1], _INDEX(position))
        yield _pointer(context, builder, types.void(array, indices.dtype), place, pointee)


@_primitive
def take(_: Any, array: Any, indices: Any) -> Any:
    """array[indices], for indices that are in a vector."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = context.get_value_type(array.dtype)
        pointers = _pointers(context, builder, signature, arguments, element)
        return _assemble(builder, [builder.load(pointer) for pointer in pointers])

    return VectorType(array.dtype, indices.width)(array, indices), emit


def _transpose_halves(builder: Any, rows: list[Any]) -> list[Any]:
    """Transpose the two squares that the halves of four vectors of eight make."""
    weaves = ([0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15])
    for _ in range(2):
        rows = [_shuffle(builder, rows[i], rows[i + 2], weave) for i in (0, 1) for weave in weaves]
    return rows


@_primitive
def load_records(_: Any, array: Any, starts: Any) -> Any:
    """(array[starts], array[starts + 1], array[starts + 2], array[starts + 3]) for eight starts."""
    fields = types.UniTuple(VectorType(array.dtype, 8), 4)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        record = context.get_value_type(VectorType(array.dtype, 4))
        pointers = _pointers(context, builder, signature, arguments, record)
        records = [builder.load(pointer, align=1) for pointer in pointers]
        pairs = [_shuffle(builder, records[i], records[i + 4], range(8)) for i in range(4)]
        return context.make_tuple(builder, fields, _transpose_halves(builder, pairs))

    return fields(array, starts), emit


@_primitive
def store_records(_: Any, array: Any, starts: Any, fields: Any) -> Any:
    """Undo `load_records`. Where two starts are equal, the later one wins."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pairs = _transpose_halves(builder, cgutils.unpack_tuple(builder, arguments[2]))
        records = [_shuffle(builder, p, p, range(at, at + 4)) for at in (0, 4) for p in pairs]
        pointers = _pointers(context, builder, signature, arguments, records[0].type)
        for record, pointer in zip(records, pointers, strict=True):
            builder.store(record, pointer, align=1)

    return types.void(array, starts, fields), emit


@_primitive
def count_ones(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@_primitive
def lowest_one(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit; the type's width if there is none."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return bits(bits), emit


@_primitive
def highest_one(_: Any, bits: Any) -> Any:
    """The position of the highest set bit of a positive int64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(arguments[0].type(63), builder.ctlz(arguments[0], cgutils.false_bit))

    return types.int64(types.int64), emit


@_primitive
def rarely(_: Any, condition: Any) -> Any:
    """The condition, with a hint that keeps registers for the path where it is false."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flag = ir.IntType(1)
        expect = builder.module.declare_intrinsic(
            "llvm.expect", [flag], ir.FunctionType(flag, [flag] * 2)
        )
        return builder.call(expect, [arguments[0], cgutils.false_bit])

    return types.boolean(types.boolean), emit


@_primitive
def is_read_only(_: Any, array: Any) -> Any:
    """A constant of the array's type, so that branches on it cost nothing."""
    return types.boolean(array), lambda *_: ir.IntType(1)(not array.mutable)


@_primitive
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring array[index] into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, *[_INDEX] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, _INDEX(0), _INDEX(3), _INDEX(1)])  # read, keep, data

    return types.void(array, index), emit


def _define(functions: list[Callable], methods: tuple[str, str, str], relation: str = "") -> None:
    """Give vectors an operator, from the IRBuilder methods for float, signed and unsigned."""

    def result(left: Any, right: Any) -> Any:
        vector = _common(left, right)
        return VectorType(types.boolean, vector.width) if vector and relation else vector

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector: Any = _common(*signature.args)
        operands = [
            _as_vector(context, builder, value, given, vector)
            for value, given in zip(arguments, signature.args, strict=True)
        ]
        is_float = isinstance(vector.dtype, types.Float)
        method = methods[0 if is_float else 1 if getattr(vector.dtype, "signed", False) else 2]
        return getattr(builder, method)(*[relation] * bool(relation), *operands)

    for function in functions:
        type_callable(function)(lambda context: result)
        lower_builtin(function, VectorType, VectorType)(emit)
        lower_builtin(function, VectorType, types.Number)(emit)
        lower_builtin(function, types.Number, VectorType)(emit)


_define([operator.add, operator.iadd], ("fadd", "add", "add"))
_define([operator.sub, operator.isub], ("fsub", "sub", "sub"))
_define([operator.mul, operator.imul], ("fmul", "mul", "mul"))
_define([operator.truediv, operator.itruediv], ("fdiv", "", ""))
_define([operator.and_], ("", "and_", "and_"))
_define([operator.or_], ("", "or_", "or_"))
_define([operator.xor], ("", "xor", "xor"))
_define([operator.lshift], ("", "shl", "shl"))
_define([operator.rshift], ("", "ashr", "lshr"))
for _name, _relation in {"lt": "<", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define([getattr(operator, _name)], ("fcmp_ordered", "icmp_signed", "icmp_unsigned"), _relation)
