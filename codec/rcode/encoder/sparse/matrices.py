"""Chooses whether a sparse matrix is written as a table or as lists."""

from collections.abc import Iterator

import numpy as np

from rcode.encoder import split, writing
from rcode.encoder.choice import Settings
from rcode.format.container import items
from rcode.format.container.header import Header, Kind
from rcode.format.container.matrices import Entries, Outline, gaps_of, is_full_enough

# As a table, filled one block at a time, entries get the models' rows and columns for context.
# That takes time for every cell, so emptier matrices are coded as lists of gaps.
_MOST_CELLS_AN_ENTRY = 100
_NOTHING = np.empty(0, np.uint8)


def write(
    outline: Outline,
    entries: Entries,
    write: writing.Write,
    settings: Settings,
    threads: int | None,
) -> None:
    writing.write_array(outline.pack(), write, settings, threads, Kind.SPARSE)
    shape = outline.table_shape
    if _suits_table(entries, shape):
        for _ in range(items.SPARSE_PARTS - 1):
            writing.write_array(_NOTHING, write, settings, threads)
        header = Header(Kind.ARRAY, entries.values.dtype, shape)
        with writing.FrameWriter(header, write, settings, threads) as frame:
            for cells in _table_blocks(entries, shape, settings):
                frame.add_values(cells.view(np.uint8))
    else:
        for part in (np.diff(entries.row_starts), gaps_of(entries), entries.values):
            writing.write_array(part, write, settings, threads)


def _suits_table(entries: Entries, shape: tuple[int, int]) -> bool:
    """A table cannot tell of stored zeros, nor of columns that are repeated or out of order."""
    if (
        not is_full_enough(len(entries.values), shape, _MOST_CELLS_AN_ENTRY)
        or not entries.values.all()
    ):
        return False
    falls = np.flatnonzero(entries.columns[1:] <= entries.columns[:-1]) + 1
    return bool(np.isin(falls, entries.row_starts).all())


def _table_blocks(
    entries: Entries, shape: tuple[int, int], settings: Settings
) -> Iterator[np.ndarray]:
    width = shape[1]
    start = 0
    for _, count in split.cuts(shape, split.most_values(entries.values.dtype, settings)):
        first_row, stop_row = start // width, -(-(start + count) // width)
        starts = entries.row_starts[first_row : stop_row + 1]
        places = np.repeat(np.arange(first_row, stop_row) * width - start, np.diff(starts))
        places += entries.columns[starts[0] : starts[-1]]
        inside = slice(*np.searchsorted(places, (0, count)))
        cells = np.zeros(count, entries.values.dtype)
        cells[places[inside]] = entries.values[starts[0] : starts[-1]][inside]
        yield cells
        start += count
