"""The `max` level: many predictors, over many contexts, mixed at every decision.

docs/max.md tells how it works, and docs/format/mixing.md specifies the payload.
"""

import numpy as np

from rcode.format import wire
from rcode.format.catalog import Coded
from rcode.format.models.mixing.header import read_header


def encode(values: np.ndarray) -> Coded:
    """Code a C-contiguous, native-endian, non-empty array of booleans or integers.

    The result may be a palette, multiples or differences whose parts are mixed.
    """
    from rcode.format.models.mixing import encoder

    return encoder.Encoder().numbers(values)


def encode_bytes(data: wire.Bytes | np.ndarray) -> Coded:
    """Code plain bytes, at least one. They decode as a 1-D array of uint8."""
    from rcode.format.models.mixing import encoder

    return encoder.Encoder().plain_bytes(np.frombuffer(data, np.uint8))


def measure(values: np.ndarray) -> tuple[float, int]:
    """The model's length, -log2 q, and the coder's, in bits and without the headers."""
    from rcode.format.models.mixing import encoder

    measuring = encoder.Encoder()
    measuring.numbers(values)
    return measuring.model_bits, measuring.coded_bits


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.models.mixing import decoder

    decoder.decode(payload, out)


def describe(payload: memoryview) -> str:
    header = read_header(wire.Reader(payload))
    plan = header.plan
    notes = (
        ("amended" if plan.amendment else ""),
        ("axes " + " ".join(map(str, plan.order)) if plan.order else ""),
        (f"period {plan.periods[0]}" if plan.periods else ""),
        ("markers" if header.markers else "symmetry" if header.roles else ""),
    )
    return f"mixing ({', '.join(filter(None, (plan.recipe, *notes)))})"
