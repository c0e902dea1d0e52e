"""A block in another shape: axes merged or exchanged, or a series cut into its periods."""

import math
from typing import NamedTuple

import numpy as np

from rcode.errors import FormatError
from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model

MAX_ROW_AXES = 7

_SHORT = 8  # NumPy's copy is slow where its inner loop is no longer
_PIECE, _LEAST_PIECE = 2**15, 64


class Reshaping(NamedTuple):
    row_shape: tuple[int, ...]  # of the part, which has as many rows as the block needs
    # The block's last three axes, of which the first two are exchanged; or nothing.
    exchanged: tuple[int, ...] = ()


def arranged(plan: Reshaping, values: np.ndarray) -> np.ndarray:
    flat, width = values.reshape(-1), math.prod(plan.row_shape)
    if plan.exchanged:
        flat = np.empty_like(flat)
        exchange(values, flat, *plan.exchanged)
    if spare := -flat.size % width:
        flat = np.concatenate([flat, flat[flat.size - width :][:spare]])  # as the row above
    return flat.reshape(-1, *plan.row_shape)


def exchange(source: np.ndarray, target: np.ndarray, first: int, second: int, inner: int) -> None:
    """Copy, from the shape (-1, first, second, inner) to (-1, second, first, inner)."""
    source = source.reshape(-1, first, second, inner).swapaxes(1, 2)
    target = target.reshape(source.shape)
    if first > second:
        source, target = source.swapaxes(1, 2), target.swapaxes(1, 2)
    # Pieces of the longer axis stay in cache, which NumPy's own copy does not see to.
    short = min(first, second)
    step = max(_PIECE // (short * inner * len(source)), _LEAST_PIECE)
    for start in range(0, max(first, second), step):
        for part in range(short) if short <= _SHORT else [slice(None)]:
            target[:, start : start + step, part] = source[:, start : start + step, part]


def write(plan: Reshaping, values: np.ndarray, encode_part: Encode) -> Coded:
    head = wire.varint(
        2 * len(plan.row_shape) + bool(plan.exchanged), *plan.row_shape, *plan.exchanged
    )
    return Coded(Model.RESHAPED, head + encode_part(arranged(plan, values)).nested())


def _read_plan(reader: wire.Reader) -> Reshaping:
    axes, exchanges = divmod(reader.varint(2 * MAX_ROW_AXES + 1), 2)
    sides = tuple(reader.varint() for _ in range(axes + 3 * exchanges))
    return Reshaping(sides[:axes], sides[axes:])


def read(payload: memoryview, out: np.ndarray) -> None:
    reader = wire.Reader(payload)
    plan = _read_plan(reader)
    width, slab = math.prod(plan.row_shape), math.prod(plan.exchanged)
    if not 0 < width <= out.size or not slab or out.size % slab:
        raise FormatError("the data is damaged: a block's new shape does not fit it")
    if not plan.exchanged and not out.size % width:
        return catalog.decode_nested(reader, out.reshape(-1, *plan.row_shape))
    part = np.empty((-(-out.size // width), *plan.row_shape), out.dtype)
    catalog.decode_nested(reader, part)
    flat = part.reshape(-1)[: out.size]
    if plan.exchanged:
        first, second, inner = plan.exchanged
        exchange(flat, out, second, first, inner)
    else:
        out.reshape(-1)[:] = flat


def describe(payload: memoryview) -> str:
    reader = wire.Reader(payload)
    plan = _read_plan(reader)
    rows = f"rows of {'×'.join(map(str, plan.row_shape))}," if plan.row_shape else "series,"
    return f"{'transposed' if plan.exchanged else rows} {catalog.describe_nested(reader)}"
