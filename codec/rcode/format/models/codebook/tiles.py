"""Moves values between the block's rows and the lanes' steps, a tile at a time."""

import numpy as np

from rcode.format.models.codebook.plan import MAX_LANES
from rcode.format.models.codebook.wavefront import end_step, first_step
from rcode.format.models.codebook.workspace import AHEAD, ROW, ROW_END, Workspace
from rcode.kernels.jit import helper, inline
from rcode.kernels.vector import is_read_only, load, load_scalar_as, prefetch, store, transpose
from rcode.kernels.vector.integers import load_widened, store_narrowed
from rcode.kernels.vector.shuffles import NATIVE

_CHUNK = 32  # values that are copied at once; a tile has a multiple for each lane
_LINE_BYTES = 64


@inline
def fetch_ahead(space: Workspace, step: int, memory: np.ndarray, itemsize: int) -> None:
    """No CPU follows 64 streams by itself, so each step asks for one lane's next run."""
    at = load_scalar_as(space.work, AHEAD + (step & (MAX_LANES - 1)), np.int32) * itemsize
    prefetch(memory, at + _LINE_BYTES)
    prefetch(memory, at + 2 * _LINE_BYTES - 1)
    if itemsize > 2:
        prefetch(memory, at + 3 * _LINE_BYTES)
        prefetch(memory, at + 4 * _LINE_BYTES - 1)


@inline
def _next_run(space: Workspace, lane: int, step: int) -> tuple[int, int, int, bool]:
    """Where a lane's row lies in the tile and in the block, its length, and whether it ends."""
    front, work = space.front, space.work
    row = load_scalar_as(work, ROW + lane, np.int32)
    if row >= front.rows:
        return 0, 0, 0, False
    first, end = first_step(front, row), end_step(front, row)
    begin, stop = max(first, step), min(end, step + space.tile_steps)
    at, count = (
        (row * front.width + begin - first) * front.channels,
        (stop - begin) * front.channels,
    )
    store(work, ROW + lane, np.int32(row + front.lanes * (end == stop)))
    store(work, ROW_END + lane, np.int32(end * (count > 0)))
    store(work, AHEAD + lane, np.int32(at + count))
    return (begin - step) * front.channels, at, count, end == stop


@inline
def _copy(work: np.ndarray, start: int, memory: np.ndarray, at: int, count: int, kind: int) -> None:
    """From the block if it is read-only, and else to it."""
    if count >= _CHUNK:
        for chunk in range(0, count, _CHUNK):
            done = min(chunk, count - _CHUNK)
            if is_read_only(memory):
                store(work, start + done, load_widened(memory, at + done, kind, _CHUNK))
            else:
                store_narrowed(memory, at + done, kind, load(work, start + done, _CHUNK))
    else:
        done = 0
        while done < count:
            if is_read_only(memory):
                store(work, start + done, load_widened(memory, at + done, kind, 1))
            else:
                store_narrowed(memory, at + done, kind, load(work, start + done, 1))
            done += 1


@helper
def move(space: Workspace, step: int, memory: np.ndarray, kind: int) -> None:
    """Fill the tile that starts at `step` from a read-only block's bytes, or write it to them.

    `kind` is the item size, negated for signed values.
    """
    work, lanes, length = space.work, space.front.lanes, space.tile_steps * space.front.channels
    runs = space.tile + length * MAX_LANES
    for group in range(0, lanes, NATIVE):
        if not is_read_only(memory):
            for done in range(0, length, NATIVE):
                square = (work, space.tile + done * MAX_LANES + group)
                transpose(square, MAX_LANES, (work, runs + done), length, NATIVE)
        for lane in range(group, min(group + NATIVE, lanes)):
            run = runs + (lane - group) * length
            if load_scalar_as(work, ROW_END + lane, np.int32) > step + space.tile_steps:
                at = np.int64(load_scalar_as(work, AHEAD + lane, np.int32))
                store(work, AHEAD + lane, np.int32(at + length))
                _copy(work, run, memory, at, length, kind)
                continue
            ends = True
            while ends:
                start, at, count, ends = _next_run(space, lane, step)
                _copy(work, run + start, memory, at, count, kind)
        if is_read_only(memory):
            for done in range(0, length, NATIVE):
                square = (work, space.tile + done * MAX_LANES + group)
                transpose((work, runs + done), length, square, MAX_LANES, NATIVE)
