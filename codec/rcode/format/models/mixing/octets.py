"""Octets: vectors of eight float32 numbers, or of eight uint32 words."""

from typing import TypeVar

import numpy as np

from rcode.kernels import vector
from rcode.kernels.jit import inline
from rcode.kernels.vector import view

Octet = vector.Vector
Item = TypeVar("Item")
LANES = 8


def whole(count: int) -> int:
    """`count` rounded up to whole octets."""
    return count + -count % LANES


def filled(items: list[Item]) -> list[Item]:
    """`items`, and copies of the first up to a whole octet."""
    return items + items[:1] * (-len(items) % LANES)


@inline
def load(array: np.ndarray, start: int) -> Octet:
    return vector.load(array, start, LANES)


@inline
def zeros() -> Octet:
    return vector.full(LANES, np.float32(0))


@inline
def bits_of(floats: Octet) -> Octet:
    return view(floats, np.uint32)


@inline
def from_bits(words: Octet) -> Octet:
    return view(words, np.float32)


@inline
def to_floats(words: Octet) -> Octet:
    """Words are read as signed, for which every CPU has an instruction."""
    return vector.convert(view(words, np.int32), np.float32)


@inline
def to_words(floats: Octet) -> Octet:
    return vector.convert(floats, np.uint32)


@inline
def at_least(octet: Octet, least: Octet) -> Octet:
    """NaN becomes `least`."""
    return vector.where(octet > least, octet, least)


@inline
def at_most(octet: Octet, most: Octet) -> Octet:
    """NaN becomes `most`."""
    return vector.where(octet < most, octet, most)
