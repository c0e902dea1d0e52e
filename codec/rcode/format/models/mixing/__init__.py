"""The `max` level: many predictors, over many contexts, mixed at every decision.

docs/max.md tells how it works, and docs/format/mixing.md specifies the payload.
"""

import numpy as np

from rcode.format import wire
from rcode.format.catalog import Coded, Model
from rcode.format.models.mixing.grid import NO_ROLES
from rcode.format.models.mixing.header import MixingHeader, read_header, write_header


def write(header: MixingHeader, indexes: np.ndarray, roles: np.ndarray = NO_ROLES) -> Coded:
    """Code values less the header's offset. `roles` are the values of the header's roles."""
    from rcode.format.models.mixing import block

    return Coded(Model.MIXING, write_header(header) + block.encode(header, indexes, roles)[0])


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.models.mixing import block

    block.decode(payload, out)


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
