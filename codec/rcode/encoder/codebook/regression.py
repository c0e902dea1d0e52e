"""Fits each channel's linear predictor on a sample, and keeps the taps that pay.

Points are weighted as Student's t would weigh them, so that quiet regions count as much as the
coder gains from them and wild values hardly count.
"""

from typing import NamedTuple

import numpy as np

from rcode.encoder.codebook.survey import PLACES, RUN, start_of, widen
from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook.plan import LEVEL, OPENING, field_of, tap_at
from rcode.kernels.jit import helper, kernel
from rcode.kernels.vector import convert, full, highest_one, load, store, total, where
from rcode.kernels.vector.bounds import magnitude

_FIRST_POINTS = 512  # are enough for a round that only sets the next one's weights
_QUIET = 0.3  # a residual's scale below which rounding decides its cost
_TAIL = 4  # degrees of freedom
_BITS_A_RATIO = 0.72  # what a value gains when its mean square error falls by a small share
_TAP_BITS = 24  # in the plan
_TAP_WORTH = 0.0025  # of the size; a tap takes about 2% of the decoder's time
_FAR_WORTH = 0.01  # the frame before takes a large ring, too
_COLLINEAR = 1e-11


class _Points(NamedTuple):
    """Values less a centre, in a row for each candidate, a row of ones and a row of targets."""

    rows: np.ndarray  # float32
    usable: np.ndarray  # 1, or 0 where a point touches the marker
    weights: np.ndarray
    weighted: np.ndarray  # float64: one row times the weights


@helper
def _weigh(sample: _Points, terms: np.ndarray, is_first: bool) -> float:
    """Set the weights, and return the mean error. At first all neighbours' distances stand in."""
    rows, points = sample.rows, len(sample.usable)
    count, errors, used = len(rows) - 1, 0.0, 0.0
    for at in range(0, points, RUN):
        target, usable = load(rows, count * points + at, RUN), load(sample.usable, at, RUN)
        error = target * np.float32(not is_first)
        for row in range(count - is_first):
            term = load(rows, row * points + at, RUN)
            error -= magnitude(term - target) / count if is_first else term * terms[row]
        error = magnitude(error) * usable
        in_run, seen = total(error), total(usable)
        scale = in_run / max(seen, 1) + _QUIET
        store(sample.weights, at, usable / (error * error + _TAIL * scale * scale))
        errors, used = errors + in_run, used + seen
    return errors / max(used, 1)


@helper
def _multiply(sample: _Points, stride: int, products: np.ndarray) -> None:
    rows, points = sample.rows, len(sample.usable)
    for one in range(len(rows)):
        for at in range(0, points, stride):
            weights = convert(load(sample.weights, at, RUN), np.float64)
            row = convert(load(rows, one * points + at, RUN), np.float64)
            store(sample.weighted, at, row * weights)
        for other in range(one + 1):
            sums = full(RUN, 0.0)
            for at in range(0, points, stride):
                row = convert(load(rows, other * points + at, RUN), np.float64)
                sums += row * load(sample.weighted, at, RUN)
            products[one, other] = products[other, one] = total(sums)


@helper
def _sweep(matrix: np.ndarray, is_in: np.ndarray, term: int) -> None:
    """Bring a term into the fit, or take it out. The last column holds the coefficients."""
    size, pivot, sign = np.uint64(len(matrix)), np.uint64(term), -1.0 if is_in[term] else 1.0
    inverse = 1 / matrix[pivot, pivot]
    for row in range(size):
        if row != pivot:
            factor = matrix[row, pivot] * inverse
            for column in range(size):
                matrix[row, column] -= factor * matrix[pivot, column]
            matrix[row, pivot] = sign * factor
    for column in range(size):
        matrix[pivot, column] *= sign * inverse
    matrix[pivot, pivot], is_in[term] = -inverse, not is_in[term]


@helper
def _solve(
    products: np.ndarray, count: int, worth: float, matrix: np.ndarray, is_in: np.ndarray
) -> float:
    """Fit on the first `count` candidates, less those that gain under `worth`; return the error."""
    last = len(matrix) - 1
    for row in range(last + 1):
        is_in[row] = False
        for column in range(last + 1):
            matrix[row, column] = products[row, column]
    for number in range(count + 1):
        term = (number or last) - 1  # the row of ones comes first
        if matrix[term, term] > _COLLINEAR * products[term, term]:
            _sweep(matrix, is_in, term)
    floor = (
        products[last - 1, last - 1] * (_QUIET * _QUIET / 4) + 1e-30
    )  # nothing is gained below it
    while True:
        error = max(matrix[last, last], 0.0) + floor
        weakest, least = -1, worth * error
        for term in range(count):
            gain = -matrix[term, last] * matrix[term, last] / matrix[term, term]
            if is_in[term] and gain < least:
                weakest, least = term, gain
        if weakest < 0:
            return error
        _sweep(matrix, is_in, weakest)


@helper
def _set_sum(
    plan: np.ndarray,
    row: int,
    which: int,
    fit: tuple[np.ndarray, np.ndarray, np.ndarray],
    places: np.ndarray,
    centre: float,
    error: float,
) -> None:
    """Round the coefficients, each error passed on so that their sum stays right."""
    (products, matrix, is_in), unit, count = fit, 1 << plan[0, fields.PRECISION], len(places)
    weight_sum = max(products[count, count], 1e-30)
    bias, owed, taps = centre + products[count, count + 1] / weight_sum, 0.0, 0
    for term in range(count - 1, -1, -1):  # the nearest last, since the decoder waits for it
        if is_in[term]:
            owed += min(max(matrix[term, count + 1], -1000.0), 1000.0) * unit
            weight = int(owed + (0.5 if owed > 0 else -0.5))
            owed -= weight
            bias -= weight / unit * (centre + products[count, term] / weight_sum)
            plan[row, tap_at(which, taps)], plan[row, tap_at(which, taps) + 1] = (
                places[term],
                weight,
            )
            taps += 1
    bits = min(highest_one(int(min(abs(bias) / error, 2.0**30)) | 1) + 5, 24)
    plan[row, which] = taps
    plan[row, fields.BIAS if which == LEVEL else fields.OPENING_BIAS] = field_of(bias, bits)


