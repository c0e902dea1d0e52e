"""Code an integer under any law, in a time that does not grow with the law's width.

The integers are cut into cells outwards from the law's centre, each as wide as one polynomial
can follow the density. The cell is coded first, and then halved until it is as good as level.
A value that no cell reaches escapes, and is spelled out.
"""

from typing import Any, NamedTuple

import numpy as np

from rcode import exact
from rcode.coders import serial
from rcode.coders.serial import Coder
from rcode.kernels.records import shared, shared_inline
from rcode.theory import laws
from rcode.theory.laws import Law

MAX_STEPS = 1000  # of each of the two walks; their cells must fit the room that `_CEILING` leaves

_ESCAPE_BITS = 32
# Masses are shrunk a little, so that a sum which rounding lifts above one still fits.
_SHRINK = 1 - 1 / (1 << 25)
_CEILING = 1 - 1 / (1 << 26)
_FAINTEST = 1 / (1 << 64)  # a walk ends at a cell with less mass
_HOPELESS_NATS = 70.0  # an encoder does not search for a value that is less likely than this
_NARROWEST_SUM = 16  # fewer integers of a discrete law are taken one by one
_SMOOTH_ENOUGH_TO_WIDEN = 1 / 64
_LEVEL_AFTER = 12  # halvings, after which the density is level across what is left of a cell
_LEAST_SHARE = 1 / 16  # of a half; only a poor fit in a negligible cell comes near it


class Cell(NamedTuple):
    """The integers from `first` to `last`, and their place in the order of the walk."""

    found: bool
    first: int
    last: int
    number: int  # how many cells came before
    before: float  # their mass
    after: float  # and that with this cell's


class _Side(NamedTuple):
    """How far the walk has come in one direction."""

    next: int
    room: int  # integers left before the law's end
    width: int  # to try for the next cell
    mass: float  # of the latest cell


@shared_inline
def _edge(coder: Coder, number: int, mass: float) -> int:
    """Where a cell starts in the coder's interval. The escape lies below the first."""
    offset = min(mass * (coder.width * _SHRINK), coder.width * _CEILING)
    return (coder.width >> _ESCAPE_BITS) + number + int(offset)


@shared_inline
def _holds(coder: Coder, value: int, cell: Cell) -> bool:
    if coder.decoding:
        return coder.low < _edge(coder, cell.number + 1, cell.after)
    return cell.first <= value <= cell.last


@shared_inline
def _walk_from_zero(coder: Coder, rule: Any, seen: float, total: float, value: int) -> Cell:
    """Small counts, where each mass is the one before times a ratio. This is the quick way."""
    mass, parameter = rule.zero_mass(seen, total)
    before, count = 0.0, 0
    while count < MAX_STEPS and (mass > _FAINTEST or (mass > 0 and before < 0.5)):
        cell = Cell(True, count, count, count, before, before + mass)
        if _holds(coder, value, cell):
            return cell
        before = cell.after
        mass *= rule.mass_ratio(seen, parameter, float(count))
        count += 1
    return Cell(False, 0, count - 1, count, before, before)


