"""Label images and volumes: each value is one of its neighbours, or else it is new."""

import numpy as np

from rcode.errors import FormatError
from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model
from rcode.format.models.regions.neighbourhood import Neighbourhood

MAX_NEIGHBOURS = 16
MAX_WATCHED = 4
LEAST_WATCHED = 4  # values back; nearer than this, a row above leaves no room for a run


def write(around: Neighbourhood, values: np.ndarray, encode_part: Encode) -> Coded | None:
    """None if the decisions need more than a byte a value."""
    from rcode.format.models.regions import scan

    data, novel = scan.encode(around, values)
    if data is None:
        return None
    neighbours, watched, memory = around
    head = wire.varint(len(neighbours), *neighbours, len(watched), *watched, memory, novel.size)
    return Coded(Model.REGIONS, head + (encode_part(novel).nested() if novel.size else b"") + data)


def read(payload: memoryview, out: np.ndarray) -> None:
    from rcode.format.models.regions import scan

    reader = wire.Reader(payload)
    neighbours, watched, _ = around = read_neighbourhood(reader, out.size)
    if 0 in neighbours or min(watched, default=0) < LEAST_WATCHED or out.dtype == bool:
        raise FormatError("the data is damaged: an image's neighbours are out of range")
    novel = np.empty(reader.varint(out.size), out.dtype)
    if novel.size:
        catalog.decode_nested(reader, novel)
    scan.decode(around, reader.rest(), novel, out)


def read_neighbourhood(reader: wire.Reader, size: int) -> Neighbourhood:
    neighbours, watched = (
        tuple(reader.varint(size) for _ in range(reader.varint(most)))
        for most in (MAX_NEIGHBOURS, MAX_WATCHED)
    )
    return Neighbourhood(neighbours, watched, reader.varint(255))


def describe(payload: memoryview) -> str:
    return f"regions ({wire.Reader(payload).varint()} neighbours)"
