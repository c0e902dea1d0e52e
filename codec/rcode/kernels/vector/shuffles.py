"""Shuffles that data decides, for vectors of 32-bit integers in any multiple of 16.

LLVM has no quick portable form of them, so this is the one place that names instruction sets.
Every target gives the same bits.
"""

import itertools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, registry

from rcode.kernels.vector.kind import INDEX, VectorType, as_vector, assemble, primitive, shuffle
from rcode.kernels.vector.memory import pointer_to

_FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()[2].split(",")
NATIVE = 16 if "+avx512f" in _FEATURES else 8  # the elements of a register
_WORD = ir.IntType(16)
_LONG = ir.IntType(64)
_REGISTER = ir.VectorType(INDEX, NATIVE)

# For each mask of eight lanes: the word that each lane takes, and the masked lanes last.
_MASKS = (np.arange(256)[:, None] >> np.arange(8)) & 1
_SPREAD, _TO_END = np.cumsum(_MASKS, axis=1) - _MASKS, np.argsort(_MASKS, kind="stable")


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    kind = ir.FunctionType(_REGISTER, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}")
    return builder.call(function, arguments)


def _registers(builder: Any, vector: Any) -> list[Any]:
    starts = range(0, vector.type.count, NATIVE)
    return [shuffle(builder, vector, vector, range(at, at + NATIVE)) for at in starts]


def _joined(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        order = range(2 * parts[0].type.count)
        parts = [
            shuffle(builder, parts[at], parts[at + 1], order) for at in range(0, len(parts), 2)
        ]
    return parts[0]


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(NATIVE)), _LONG)


def _permuted(builder: Any, values: Any, order: Any) -> Any:
    """values[order % 8]"""
    if "+avx2" in _FEATURES:
        return _call(builder, "avx2.permd", values, order)
    order = builder.and_(order, _REGISTER(7))
    picks = [builder.extract_element(order, INDEX(lane)) for lane in range(NATIVE)]
    return assemble(builder, [builder.extract_element(values, pick) for pick in picks])


def _by_table(context: Any, builder: Any, values: Any, orders: np.ndarray, mask: Any) -> Any:
    table = context.insert_const_bytes(builder.module, orders.astype(np.uint8).tobytes())
    row = ir.VectorType(ir.IntType(8), NATIVE)
    rows = builder.bitcast(table, row.as_pointer())
    order = builder.load(builder.gep(rows, [_bits(builder, mask)]), align=1)
    return _permuted(builder, values, builder.zext(order, _REGISTER))


def _masked(builder: Any, operation: str, values: Any, mask: Any) -> Any:
    return _call(builder, f"avx512.mask.{operation}.v16i32", values, _REGISTER(None), mask)


def _words_at(context: Any, builder: Any, array: Any, words: Any, at: Any) -> Any:
    place = types.void(array, types.int64)
    return pointer_to(context, builder, place, (words, at), ir.VectorType(_WORD, NATIVE))


