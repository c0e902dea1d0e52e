"""From values to a payload: take out their structure, choose a plan, and run the engine."""

from typing import NamedTuple

import numpy as np

from rcode.coders import binary
from rcode.format.catalog import Coded, Model
from rcode.format.models.mixing import engine, recipe, search, structure
from rcode.format.models.mixing.grid import (
    CODED,
    FIRST_MARKER,
    MIRRORED,
    NO_ROLES,
    arranged,
    grid_of,
)
from rcode.format.models.mixing.header import MAX_TOP, Header, Plan, write_header
from rcode.format.transforms import differences, palette, scaled

_BYTE_TOP = 255
_TRIAL_SIZE = 1 << 13  # values by which differences and palettes are judged


class _Block(NamedTuple):
    """What the engine is given."""

    indexes: np.ndarray
    top: int
    roles: np.ndarray = NO_ROLES

    def run(self, plan: Plan) -> binary.Coder:
        program = recipe.load(plan.recipe, plan.amendment)
        grid = grid_of(self.indexes, plan, self.top)
        roles = arranged(self.roles, plan).ravel() if self.roles.size else self.roles
        capacity = 2 * self.indexes.nbytes + 64
        while True:
            coder = binary.writer(capacity)
            flat = arranged(self.indexes, plan).astype(np.uint32, order="C").reshape(-1)
            if engine.run(program, grid, coder, flat, roles):
                return coder
            capacity *= 4

    def cost(self, plan: Plan, box: search.Box) -> float:
        """The bytes that the whole would take, to judge by a part, which has no symmetry."""
        roles = self.roles
        if roles.size:
            roles = np.where(roles[box] == MIRRORED, CODED, roles[box]).astype(np.uint8)
        part = _Block(self.indexes[box], self.top, roles)
        scale = self.indexes.size / part.indexes.size
        return binary.model_bits(part.run(plan)) / 8 * scale + len(write_header(Header(plan, 0)))

    def best_plan(self, plans: list[Plan]) -> Plan:
        return search.best_plan(plans, self.indexes, self.cost) if self.top else Plan("empty")


class Encoder:
    """Codes blocks, and keeps the lengths of all the decisions in them and in their parts."""

    def __init__(self) -> None:
        self.model_bits = 0.0
        self.coded_bits = 0

    def plain_bytes(self, data: np.ndarray) -> Coded:
        block = _Block(data, _BYTE_TOP)
        return self._write(block, Header(block.best_plan(search.plans_for_bytes(data)), _BYTE_TOP))

    def numbers(self, values: np.ndarray) -> Coded:
        values = np.atleast_1d(values.squeeze())
        if values.dtype != bool and structure.suits_differences(values):
            sample = values[search.sample_box(values, _TRIAL_SIZE)]
            trial = differences.write(sample, Encoder()._on_lattice)
            if len(trial.payload) < len(Encoder()._on_lattice(sample).payload):
                return differences.write(values, self._on_lattice)
        return self._on_lattice(values)

    def _on_lattice(self, values: np.ndarray) -> Coded:
        """Code values as the multiples or the ranks that they are, if that pays."""
        if values.dtype == bool:
            return self._mixed(values)
        found = structure.survey(values)
        if found.step > 1:
            least = min((found.least, *found.markers))
            if (max((found.greatest, *found.markers)) - least) // found.step <= MAX_TOP:
                return scaled.encode_multiples(values, least, found.step, self._on_lattice)
        if found.entries is not None and _palette_pays(values, found.entries):
            return palette.encode(values, found.entries, self._mixed)
        return self._mixed(values, found)

    def _mixed(self, values: np.ndarray, found: structure.Survey | None = None) -> Coded:
        if values.dtype == bool:
            values = values.astype(np.uint8)
        least, greatest, markers, commonest, *_ = found or structure.survey(values)
        if greatest - least > MAX_TOP:
            return scaled.encode_halves(values, self._mixed)
        roles = structure.roles_of(values, markers, commonest)
        indexes = scaled.above(values, least)
        if markers:
            indexes[roles >= FIRST_MARKER] = 0

        block = _Block(indexes, greatest - least, roles)
        plans = search.plans_for(indexes, block.top)
        if (roles == MIRRORED).any():
            plans = [plan for plan in plans if not plan.order and not plan.periods]
        header = Header(block.best_plan(plans), block.top, least, markers)
        if roles.size:
            layer = _Block(roles, int(roles.max()))
            header = header._replace(roles=self._write(layer, Header(Plan("mask"), layer.top)))
        return self._write(block, header)

    def _write(self, block: _Block, header: Header) -> Coded:
        stream = b""
        if block.top:
            coder = block.run(header.plan)
            stream = binary.finish(coder)
            self.model_bits += binary.model_bits(coder)
            self.coded_bits += 8 * len(stream)
        return Coded(Model.MIXING, write_header(header) + stream)


def _palette_pays(values: np.ndarray, distinct: np.ndarray) -> bool:
    sample = values[search.sample_box(values, _TRIAL_SIZE)]
    plain, ranks, entries = (
        len(Encoder()._mixed(part).payload)
        for part in (sample, distinct.searchsorted(sample), np.diff(distinct))
    )
    return (plain - ranks) * values.size > entries * sample.size
