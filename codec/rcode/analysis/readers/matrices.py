"""Matrix Market files and SciPy's sparse .npz, read as dense matrices."""

import itertools
import re

import numpy as np

from rcode.analysis.readers import mapped
from rcode.analysis.readers.lines import Lines, is_comment
from rcode.analysis.readers.numbers import Numbers, extent, tidied

MAX_DENSE_BYTES = 2**33
_MIRROR_SIGNS = {"general": 0, "symmetric": 1, "skew-symmetric": -1}
# A format string turns the banner's %% into %, and people retype it with # or with spaces.
_BANNER = re.compile(
    r"%%matrixmarket|^\W*matrix[ _-]?market(?=\W+\w+\W+(coordinate|array)\b)", re.I
)


def is_banner(line: str) -> bool:
    return bool(_BANNER.search(line[:80]))


def lacks_banner(lines: Lines) -> bool:
    """Whether the lines are a size line and just the entries that it announces."""
    start = next((at for at, text in enumerate(lines.texts) if not is_comment(text)), 0)
    sizes, count = lines.texts[start].split(), len(lines.texts) - start - 1
    if sizes[2:] != [str(count)] or not count or not "".join(sizes).isdecimal():
        return False
    try:
        places = np.loadtxt(iter(lines.texts[start + 1 :]), np.int64, usecols=(0, 1), ndmin=2)
    except ValueError:
        return False
    return bool(((places >= 1) & (places <= list(map(int, sizes[:2])))).all())


def read_market(lines: Lines) -> Numbers:
    words = re.findall(r"[\w-]+", _BANNER.split(lines.texts[0].lower(), maxsplit=1)[-1])
    _, layout, field, symmetry, *_ = words + [""] * 4
    if layout not in ("coordinate", "array") or field == "complex" or symmetry not in _MIRROR_SIGNS:
        raise ValueError(f"only real or integer matrices are read, not {lines.texts[0][:80]!r}")
    texts = itertools.filterfalse(is_comment, lines.texts[1:])
    sizes, first = next(texts, ""), next(texts, None)
    listed = layout == "coordinate"
    if len(sizes.split()) != 2 + listed or not "".join(sizes.split()).isdecimal():
        raise ValueError(f"the matrix's size line reads {sizes[:40]!r}")
    height, width, *count = map(int, sizes.split())
    sign = _MIRROR_SIGNS[symmetry]
    if sign and height != width:
        raise ValueError(f"a {symmetry} matrix cannot be {height}×{width}")
    if not listed:
        count = [height * (height + sign) // 2 if sign else height * width]
    fields = 1 if not listed else 2 if field == "pattern" else 3
    dtype = np.int64 if field == "integer" else np.float64
    try:
        entries = np.empty((0, fields))
        if first:
            entries = np.loadtxt(itertools.chain([first], texts), dtype, "%", ndmin=2)
    except ValueError as error:
        raise ValueError(f"the matrix's entries cannot be read: {error}") from None
    if entries.shape != (count[0], fields):
        raise ValueError(
            f"the matrix should have {count[0]} entries of {fields} numbers, "
            f"but has {len(entries)} of {entries.shape[1]}"
        )

    values = np.ones(len(entries)) if fields == 2 else entries[:, -1]
    if listed:
        rows, columns = _indices(entries[:, 0], height), _indices(entries[:, 1], width)
    elif sign:
        columns, rows = np.triu_indices(height, int(sign < 0))
    else:
        columns, rows = np.divmod(np.arange(len(entries)), height)
    if sign:
        off = rows != columns
        rows, columns = np.append(rows, columns[off]), np.append(columns, rows[off])
        values = np.append(values, sign * values[off])
    matrix = _dense(rows, columns, values, (height, width))
    return Numbers(matrix, f"data: {extent(matrix)}, a Matrix Market matrix with its zeros")


def from_scipy(arrays: dict[str, np.ndarray]) -> np.ndarray:
    """The matrix whose parts `scipy.sparse.save_npz` wrote."""
    try:
        layout, values = arrays["format"].astype(str).item(), arrays["data"]
        height, width = map(int, arrays["shape"])
        if layout == "coo":
            rows, columns = arrays["row"], arrays["col"]
        else:
            entries = np.arange(len(values))
            lines = np.searchsorted(arrays["indptr"], entries, "right") - 1, arrays["indices"]
            rows, columns = {"csr": lines, "csc": lines[::-1]}[layout]
        if not rows.shape == columns.shape == values.shape or values.dtype.kind not in "biuf":
            raise ValueError
        rows, columns = rows.astype(np.int64) + 1, columns.astype(np.int64) + 1
    except (KeyError, TypeError, ValueError):
        raise ValueError("the sparse matrix is damaged, or not real CSR, CSC or COO") from None
    return _dense(_indices(rows, height), _indices(columns, width), values, (height, width))


def _indices(numbers: np.ndarray, length: int) -> np.ndarray:
    valid = (numbers >= 1) & (numbers <= length) & (numbers == np.rint(numbers))
    if not valid.all():
        raise ValueError(f"entry {valid.argmin() + 1} lies outside the matrix")
    return numbers.astype(np.int64) - 1


def _dense(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """The matrix. Entries for the same place add up, as SciPy has it."""
    if (
        shape[0] * shape[1] * tidied(values).itemsize > MAX_DENSE_BYTES
        or max(shape) > MAX_DENSE_BYTES
    ):
        raise ValueError(
            f"a {shape[0]}×{shape[1]} matrix is over {MAX_DENSE_BYTES >> 30} GB when dense"
        )
    places, sums = rows * shape[1] + columns, values
    if (places[1:] <= places[:-1]).any():
        places, owners = np.unique(places, return_inverse=True)
        sums = np.zeros(places.size, values.dtype)
        np.add.at(sums, owners, values)
    sums = tidied(sums)
    return mapped.scattered(places, sums, shape[0] * shape[1]).reshape(shape)
