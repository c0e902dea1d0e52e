"""JBIG-KIT's library through ctypes, so that no process start-up is on its clock."""

import ctypes
import ctypes.util
import functools
from ctypes import c_char_p, c_int, c_size_t, c_ulong, c_void_p

import numpy as np

# Room for the library's state, whose largest struct in version 2.1 is under 8 kB.
STATE_BYTES = 2**16
_SINK = ctypes.CFUNCTYPE(None, c_void_p, c_size_t, c_void_p)


@functools.cache
def library() -> ctypes.CDLL:
    name = ctypes.util.find_library("jbig")
    if name is None:
        raise ModuleNotFoundError("libjbig is not installed")
    jbig = ctypes.CDLL(name)
    jbig.jbg_enc_init.argtypes = [c_void_p, c_ulong, c_ulong, c_int, c_void_p, _SINK, c_void_p]
    jbig.jbg_dec_in.argtypes = [c_void_p, c_char_p, c_size_t, c_void_p]
    jbig.jbg_dec_getimage.restype = c_void_p
    jbig.jbg_dec_getsize.restype = c_ulong
    return jbig


def encode(rows: np.ndarray, width: int) -> bytes:
    """Code rows of packed bits in one layer, as `pbmtojbg -q` does."""
    jbig, state = library(), ctypes.create_string_buffer(STATE_BYTES)
    parts: list[bytes] = []
    sink = _SINK(lambda start, size, _: parts.append(ctypes.string_at(start, size)))
    planes = (c_void_p * 1)(rows.ctypes.data)
    jbig.jbg_enc_init(state, width, len(rows), 1, planes, sink, None)
    jbig.jbg_enc_out(state)
    jbig.jbg_enc_free(state)
    return b"".join(parts)


def decode(blob: bytes) -> bytes:
    jbig, state = library(), ctypes.create_string_buffer(STATE_BYTES)
    jbig.jbg_dec_init(state)
    try:
        if error := jbig.jbg_dec_in(state, blob, len(blob), None):
            raise ValueError(f"libjbig refuses the data with error {error}")
        return ctypes.string_at(jbig.jbg_dec_getimage(state, 0), jbig.jbg_dec_getsize(state))
    finally:
        jbig.jbg_dec_free(state)
