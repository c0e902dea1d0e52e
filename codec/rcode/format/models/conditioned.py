"""A named pair with a predictor for each context, or one that discounts the past."""

from typing import TYPE_CHECKING

import numpy as np

from rcode.format import supplied, wire
from rcode.format.catalog import Coded, Model
from rcode.format.models.named.setup import Setup

if TYPE_CHECKING:
    from rcode.theory.pair import Pair


def write(pair: "Pair", values: np.ndarray, labels: np.ndarray | None = None) -> Coded:
    from rcode.format.models.named import blocks

    head = Setup.of(pair, labels is not None).pack()
    head += b"" if labels is None else supplied.labels_id(labels)
    return Coded(Model.CONDITIONED, head + blocks.write(pair, values, labels).data)


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.models.named import blocks

    reader, labels = wire.Reader(payload), None
    setup = Setup.read(reader)
    if setup.has_labels:
        given, _ = supplied.current.get()
        if given is None:
            raise supplied.NotSupplied(
                "the data needs its context: give the labels to rcode.decompress"
            )
        labels = given.take(out.size)
        if reader.take(supplied.ID_BYTES) != supplied.labels_id(labels):
            raise supplied.NotSupplied(
                "the context is not the one that the data was compressed with"
            )
    blocks.read(setup, reader.rest(), out, labels)


def describe(payload: memoryview) -> str:
    setup = Setup.read(wire.Reader(payload))
    words = f"{setup.family}, {setup.predictor}"
    words += ", for each label of a context" if setup.has_labels else ""
    words += f", order {setup.order}" if setup.order else ""
    return words + (f", discount {setup.discount:g}" if setup.discount else "")
