"""Bits by enumerative coding: how many ones each line has, and then which subset they are.

It has no tables to set up and wastes a few bytes at most, so it suits small blocks.
docs/format/subsets.md specifies the payload.
"""

import numpy as np

from rcode.errors import FormatError
from rcode.format import wire
from rcode.format.catalog import Coded, Model
from rcode.format.models.subsets.plan import FLIPS, WORD, SubsetPlan


def write(plan: SubsetPlan, values: np.ndarray) -> Coded:
    from rcode.format.models.subsets import coding

    width, line, flips = plan
    head = wire.varint(8 * (line - 1) + 4 * bool(width) + flips, *[width] * bool(width))
    return Coded(Model.SUBSETS, head + coding.encode(*plan, values))


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.models.subsets import coding

    reader = wire.Reader(payload)
    plan = read_plan(reader)
    fits = plan.width == 0 or (out.size % plan.width == 0 and out.size >= WORD * plan.width)
    if out.dtype != bool or not fits or not coding.decode(*plan, reader.rest(), out):
        raise FormatError("the data is damaged: a block of bits cannot be decoded")


def describe(payload: memoryview) -> str:
    plan = read_plan(wire.Reader(payload))
    flips = ("", ", changes", ", changes between lines")[plan.flips]
    return f"subsets ({'columns' if plan.width else 'rows'}{flips})"


def read_plan(reader: wire.Reader) -> SubsetPlan:
    line, flags = divmod(reader.varint(2**26), 8)
    if flags % 4 not in FLIPS:
        raise FormatError("the data is damaged: a block of bits has no such flips")
    return SubsetPlan(reader.varint(2**26) if flags >= 4 else 0, line + 1, flags % 4)
