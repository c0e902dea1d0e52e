"""The lanes for bits, with the last-step rule in each context in place of Jeffreys' mixture."""

import numpy as np

from rcode.format import wire
from rcode.format.models import lanes
from rcode.format.models.lanes import recipe as recipes

describe = lanes.describe


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.models.lanes import machine

    reader = wire.Reader(payload)
    machine.decode(recipes.read(reader)._replace(is_last_step=True), reader, out)
