"""From a payload back to values."""

import numpy as np

from rcode import wire
from rcode.coders import binary
from rcode.errors import FormatError
from rcode.models.mixing import engine, recipe
from rcode.models.mixing.grid import FIRST_MARKER, NO_ROLES, arranged, grid_of
from rcode.models.mixing.header import Header, Plan, read_header

_MAX_NESTING = 2  # a palette's gaps may have low bits


def decode(payload: wire.Bytes, out: np.ndarray, nesting: int = 0) -> None:
    _require(out.dtype.kind in "biu" and nesting <= _MAX_NESTING)
    reader = wire.Reader(payload)
    header = read_header(reader)
    plan = header.plan
    axes = arranged(out, Plan(plan.recipe)).ndim
    _require(not plan.order or sorted(plan.order) == list(range(axes)))
    _require(all(plan.periods))

    def nested(part: wire.Bytes, shape: tuple[int, ...], dtype: np.dtype | type) -> np.ndarray:
        array = np.empty(shape, dtype)
        decode(part, array, nesting + 1)
        return array

    # All arithmetic wraps around in the unsigned twin of the block's dtype.
    values = out.view(f"u{out.itemsize}")
    roles = nested(header.roles, out.shape, np.uint8) if header.roles else NO_ROLES
    _decode_indexes(header, reader.rest(), roles, values)
    if header.palette:
        _require(header.top < out.size and values.max() <= header.top)
        gaps = nested(header.palette, (header.top + 1,), values.dtype)
        values[...] = np.cumsum(gaps, dtype=values.dtype)[values]
    if header.low:
        values <<= header.low_bits
        values |= nested(header.low, out.shape, values.dtype)
    modulus = 1 << 8 * out.itemsize
    values *= header.lattice.step % modulus
    values += header.lattice.offset % modulus
    if header.markers:
        _require(roles.max() < FIRST_MARKER + len(header.markers))
        markers = np.array([0] * FIRST_MARKER + [m % modulus for m in header.markers], values.dtype)
        np.copyto(values, markers[roles], where=roles >= FIRST_MARKER)
    if header.origin is not None:
        np.cumsum(values, dtype=values.dtype, out=values.reshape(-1))
        values += header.origin % modulus
    _require(out.dtype != bool or values.max() <= 1)


def _decode_indexes(header: Header, stream: memoryview, roles: np.ndarray, out: np.ndarray) -> None:
    plan = header.plan
    indexes = np.zeros(out.size, np.uint32)
    if header.top:
        program = recipe.load(plan.recipe, plan.amendment)
        flat_roles = arranged(roles, plan).ravel() if roles.size else roles
        grid = grid_of(out, plan, header.top)
        _require(engine.run(program, grid, binary.reader(stream), indexes, flat_roles))
    target = arranged(out, plan)
    target[...] = indexes.reshape(target.shape)


def _require(condition: object) -> None:
    if not condition:
        raise FormatError("the data is damaged: a mixing block is inconsistent")
