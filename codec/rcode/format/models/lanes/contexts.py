"""Follows a recipe's nodes, fields and scales: from the past to each lane's context.

The recipe's planes lie one after another in a single buffer, each as long as the farthest tap
on it, and all move forward together. So every tap is a constant offset from one position.
"""

import ctypes
from typing import NamedTuple

import numpy as np

from rcode.errors import FormatError
from rcode.format.models.lanes.layout import CHUNK, LaneLayout
from rcode.format.models.lanes.recipe import MAX_LANES, VALUES, Curve, LaneRecipe, Tap
from rcode.kernels.jit import inline
from rcode.kernels.vector import Vector, convert, from_bits, full, load, load_as, store, view, where

WIDTH = 32  # lanes computed at a time; wide, to spread the cost of reading the recipe
MAX_HISTORY = 2**24  # entries in all planes together
MANTISSA_BITS = 23

ONE_BITS = 127 << MANTISSA_BITS  # the bits of float32(1)
_MAX_LOG = 32.0
_NODE = np.dtype(
    [(name, np.int32) for name in ("plane", "end", "times", "over", "curve")] + [("bias", "f4")]
)
_TERM = np.dtype([("at", np.int32), ("weight", np.float32)])
_FIELD = np.dtype([("at", np.int32), ("bits", np.int32)])
_SCALE = np.dtype([(name, np.int32) for name in ("at", "shift", "lowest", "bins")])
_NO_RATIO = -1


class Program(NamedTuple):
    """A recipe with its taps resolved to offsets in `history`."""

    history: np.ndarray  # float32, but for the plane of flags
    kept: int  # entries that the planes span
    values: int  # where the present value goes
    flags: int  # where each lane's last 32 flags go, the newest in the lowest bit
    level: int  # where the prediction is
    nodes: np.ndarray
    terms: np.ndarray
    fields: np.ndarray
    scales: np.ndarray
    probes: np.ndarray  # taps that a survey records
    void: int  # the context of a lane that has no value at this step


def assemble(recipe: LaneRecipe, layout: LaneLayout, probes: tuple[Tap, ...] = ()) -> Program:
    flags = len(recipe.nodes) + 1
    reach = [layout.lanes] * (flags + 1)

    def resolve(tap: Tap, reader: int) -> tuple[int, int]:
        distance = layout.distance(tap.up, tap.left)
        computed = distance == 0 and VALUES < tap.plane < reader
        if not (computed or (distance >= layout.lanes and tap.plane < max(flags, reader))):
            raise FormatError("the data is damaged: a recipe uses a value before it is known")
        reach[tap.plane] = max(reach[tap.plane], distance)
        return tap.plane, distance

    nodes = list(enumerate(recipe.nodes, 1))
    terms = [(resolve(tap, plane), weight) for plane, node in nodes for tap, weight in node.terms]
    fields = [(resolve(Tap(flags, up, left), flags + 1), bits) for up, left, bits in recipe.fields]
    probed = [resolve(tap, flags) for tap in probes]

    present, kept = [], 0
    for distance in reach:
        present.append(kept + -(-distance // WIDTH) * WIDTH)
        kept = present[-1] + MAX_LANES
    if kept > MAX_HISTORY:
        raise FormatError("the data is damaged: a recipe looks too far back")

    rows, end = [], 0
    for plane, node in nodes:
        end += len(node.terms)
        ratio = [present[resolve(Tap(factor), plane)[0]] for factor in node.ratio]
        rows.append((present[plane], end, *(ratio or [_NO_RATIO] * 2), node.curve, node.bias))
    scales = [
        (present[plane], MANTISSA_BITS - fineness, lowest, bins)
        for plane, fineness, lowest, bins in recipe.scales
    ]
    # Room to move before the planes must slide back to the start.
    room = min(kept + 2 * CHUNK * layout.lanes, (layout.steps + CHUNK) * layout.lanes)
    return Program(
        aligned_zeros(kept + room).view(np.float32),
        kept,
        present[VALUES],
        present[flags],
        present[recipe.tokens.level if recipe.tokens else VALUES],
        np.array(rows, _NODE),
        np.array([(present[plane] - back, weight) for (plane, back), weight in terms], _TERM),
        np.array([(present[plane] - back, bits) for (plane, back), bits in fields], _FIELD),
        np.array(scales, _SCALE),
        np.array([present[plane] - back for plane, back in probed], np.int32),
        recipe.contexts,
    )


def aligned_zeros(size: int) -> np.ndarray:
    """int32 zeros that start on a cache line, so that no whole vector straddles two."""
    zeros = np.zeros(size + 16, np.int32)
    skipped = -ctypes.addressof(ctypes.c_char.from_buffer(zeros.data)) % 64 // 4
    return zeros[skipped : skipped + size]


@inline
def make_room(program: Program, position: int, lanes: int) -> int:
    """The position at which the planes have room for a chunk of steps."""
    if position + program.kept + CHUNK * lanes <= program.history.size:
        return position
    for entry in range(0, program.kept, WIDTH):
        store(program.history, entry, load(program.history, position + entry, WIDTH))
    return 0


@inline
def clip(value: Vector, lowest: float, highest: float) -> Vector:
    """np.clip, except that NaN gives `lowest`: its bits differ between CPUs."""
    value = where(value > lowest, value, lowest)
    return where(value < highest, value, highest)


@inline
def _bend(value: Vector, curve: int) -> Vector:
    if curve == Curve.ABSOLUTE.value:
        return view(view(value, np.int32) & 0x7FFFFFFF, np.float32)
    if curve == Curve.LOG_OF_ONE_PLUS.value:
        bits = view(where(value > 0, value, 0) + 1, np.int32)
        return convert(bits - ONE_BITS, np.float32) * (1 / (1 << MANTISSA_BITS))
    bits = convert(clip(value, 0.0, _MAX_LOG) * (1 << MANTISSA_BITS), np.int32)
    return view(bits + ONE_BITS, np.float32) - 1


@inline
def estimate(program: Program, position: int) -> None:
    """Compute every node for WIDTH lanes."""
    history, term = program.history, np.uint32(0)
    for node in program.nodes:
        value = full(WIDTH, node.bias)
        while term < np.uint32(node.end):
            tap = program.terms[term]
            value += load(history, position + tap.at, WIDTH) * tap.weight
            term = np.uint32(term + 1)
        if node.times != _NO_RATIO:
            value *= load(history, position + node.times, WIDTH)
            value /= load(history, position + node.over, WIDTH)
        if node.curve != Curve.NONE.value:
            value = _bend(value, node.curve)
        store(history, position + node.plane, value)


@inline
def bin_of(value: Vector, shift: int, lowest: int, bins: int) -> Vector:
    step = view(where(value > 0, value, 0), np.int32) >> shift
    return clip(step - lowest, 0, bins - 1)


@inline
def classify(program: Program, position: int, active: int) -> Vector:
    """The contexts of WIDTH lanes; `active` has a bit for each."""
    history, context = program.history, full(WIDTH, np.int32(0))
    for field in program.fields:
        flags = load_as(history, position + field.at, np.int32, WIDTH)
        context = (context << field.bits) | (flags & (1 << field.bits) - 1)
    for scale in program.scales:
        value = load(history, position + scale.at, WIDTH)
        context = context * scale.bins + bin_of(value, scale.shift, scale.lowest, scale.bins)
    if ~active & (1 << WIDTH) - 1:
        context = where(from_bits(active, WIDTH), context, program.void)
    return context
