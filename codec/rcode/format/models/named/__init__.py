"""One family and one predictor of the papers, followed exactly at every value."""

from typing import TYPE_CHECKING

import numpy as np

from rcode.format import names, wire
from rcode.format.catalog import Coded, Model
from rcode.format.models.named.setup import Setup

if TYPE_CHECKING:
    from rcode.theory.pair import Pair


def write(pair: "Pair", values: np.ndarray) -> Coded:
    from rcode.format.models.named import blocks

    packed = names.pack(pair.family.name, pair.predictor.name)
    return Coded(Model.NAMED, packed + blocks.write(pair, values).data)


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.models.named import blocks

    reader = wire.Reader(payload)
    blocks.read(Setup(*names.read(reader)), reader.rest(), out)


def describe(payload: memoryview) -> str:
    return ", ".join(names.read(wire.Reader(payload)))
