"""SciPy's sparse matrices, in time and memory that follow their stored entries."""

import io
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from rcode.errors import FormatError
from rcode.format.container import items, matrices, outlined
from rcode.format.container.header import Header, Kind
from rcode.format.container.items import Item
from rcode.format.container.matrices import StoredMatrix
from rcode.format.container.source import Source
from rcode.format.transforms.csr.head import INDEX_DTYPES, VALUE_KINDS, MatrixLayout
from rcode.format.transforms.csr.run import Rows, are_within

if TYPE_CHECKING:
    from rcode.encoder.choice import Settings
    from rcode.encoder.writing import Write

_INVALID = "the sparse matrix is invalid: its indices or indptr are out of range"


def is_sparse(data: object) -> bool:
    scipy_sparse = sys.modules.get("scipy.sparse")  # whoever has such a matrix has imported it
    return bool(scipy_sparse and scipy_sparse.issparse(data))


def write(matrix: Any, write: "Write", settings: "Settings", threads: int | None) -> None:
    from rcode.encoder.sparse import matrices as cutting
    from rcode.encoder.writing import FrameWriter

    layout = layout_of(matrix, settings)
    if layout.is_coo:
        cuts = cutting.cut_triples(layout, _coords_of(matrix), matrix.data)
    else:
        cuts = cutting.cut_rows(layout, 0, rows_of(matrix, layout))
    with FrameWriter(Header(Kind.SPARSE_ROWS), write, settings, threads) as frame:
        cutting.add(frame, cuts, settings)


def read(source: Source, item: Item, threads: int | None, max_bytes: int | None) -> Any:
    if item.header.kind == Kind.SPARSE:
        outline, entries = outlined.read(source, item, threads, max_bytes)
        return assemble(outline.class_name, outline.shape, list(entries))
    return read_whole(source, matrices.find(source, item), threads, max_bytes)


def read_whole(
    source: Source, matrix: StoredMatrix, threads: int | None, max_bytes: int | None
) -> Any:
    layout, count = matrix.layout, matrix.entries
    indices = count * len(layout.shape) if layout.is_coo else count + matrix.length + 1
    index_bytes = indices * matrix.index_dtype(count, matrix.length).itemsize
    items.check_size(count * layout.dtype.itemsize + index_bytes, max_bytes)
    read_arrays = matrices.read_triples if layout.is_coo else matrices.read_rows
    return assemble(layout.class_name, matrix.shape, read_arrays(source, matrix, threads))


def assemble(class_name: str, shape: tuple[int, ...], arrays: list[np.ndarray]) -> Any:
    """A matrix of these very arrays.

    SciPy's constructors would copy them, narrow the indices, and refuse float16.
    """
    import scipy.sparse

    values, *indices = arrays
    try:
        matrix = getattr(scipy.sparse, class_name)(shape)
    except (ValueError, TypeError, OverflowError) as error:
        raise FormatError(f"SciPy refuses the sparse matrix: {error}") from None
    matrix.data = values
    if matrix.format == "coo":
        matrix.coords, matrix.has_canonical_format = tuple(indices), False
    else:
        matrix.indices, matrix.indptr = indices
    return matrix


def as_npz(matrix: Any) -> bytes:
    import scipy.sparse

    file = io.BytesIO()
    scipy.sparse.save_npz(file, matrix, compressed=False)
    return file.getvalue()


def layout_of(matrix: Any, settings: "Settings") -> MatrixLayout:
    if matrix.format not in ("csr", "csc", "coo"):
        raise TypeError(f"cannot compress a {type(matrix).__name__}: convert it with .tocsr()")
    if settings.named:
        raise ValueError("a family models dense values: give it matrix.data or matrix.toarray()")
    is_array = isinstance(matrix, sys.modules["scipy.sparse"].sparray)
    name = f"{matrix.format}_{'array' if is_array else 'matrix'}"
    shape = list(map(int, matrix.shape))
    if matrix.format == "coo":
        indices = matrix.coords
        axis = int(np.argmin([np.count_nonzero(index[1:] != index[:-1]) for index in indices]))
    else:
        indices, axis = (matrix.indices, matrix.indptr), int(matrix.format == "csc")
        shape[axis] *= len(shape) == 1
    index_dtype = np.result_type(*indices, np.int32)
    if index_dtype not in INDEX_DTYPES or matrix.dtype.kind not in VALUE_KINDS:
        raise TypeError("a sparse matrix must hold numbers, under signed integer indices")
    layout = MatrixLayout(name, index_dtype, matrix.dtype.newbyteorder("="), tuple(shape), axis)
    if layout.width > sys.maxsize:
        raise ValueError("the sparse array is too large: all axes but one have over 2**63 cells")
    return layout


def rows_of(matrix: Any, layout: MatrixLayout) -> Rows:
    """The entries of a CSR or CSC matrix, checked, and not yet contiguous or native."""
    starts, count = matrix.indptr, int(matrix.indptr[-1])
    rows = Rows(np.diff(starts).astype(np.int64), matrix.indices[:count], matrix.data[:count])
    if not (
        rows.lengths.size == (matrix.shape[layout.axis] if matrix.ndim == 2 else 1)
        and starts[0] == 0
        and count == rows.indices.size == rows.values.size
        and (starts[1:] >= starts[:-1]).all()
        and (not count or are_within(rows.indices, layout.width))
    ):
        raise ValueError(_INVALID)
    return rows


def _coords_of(matrix: Any) -> list[np.ndarray]:
    for index, length in zip(matrix.coords, matrix.shape, strict=True):
        if index.shape != matrix.data.shape or (index.size and not are_within(index, length)):
            raise ValueError(_INVALID)
    return list(matrix.coords)
