"""Logarithms and their kin from IEEE + − × ÷ alone, so that every machine gets the same bits.

Python and kernels can both call these. They are accurate to a few units in the last place.
"""

import math

import numpy as np

from rcode.kernels.records import shared, shared_inline

LN2 = 0.6931471805599453
LOG_ROOT_TWO_PI = 0.9189385332046728

# ln 2 in two parts; the first has so few bits that its product with an exponent is exact.
_LN2_HIGH = 0.6931471803691238
_LN2_LOW = 1.9082149292705877e-10
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD  # √½ as a double
_SMALLEST_NORMAL = 2.2250738585072014e-308
_LARGEST_POWER = 708.0  # e to this power, or to its negative, is still a normal double
_ROUNDER = 6755399441055744.0  # adding 1.5·2⁵² rounds to a whole number
_SERIES_REACH = 0.1715728752538099  # (√2 − 1)/(√2 + 1)
_SHORT_SERIES = 1 / (1 << 18)  # below this z², three terms are exact
_STIRLING_FROM = 16  # from here on, five terms of Stirling's series are exact


@shared_inline
def _atanh_tail(square: float) -> float:
    """atanh(z)/z − 1 from z², for |z| within `_SERIES_REACH`."""
    head = 1 / 3 + square * (1 / 5 + square * (1 / 7))
    if square < _SHORT_SERIES:
        return square * head
    cube = square * square * square
    middle = 1 / 9 + square * (1 / 11 + square * (1 / 13))
    end = 1 / 15 + square * (1 / 17 + square * (1 / 19))
    return square * (head + cube * (middle + cube * end))


@shared
def log(x: float) -> float:
    """ln x; minus infinity for zero and for anything else below the normal doubles."""
    if not _SMALLEST_NORMAL <= x < math.inf:
        return x if x > 1 else -math.inf
    bits = int(np.float64(x).view(np.int64))
    exponent = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    fraction = float(np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64))
    z = (fraction - 1) / (fraction + 1)
    return exponent * LN2 + (2 * z + 2 * z * _atanh_tail(z * z))


@shared
def log2(x: float) -> float:
    return log(x) / LN2


@shared_inline
def log_growth(base: float, gain: float) -> float:
    """ln((base + gain)/base), accurate for a small gain."""
    z = gain / (2 * base + gain)
    if z * z < _SHORT_SERIES:  # the same series, in fewer steps one after another
        square = z * z
        return 2 * z + (z * square) * (2 / 3 + square * (2 / 5))
    if abs(z) < _SERIES_REACH:
        return 2 * z + 2 * z * _atanh_tail(z * z)
    return log((base + gain) / base)


@shared_inline
def exp(x: float) -> float:
    """e to the power x; zero where that is below the normal doubles, and for NaN."""
    if not -_LARGEST_POWER < x < _LARGEST_POWER:
        return math.inf if x > 0 else 0.0
    exponent = (x * (1 / LN2) + _ROUNDER) - _ROUNDER
    r = (x - exponent * _LN2_HIGH) - exponent * _LN2_LOW
    # Taylor's series in groups, which a processor works on side by side.
    r2 = r * r
    r4 = r2 * r2
    first = (1 + r) + r2 * (1 / 2 + r * (1 / 6))
    second = (1 / 24 + r * (1 / 120)) + r2 * (1 / 720 + r * (1 / 5040))
    third = (1 / 40320 + r * (1 / 362880)) + r2 * (1 / 3628800 + r * (1 / 39916800))
    fourth = 1 / 479001600 + r * (1 / 6227020800)
    power = float(np.int64((int(exponent) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float64))
    return ((first + r4 * second) + (r4 * r4) * (third + r4 * fourth)) * power


@shared
def log_add(a: float, b: float) -> float:
    """ln(eᵃ + eᵇ)."""
    return max(a, b) + log_growth(1.0, exp(-abs(a - b)))


@shared
def deviance(count: float, expected: float) -> float:
    """count·ln(count/expected) + expected − count, without its cancellation."""
    if count == 0:
        return expected
    z = (count - expected) / (count + expected)
    if abs(z) < _SERIES_REACH:
        return z * ((count - expected) + 2 * count * _atanh_tail(z * z))
    return (expected - count) - count * log(expected / count)


@shared_inline
def _stirling_series(z: float) -> float:
    inverse = 1 / z
    s = inverse * inverse
    return inverse * (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s * (1 / 1188)))))


@shared
def _small_stirling_error(z: float) -> float:
    raised, product = z, 1.0
    for _ in range(_STIRLING_FROM):
        product *= raised
        raised += 1
    gain = (raised - 0.5) * log(raised) - _STIRLING_FROM - (z - 0.5) * log(z)
    return _stirling_series(raised) + (gain - log(product))


_WHOLE_STIRLING_ERRORS = np.array(
    [_small_stirling_error(float(z)) for z in range(1, _STIRLING_FROM)]
)


@shared
def stirling_error(z: float) -> float:
    """ln Γ(z) less Stirling's (z − ½) ln z − z + ½ ln 2π."""
    if z >= _STIRLING_FROM:
        return _stirling_series(z)
    if z >= 1 and z == int(z):
        return float(_WHOLE_STIRLING_ERRORS[int(z) - 1])
    return _small_stirling_error(z)


@shared
def log_gamma(z: float) -> float:
    return (z - 0.5) * log(z) - z + LOG_ROOT_TWO_PI + stirling_error(z)


@shared
def log_gamma_excess(count: float, shift: float) -> float:
    """ln Γ(count + shift) − (count·ln count − count), which stays small for any count."""
    z = count + shift
    excess = LOG_ROOT_TWO_PI + stirling_error(z) - (deviance(count, z) if shift else 0.0)
    return excess if shift == 0.5 else excess + (shift - 0.5) * log(z)


@shared
def logarithmic_mean(low: float, high: float) -> float:
    """(high − low)/ln(high/low), for 0 < low ≤ high."""
    return (high - low) / log_growth(low, high - low) if low < high else low


@shared
def identric_mean(low: float, high: float) -> float:
    """exp((high·ln high − low·ln low)/(high − low) − 1), for 0 ≤ low ≤ high."""
    return high * exp(low / logarithmic_mean(low, high) - 1 if low > 0 else -1.0)


@shared
def _sine_series(x: float, square: float) -> float:
    series = 1.0
    for k in range(22, 0, -2):
        series = 1 + series * (square / (k * (k + 1)))
    return x * series


@shared
def sin(x: float) -> float:
    """The sine, for |x| ≤ π/2."""
    return _sine_series(x, -x * x)


@shared
def sinh(x: float) -> float:
    return _sine_series(x, x * x) if abs(x) < 0.5 else (exp(x) - exp(-x)) / 2


@shared
def angle(sine: float, cosine: float) -> float:
    """The angle, from 0 to π/2, whose sine and cosine are in this proportion."""
    for _ in range(3):  # each pass halves the angle
        cosine += math.sqrt(sine * sine + cosine * cosine)
    tangent = sine / cosine
    series = 0.0
    for k in range(23, 0, -2):
        series = 1 / k - series * (tangent * tangent)
    return 8 * tangent * series
