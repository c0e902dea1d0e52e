"""Values under a predictor that starts from a prior, which the file does not hold."""

from typing import TYPE_CHECKING

import numpy as np

from rcode.format import supplied, wire
from rcode.format.catalog import Coded, Model

if TYPE_CHECKING:
    from rcode.format.prior import Prior
    from rcode.theory.families.base import Family


def write(prior: "Prior", family: "Family", values: np.ndarray) -> Coded:
    """`family` is the prior's own, or one that reaches higher."""
    return Coded(Model.PRIMED, bytes.fromhex(prior.id) + prior.write(family, values).data)


def read(payload: memoryview, out: np.ndarray) -> None:
    reader = wire.Reader(payload)
    needed, (_, prior) = reader.take(supplied.ID_BYTES).hex(), supplied.current.get()
    if prior is None:
        raise supplied.NotSupplied(
            f"the data needs the prior {needed}: give it with prior= or --prior"
        )
    if prior.id != needed:
        raise supplied.NotSupplied(f"the data needs the prior {needed}, and not {prior.id}")
    prior.read(reader.rest(), out)


def describe(payload: memoryview) -> str:
    return f"from the prior {wire.Reader(payload).take(supplied.ID_BYTES).hex()}"
