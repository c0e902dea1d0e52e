"""Integers under the Jeffreys predictive laws, as fixed tables that their neighbours choose among.

Nothing is learned while decoding, so a small block costs no set-up.
"""

import functools
from importlib import import_module
from types import ModuleType

import numpy as np

from rcode.format import wire

_RULES = ("", "negative binomial", "Student's t", "negative binomial and Student's t")


def read(payload: memoryview, out: np.ndarray) -> None:
    _reader().read(payload, out)


@functools.cache
def _reader() -> ModuleType:
    """It imports Numba, so it loads late; and an import statement takes a microsecond."""
    return import_module("rcode.format.models.codebook.reader")


def rule_of(payload: memoryview) -> str:
    return f"Jeffreys: {_RULES[wire.Reader(payload).byte() & 3]}"


def describe(payload: memoryview) -> str:
    marker = ", with a marker" * bool(wire.Reader(payload).byte() & 4)
    return f"codebook ({rule_of(payload)}{marker})"
