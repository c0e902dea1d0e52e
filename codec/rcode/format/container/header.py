"""The start of a frame: what the frame holds."""

import math
import sys
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import xxhash

from rcode.errors import CutShort, FormatError
from rcode.format import wire
from rcode.format.container import dtypes, npy, reordered

MAGIC = b"\xc1\x9d"  # no UTF-8 text holds the byte C1
VERSION = 1
MAX_DIMENSIONS = 64  # NumPy's own limit
BYTE = np.dtype(np.uint8)


class Kind(IntEnum):
    BYTES = 0  # a file or stream
    VECTOR = 1  # a 1-D array, in the shortest header
    ARRAY = 2
    FORTRAN_ARRAY = 3
    NPY = 4  # a .npy file
    FORTRAN_NPY = 5
    ROWS = 6  # an array whose length was unknown when the frame began
    MORE_ROWS = 7  # further rows of the array in the frames before
    SPARSE = 8  # says how the arrays in the next frames make up a sparse matrix; only read
    MARK = 9  # no frame, but a sign that a writer opened or closed the file
    MAPPING = 10  # the names of the arrays and sparse matrices that follow
    SPARSE_ROWS = 11  # bytes in blocks that each hold rows of a sparse matrix
    REORDERED = 12  # a file, with its pieces in another order


_KIND_NUMBERS = frozenset(Kind)
_FORTRAN_KINDS = frozenset({Kind.FORTRAN_ARRAY, Kind.FORTRAN_NPY})
_NPY_KINDS = frozenset({Kind.NPY, Kind.FORTRAN_NPY})
_OPEN_KINDS = frozenset({Kind.BYTES, Kind.ROWS, Kind.MORE_ROWS, Kind.SPARSE_ROWS})
_BYTE_KINDS = frozenset({Kind.BYTES, Kind.SPARSE_ROWS, Kind.REORDERED})
_VECTOR_KINDS = frozenset({Kind.VECTOR, Kind.SPARSE, Kind.MAPPING})


class Header(NamedTuple):
    """Where the length is open, `shape[0]` counts the rows that came before this frame."""

    kind: Kind
    dtype: np.dtype = BYTE
    shape: tuple[int, ...] = (0,)
    npy_header: bytes = b""
    as_read: bytes = b""
    order: reordered.Order = ()

    @property
    def is_fortran(self) -> bool:
        return self.kind in _FORTRAN_KINDS

    @property
    def is_npy(self) -> bool:
        return self.kind in _NPY_KINDS

    @property
    def is_sparse(self) -> bool:
        return self.kind in (Kind.SPARSE, Kind.SPARSE_ROWS)

    @property
    def is_open(self) -> bool:
        """Whether only the blocks tell how long the frame's content is."""
        return self.kind in _OPEN_KINDS

    @property
    def is_file(self) -> bool:
        """Whether the frame was made from bytes, and so decompresses to bytes."""
        return self.kind in (Kind.BYTES, Kind.REORDERED) or self.is_npy

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    @property
    def start(self) -> int:
        """The position of the frame's first block in the content."""
        return self.nbytes if self.is_open else 0

    @property
    def coded_shape(self) -> tuple[int, ...]:
        """The shape whose C order is the order of the content."""
        return self.shape[::-1] if self.is_fortran else self.shape

    def pack(self) -> bytes:
        code, dtype_text = dtypes.pack(self.dtype)
        packed = MAGIC + bytes([VERSION, (self.kind << 4) | code]) + dtype_text
        if self.kind in _VECTOR_KINDS:
            packed += wire.varint(*self.shape)
        elif self.kind not in _BYTE_KINDS:
            packed += wire.varint(len(self.shape), *self.shape)
        if self.is_npy:
            usual = npy.usual_header(self.dtype, self.shape, self.is_fortran)
            packed += wire.sized(b"" if self.npy_header == usual else self.npy_header)
        return packed + reordered.pack(self.order) if self.kind == Kind.REORDERED else packed

    def seed(self, packed: bytes = b"") -> int:
        """What ties each block's checksum to this header."""
        return xxhash.xxh3_64_intdigest((packed or self.as_read or self.pack()) + self.npy_header)


class _Recorder(wire.Reader):
    """Keeps what it reads, since a pipe cannot be read again."""

    def __init__(self, reader: wire.Reader) -> None:
        self._reader = reader
        self.taken = MAGIC

    def take(self, size: int) -> memoryview:
        taken = self._reader.take(size)
        self.taken += taken
        return taken


def read_header(source: wire.Reader, magic: wire.Bytes) -> Header:
    """Read the header that follows `magic`, the bytes where a frame should begin."""
    if magic != MAGIC:
        raise CutShort() if MAGIC.startswith(magic) else FormatError("this is not rcode data")
    reader = _Recorder(source)
    version, codes = reader.take(2)
    if version != VERSION:
        raise FormatError(
            f"format version {version} is unknown: upgrade rcode, or else the data is damaged"
        )
    if (codes >> 4) not in _KIND_NUMBERS:
        raise FormatError(
            f"frame kind {codes >> 4} is unknown: upgrade rcode, or else the data is damaged"
        )
    kind = Kind(codes >> 4)
    if kind == Kind.MARK:
        return Header(kind, as_read=reader.taken)
    dtype = dtypes.read(codes & 0xF, reader)
    order = reordered.read(reader) if kind == Kind.REORDERED else ()
    header = Header(kind, dtype, (max(order)[1],) if order else _read_shape(reader, kind))
    _check(header)
    npy_header = b""
    if header.is_npy:
        kept = bytes(reader.take(reader.varint(npy.MAX_HEADER_BYTES)))
        npy_header = kept or npy.usual_header(dtype, header.shape, header.is_fortran)
    return Header(kind, dtype, header.shape, npy_header, reader.taken, order)


def _read_shape(reader: wire.Reader, kind: Kind) -> tuple[int, ...]:
    if kind in _BYTE_KINDS:
        return (0,)
    if kind in _VECTOR_KINDS:
        return (reader.varint(),)
    return tuple(reader.varint() for _ in range(reader.varint(MAX_DIMENSIONS)))


def _check(header: Header) -> None:
    # NumPy counts like this even for an array that is empty.
    if math.prod(filter(None, (*header.shape, header.dtype.itemsize))) > sys.maxsize:
        raise FormatError("the data is damaged: its shape is larger than any array")
    if header.is_open and not (header.shape and header.row_bytes):
        raise FormatError("the data is damaged: its rows are empty")
    if header.kind == Kind.ROWS and header.start:
        raise FormatError("the data is damaged: its first rows are missing")
    if header.kind in _BYTE_KINDS and header.dtype != BYTE:
        raise FormatError("the data is damaged: a frame of bytes names another dtype")
