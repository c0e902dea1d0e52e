"""Octets: eight float32 or uint32 numbers in one vector register, with NumPy's operators.

Every operation rounds each lane as IEEE 754 does, so results are the same on every CPU.
Scalars stand for eight copies of themselves. Arrays are flat and indexed by element.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Octet = Any
LANES = 8
RECORD = 4  # float32 fields in one record of `load_records`

_INT32 = ir.IntType(32)


def whole(count: int) -> int:
    """`count` rounded up to whole octets."""
    return count + -count % LANES


class _OctetType(types.Type):
    def __init__(self, element: types.Type, lane: ir.Type) -> None:
        self.element, self.vector = element, ir.VectorType(lane, LANES)
        super().__init__(f"octet({element})")


@register_model(_OctetType)
class _OctetModel(models.PrimitiveModel):
    def __init__(self, manager: Any, octet: _OctetType) -> None:
        super().__init__(manager, octet, octet.vector)


_FLOATS = _OctetType(types.float32, ir.FloatType())
_WORDS = _OctetType(types.uint32, _INT32)
_FLAGS = _OctetType(types.boolean, ir.IntType(1))


def _shuffle(builder: Any, left: Any, right: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(left, right, ir.VectorType(_INT32, len(lanes))(lanes))


def _widen(context: Any, builder: Any, value: Any, given: Any, octet: _OctetType) -> Any:
    if given == octet:
        return value
    scalar = context.cast(builder, value, given, octet.element)
    first = builder.insert_element(octet.vector(ir.Undefined), scalar, _INT32(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _octet_among(*given: Any) -> Any:
    return next((one for one in given if isinstance(one, _OctetType)), None)


def _define(function: Any, floats: Any, words: Any, result: Any = None) -> None:
    """Give `function` of two operands a meaning on octets, by the IR that it emits."""
    emitters = {_FLOATS: floats, _WORDS: words}

    @type_callable(function)
    def _type(_: Any) -> Any:
        return lambda left, right: (octet := _octet_among(left, right)) and (result or octet)

    @lower_builtin(function, _OctetType, _OctetType)
    @lower_builtin(function, _OctetType, types.Number)
    @lower_builtin(function, types.Number, _OctetType)
    def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        octet = _octet_among(*signature.args)
        pairs = zip(arguments, signature.args, strict=True)
        return emitters[octet](builder, *(_widen(context, builder, *one, octet) for one in pairs))


def _comparisons(sign: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return (
        lambda builder, left, right: builder.fcmp_ordered(sign, left, right),
        lambda builder, left, right: builder.icmp_unsigned(sign, left, right),
    )


_IR = ir.IRBuilder
_define(operator.add, _IR.fadd, _IR.add)
_define(operator.sub, _IR.fsub, _IR.sub)
_define(operator.mul, _IR.fmul, _IR.mul)
_define(operator.truediv, _IR.fdiv, None)
_define(operator.and_, None, _IR.and_)
_define(operator.or_, None, _IR.or_)
_define(operator.xor, None, _IR.xor)
_define(operator.lshift, None, _IR.shl)
_define(operator.rshift, None, _IR.lshr)
_define(operator.lt, *_comparisons("<"), result=_FLAGS)
_define(operator.gt, *_comparisons(">"), result=_FLAGS)
_define(operator.eq, *_comparisons("=="), result=_FLAGS)


@intrinsic
def where(_: Any, flags: Any, chosen: Any, other: Any) -> Any:
    octet = _octet_among(chosen, other) or _WORDS

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments[1:], signature.args[1:], strict=True)
        return builder.select(arguments[0], *(_widen(context, builder, *p, octet) for p in pairs))

    return octet(flags, chosen, other), emit


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """Eight copies of a number."""
    octet = _FLOATS if isinstance(scalar, types.Float) else _WORDS
    return octet(scalar), lambda context, builder, _, given: _widen(
        context, builder, given[0], scalar, octet
    )


@intrinsic
def recast(_: Any, octet: Any) -> Any:
    """The bits of floats as words, or of words as floats."""
    other = _WORDS if octet == _FLOATS else _FLOATS
    return other(octet), lambda _, builder, __, given: builder.bitcast(given[0], other.vector)


@intrinsic
def to_floats(_: Any, words: Any) -> Any:
    """Words, read as signed, rounded to floats."""
    return _FLOATS(words), lambda _, builder, __, given: builder.sitofp(given[0], _FLOATS.vector)


@intrinsic
def to_words(_: Any, floats: Any) -> Any:
    """Floats in [0, 2^31), rounded down."""
    return _WORDS(floats), lambda _, builder, __, given: builder.fptosi(given[0], _WORDS.vector)


@intrinsic
def every(_: Any, flags: Any) -> Any:
    byte = ir.IntType(LANES)
    return types.boolean(flags), lambda _, builder, __, given: builder.icmp_unsigned(
        "==", builder.bitcast(given[0], byte), byte(-1)
    )


@intrinsic
def sqrt(_: Any, floats: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(_FLOATS.vector, [_FLOATS.vector])
        root = cgutils.get_or_insert_function(builder.module, shape, f"llvm.sqrt.v{LANES}f32")
        return builder.call(root, arguments)

    return _FLOATS(floats), emit


@intrinsic
def lane(_: Any, octet: Any, index: Any) -> Any:
    return octet.element(octet, index), lambda _, builder, __, given: builder.extract_element(
        *given
    )


@intrinsic
def total(_: Any, floats: Any) -> Any:
    """The sum of the lanes: the upper half is added to the lower, three times over."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for half in (4, 2, 1):
            lower = _shuffle(builder, sums, sums, range(half))
            sums = builder.fadd(lower, _shuffle(builder, sums, sums, range(half, 2 * half)))
        return builder.extract_element(sums, _INT32(0))

    return types.float32(floats), emit


