"""The way from an array of any dtype to the models."""

from functools import partial

import numpy as np

from rcode.encoder import floats, integers, plain, view
from rcode.encoder.choice import Settings, smallest
from rcode.encoder.view import View
from rcode.format.catalog import Coded
from rcode.format.models import stored
from rcode.format.transforms import parts

CLEAR_WIN, FEW_VALUES = 0.5, 2**10  # with more bytes or fewer values, zstd may beat a lattice
LEAST_SPARSE = 2**14  # values in a table, from which its zeros may be left out
SLIGHT_WIN = 0.97  # of zstd's size; less gain is not worth a decoder that is ten times slower


def encode(values: np.ndarray, settings: Settings) -> Coded:
    """Code a C-contiguous, native-endian, non-empty array of any fixed-size dtype."""
    if values.dtype.kind in "biu":
        return integers.encode(values, settings)
    if values.dtype in parts.DTYPES and (settings.named or not floats.share_not_whole(values)):
        return floats.encode(values, settings)
    if settings.named:
        raise ValueError(f"a named family codes whole numbers, not values of type {values.dtype}")
    if values.dtype in parts.DTYPES and values.ndim > 1 and values.size >= LEAST_SPARSE:
        from rcode.encoder.sparse import gaps

        if gaps.suits_fractions(values) and (
            coded := gaps.encode(values, partial(encode, settings=settings))
        ):
            return coded
    if values.dtype in parts.DTYPES and (coded := floats.encode_fractions(values, settings)):
        is_clear = len(coded.payload) < CLEAR_WIN * values.nbytes and values.size > FEW_VALUES
        return coded if is_clear else smallest(coded, plain.encode_zstd(values))

    # Floats that hold no integers are coded by their bits, with no second search.
    is_spent = (
        values.dtype in parts.DTYPES and floats.share_not_whole(values) > floats.MOST_NOT_WHOLE
    )
    layout = View(np.dtype(f"i{values.itemsize}") if is_spent else values.dtype, values.shape[1:])
    data = stored.plain_bytes(values)
    coded = view.encode(data, layout, settings)
    if (
        len(coded.payload) < CLEAR_WIN**2 * values.nbytes
        and values.size > FEW_VALUES
        and not values.dtype.names
    ):
        return coded
    as_bytes = plain.encode(data, "default")  # zstd and stored take any dtype as its bytes
    most = len(as_bytes.payload) * (SLIGHT_WIN if settings.level == "default" else 1)
    return coded if len(coded.payload) < most else as_bytes
