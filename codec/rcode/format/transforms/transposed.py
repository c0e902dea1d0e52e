"""A block with its last axis first. `reshaped` does that and more, whatever the block's shape."""

import numpy as np

from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model
from rcode.format.transforms.reshaped import exchange


def write(values: np.ndarray, encode_part: Encode) -> Coded:
    planes = np.ascontiguousarray(np.moveaxis(values, -1, 0))
    return Coded(Model.TRANSPOSED, encode_part(planes).nested())


def read(payload: memoryview, out: np.ndarray) -> None:
    out = np.atleast_1d(out)
    planes = np.empty((out.shape[-1], *out.shape[:-1]), out.dtype)
    catalog.decode_nested(wire.Reader(payload), planes)
    exchange(planes, out, len(planes), planes[0].size, 1)


def describe(payload: memoryview) -> str:
    return "transposed " + catalog.describe_nested(wire.Reader(payload))
