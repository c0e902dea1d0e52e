"""Codes the `data`, `indices` and `indptr` of a sparse group, in HDF5 or .npz, as one matrix."""

import posixpath
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from rcode.encoder.choice import Settings
from rcode.encoder.files.finds import SPARSE_PARTS
from rcode.encoder.files.joining import Part, RangeCursor, Stretch, grouped
from rcode.encoder.files.workspace import FileWorkspace
from rcode.encoder.sparse import rows
from rcode.format.catalog import Coded
from rcode.format.transforms import csr, entries
from rcode.format.transforms.entries import EntryArrays
from rcode.format.transforms.layout import ranges
from rcode.format.transforms.layout.ranges import Ranges
from rcode.format.transforms.layout.table import Placement
from rcode.format.transforms.parts import DTYPES

LEAST_ENTRIES = 2**8
MOST_ENTRIES = rows.BLOCK_ENTRIES  # in one part
LEAST_ROW_ENTRIES = 8  # on average, for rows that are told from the order of their indices


class _Items(NamedTuple):
    """Consecutive items of a 1-D array."""

    stretch: Stretch

    @property
    def dtype(self) -> np.dtype:
        return self.stretch.array.dtype

    @property
    def span(self) -> range:
        first = self.stretch.position // self.dtype.itemsize
        return range(first, first + ranges.total(self.stretch.targets) // self.dtype.itemsize)

    def targets(self, start: int, stop: int) -> Ranges:
        cursor = RangeCursor(self.stretch.targets)
        cursor.take((start - self.span.start) * self.dtype.itemsize)
        return cursor.take((stop - start) * self.dtype.itemsize)

    def without(self, taken: range) -> Iterator[Stretch]:
        for start, stop in (self.span.start, taken.start), (taken.stop, self.span.stop):
            if start < stop:
                yield Stretch(
                    self.stretch.array, start * self.dtype.itemsize, self.targets(start, stop)
                )


def matrix_parts(
    stretches: list[Stretch], workspace: FileWorkspace, settings: Settings
) -> tuple[list[Part], list[Stretch]]:
    """The parts for the matrices, and the stretches that are left."""
    parts: list[Part] = []
    left = [stretch for stretch in stretches if not _role(stretch)]
    folders = grouped(
        filter(_role, stretches), lambda stretch: posixpath.dirname(stretch.array.origin.path)
    )
    for folder in folders:
        by_size = sorted(folder, key=lambda stretch: ranges.total(stretch.targets))
        items = {_role(stretch): _Items(stretch) for stretch in by_size}
        found, taken = _matrix(items, workspace, settings) if "indices" in items else ([], {})
        parts += found
        for stretch in folder:
            role = _role(stretch)
            is_taken = role in taken and items[role].stretch is stretch
            left += items[role].without(taken[role]) if is_taken else [stretch]
    return parts, left


def _role(stretch: Stretch) -> str:
    array, role = stretch.array, stretch.array.origin.path.rpartition("/")[2]
    if role not in SPARSE_PARTS:
        return ""
    is_fit = (
        len(array.shape) == 1
        and array.dtype in DTYPES
        and array.dtype.kind in ("iuf" if role == "data" else "iu")
    )
    return role if is_fit else ""


def _matrix(
    items: dict[str, _Items], workspace: FileWorkspace, settings: Settings
) -> tuple[list[Part], dict[str, range]]:
    """The parts, and the items that they take of each array. A block may hold only some."""
    indices, data, pointers = (items.get(role) for role in ("indices", "data", "indptr"))
    assert indices
    span, count = indices.span, indices.stretch.array.shape[0]
    if data and data.stretch.array.shape == (count,):
        shared = range(max(span.start, data.span.start), min(span.stop, data.span.stop))
        span, data = (shared, data) if 2 * len(shared) > len(span) else (span, None)
    else:
        data = None
    if len(span) < LEAST_ENTRIES:
        return [], {}
    edges = (
        workspace.gather(pointers.stretch.targets).view(pointers.dtype).astype(np.int64)
        if pointers
        else None
    )
    if not _are_sound(edges, count):
        pointers, edges = None, indices.stretch.array.row_edges
    if edges is None or not _are_sound(edges, count):
        edges = span.start + _edges_by_order(
            workspace.gather(indices.targets(span.start, span.stop)).view(indices.dtype)
        )
        if len(edges) * LEAST_ROW_ENTRIES > len(span):
            return [], {}
    pieces = -(-len(span) // MOST_ENTRIES)
    if pieces > 1 or len(span) < count or len(edges) > MOST_ENTRIES:
        pointers = None
    parts = []
    for piece in range(pieces):
        start, stop = (span.start + len(span) * at // pieces for at in (piece, piece + 1))
        targets = indices.targets(start, stop) + (data.targets(start, stop) if data else [])
        if pointers:
            lengths, targets = np.diff(edges), targets + pointers.stretch.targets
        else:
            inside = edges[np.searchsorted(edges, start, "right") : np.searchsorted(edges, stop)]
            lengths = np.diff(np.unique(np.r_[start, inside, stop]))
        dtypes = (None if array is None else array.dtype for array in (data, pointers))
        plan = EntryArrays(indices.dtype, *dtypes, len(lengths), stop - start)  # type: ignore[call-arg, arg-type]
        placement = Placement(np.dtype(np.uint8), (plan.nbytes,), targets)
        parts.append(Part(placement, partial(encode, plan, lengths, settings)))
    taken = {"indices": span} | ({"data": span} if data else {})
    return parts, taken | ({"indptr": pointers.span} if pointers else {})


def _are_sound(edges: np.ndarray | None, count: int) -> bool:
    return (
        edges is not None
        and edges[0] == 0
        and edges[-1] == count
        and bool((edges[1:] >= edges[:-1]).all())
    )


def _edges_by_order(indices: np.ndarray) -> np.ndarray:
    """Rows end where indices that mostly rise, or mostly fall, turn back."""
    turns = indices[1:] < indices[:-1]
    turns = ~turns if 2 * np.count_nonzero(turns) > turns.size else turns
    return np.r_[0, np.flatnonzero(turns) + 1, indices.size]


def encode(plan: EntryArrays, lengths: np.ndarray, settings: Settings, data: np.ndarray) -> Coded:
    indices = np.frombuffer(data, plan.index_dtype, plan.entries)
    if plan.value_dtype is None:
        values = np.ones(plan.entries, bool)
    else:
        values = np.frombuffer(data, plan.value_dtype, plan.entries, indices.nbytes)
    run = csr.Rows(
        lengths, *(np.require(array, requirements=["A", "W"]) for array in (indices, values))
    )
    return entries.write(plan, rows.encode(run, settings))
