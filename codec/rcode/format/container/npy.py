"""The header of a .npy file, as frames store it."""

import numpy as np
from numpy.lib import format as npy_format

from rcode.format.container.dtypes import without_metadata

MAGIC = b"\x93NUMPY"
MAX_HEADER_BYTES = 2**19

# The bytes of the length field and the text's encoding, by format version.
VERSIONS = {b"\1\0": (2, "latin1"), b"\2\0": (4, "latin1"), b"\3\0": (4, "utf8")}
_ALIGNMENT = 64
_GROWTH_DIGITS = 21  # NumPy leaves room for the slowest axis to grow to this many digits


def usual_header(dtype: np.dtype, shape: tuple[int, ...], is_fortran: bool) -> bytes:
    """The header as NumPy 2 writes it.

    Frames leave this header out, so it is part of the format and must not follow NumPy's changes.
    """
    descr = ascii(npy_format.dtype_to_descr(without_metadata(dtype)))
    text = f"{{'descr': {descr}, 'fortran_order': {is_fortran}, 'shape': {shape}, }}"
    if shape:
        text += " " * (_GROWTH_DIGITS - len(str(shape[-1 if is_fortran else 0])))
    version = b"\1\0" if len(text) + _ALIGNMENT + 1 < 2**16 else b"\2\0"
    field_bytes, encoding = VERSIONS[version]
    unpadded = len(MAGIC) + len(version) + field_bytes + len(text) + 1
    text += " " * (_ALIGNMENT - unpadded % _ALIGNMENT) + "\n"
    return MAGIC + version + len(text).to_bytes(field_bytes, "little") + text.encode(encoding)