def _pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any, to: Any) -> Any:
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(getattr(to, "count", 1) - 1))):
            cgutils.do_boundscheck(context, builder, end, view.nitems)
    return builder.bitcast(builder.gep(view.data, [index]), to.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    octet = _FLOATS if array.dtype == types.float32 else _WORDS

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *arguments, octet.vector), align=4)

    return octet(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, octet: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, array, *arguments[:2], octet.vector)
        builder.store(arguments[2], pointer, align=4)

    return types.none(array, types.intp, octet), emit


def _pointers(context: Any, builder: Any, kind: Any, array: Any, starts: Any, to: Any) -> list[Any]:
    lanes = (builder.extract_element(starts, _INT32(index)) for index in range(LANES))
    indexes = (builder.zext(start, cgutils.intp_t) for start in lanes)
    return [_pointer(context, builder, kind, array, index, to) for index in indexes]


@intrinsic
def gather(_: Any, array: Any, indexes: Any) -> Any:
    """`array[indexes]`."""
    octet = _FLOATS if array.dtype == types.float32 else _WORDS

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        gathered = octet.vector(ir.Undefined)
        pointers = _pointers(context, builder, array, *arguments, octet.vector.element)
        for index, pointer in enumerate(pointers):
            gathered = builder.insert_element(gathered, builder.load(pointer), _INT32(index))
        return gathered

    return octet(array, indexes), emit


def _record_pointers(context: Any, builder: Any, kind: Any, table: Any, rows: Any) -> list[Any]:
    starts = builder.mul(rows, _WORDS.vector([RECORD] * LANES))
    return _pointers(context, builder, kind, table, starts, ir.VectorType(ir.FloatType(), RECORD))


def _transpose(builder: Any, rows: list[Any]) -> list[Any]:
    """Transpose the two 4 x 4 matrices that the halves of four octets make."""
    weaves = ([0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15])
    for _ in range(2):
        rows = [_shuffle(builder, rows[i], rows[i + 2], weave) for i in (0, 1) for weave in weaves]
    return rows


@intrinsic
def load_records(_: Any, table: Any, rows: Any) -> Any:
    """Eight records of a float32 table, as one octet for each of their four fields."""
    fields = types.UniTuple(_FLOATS, RECORD)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = _record_pointers(context, builder, table, *arguments)
        records = [builder.load(pointer, align=4) for pointer in pointers]
        pairs = [_shuffle(builder, *records[i::RECORD], range(LANES)) for i in range(RECORD)]
        return context.make_tuple(builder, fields, _transpose(builder, pairs))

    return fields(table, rows), emit


@intrinsic
def store_records(_: Any, table: Any, rows: Any, fields: Any) -> Any:
    """Undo `load_records`. Where two lanes name one row, the later lane wins."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pairs = _transpose(builder, cgutils.unpack_tuple(builder, arguments[2]))
        for index, pointer in enumerate(_record_pointers(context, builder, table, *arguments[:2])):
            half, pair = divmod(index, RECORD)
            lanes = range(half * RECORD, (half + 1) * RECORD)
            builder.store(_shuffle(builder, pairs[pair], pairs[pair], lanes), pointer, align=4)

    return types.none(table, rows, fields), emit
