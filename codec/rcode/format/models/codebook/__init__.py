"""Integers under the Jeffreys predictive laws, as fixed tables that their neighbours choose among.

Nothing is learned while decoding, so a small block costs no set-up.
"""

import functools
from importlib import import_module
from types import ModuleType

import numpy as np

from rcode.format import wire

# The payload's first byte tells which laws it uses, and whether it has a marker.
COUNTS, RESIDUALS, STORED, MARKED = 1, 2, 4, 8
_JEFFREYS = {COUNTS: "negative binomial", RESIDUALS: "Student's t"}


def read(payload: memoryview, out: np.ndarray) -> None:
    _reader().read(payload, out)


@functools.cache
def _reader() -> ModuleType:
    """It imports Numba, so it loads late; and an import statement takes a microsecond."""
    return import_module("rcode.format.models.codebook.reader")


def rule_of(payload: memoryview) -> str:
    uses = wire.Reader(payload).byte()
    named = " and ".join(name for law, name in _JEFFREYS.items() if uses & law)
    return "; ".join([f"Jeffreys: {named}"] * bool(named) + ["stored laws"] * bool(uses & STORED))


def describe(payload: memoryview) -> str:
    marker = ", with a marker" * bool(wire.Reader(payload).byte() & MARKED)
    return f"codebook ({rule_of(payload)}{marker})"
