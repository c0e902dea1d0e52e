"""Bytes that are the rows of an array: a raw dump, an image's raster, a member of an archive."""

from typing import NamedTuple

import numpy as np


class View(NamedTuple):
    """How bytes hold rows of values. Booleans may be packed eight to a byte, high bit first."""

    dtype: np.dtype
    row_shape: tuple[int, ...] = ()
    packed: bool = False