@shared
def _walk(coder: Coder, rule: Any, law: Law, value: int, past: Cell, scratch: np.ndarray) -> Cell:
    """Go on from the cells in `past` to the one that holds the value, or to the law's ends."""
    first = past.last + 1 if past.number else law.first
    centre = max(first, min(laws.whole(law.centre), law.last))
    width = max(1, laws.whole(law.spread))
    down = _Side(centre - 1, centre - first, width, 1.0)
    up = _Side(centre, law.last - centre + 1, width, 1.0)
    number, before = past.number, past.after
    for _ in range(MAX_STEPS):
        going_up = up.room > 0 and (down.room <= 0 or up.mass > down.mass)
        side = up if going_up else down
        if side.room <= 0 or side.mass < _FAINTEST:
            break
        width = min(side.width, side.room)
        if rule.family.discrete and width < _NARROWEST_SUM:
            width = 1
        low = side.next if going_up else side.next - width + 1
        if width == 1:
            mass = exact.exp(rule.family.log_mass(rule, law, float(low), scratch))
            error, wider = 0.0, side.width + 1
        else:
            mass, error = laws.fit_run(rule, law, low, low + width - 1, scratch)
            # Where the fit is hard, the law's end is likely the cause, so approach it by halves.
            cautious = min(width, (side.room - width + 1) // 2)
            wider = 2 * width if error < _SMOOTH_ENOUGH_TO_WIDEN else cautious
        if error <= 1:
            mass = mass if mass > 0 else 0.0
            cell = Cell(True, low, low + width - 1, number, before, before + mass)
            if _holds(coder, value, cell):
                return cell
            number, before = number + 1, cell.after
            side = _Side(low + width if going_up else low - 1, side.room - width, wider, mass)
        else:
            side = _Side(side.next, side.room, width // 2, side.mass)
        up, down = (side, down) if going_up else (up, side)
    return Cell(False, 0, 0, number, before, before)


@shared
def cell_of(rule: Any, law: Law, value: int, scratch: np.ndarray) -> Cell:
    return _walk(Coder(False, 0, 0, 0), rule, law, value, Cell(False, 0, 0, 0, 0.0, 0.0), scratch)


@shared
def total_mass(rule: Any, law: Law, scratch: np.ndarray) -> float:
    """The sum of the masses of all integers."""
    return cell_of(rule, law, law.first - 1, scratch).after


@shared
def _code_within(
    coder: Coder, buffer: np.ndarray, rule: Any, law: Law, cell: Cell, value: int, fit: np.ndarray
) -> tuple[Coder, int]:
    low, high = cell.first, cell.last + 1
    below = laws.mass_below(rule, law, cell.first, cell.last, low, fit)
    above = laws.mass_below(rule, law, cell.first, cell.last, high, fit)
    halvings = 0
    while high - low > (1 if halvings < _LEVEL_AFTER else serial.MAX_UNIFORM):
        middle = low + (high - low) // 2
        share, between = (middle - low) / (high - low), 0.0
        if halvings < _LEVEL_AFTER:
            between = laws.mass_below(rule, law, cell.first, cell.last, middle, fit)
            share = (between - below) / (above - below)
            share = min(share, 1 - _LEAST_SHARE) if share > _LEAST_SHARE else _LEAST_SHARE
        coder, is_below = serial.code_bit(coder, buffer, share, value < middle)
        low, high = (low, middle) if is_below else (middle, high)
        below, above = (below, between) if is_below else (between, above)
        halvings += 1
    coder, offset = serial.code_uniform(coder, buffer, high - low, value - low)
    return coder, low + offset


@shared_inline
def _enter(coder: Coder, buffer: np.ndarray, cell: Cell) -> Coder:
    start = _edge(coder, cell.number, cell.before)
    return serial.narrow(coder, buffer, start, _edge(coder, cell.number + 1, cell.after))


@shared
def _code_by_law(
    coder: Coder, buffer: np.ndarray, rule: Any, law: Law, past: Cell, value: int, fit: np.ndarray
) -> tuple[Coder, int]:
    if law.first >= law.last:
        return coder, law.first
    escape = _edge(coder, 0, 0.0)
    if coder.decoding:
        escapes = coder.low < escape
    else:
        is_far = abs(value - law.centre) > 1 + 8 * law.spread
        escapes = is_far and not rule.log_density(law, float(value)) > -_HOPELESS_NATS
    if not escapes:
        cell = _walk(coder, rule, law, value, past, fit)
        if cell.found:
            coder = _enter(coder, buffer, cell)
            if cell.first == cell.last:
                return coder, cell.first
            return _code_within(coder, buffer, rule, law, cell, value, fit)
        if coder.decoding:
            return Coder(True, 0, coder.width, serial.BROKEN), 0
    coder = serial.narrow(coder, buffer, 0, escape)
    return serial.code_integer(coder, buffer, rule.family.signed, value)


@shared_inline
def code_number(
    coder: Coder,
    buffer: np.ndarray,
    rule: Any,
    seen: float,
    total: float,
    value: int,
    scratch: np.ndarray,
) -> tuple[Coder, int]:
    """Code the integer that follows `seen` others whose sum is `total`."""
    cell = _walk_from_zero(coder, rule, seen, total, value)
    if cell.found and not (coder.decoding and coder.low < _edge(coder, 0, 0.0)):
        return _enter(coder, buffer, cell), cell.first
    return _code_by_law(coder, buffer, rule, rule.law(seen, total, scratch), cell, value, scratch)
