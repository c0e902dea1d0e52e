"""Bit images of shapes on a background: masks and scans, in time that follows their edges.

Where the rows above are all one colour, a single decision covers up to 512 pixels. Only the
bytes near an edge are coded pixel by pixel, each under a template of its neighbours.
"""

import numpy as np

from rcode.format import wire
from rcode.format.catalog import Coded, Model
from rcode.format.models.edges import template as templates
from rcode.format.models.edges.template import Template


def write(template: Template, values: np.ndarray) -> Coded | None:
    """None if the image needs more than a bit a pixel."""
    from rcode.format.models.edges import scan

    data = scan.encode(template, values)
    return None if data is None else Coded(Model.EDGES, templates.write(template) + data)


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.models.edges import scan

    reader = wire.Reader(payload)
    scan.decode(templates.read(reader), reader.rest(), out)


def describe(payload: memoryview) -> str:
    return f"edges ({templates.read(wire.Reader(payload)).bits} neighbours)"
