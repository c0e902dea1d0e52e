"""Runs a rule for numbers along a sequence: to code it, to measure it or to forecast it."""

import copy
from typing import Any

import numpy as np

from rcode import exact
from rcode.coders import serial
from rcode.coders.serial import Coder
from rcode.coders.stream import Stream
from rcode.kernels import jit
from rcode.kernels.records import shared, shared_inline
from rcode.theory import cells, laws
from rcode.theory.cells import Cell
from rcode.theory.laws import Law
from rcode.theory.predictors import catalog  # noqa: F401  (the kernels depend on every rule)
from rcode.theory.predictors.base import NumberRule

# How many values came, their sum, and what rounding has lost of that sum.
Tally = tuple[float, float, float]

_TWO_TO_64 = float(1 << 64)
_FORECAST_FLOOR = 1 / (1 << 32)  # a forecast ends at a cell with less mass
_PIECES = 32  # into which a forecast cuts a wide cell
_SIDE_BINS = 1 << 12  # the most that a forecast lists on each side of the centre
_SPELLED_LENGTHS = 32  # the bit lengths that a forecast of a first value lists


@shared_inline
def _tallied(tally: Tally, x: float) -> Tally:
    """Kahan's summation: a plain sum past 2⁵³ would drift away from a narrow law."""
    seen, total, lost = tally
    gain = x + lost
    return seen + 1, total + gain, gain - ((total + gain) - total)


@jit.kernel
def _code(
    coder: Coder, buffer: np.ndarray, rule: Any, tally: Tally, values: np.ndarray
) -> tuple[Coder, Tally]:
    scratch = np.empty(laws.SCRATCH_SIZE)
    signed = rule.family.signed
    for index in range(len(values)):
        if serial.is_spent(coder, buffer):
            break
        seen, total, _ = tally
        if seen == 0 and rule.opens_spelled:
            coder, value = serial.code_integer(coder, buffer, signed, values[index])
        else:
            coder, value = cells.code_number(
                coder, buffer, rule, seen, total, values[index], scratch
            )
        values[index] = value
        tally = _tallied(tally, value if signed or value >= 0 else value + _TWO_TO_64)
    return coder, tally


@jit.kernel
def _measure(rule: Any, tally: Tally, values: np.ndarray, whole: bool) -> tuple[np.ndarray, Tally]:
    scratch = np.empty(laws.SCRATCH_SIZE)
    nats = np.empty(len(values))
    for index in range(len(values)):
        x, (seen, total, _) = values[index], tally
        nats[index] = 0.0
        if seen != 0 or not rule.opens_spelled:
            law = rule.law(seen, total, scratch)
            if not whole:
                nats[index] = -rule.log_density(law, x)
            elif law.first < law.last:
                nats[index] = -rule.family.log_mass(rule, law, x, scratch)
        tally = _tallied(tally, x)
    return nats, tally


@shared
def _list_from_zero(rule: Any, tally: Tally, edges: np.ndarray, masses: np.ndarray) -> int:
    """List small counts by the rule's ratio, if it has one, and return how many."""
    seen, total, _ = tally
    mass, parameter = rule.zero_mass(seen, total)
    before, count = 0.0, 0
    edges[0] = 0
    while mass > _FORECAST_FLOOR or (mass > 0 and before < 0.5):
        if count == cells.MAX_STEPS:  # a tail this long is better served by wide cells
            return 0
        edges[count + 1], masses[count] = count + 1, mass
        before += mass
        mass *= rule.mass_ratio(seen, parameter, float(count))
        count += 1
    return count


