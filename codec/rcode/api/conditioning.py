"""Compressing with contexts, a discount or a prior."""

import functools
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from rcode.api import files, gate
from rcode.encoder import named, split, writing
from rcode.encoder.choice import Settings
from rcode.encoder.files import netpbm
from rcode.encoder.files.raw import RawLayout
from rcode.encoder.files.stores import rejoined
from rcode.encoder.named import naming
from rcode.format import supplied
from rcode.format.container import npy
from rcode.format.container.header import Header, Kind
from rcode.format.prior import Prior
from rcode.theory.pair import Pair

HEAD_BYTES = 2**12

_NUMBER_BYTES = b"0123456789\t\n\r ,;|.+-"
_MOSTLY_NUMBERS = 3 / 4


class Conditions(NamedTuple):
    """The arguments of `compress` that name a model."""

    family: Any = None
    predictor: Any = None
    order: int | None = None
    discount: float | None = None
    context: Any = None
    prior: Any = None

    @property
    def are_given(self) -> bool:
        """Whether there is more than a family and a predictor."""
        return any(each is not None for each in self[2:])

    def pair(self) -> Pair:
        family, predictor, order, discount, context, prior = self
        if prior is None:
            has_labels = context is not None
            return naming.pair_of(
                family, predictor, order=order, discount=discount, has_labels=has_labels
            )
        supplied.check_prior(prior)
        is_same = family in (None, prior.pair.family, prior.pair.family.name)
        if not is_same or any(each is not None for each in (predictor, order, discount, context)):
            raise ValueError(
                f"the prior has its own model, {prior.pair}: give rcode.train any family,"
                " predictor, order or discount, and leave out the context"
            )
        return prior.pair

    def labels(self, shape: tuple[int, ...]) -> supplied.Labels | None:
        return None if self.context is None else supplied.Labels(self.context, shape)

    def settings(self, shape: tuple[int, ...] = ()) -> Settings:
        """With a context, they serve one array of this shape, on one thread."""
        pair = self.pair()
        if isinstance(self.prior, Prior):
            return Settings(named=functools.partial(named.encode_primed, self.prior))
        return Settings(named=functools.partial(named.encode, pair, self.labels(shape)))

    def write_file(self, stream: BinaryIO, write: writing.Write, raw: RawLayout | None) -> None:
        head, settings = stream.read(HEAD_BYTES), self.settings()
        stream = rejoined(head, stream)
        if raw or not holds_symbols(self.pair(), head):
            return writing.write_file(stream, write, settings, 1, raw)
        size = split.most_values(np.dtype(np.uint8), settings)
        with writing.FrameWriter(Header(Kind.BYTES), write, settings, threads=1) as frame:
            while data := stream.read(size):
                frame.add_values(np.frombuffer(data, np.uint8))


def head_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES) if path.is_file() else b""


def holds_symbols(pair: Pair, head: bytes) -> bool:
    """Whether a file that begins so is coded byte by byte, and not as the numbers in it."""
    others = len(head.translate(None, _NUMBER_BYTES))
    is_numbers = others <= (1 - _MOSTLY_NUMBERS) * len(head)
    is_array = head.startswith(npy.MAGIC) or netpbm.read_header(head)
    return pair.family.name == "categorical" and not (is_numbers or is_array)


def values_of(data: Any, is_bytes: bool) -> np.ndarray:
    return np.frombuffer(files.flat_bytes(data), np.uint8) if is_bytes else gate.exact_array(data)


def write_data(data: Any, is_bytes: bool, write: writing.Write, conditions: Conditions) -> None:
    values = values_of(data, is_bytes)
    write_values(values, is_bytes, write, conditions.settings(values.shape))


def write_values(
    values: np.ndarray, is_bytes: bool, write: writing.Write, settings: Settings
) -> None:
    """Each byte of bytes is a value, so that labels and samples line up with them."""
    if not is_bytes:
        return writing.write_array(values, write, settings, threads=1)
    with writing.FrameWriter(Header(Kind.BYTES), write, settings, threads=1) as frame:
        for content in split.contents(values, settings):
            frame.add_values(content)
