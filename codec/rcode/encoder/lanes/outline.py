"""What a block's values say before any context does: their origin, and any marker."""

import numpy as np

from rcode.encoder.sampling import sorted_points
from rcode.format.models.lanes.recipe import Tokens

_RARE = 256  # one value in this many is a stray, which may be escaped
_LEAST_MARKERS = 4  # in the sample


def outline_of(values: np.ndarray) -> Tokens:
    """Counts keep their origin at 0; anything else is centred on its median."""
    few = sorted_points(values)
    # The lanes take a 64-bit value as signed.
    marker, others = _marker(np.sort(few.view(np.int64)) if few.itemsize == 8 else few)
    least, middle = int(others[others.size // _RARE]), int(others[others.size // 2])
    origin = 0 if 0 <= least <= middle // 4 + 4 else middle
    return Tokens(
        alphabet=1,
        origin=_wrapped(origin),
        marker=None if marker is None else _wrapped(marker - origin),
    )


def _marker(few: np.ndarray) -> tuple[int | None, np.ndarray]:
    """A repeated value far from the rest, or a negative one among counts; and the rest."""
    low, high = few[few.size // _RARE], few[-1]
    after_low, before_high = few.searchsorted(low, "right"), few.searchsorted(high)
    above, below = few[after_low:], few[:before_high]
    if after_low - few.searchsorted(low) >= _LEAST_MARKERS and above.size > few.size // 4:
        gap, spread = int(above[0]) - int(low), int(above[-above.size // 8]) - int(above[0])
        if low < 0 <= above[0] or gap > 4 * spread + 8:
            return int(low), above
    if few.size - before_high >= _LEAST_MARKERS and below.size > few.size // 4:
        gap, spread = int(high) - int(below[-1]), int(below[-1]) - int(below[0])
        if gap > 2 * spread + 8:
            return int(high), below
    return None, few


def _wrapped(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31