@shared
def _list_cell(
    rule: Any, law: Law, cell: Cell, edges: np.ndarray, masses: np.ndarray, fit: np.ndarray
) -> None:
    """Cut a cell into as many bins as `masses` holds."""
    edges[0], masses[0] = cell.first, cell.after - cell.before
    step = (cell.last - cell.first + 1) // len(masses)
    for piece in range(1, len(masses) + 1):
        edges[piece] = cell.first + piece * step if piece < len(masses) else cell.last + 1
        if cell.first < cell.last:
            above = laws.mass_below(rule, law, cell.first, cell.last, edges[piece], fit)
            below = laws.mass_below(rule, law, cell.first, cell.last, edges[piece - 1], fit)
            masses[piece - 1] = max(above - below, 0.0)


@jit.kernel
def _forecast(rule: Any, tally: Tally) -> tuple[np.ndarray, np.ndarray]:
    """The edges and masses of bins, listed outwards from the centre."""
    edges, masses = np.empty(2 * _SIDE_BINS + 1, np.int64), np.empty(2 * _SIDE_BINS)
    start, stop = 0, _list_from_zero(rule, tally, edges, masses)
    if not stop:
        scratch = np.empty(laws.SCRATCH_SIZE)
        law = rule.law(tally[0], tally[1], scratch)
        centre = max(law.first, min(laws.whole(law.centre), law.last))
        start = stop = _SIDE_BINS
        for x in (centre - 1, centre):
            rising = x == centre
            while (len(masses) - stop if rising else start) >= _PIECES:
                cell = cells.cell_of(rule, law, x, scratch)
                if not cell.found:
                    break
                pieces = min(cell.last - cell.first + 1, _PIECES)
                place = stop if rising else start - pieces
                _list_cell(rule, law, cell, edges[place:], masses[place : place + pieces], scratch)
                start, stop = min(start, place), max(stop, place + pieces)
                if cell.after - cell.before < _FORECAST_FLOOR:
                    break
                x = cell.last + 1 if rising else cell.first - 1
    return edges[start : stop + 1].copy(), masses[start:stop].copy()


class NumberRun:
    """A rule and its place in a sequence."""

    dtype = np.int64  # of what `code` takes; unsigned values wrap into it

    def __init__(self, rule: NumberRule, whole: bool, seen: float = 0.0) -> None:
        self.rule = rule
        self._whole = whole
        self._tally: Tally = (seen, 0.0, 0.0)

    @property
    def _spells_next(self) -> bool:
        return self._tally[0] == 0 and self.rule.opens_spelled

    def code(self, stream: Stream, values: np.ndarray) -> None:
        """Write `values` to the stream, or fill them from it."""
        stream.coder, self._tally = _code(
            stream.coder, stream.buffer, self.rule, self._tally, values
        )

    def nats(self, values: np.ndarray) -> np.ndarray:
        """−ln q of each value in turn. A real first value that has no law is not charged."""
        spells_first = self._spells_next
        nats, self._tally = _measure(self.rule, self._tally, values.astype(np.float64), self._whole)
        if spells_first and self._whole and values.size:
            nats[0] = serial.integer_bits(self.rule.family.signed, int(values[0])) * exact.LN2
        return nats

    def chance(self, value: np.ndarray) -> float:
        """q of the one number in `value`, which is not learned."""
        return exact.exp(-copy.copy(self).nats(value).item())

    def forecast(self) -> tuple[np.ndarray, np.ndarray]:
        """The edges of bins that hold nearly all of the next value's mass, and their masses."""
        if not self._spells_next:
            edges, masses = _forecast(self.rule, self._tally)
            if masses.size:
                return edges, masses
        return _spelled_forecast(self.rule.family.signed)


def _spelled_forecast(signed: bool) -> tuple[np.ndarray, np.ndarray]:
    """The law that Elias words stand for: one bin for each length of word."""
    edges = [(1 << length) - 1 for length in range(_SPELLED_LENGTHS)]
    if signed:
        edges = sorted(
            {edge for natural in edges for edge in (-(natural // 2), (natural + 1) // 2)}
        )
    chances = [1 / (1 << serial.integer_bits(signed, edge)) for edge in edges[:-1]]
    return np.array(edges), np.diff(edges) * chances
