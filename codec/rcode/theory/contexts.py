"""What a predictor remembers of each context: a row of four numbers, found by the context's key.

A key is a value's label, or a hash of the values before it. Row 0 stays empty.
"""

import copy
import secrets
from typing import Any, NamedTuple

import numpy as np

from rcode.kernels import jit
from rcode.kernels.records import shared_inline

MAX_ROWS = 1 << 26  # 2 GB
SINGLE_ROW = 1  # kept for a sequence that has one context

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_NO_LABELS = np.empty(0, np.int64)
_CONTEXTS, _ROWS, _SALT = range(3)
# Where a key is kept changes no coded bit, so no file can be made to crowd one place.
_PROCESS_SALT = secrets.randbits(63)


class ContextTable(NamedTuple):
    """The arrays of `ContextMemory`, as kernels take them."""

    places: np.ndarray  # open addressing: a key and its row, which is 0 in a free place
    rows: np.ndarray
    used: np.ndarray  # how many contexts and rows there are, and the salt
    recent: np.ndarray  # the values that make up the next context, oldest first
    labels: np.ndarray  # of the values at hand, or none


@shared_inline
def _mixed(key: Any, value: Any) -> Any:
    product = (key + value + np.uint64(1)) * _MULTIPLIER
    return product ^ (product >> np.uint64(32))


def markov_keys(values: np.ndarray, order: int) -> np.ndarray:
    """The key of each value's context, as `next_row` finds them one by one."""
    history = np.concatenate([np.zeros(order, np.int64), values.astype(np.int64)]).view(np.uint64)
    keys = np.zeros(values.size, np.uint64)
    for lag in range(order):
        keys = _mixed(keys, history[lag : lag + values.size])
    return keys.view(np.int64)


@jit.inline
def _place_of(places: np.ndarray, key: int, salt: int) -> int:
    mask = len(places) - 1
    place = int(np.int64(_mixed(_mixed(np.uint64(key), np.uint64(salt)), np.uint64(salt)))) & mask
    while places[place, 1] and places[place, 0] != key:
        place = (place + 1) & mask
    return place


@jit.inline
def new_row(table: ContextTable) -> int:
    table.used[_ROWS] += 1
    return table.used[_ROWS] - 1


@jit.helper
def _row_of(table: ContextTable, key: int) -> int:
    place = _place_of(table.places, key, table.used[_SALT])
    if not table.places[place, 1]:
        table.places[place, 0], table.places[place, 1] = key, new_row(table)
        table.used[_CONTEXTS] += 1
    return table.places[place, 1]


@jit.inline
def next_row(table: ContextTable, index: int) -> int:
    """The row of the context of the value at `index`."""
    if len(table.labels):
        return _row_of(table, table.labels[index])
    if not len(table.recent):
        return SINGLE_ROW
    key = np.uint64(0)
    for lag in range(len(table.recent)):
        key = _mixed(key, np.uint64(table.recent[lag]))
    return _row_of(table, int(np.int64(key)))


@jit.inline
def remember(table: ContextTable, value: int) -> None:
    order = len(table.recent)
    for lag in range(order):
        table.recent[lag] = table.recent[lag + 1] if lag + 1 < order else value


@jit.kernel
def _rows_of_labels(table: ContextTable) -> np.ndarray:
    rows = np.empty(len(table.labels), np.int64)
    for index in range(len(rows)):
        rows[index] = _row_of(table, table.labels[index])
    return rows


@jit.kernel
def _move(old: np.ndarray, new: np.ndarray, salt: int) -> None:
    for index in range(len(old)):
        if old[index, 1]:
            place = _place_of(new, old[index, 0], salt)
            new[place, 0], new[place, 1] = old[index, 0], old[index, 1]


class ContextMemory:
    """The contexts of one sequence: its `labels`, the `order` values before, or just one."""

    def __init__(self, order: int = 0, labels: np.ndarray = _NO_LABELS) -> None:
        self._is_single = not (order or labels.size)
        self._labels = labels
        used, recent = np.array([0, 2, _PROCESS_SALT]), np.zeros(order, np.int64)
        self.table = ContextTable(
            np.zeros((1, 2), np.int64), np.zeros((2, 4)), used, recent, _NO_LABELS
        )

    def copy(self) -> "ContextMemory":
        twin = copy.copy(self)
        places, rows, used, recent, labels = self.table
        twin.table = ContextTable(
            places.copy(), rows[: used[_ROWS]].copy(), used.copy(), recent.copy(), labels
        )
        return twin

    def for_next(self, count: int, rows_each: int = 0) -> ContextTable:
        """The table for the next `count` values, each of which may add a context and more rows."""
        if self._is_single and not rows_each:
            return self.table
        labels, self._labels = self._labels[:count], self._labels[count:]
        self._reserve(count, rows_each)
        return self.table._replace(labels=labels)

    def rows_of(self, keys: np.ndarray, rows_each: int = 0) -> np.ndarray:
        """The row of each key, with room for `rows_each` more."""
        self._reserve(keys.size, rows_each)
        if self._is_single:
            return np.full(keys.size, SINGLE_ROW)
        return _rows_of_labels(self.table._replace(labels=keys.astype(np.int64)))

    def check_size(self) -> None:
        if self.table.used[_ROWS] > MAX_ROWS:
            raise ValueError("the contexts need more than 2 GB: use fewer, or a smaller alphabet")

    def _reserve(self, count: int, rows_each: int) -> None:
        places, rows, used, *_ = self.table
        contexts, in_use, salt = used.tolist()
        if not self._is_single and len(places) < 2 * (contexts + count):
            old, places = places, np.zeros((2 << (contexts + count).bit_length(), 2), np.int64)
            if contexts:
                _move(old, places, salt)
        if len(rows) < (needed := in_use + count * (1 + rows_each)):
            old, rows = rows, np.zeros((needed + in_use // 2, 4))
            rows[:in_use] = old[:in_use]
        self.table = self.table._replace(places=places, rows=rows)
