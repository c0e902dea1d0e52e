"""The three layouts in which a run of rows can end: the walk, lists, and a table of all cells."""

import numpy as np

from rcode.encoder import plain, sampling
from rcode.encoder.entropy import entropy_bits
from rcode.encoder.narrowing import narrowed
from rcode.encoder.sparse import counting, laws
from rcode.encoder.sparse.parts import PartCoder
from rcode.encoder.sparse.shapes import width_of
from rcode.format.transforms.csr import steps, walk
from rcode.format.transforms.csr.run import Rows
from rcode.format.transforms.csr.steps import RowStep

_STRETCHES, _STRETCH = 8, 2**9
_BAND_CELLS = 2**24  # of a table, in memory at a time


def encode_lists(rows: Rows, parts: PartCoder) -> bytes:
    """Any rows at all. Each index counts from the one before, a row's first from the last first."""
    indices, firsts = rows.indices, rows.starts()[rows.lengths > 0]
    gaps = np.empty_like(indices)
    np.subtract(indices[1:], indices[:-1], out=gaps[1:])
    gaps[firsts] = np.diff(indices[firsts], prepend=indices.dtype.type(0))
    coded = parts.integers(rows.lengths), parts.integers(gaps), parts.values(rows.values)
    return steps.write(RowStep.LISTS, (), *coded)


def lists_estimate(rows: Rows) -> int:
    """The bytes of lists without contexts: as they are, as differences, or under zstd."""
    count = min(rows.indices.size // _STRETCH + 1, _STRETCHES)
    indices, values = (sampling.stretches(array, count, _STRETCH) for array in rows[1:])
    size = 0
    for numbers in (np.diff(indices).ravel(), values.ravel()):
        sizes = [plain.zstd_size(numbers)]
        if numbers.dtype.kind in "iuf":
            with np.errstate(all="ignore"):
                finite = np.nan_to_num(numbers)  # the sign of a computed NaN differs among CPUs
                sizes += [entropy_bits(some) // 8 for some in (finite, np.diff(finite))]
        size += min(sizes)
    return size * rows.indices.size // indices.size


def encode_walk(rows: Rows, parts: PartCoder) -> bytes:
    """Rows whose columns rise from 0 without wide margins, and whose values are 1 to 2**32 - 1."""
    width, lengths = width_of(rows), rows.lengths
    if width > steps.MOST_COLUMNS_AN_ENTRY * rows.indices.size:  # as in a sample of wider rows
        return encode_lists(rows, parts)
    columns, numbers = rows.indices.astype(np.int32, copy=False), rows.values.astype(np.uint32)
    columns = np.require(columns.view(np.uint32), requirements="W")  # the kernels' one type
    classes = np.empty(lengths.size + width, np.uint32)
    counting.classify(lengths, columns, numbers, np.zeros(classes.size, np.int64), classes)
    coded = None
    if width * lengths.size <= steps.MOST_WALKED_CELLS and lengths.size < walk.MOST_WRITTEN_ROWS:
        coded = walk.write(classes, lengths, columns, numbers, laws.encode)
    return steps.write(RowStep.WALK, (width,), coded) if coded else encode_lists(rows, parts)


def suits_table(rows: Rows) -> bool:
    width = width_of(rows)
    most_cells = steps.MOST_CELLS_AN_ENTRY * rows.indices.size
    return width <= _BAND_CELLS and width * rows.lengths.size <= most_cells


def encode_table(rows: Rows, parts: PartCoder) -> bytes:
    """Rows that suit it, whose columns rise from 0 and whose values are whole and not zero."""
    height, width = rows.lengths.size, width_of(rows)
    values = rows.values if rows.values.dtype.kind in "iu" else rows.values.astype(np.int64)
    values, starts = narrowed(values), np.append(rows.starts(), values.size)
    bands = -(-height // (_BAND_CELLS // width))
    band, coded = -(-height // bands), []
    for top in range(0, height, band):
        lengths = rows.lengths[top : top + band]
        entries = slice(starts[top], starts[top + lengths.size])
        cells = np.zeros((lengths.size, width), values.dtype)
        row_starts = np.repeat(np.arange(lengths.size) * width, lengths)
        cells.reshape(-1)[row_starts + rows.indices[entries]] = values[entries]
        coded.append(parts.integers(cells))
    return steps.write(RowStep.TABLE, (width, band), *coded)