@helper
def _fill(
    sample: _Points,
    source: tuple[np.ndarray, int, np.ndarray],
    offsets: np.ndarray,
    plan: np.ndarray,
    width: int,
    channel: int,
) -> None:
    (data, kind, values), rows, points = source, sample.rows, len(sample.usable)
    channels, reach = len(plan) - 1, 0
    for offset in offsets:
        reach = max(reach, -(-offset // channels))
    pixels, origin = len(data) // abs(kind) // channels, plan[0, fields.ORIGIN]
    length = min(RUN, pixels - reach)
    for at in range(0, points, RUN):
        pixel = reach + start_of(at // RUN, points // RUN, pixels - reach - length + 1)
        if width >= RUN + 8:  # keep clear of a row's ends
            column = pixel % width
            pixel = max(pixel - column + min(max(column, 2), width - RUN - 2), reach)
        usable = convert(where(load(PLACES, 0, RUN) < length, 1, 0), np.float32)
        for row in range(len(offsets) + 1):
            first = pixel * channels + channel - (offsets[row] if row < len(offsets) else 0)
            widen(values, 0, data, first, (length - 1) * channels + 1, kind)
            for index in range(length * (channels > 1)):
                values[np.uint64(index)] = values[np.uint64(index * channels)]
            run = load(values, 0, RUN) - origin
            if plan[0, fields.IS_MARKED]:
                usable = where(run == plan[0, fields.MARKER], 0, usable)
            centred = convert(run - plan[channel + 1, fields.START], np.float32)
            store(rows, (row + (row == len(offsets))) * points + at, centred)
        store(rows, len(offsets) * points + at, usable)
        store(sample.usable, at, usable)


@kernel
def fit(
    plan: np.ndarray,
    data: np.ndarray,
    kind: int,
    offsets: np.ndarray,
    places: np.ndarray,
    near: int,
    opening_rows: int,
    width: int,
    runs: int,
) -> None:
    """Give `plan` its levels' taps and its channels' starts, which come in as rough centres."""
    count, channels, points = len(offsets), len(plan) - 1, runs * RUN
    floats = np.empty((count + 4, points), np.float32)
    sample = _Points(floats[:-2], floats[-2], floats[-1], np.empty(points))
    products, matrix = np.empty((count + 2, count + 2)), np.empty((count + 2, count + 2))
    is_in, terms = np.empty(count + 2, np.bool_), np.empty(count + 1, np.float32)
    source, pixels = (
        (data, kind, np.zeros(RUN * channels, np.int32)),
        len(data) // abs(kind) // channels,
    )
    is_far_used = False
    for row in range(1, channels + 1):
        _fill(sample, source, offsets, plan, width, row - 1)
        for number in range(2):
            error = _weigh(sample, terms, number == 0) + _QUIET
            thinning = max(points // _FIRST_POINTS, 1) if number == 0 else 1
            _multiply(sample, thinning * RUN, products)
            if number == 0:
                _solve(products, count, 0.0, matrix, is_in)
                for term in range(count + 1):
                    terms[term] = matrix[term, count + 1] * is_in[term]
        bits, centre = (
            highest_one(int(min(4 * error, 2.0**40))) + 0.5,
            float(plan[row, fields.START]),
        )
        worth = max(_TAP_WORTH * bits, _TAP_BITS / pixels) / _BITS_A_RATIO + 1.5 / points
        mean = products[count, count + 1] / max(products[count, count], 1e-30)
        nearby = _solve(products, near, worth, matrix, is_in)
        if row == 1:
            ratio = (products[-1, -1] - mean * products[count, count + 1]) / nearby
            plan[0, fields.PRECISION] = min(
                6 + highest_one(int(min(max(ratio, 1), 2.0**40))) // 2, 20
            )
        for which in (OPENING, LEVEL):
            _set_sum(plan, row, which, (products, matrix, is_in), places, centre, error)
        if near < count:
            gain = nearby / _solve(products, count, worth, matrix, is_in) - 1
            if gain * _BITS_A_RATIO > _FAR_WORTH * bits + 4 * worth:
                _set_sum(plan, row, LEVEL, (products, matrix, is_in), places, centre, error)
                is_far_used = True
        plan[row, fields.START] += int(mean)
        plan[row, fields.SPREAD_START] = field_of(1.5 * error, 2)
    if is_far_used and opening_rows:
        plan[0, fields.OPENING_ROWS] = opening_rows
        return
    # The first rows of an image have only their left to go by.
    is_image = plan[0, fields.PITCH] > (2 << plan[0, fields.LANE_BITS]) and near > 0
    for row in range(1, 1 + channels * is_image):
        for tap in range(plan[row, LEVEL]):
            up = plan[row, tap_at(LEVEL, tap)] & 3
            plan[0, fields.OPENING_ROWS] = max(plan[0, fields.OPENING_ROWS], up)
    is_opened = plan[0, fields.OPENING_ROWS] > 0
    for row in range(1, channels + 1):
        plan[row, OPENING], plan[row, fields.OPENING_BIAS] = is_opened, 0
        if is_opened:
            plan[row, tap_at(OPENING, 0)] = places[0]
            plan[row, tap_at(OPENING, 0) + 1] = 1 << plan[0, fields.PRECISION]
