"""Cuts a sparse matrix into blocks."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np

from rcode.encoder.choice import Settings
from rcode.encoder.sparse import rows as runs
from rcode.encoder.sparse.rows import BLOCK_ENTRIES
from rcode.encoder.sparse.shapes import may_be_symmetric
from rcode.encoder.writing import FrameWriter
from rcode.format.catalog import Coded
from rcode.format.container.block import Form
from rcode.format.transforms import csr
from rcode.format.transforms.csr.head import MatrixHead, MatrixLayout
from rcode.format.transforms.csr.run import Rows

# A batch of about this many rows should not have to decode many more than its own.
_BATCH_ROWS = 1024
_LEAST_ENTRIES = 2**17
_ENTRIES_A_COLUMN = 8  # that pay for its class
_MOST_CONTENT_BYTES = 2**25  # of indices and values

Cut = tuple[MatrixHead, list[np.ndarray]]


def block_entries(layout: MatrixLayout, rows: int, entries: int) -> int:
    """The entries that a block of such rows should have."""
    wanted = max(_BATCH_ROWS * entries // max(rows, 1), _ENTRIES_A_COLUMN * layout.width)
    return min(max(wanted, _LEAST_ENTRIES), BLOCK_ENTRIES)


def cut_rows(layout: MatrixLayout, first: int, rows: Rows) -> Iterator[Cut]:
    """Blocks of even size for the rows from number `first` on. No rows make one block."""
    lengths, indices, values = rows
    height, count = lengths.size, indices.size
    size = block_entries(layout, height, count)
    is_small = count * (indices.itemsize + values.itemsize) < _MOST_CONTENT_BYTES
    if height == layout.width and is_small and may_be_symmetric(rows):
        size = max(size, count)  # only within one block can symmetry be used
    starts = np.append(0, np.cumsum(lengths))
    blocks = max(round(count / size), 1)
    even = np.searchsorted(starts, np.arange(1, blocks) * count // blocks)
    long = np.flatnonzero(lengths > size)
    edges = np.concatenate((even, long, long + 1, np.arange(0, height, BLOCK_ENTRIES), [height]))
    for top, bottom in itertools.pairwise(np.unique(edges).tolist() if height else (0, 0)):
        start, stop = int(starts[top]), int(starts[bottom])
        pieces = -(-(stop - start) // BLOCK_ENTRIES) if bottom == top + 1 and stop > start else 1
        for piece in range(pieces):
            low, high = (start + (stop - start) * edge // pieces for edge in (piece, piece + 1))
            head = MatrixHead(layout, first + top, bottom - top, high - low, piece, high < stop)
            own = lengths[top:bottom] if pieces == 1 else np.array([high - low])
            yield head, [own, indices[low:high], values[low:high]]


def cut_triples(
    layout: MatrixLayout, coords: list[np.ndarray], values: np.ndarray
) -> Iterator[Cut]:
    others = [axis for axis in range(len(coords)) if axis != layout.axis]
    blocks = max(round(values.size / BLOCK_ENTRIES), 1)
    for low, high in itertools.pairwise(values.size * edge // blocks for edge in range(blocks + 1)):
        minor = np.zeros(high - low, np.int64)
        for axis in others:
            minor = minor * layout.shape[axis] + coords[axis][low:high]
        arrays = [coords[layout.axis][low:high], minor, values[low:high]]
        yield MatrixHead(layout, low, 0, high - low), arrays


def add(frame: FrameWriter, cuts: Iterator[Cut], settings: Settings) -> int:
    """Add copies of the blocks, and return the bytes of their content."""
    size = 0
    for head, arrays in cuts:
        packed = head.pack()
        content = np.empty(head.content_size(len(packed)), np.uint8)
        copies = head.begin(content, packed)
        for copy, array in zip(copies, arrays, strict=True):
            copy[:] = array
        frame.add(content, partial(_encode, head, copies, settings), chains=False)
        size += content.size
    return size


def _encode(head: MatrixHead, arrays: list[np.ndarray], settings: Settings) -> tuple[Form, Coded]:
    first, indices, values = arrays
    if head.layout.is_coo:
        entries = runs.encode_triples(first, indices, values, settings)
    else:
        entries = runs.encode(Rows(first, indices, values), settings)
    return Form.BYTES, csr.write_block(head, entries)
