"""Runs the engine over a block, in either direction."""

import numpy as np

from rcode.coders import binary
from rcode.errors import FormatError
from rcode.format import catalog, wire
from rcode.format.models.mixing import engine, recipe
from rcode.format.models.mixing.grid import FIRST_MARKER, NO_ROLES, arranged, grid_of
from rcode.format.models.mixing.header import MixingHeader, read_header


def encode(header: MixingHeader, indexes: np.ndarray, roles: np.ndarray) -> tuple[bytes, float]:
    """The coded decisions, and their length under the model in bits."""
    if not header.top:
        return b"", 0.0
    capacity = 2 * indexes.nbytes + 64
    while True:
        coder = binary.writer(capacity)
        flat = arranged(indexes, header.plan).astype(np.uint32, order="C").reshape(-1)
        if _run(header, indexes, coder, flat, roles):
            return binary.finish(coder), binary.model_bits(coder)
        capacity *= 4


def _run(
    header: MixingHeader,
    block: np.ndarray,
    coder: binary.BinaryCoder,
    flat: np.ndarray,
    roles: np.ndarray,
) -> bool:
    plan = header.plan
    program, grid = recipe.load(plan.recipe, plan.amendment), grid_of(block, plan, header.top)
    flat_roles = arranged(roles, plan).ravel() if roles.size else roles
    return engine.run(program, grid, coder, flat, flat_roles)


def decode(payload: memoryview, out: np.ndarray) -> tuple[float, int]:
    """Fill `out`. Return the length of the decisions in bits: -log2 q, and as coded."""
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
    values, modulus = out.view(f"u{out.itemsize}"), 1 << (8 * out.itemsize)
    _require(header.top < modulus)
    stream = reader.rest()
    model_bits = _decode_indexes(header, stream, roles, values)
    values += header.offset % modulus
    if header.markers:
        markers = np.array([0] * FIRST_MARKER + [m % modulus for m in header.markers], values.dtype)
        np.copyto(values, markers[roles], where=roles >= FIRST_MARKER)
    _require(out.dtype != bool or values.max() <= 1)
    return model_bits, 8 * len(stream)


def _decode_indexes(
    header: MixingHeader, stream: memoryview, roles: np.ndarray, out: np.ndarray
) -> float:
    indexes, coder = np.zeros(out.size, np.uint32), binary.reader(stream)
    if header.top:
        is_paid_for = out.size <= binary.most_work(coder)  # known before anything is compiled
        if not (is_paid_for and _run(header, out, coder, indexes, roles)):
            raise FormatError("the data is damaged: a block is too short for its values")
    target = arranged(out, header.plan)
    target[...] = indexes.reshape(target.shape)
    return binary.model_bits(coder)


def _require(condition: object) -> None:
    if not condition:
        raise FormatError("the data is damaged: a mixing block is inconsistent")
