"""Runs a rule for numbers along a sequence: to code it, to measure it or to forecast it."""

import math
from typing import Any

import numpy as np

from rcode import exact
from rcode.coders import serial
from rcode.coders.serial import Coder
from rcode.coders.stream import Stream
from rcode.kernels import jit
from rcode.kernels.records import shared, shared_inline
from rcode.theory import cells, contexts, laws, quadrature
from rcode.theory.cells import Cell
from rcode.theory.contexts import ContextMemory, ContextTable
from rcode.theory.laws import Law
from rcode.theory.predictors import catalog  # noqa: F401  (the kernels depend on every rule)
from rcode.theory.predictors.base import FORGOTTEN, NumberRule

# A context's row: how many values came, their sum, and what rounding has lost of that sum.
Tally = tuple[float, float, float]
_SEEN, _TOTAL, _LOST = range(3)
_BELOW_ONE = 1 - 1 / (1 << 48)
_TWO_TO_64 = float(1 << 64)
_FORECAST_FLOOR = 1 / (1 << 32)  # a forecast ends at a cell with less mass
_PIECES = 32  # into which a forecast cuts a wide cell
_SIDE_BINS = 1 << 12  # the most that a forecast lists on each side of the centre
_SPELLED_LENGTHS = 32  # the bit lengths that a forecast of a first value lists


@shared_inline
def _load(rows: np.ndarray, row: int) -> Tally:
    return rows[row, _SEEN], rows[row, _TOTAL], rows[row, _LOST]


@shared_inline
def _store(rows: np.ndarray, row: int, tally: Tally) -> None:
    rows[row, _SEEN], rows[row, _TOTAL], rows[row, _LOST] = tally


@shared_inline
def _tallied(family: Any, tally: Tally, discount: float, x: float) -> Tally:
    """Kahan's summation: a plain sum past 2⁵³ would drift away from a narrow law."""
    seen, total, lost = tally
    if discount == 1:
        gain = x + lost
        return seen + 1, total + gain, gain - ((total + gain) - total)
    seen, total = seen * discount + 1, total * discount + x
    # Rounding must not lift the mean above the family's greatest.
    most = seen * family.highest() * _BELOW_ONE
    return seen, min(total, most) if abs(total) > FORGOTTEN else 0.0, 0.0


@jit.kernel
def _code(
    coder: Coder,
    buffer: np.ndarray,
    rule: Any,
    table: ContextTable,
    discount: float,
    values: np.ndarray,
) -> Coder:
    scratch = np.empty(laws.SCRATCH_SIZE)
    signed, rows = rule.family.signed, table.rows
    # The single context's tally stays in registers, which makes encoding a half quicker.
    has_contexts, row = len(table.labels) + len(table.recent) > 0, contexts.SINGLE_ROW
    tally = _load(rows, row)
    for index in range(len(values)):
        if serial.is_spent(coder, buffer):
            break
        if has_contexts:
            _store(rows, row, tally)
            row = contexts.next_row(table, index)
            tally = _load(rows, row)
        seen, total, _ = tally
        if seen == 0 and rule.opens_spelled:
            coder, value = serial.code_integer(coder, buffer, signed, values[index])
        else:
            coder, value = cells.code_number(
                coder, buffer, rule, seen, total, values[index], scratch
            )
        values[index] = value
        x = value if signed or value >= 0 else value + _TWO_TO_64
        tally = _tallied(rule.family, tally, discount, x)
        if has_contexts:
            contexts.remember(table, value)
    _store(rows, row, tally)
    return coder


@jit.kernel
def _measure(
    rule: Any, table: ContextTable, discount: float, values: np.ndarray, whole: bool
) -> np.ndarray:
    """−ln q of each value, or minus infinity for a first value that has no law."""
    scratch, nats, rows = np.empty(laws.SCRATCH_SIZE), np.zeros(len(values)), table.rows
    for index in range(len(values)):
        x, row = values[index], contexts.next_row(table, index)
        if rows[row, _SEEN] == 0 and rule.opens_spelled:
            nats[index] = -math.inf
        else:
            law = rule.law(rows[row, _SEEN], rows[row, _TOTAL], scratch)
            if not whole:
                nats[index] = -rule.log_density(law, x)
            elif law.first < law.last:
                nats[index] = -rule.family.log_mass(rule, law, x, scratch)
        _store(rows, row, _tallied(rule.family, _load(rows, row), discount, x))
        contexts.remember(table, laws.whole(x))
    return nats