@primitive
def refill(_: Any, words: Any, at: Any, states: Any) -> Any:
    """Shift the next uint16 into each state below 2¹⁶; return the states and the new `at`.

    It may read 16 words more than it takes.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        position, filled = arguments[1], []
        for state in _registers(builder, arguments[2]):
            is_low = builder.icmp_unsigned("==", builder.lshr(state, _REGISTER(16)), _REGISTER(0))
            pointer = _words_at(context, builder, words, arguments[0], position)
            fresh = builder.zext(builder.load(pointer, align=1), _REGISTER)
            if NATIVE == 16:
                fresh = _masked(builder, "expand", fresh, is_low)
            else:
                fresh = _by_table(context, builder, fresh, _SPREAD, is_low)
            raised = builder.or_(builder.shl(state, _REGISTER(16)), fresh)
            filled.append(builder.select(is_low, raised, state))
            position = builder.add(position, builder.ctpop(_bits(builder, is_low)))
        results = _joined(builder, filled), position
        return context.make_tuple(builder, signature.return_type, results)

    return types.Tuple((states, types.int64))(words, types.int64, states), emit


@primitive
def spill(_: Any, words: Any, at: Any, states: Any, excesses: Any) -> Any:
    """Undo `refill` for the states whose excess is not negative, writing in front of `at`.

    It may overwrite 16 words more than it gives.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        position, left = arguments[1], []
        pairs = zip(*(_registers(builder, vector) for vector in arguments[2:]), strict=True)
        for state, excess in reversed(list(pairs)):
            is_full = builder.icmp_signed(">=", excess, _REGISTER(0))
            count = builder.ctpop(_bits(builder, is_full))
            if NATIVE == 16:
                last = builder.trunc(builder.lshr(_LONG(0xFFFF0000), count), _WORD)
                packed = _masked(builder, "compress", state, is_full)
                packed = _masked(builder, "expand", packed, builder.bitcast(last, is_full.type))
            else:
                packed = _by_table(context, builder, state, _TO_END, is_full)
            start = builder.sub(position, _LONG(NATIVE))
            pointer = _words_at(context, builder, words, arguments[0], start)
            builder.store(builder.trunc(packed, ir.VectorType(_WORD, NATIVE)), pointer, align=1)
            left.append(builder.select(is_full, builder.lshr(state, _REGISTER(16)), state))
            position = builder.sub(position, count)
        results = _joined(builder, left[::-1]), position
        return context.make_tuple(builder, signature.return_type, results)

    return types.Tuple((states, types.int64))(words, types.int64, states, excesses), emit


@primitive
def look_up(_: Any, table: Any, indices: Any) -> Any:
    """table[indices % 32], for a table that is a vector."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, found = _registers(builder, arguments[0]), []
        for index in _registers(builder, arguments[1]):
            if NATIVE == 16:
                found.append(_call(builder, "avx512.vpermi2var.d.512", rows[0], index, rows[1]))
                continue
            picks = [_permuted(builder, row, index) for row in rows]
            for bit in (3, 4):
                sign = builder.shl(index, _REGISTER(31 - bit))
                is_set = builder.icmp_signed("<", sign, _REGISTER(0))
                pairs = zip(picks[1::2], picks[::2], strict=True)
                picks = [builder.select(is_set, *pair) for pair in pairs]
            found += picks
        return _joined(builder, found)

    return VectorType(table.dtype, indices.width)(table, indices), emit


@primitive
def load_floats(_: Any, array: Any, index: Any, width: Any) -> Any:
    """array[index : index + width].view(np.float32), for an array that starts on a cache line.

    It may read 16 entries more. A register as wide as a line straddles two unless it is aligned,
    and shifting whole lines is then quicker.
    """
    floats, count = VectorType(types.float32, width.literal_value), width.literal_value

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def load(at: Any, vector: Any) -> Any:
            pointer = pointer_to(context, builder, signature, (arguments[0], at), vector)
            return builder.load(pointer, align=1)

        wanted = context.get_value_type(floats)
        if NATIVE < 16:
            return load(arguments[1], wanted)
        result, shift = cgutils.alloca_once(builder, wanted), builder.and_(arguments[1], _LONG(15))
        with builder.if_else(builder.icmp_unsigned("==", shift, _LONG(0))) as (aligned, straddling):
            with aligned:
                builder.store(load(arguments[1], wanted), result)
            with straddling:
                first = builder.sub(arguments[1], shift)
                starts = (builder.add(first, _LONG(at)) for at in range(0, count + 1, NATIVE))
                lines = [load(start, _REGISTER) for start in starts]
                shifts = as_vector(
                    context, builder, shift, types.int64, VectorType(types.int32, 16)
                )
                order = builder.add(shifts, _REGISTER(list(range(NATIVE))))
                parts = [
                    _call(builder, "avx512.vpermi2var.d.512", low, order, high)
                    for low, high in itertools.pairwise(lines)
                ]
                builder.store(builder.bitcast(_joined(builder, parts), wanted), result)
        return builder.load(result)

    return floats(array, types.int64, width), emit
