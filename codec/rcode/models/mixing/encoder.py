"""From values to a payload: take out their structure, choose a plan, and run the engine."""

from typing import NamedTuple

import numpy as np

from rcode.coders import binary
from rcode.models.mixing import engine, recipe, search, structure
from rcode.models.mixing.grid import CODED, FIRST_MARKER, MIRRORED, NO_ROLES, arranged, grid_of
from rcode.models.mixing.header import VALUE_BITS, Header, Plan, write_header

_BYTE_TOP = 255
_TRIAL_SIZE = 1 << 13  # values by which differences and palettes are judged


class Written(NamedTuple):
    """A payload, and the lengths of the decisions in it and in those that it nests."""

    payload: bytes
    model_bits: float
    coded_bits: int


class _Block(NamedTuple):
    """What the engine is given."""

    indexes: np.ndarray
    top: int
    roles: np.ndarray = NO_ROLES

    def stream(self, plan: Plan) -> Written:
        if self.top == 0:
            return Written(b"", 0.0, 0)
        program = recipe.load(plan.recipe, plan.amendment)
        grid = grid_of(self.indexes, plan, self.top)
        roles = arranged(self.roles, plan).ravel() if self.roles.size else self.roles
        capacity = 2 * self.indexes.nbytes + 64
        while True:
            coder = binary.writer(capacity)
            flat = arranged(self.indexes, plan).astype(np.uint32, order="C").reshape(-1)
            if engine.run(program, grid, coder, flat, roles):
                payload = binary.finish(coder)
                return Written(payload, binary.model_bits(coder), 8 * len(payload))
            capacity *= 4

    def cost(self, plan: Plan, box: search.Box) -> float:
        """The bytes that the whole would take, to judge by a part, which has no symmetry."""
        roles = self.roles
        if roles.size:
            roles = np.where(roles[box] == MIRRORED, CODED, roles[box]).astype(np.uint8)
        part = _Block(self.indexes[box], self.top, roles)
        scale = self.indexes.size / part.indexes.size
        return part.stream(plan).model_bits / 8 * scale + len(write_header(Header(plan, 0)))

    def best_plan(self, plans: list[Plan]) -> Plan:
        return search.best_plan(plans, self.indexes, self.cost)

    def write(self, header: Header, *nested: Written) -> Written:
        parts = (self.stream(header.plan), *nested)
        return Written(
            write_header(header) + parts[0].payload,
            sum(part.model_bits for part in parts),
            sum(part.coded_bits for part in parts),
        )


_NOTHING = Written(b"", 0.0, 0)


def encode_bytes(data: np.ndarray) -> Written:
    block = _Block(data, _BYTE_TOP)
    return block.write(Header(block.best_plan(search.plans_for_bytes(data)), _BYTE_TOP))


def encode(values: np.ndarray) -> Written:
    values = np.atleast_1d(values.squeeze())
    if values.dtype == bool:
        return _encode(values.astype(np.uint8))
    if structure.suits_differences(values):
        sample = values[search.sample_box(values, _TRIAL_SIZE)]
        if _encode(structure.differences(sample)).model_bits < _encode(sample).model_bits:
            return _encode(structure.differences(values), origin=int(values.flat[0]))
    return _encode(values)


def _encode(values: np.ndarray, origin: int | None = None, outermost: bool = True) -> Written:
    """Only the outermost payload looks for markers, symmetry and palettes."""
    distinct, counts = structure.census(values)
    markers, roles = tuple[int, ...](), NO_ROLES
    if outermost:
        ordinary = structure.ordinary_range(distinct)
        markers = tuple(np.delete(distinct, ordinary).tolist())
        roles = structure.roles_of(values, markers, distinct[np.argmax(counts)])
        distinct, counts = distinct[ordinary], counts[ordinary]
    lattice = structure.lattice_of(distinct)
    indexes, used = structure.indexes_on(lattice, values), structure.indexes_on(lattice, distinct)
    if markers:
        indexes[roles >= FIRST_MARKER] = 0

    top = int(used[-1])
    low_bits = max(top.bit_length() - VALUE_BITS, 0)
    block = _Block(indexes >> low_bits if low_bits else indexes, top >> low_bits, roles)
    palette = low = _NOTHING
    if outermost and structure.suits_palette(used, counts):
        ranked = _Block(np.searchsorted(used, indexes).astype(np.uint32), len(used) - 1, roles)
        gaps = _encode(np.diff(used, prepend=used[:1]), outermost=False)
        if low_bits or _rough_cost(ranked) + len(gaps.payload) < _rough_cost(block):
            block, palette, low_bits = ranked, gaps, 0
    if low_bits:
        low = _encode(indexes & (1 << low_bits) - 1, outermost=False)

    plans = search.plans_for(block.indexes, block.top)
    if roles.size and (roles == MIRRORED).any():
        plans = [plan for plan in plans if not plan.order and not plan.periods]
    layer = _encode_roles(roles) if roles.size else _NOTHING
    header = Header(
        block.best_plan(plans),
        block.top,
        lattice,
        palette.payload,
        markers,
        layer.payload,
        low_bits,
        low.payload,
        origin,
    )
    return block.write(header, palette, layer, low)


def _rough_cost(block: _Block) -> float:
    box = search.sample_box(block.indexes, _TRIAL_SIZE)
    return min(block.cost(Plan(name), box) for name in ("count-series", "symbols"))


def _encode_roles(roles: np.ndarray) -> Written:
    top = int(roles.max())
    return _Block(roles, top).write(Header(Plan("mask"), top))
