"""From a payload back to values."""

import numpy as np

from rcode.coders import binary
from rcode.errors import FormatError
from rcode.format import catalog, wire
from rcode.format.models.mixing import engine, recipe
from rcode.format.models.mixing.grid import FIRST_MARKER, NO_ROLES, arranged, grid_of
from rcode.format.models.mixing.header import Header, read_header


def decode(payload: memoryview, out: np.ndarray) -> None:
    _require(out.dtype.kind in "biu" and out.size)
    reader = wire.Reader(payload)
    header = read_header(reader)
    order = header.plan.order
    _require(not order or sorted(order) == list(range(out.squeeze().ndim)))
    _require(all(header.plan.periods))
    roles = NO_ROLES
    if header.roles:
        roles = np.empty(out.shape, np.uint8)
        catalog.decode(header.roles.model, memoryview(header.roles.payload), roles)
        _require(roles.max() < FIRST_MARKER + len(header.markers))

    # All arithmetic wraps around in the unsigned twin of the block's dtype.
    values, modulus = out.view(f"u{out.itemsize}"), 1 << 8 * out.itemsize
    _require(header.top < modulus)
    _decode_indexes(header, reader.rest(), roles, values)
    values += header.offset % modulus
    if header.markers:
        markers = np.array([0] * FIRST_MARKER + [m % modulus for m in header.markers], values.dtype)
        np.copyto(values, markers[roles], where=roles >= FIRST_MARKER)
    _require(out.dtype != bool or values.max() <= 1)


def _decode_indexes(header: Header, stream: memoryview, roles: np.ndarray, out: np.ndarray) -> None:
    plan = header.plan
    indexes = np.zeros(out.size, np.uint32)
    if header.top:
        program = recipe.load(plan.recipe, plan.amendment)
        flat_roles = arranged(roles, plan).ravel() if roles.size else roles
        grid = grid_of(out, plan, header.top)
        coder = binary.reader(stream)
        is_paid_for = out.size <= binary.most_work(coder)  # known before anything is compiled
        if not (is_paid_for and engine.run(program, grid, coder, indexes, flat_roles)):
            raise FormatError("the data is damaged: a block is too short for its values")
    target = arranged(out, plan)
    target[...] = indexes.reshape(target.shape)


def _require(condition: object) -> None:
    if not condition:
        raise FormatError("the data is damaged: a mixing block is inconsistent")
