"""From values to a payload: take out their structure, choose a plan, and run the engine."""

from typing import NamedTuple

import numpy as np

from rcode.encoder.mixing import search, structure
from rcode.format.catalog import Coded
from rcode.format.models import mixing
from rcode.format.models.mixing.grid import CODED, FIRST_MARKER, MIRRORED, NO_ROLES
from rcode.format.models.mixing.header import MAX_TOP, MixingHeader, MixingPlan, write_header
from rcode.format.transforms import differences, palette, scaled

_BYTE_TOP = 255
_TRIAL_SIZE = 1 << 13  # values by which differences and palettes are judged


def encode(values: np.ndarray) -> Coded:
    """Code booleans or integers, perhaps as a palette, multiples or differences of mixed parts."""
    return _MixingSearch().numbers(values)


def encode_bytes(data: np.ndarray) -> Coded:
    return _MixingSearch().plain_bytes(data)


def measure(values: np.ndarray) -> tuple[float, int]:
    """The model's length, -log2 q, and the coder's, in bits and without the headers."""
    measuring = _MixingSearch()
    measuring.numbers(values)
    model_bits, coded_bits = zip(*measuring.lengths, strict=True)
    return sum(model_bits), sum(coded_bits)


class _Indexes(NamedTuple):
    """What the engine is given."""

    indexes: np.ndarray
    top: int
    roles: np.ndarray = NO_ROLES

    def cost(self, plan: MixingPlan, box: search.Box) -> float:
        """The bytes that the whole would take, to judge by a part, which has no symmetry."""
        roles = self.roles
        if roles.size:
            roles = np.where(roles[box] == MIRRORED, CODED, roles[box]).astype(np.uint8)
        part, lengths = self.indexes[box], mixing.Lengths()
        mixing.write(MixingHeader(plan, self.top), part, roles, lengths)
        scale = self.indexes.size / part.size
        return lengths[0][0] / 8 * scale + len(write_header(MixingHeader(plan, 0)))

    def best_plan(self, plans: list[MixingPlan]) -> MixingPlan:
        return search.best_plan(plans, self.indexes, self.cost) if self.top else MixingPlan("empty")


class _MixingSearch:
    """Codes blocks, and keeps the lengths of all the decisions in them and in their parts."""

    def __init__(self) -> None:
        self.lengths: mixing.Lengths = []

    def plain_bytes(self, data: np.ndarray) -> Coded:
        block = _Indexes(data, _BYTE_TOP)
        return self._write(
            block, MixingHeader(block.best_plan(search.plans_for_bytes(data)), _BYTE_TOP)
        )

    def numbers(self, values: np.ndarray) -> Coded:
        values = np.atleast_1d(values.squeeze())
        if values.dtype != bool and structure.suits_differences(values):
            sample = values[search.sample_box(values, _TRIAL_SIZE)]
            trial = differences.write(sample, _MixingSearch()._on_lattice)
            if len(trial.payload) < len(_MixingSearch()._on_lattice(sample).payload):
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
                return scaled.write(least, found.step, values, self._on_lattice)
        if found.entries is not None and _palette_pays(values, found.entries):
            return palette.write(found.entries, values, self._mixed)
        return self._mixed(values, found)

    def _mixed(self, values: np.ndarray, found: structure.Census | None = None) -> Coded:
        if values.dtype == bool:
            values = values.astype(np.uint8)
        least, greatest, markers, commonest, *_ = found or structure.survey(values)
        if greatest - least > MAX_TOP:
            return scaled.write_halves(values, self._mixed)
        roles = structure.roles_of(values, markers, commonest)
        indexes = scaled.above(values, least)
        if markers:
            indexes[roles >= FIRST_MARKER] = 0

        block = _Indexes(indexes, greatest - least, roles)
        plans = search.plans_for(indexes, block.top)
        if (roles == MIRRORED).any():
            plans = [plan for plan in plans if not plan.order and not plan.periods]
        header = MixingHeader(block.best_plan(plans), block.top, least, markers)
        if roles.size:
            layer = _Indexes(roles, int(roles.max()))
            header = header._replace(
                roles=self._write(layer, MixingHeader(MixingPlan("mask"), layer.top))
            )
        return self._write(block, header)

    def _write(self, block: _Indexes, header: MixingHeader) -> Coded:
        return mixing.write(header, block.indexes, block.roles, self.lengths)


def _palette_pays(values: np.ndarray, distinct: np.ndarray) -> bool:
    sample = values[search.sample_box(values, _TRIAL_SIZE)]
    plain, ranks, entries = (
        len(_MixingSearch()._mixed(part).payload)
        for part in (sample, distinct.searchsorted(sample), np.diff(distinct))
    )
    return (plain - ranks) * values.size > entries * sample.size