@jit.kernel
def _cdf(rule: Any, seen: float, total: float, x: float, whole: bool) -> float:
    scratch = np.empty(laws.SCRATCH_SIZE)
    law = rule.law(seen, total, scratch)
    _, _, mean, centre, spread, log_scale, first, last, start = law
    if not whole:
        context, lowest = (rule, law), rule.family.lowest
        return exact.exp(
            quadrature.log_integral(laws.log_density, context, lowest, x, centre, spread)
        )
    # The nearer tail is summed, so that a small chance keeps its digits.
    is_low = x < centre
    if is_low:
        last = laws.whole(x)
    else:
        first, start = laws.whole(x) + 1, x + 0.5
    tail = Law(seen, total, mean, centre, spread, log_scale, first, last, start)
    mass = cells.total_mass(rule, tail, scratch) if first <= last else 0.0
    return mass if is_low else 1 - mass


@shared
def _list_from_zero(
    rule: Any, seen: float, total: float, edges: np.ndarray, masses: np.ndarray
) -> int:
    """List small counts by the rule's ratio, if it has one, and return how many."""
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
def _forecast(rule: Any, seen: float, total: float) -> tuple[np.ndarray, np.ndarray]:
    """The edges and masses of bins, listed outwards from the centre."""
    edges, masses = np.empty(2 * _SIDE_BINS + 1, np.int64), np.empty(2 * _SIDE_BINS)
    start, stop = 0, _list_from_zero(rule, seen, total, edges, masses)
    if not stop:
        scratch = np.empty(laws.SCRATCH_SIZE)
        law = rule.law(seen, total, scratch)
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
    """A rule and its place in a sequence. Each value first scales its context by `discount`."""

    dtype = np.int64  # of what `code` takes; unsigned values wrap into it

    def __init__(
        self,
        rule: NumberRule,
        whole: bool,
        seen: float = 0.0,
        contexts: ContextMemory | None = None,
        discount: float = 1.0,
    ) -> None:
        self.rule = rule
        self.contexts = contexts or ContextMemory()
        self._whole = whole
        self._discount = discount
        self._single[_SEEN] = seen

    def learn(self, keys: np.ndarray, totals: np.ndarray, counts: np.ndarray) -> None:
        """Take it that so many values with these sums have come in the contexts of the keys."""
        found = self.contexts.rows_of(keys)
        np.add.at(self.contexts.table.rows[:, _SEEN], found, counts)
        np.add.at(self.contexts.table.rows[:, _TOTAL], found, totals)

    def code(self, stream: Stream, values: np.ndarray) -> None:
        """Write `values` to the stream, or fill them from it."""
        table = self.contexts.for_next(values.size)
        stream.coder = _code(stream.coder, stream.buffer, self.rule, table, self._discount, values)
        self.contexts.check_size()

    def nats(self, values: np.ndarray) -> np.ndarray:
        """−ln q of each value in turn. A real first value that has no law is not charged."""
        table = self.contexts.for_next(values.size)
        nats = _measure(self.rule, table, self._discount, values.astype(np.float64), self._whole)
        if self.rule.opens_spelled:
            for at in (nats == -math.inf).nonzero()[0].tolist():
                bits = self._whole and serial.integer_bits(self.rule.family.signed, int(values[at]))
                nats[at] = bits * exact.LN2
        return nats

    # The rest is for a run with a single context.

    @property
    def _single(self) -> np.ndarray:
        return self.contexts.table.rows[contexts.SINGLE_ROW]

    @property
    def spells_next(self) -> bool:
        return self.rule.opens_spelled and self._single[_SEEN] == 0

    def log_chance(self, value: np.ndarray) -> float:
        """ln q of the one number in `value`, which is not learned."""
        before = self._single.copy()
        nats = self.nats(value).item()
        self._single[:] = before
        return -nats

    def cdf(self, x: float) -> float:
        """The chance that the next value is at most `x`, which is whole if the values are."""
        if not self.spells_next:
            return _cdf(self.rule, *self._single[:_LOST].tolist(), x, self._whole)
        edges, masses = _spelled_forecast(self.rule.family.signed)
        # The words that are longer than a forecast lists lie half on each side, if there are two.
        beyond = (1 - masses.sum()) / 2 if self.rule.family.signed else 0.0
        return beyond + float(np.interp(x + 1, edges, np.append(0, masses.cumsum())))

    def forecast(self) -> tuple[np.ndarray, np.ndarray]:
        """The edges of bins that hold nearly all of the next value's mass, and their masses."""
        if not self.spells_next:
            edges, masses = _forecast(self.rule, *self._single[:_LOST].tolist())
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
