"""What reading a file gives, and the words that say so."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rcode.encoder import narrowing

EXACT_FLOATS = 2**53  # float64 holds every whole number below this
_LISTED = 4  # names in a sentence; the rest are counted


class Numbers(NamedTuple):
    """A file's data, and a sentence on what was taken as data and what as labels."""

    values: np.ndarray
    description: str


def tidied(values: np.ndarray) -> np.ndarray:
    """Numbers read from text, in a dtype that does not depend on how they were spelled."""
    if values.dtype.kind == "f":
        is_whole = (np.rint(values) == values) & (abs(values) < np.float64(EXACT_FLOATS))
        if not is_whole.all():
            return values
    return narrowing.narrowed(values) if values.size else values


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def extent(values: np.ndarray) -> str:
    return (
        f"{'×'.join(map(str, values.shape))} values"
        if values.ndim > 1
        else counted(values.size, "value")
    )


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more


def find_column(column: str | int, names: Sequence[str], count: int, noun: str = "column") -> int:
    """The index of the column with this name, in any letter case, or this number, from 1."""
    if isinstance(column, str):
        for fold in (str, str.casefold):
            found = [at for at, name in enumerate(names) if fold(name) == fold(column.strip())]
            if len(found) > 1:
                places = listed([str(at + 1) for at in found])
                raise ValueError(f"{noun}s {places} are all named {column!r}: give a number")
            if found:
                return found[0]
    if str(column).isdecimal() and 1 <= int(column) <= count:
        return int(column) - 1
    named = f", or one of {listed([repr(name) for name in names if name])}" if any(names) else ""
    raise ValueError(f"there is no {noun} {column!r}: give a number from 1 to {count}{named}")
