"""The codebook: the Jeffreys predictive laws on a grid, as slots for each token.

A law's number is (family × STEPS + step) × SHAPES + shape. The step gives a count's mean or a
residual's scale, and the shape how much the neighbours are taken to have told.
"""

import functools
import math

import numpy as np

from rcode import exact
from rcode.coders.rans import SLOTS
from rcode.format.models.codebook.tokens import ESCAPE, EXACT, FIRST_NUMBERS, SYMBOLS, TOKENS
from rcode.kernels.jit import helper, kernel
from rcode.theory.predictive import count_log_mass, residual_mass_within

STEPS = 320  # eight to an octave, from 2⁻¹⁰
SHAPES = 8
FAMILY_LAWS = STEPS * SHAPES  # those for counts come first, and then as many for residuals
LAWS = 2 * FAMILY_LAWS

GRID = np.array([math.ldexp(17 + 2 * (step % 8), step // 8 - 14) for step in range(STEPS)])
COUNT_TOTALS = np.array([0.0, 0.5, 1.25, 2.5, 5.0, 10.0, 24.0, 100.0])
RESIDUALS_SEEN = np.array([1, 2, 3, 4, 6, 10, 20, 100])
# A residual's sign is turned so that its level lies toward number 1: on average by a quarter, or
# not at all where levels are whole.
CENTRES = np.array([0.0, 0.25] * 4)

_FAR_BELOW = 2.0**28  # a token so much narrower than the mean has no slot
_LEAST_SLOTS = 0.25  # a rarer token is left to the escape


@helper
def _count_masses(mean: float, total: float, masses: np.ndarray) -> None:
    """Exact tokens follow from a ratio, and wider ones from two-point Gauss quadrature."""
    weight = (total + 0.5) / mean
    mass = exact.exp(count_log_mass(0.0, total, weight))
    for token in range(TOKENS):
        width = FIRST_NUMBERS[token + 1] - FIRST_NUMBERS[token]
        if token >= EXACT and width * _FAR_BELOW > mean:
            middle = FIRST_NUMBERS[token] + (width - 1) / 2
            reach, mass = math.sqrt((width * width - 1) / 12), 0.0
            for side in (-reach, reach):
                mass += exact.exp(count_log_mass(middle + side, total, weight)) * width / 2
        elif token >= EXACT:
            mass = 0.0
        masses[token] = mass
        if FIRST_NUMBERS[token] > mean and mass * SLOTS < _LEAST_SLOTS / 64:
            return
        mass *= (token + total + 0.5) / ((token + 1) * (weight + 1))


@helper
def _residual_masses(scale: float, seen: int, centre: float, masses: np.ndarray) -> None:
    """Numbers 0, 1, 2, 3, ... stand for the residuals 0, 1, −1, 2, ..."""
    below = up = down = 0.0
    first = EXACT - 1 if scale > 2 * SLOTS else 0  # no exact token then has a slot
    for token in range(first, TOKENS):
        end = FIRST_NUMBERS[token + 1]
        if token % 2 or token >= EXACT - 1 or not token:
            up = residual_mass_within((int(end) // 2 + 0.5 - centre) / scale, seen)
        if token % 2 == 0 or token >= EXACT - 1:
            down = residual_mass_within(((int(end) - 1) // 2 + 0.5 + centre) / scale, seen)
        masses[token] = 0.0 if first and token == first else (up + down) / 2 - below
        below = (up + down) / 2
        if end > 2 * scale + 4 and masses[token] * SLOTS < _LEAST_SLOTS / 64:
            return


@kernel
def _fill(first: int, sizes: np.ndarray) -> None:
    masses = np.empty(TOKENS)
    for row in range(sizes.shape[0]):
        law = first + row
        size, shape = GRID[law % FAMILY_LAWS // SHAPES], law % SHAPES
        for token in range(TOKENS):
            masses[token] = 0
        if law < FAMILY_LAWS:
            _count_masses(size, COUNT_TOTALS[shape], masses)
        else:
            _residual_masses(size, RESIDUALS_SEEN[shape], CENTRES[shape], masses)
        omitted, used, likeliest = 1.0, 0, ESCAPE
        for token in range(TOKENS):
            if masses[token] * SLOTS >= _LEAST_SLOTS:
                sizes[row, token] = max(int(masses[token] * SLOTS + 0.5), 1)
                omitted, used = omitted - masses[token], used + sizes[row, token]
                if sizes[row, token] > sizes[row, likeliest]:
                    likeliest = token
        sizes[row, ESCAPE] = max(int(omitted * SLOTS + 0.5), 1)
        sizes[row, likeliest] += SLOTS - used - sizes[row, ESCAPE]


def sizes_of(first: int, count: int) -> np.ndarray:
    """The slots of each symbol, a row for each law from `first` on."""
    sizes = np.zeros((count, SYMBOLS), np.int32)
    _fill(first, sizes)
    return sizes


@functools.cache
def codebook() -> np.ndarray:
    return sizes_of(0, LAWS)
