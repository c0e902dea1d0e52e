"""What some blocks need and no file holds: the labels of their values, or a prior."""

import contextlib
import math
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np
import xxhash

from rcode.errors import FormatError

ID_BYTES = 3  # enough to name the cause; the block's checksum stands behind it


class NotSupplied(FormatError):
    """The labels or the prior are missing or wrong. The data itself may be sound."""


class Labels:
    """An integer for each value of an array, handed out block by block in C order."""

    def __init__(self, context: Any, shape: tuple[int, ...]) -> None:
        labels = np.asarray(context)
        if labels.dtype.kind not in "biu" and labels.size:
            raise TypeError(f"a context is integer labels, not values of type {labels.dtype}")
        if not labels.ndim and shape:
            raise ValueError("a context has a label for each value; for earlier values, use order=")
        self._taken = 0
        try:
            is_flat = labels.shape == (math.prod(shape),)
            self._labels = labels if is_flat else np.broadcast_to(labels, shape)
        except ValueError:
            raise ValueError(
                f"the context's shape {labels.shape} does not fit the data's {shape}"
            ) from None

    def take(self, count: int) -> np.ndarray:
        labels, start = self._labels, self._taken
        taken = (labels.reshape(-1) if labels.flags.c_contiguous else labels.flat)[
            start : start + count
        ]
        self._taken += count
        if taken.size < count:
            raise FormatError("the data is damaged: it has more values than labels")
        return taken


def labels_id(labels: np.ndarray) -> bytes:
    return identity(labels.astype("<i8").data)


def identity(data: Any) -> bytes:
    return xxhash.xxh3_64_intdigest(data).to_bytes(8, "little")[:ID_BYTES]


def check_prior(prior: Any) -> None:
    if prior is not None and not hasattr(prior, "pair"):
        raise TypeError(
            f"a prior comes from rcode.train or Prior.from_bytes, unlike {type(prior).__name__}"
        )


current: ContextVar[tuple[Labels | None, Any]] = ContextVar("supplied", default=(None, None))


@contextlib.contextmanager
def given(context: Any, prior: Any, shape: tuple[int, ...] = ()) -> Iterator[None]:
    """Supply the blocks that this thread decodes, which must come in order."""
    check_prior(prior)
    try:
        labels = None if context is None else Labels(context, shape)
    except ValueError as error:
        raise NotSupplied(str(error)) from None
    token = current.set((labels, prior))
    try:
        yield
    finally:
        current.reset(token)
