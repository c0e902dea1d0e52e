"""Cuts a stream into blocks of bounded size, at places that suit its contents."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from rcode.models.view import View


class RawLayout(NamedTuple):
    """What the user says a raw file holds. The first axis of `shape` may be -1."""

    dtype: np.dtype | None = None
    shape: tuple[int, ...] | None = None
    bits: bool = False


class Segment(NamedTuple):
    """Consecutive bytes of the stream (1-D uint8), for `dispatch.encode_bytes`."""

    data: np.ndarray
    view: View | None = None


def segments(stream: BinaryIO, raw: RawLayout | None = None) -> Iterator[Segment]:
    while data := stream.read(2**23):
        yield Segment(np.frombuffer(data, np.uint8))
