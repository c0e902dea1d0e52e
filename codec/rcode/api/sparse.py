"""SciPy's CSR and CSC matrices, in time and memory that follow their stored entries."""

import io
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from rcode.errors import FormatError
from rcode.format.container import matrices
from rcode.format.container.items import Item
from rcode.format.container.matrices import CLASSES, INDEX_DTYPES, VALUE_KINDS, Entries, Outline
from rcode.format.container.source import Source

if TYPE_CHECKING:
    from rcode.encoder.choice import Settings
    from rcode.encoder.writing import Write


def is_sparse(data: object) -> bool:
    scipy_sparse = sys.modules.get("scipy.sparse")  # whoever has such a matrix has imported it
    return bool(scipy_sparse and scipy_sparse.issparse(data))


def write(matrix: Any, write: "Write", settings: "Settings", threads: int | None) -> None:
    from rcode.encoder.sparse import matrices as encoder

    outline, entries = _take_apart(matrix)
    if settings.named:
        raise ValueError("a family models dense values: give it matrix.data or matrix.toarray()")
    encoder.write(outline, entries, write, settings, threads)


def read(source: Source, item: Item, threads: int | None, max_bytes: int | None) -> Any:
    import scipy.sparse

    outline, entries = matrices.read(source, item, threads, max_bytes)
    try:
        matrix = getattr(scipy.sparse, CLASSES[outline.class_number])(entries, outline.shape)
    except ValueError as error:
        raise FormatError(f"SciPy refuses the sparse matrix: {error}") from None
    matrix.indices, matrix.indptr = entries.columns, entries.row_starts  # SciPy may narrow them
    return matrix


def as_npz(matrix: Any) -> bytes:
    import scipy.sparse

    file = io.BytesIO()
    scipy.sparse.save_npz(file, matrix, compressed=False)
    return file.getvalue()


def _take_apart(matrix: Any) -> tuple[Outline, Entries]:
    if matrix.format not in ("csr", "csc"):
        raise TypeError(f"cannot compress a {type(matrix).__name__}: convert it with .tocsr()")
    is_array = isinstance(matrix, sys.modules["scipy.sparse"].sparray)
    name = f"{matrix.format}_{'array' if is_array else 'matrix'}"
    index_dtype = np.result_type(matrix.indices, matrix.indptr, np.int32)
    count = int(matrix.indptr[-1])
    entries = Entries(
        np.ascontiguousarray(matrix.data[:count], matrix.dtype.newbyteorder("=")),
        np.ascontiguousarray(matrix.indices[:count], index_dtype),
        np.ascontiguousarray(matrix.indptr, index_dtype),
    )
    if index_dtype not in INDEX_DTYPES or matrix.dtype.kind not in VALUE_KINDS:
        raise TypeError("a sparse matrix must hold numbers, under signed integer indices")
    index_number = INDEX_DTYPES.index(index_dtype)
    shape = tuple(map(int, matrix.shape))
    outline = Outline(CLASSES.index(name), index_number, count, entries.digest(), shape)
    if not entries.fit(outline.table_shape):
        raise ValueError("the sparse matrix is invalid: its indices or indptr are out of range")
    return outline, entries
