"""A list of strings, each ended by one byte: names, identifiers, sequences, free text.

A common byte is one of sixteen symbols, and any other takes two. Each symbol mixes three orders
of context with the byte that followed the last match or, failing that, the byte at the same place
in the string before.
"""

import numpy as np

from rcode.format import wire
from rcode.format.catalog import Coded, Model
from rcode.format.models.strings.plan import StringsPlan
from rcode.format.transforms.parts import damaged

MAX_SLOT_BITS = 22


def write(plan: StringsPlan, data: np.ndarray) -> Coded | None:
    """Returns None if the result would be longer than `data`."""
    from rcode.format.models.strings import scan

    coded = scan.write(plan, data)
    header = (
        bytes([plan.terminator, plan.slot_bits, *plan.orders, len(plan.alphabet) - 1])
        + plan.alphabet
    )
    return None if coded is None else Coded(Model.STRINGS, header + coded)


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.models.strings import scan

    if out.dtype != np.uint8:
        raise damaged("a block of strings has another dtype")
    reader = wire.Reader(payload)
    terminator, slot_bits = reader.byte(), reader.varint(MAX_SLOT_BITS)
    orders = tuple(reader.varint(63) for _ in range(4))
    plan = StringsPlan(terminator, slot_bits, orders, bytes(reader.take(reader.byte() + 1)))
    if not scan.read(plan, reader.rest(), out.reshape(-1)):
        raise damaged("a block of strings ends too soon")


def describe(payload: memoryview) -> str:
    return "strings"
