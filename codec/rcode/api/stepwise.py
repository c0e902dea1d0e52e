"""Coding value by value under any predictor, with no frame, through constriction's range coder."""

import bisect
import functools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol, overload, runtime_checkable

import numpy as np

from rcode.errors import FormatError
from rcode.format import wire

MAX_BINS = 1 << 22  # constriction gives each at least one of 2²⁴ parts

_MAX_WEIGHT = 1e300  # of all bins together; constriction needs a finite sum
_WORD = np.dtype("<u4")
_DIGIT_BITS = 12  # a uniform number is coded in digits that 24-bit probabilities resolve well
_MAX_ESCAPE_BITS = 65  # any integer of 64 bits, with its sign


@functools.cache
def _constriction() -> Any:
    """Its `stream` module. rcode installs without it where it has no wheels."""
    try:
        from constriction import stream
    except ImportError as error:
        raise ImportError(
            "rcode.Encoder and rcode.Decoder need constriction, which has no wheel for some"
            " systems. With Rust installed, `pip install 'constriction>=0.5,<0.6'` builds it."
            " The rest of rcode works without it.",
            name="constriction",
        ) from error
    return stream


class Bins(NamedTuple):
    """Bin i holds the integers from `edges[i]` to `edges[i + 1]` − 1, which share `masses[i]`."""

    edges: Sequence[int] | np.ndarray
    masses: Sequence[float] | np.ndarray


@runtime_checkable
class Predictor(Protocol):
    """What `Encoder` and `Decoder` need. Both ends must get the same answers, to the last bit."""

    def predict(self) -> Sequence[float] | np.ndarray | Bins:
        """The probabilities of 0, 1, 2, … as the next value, or `Bins` of any integers.

        What they leave short of one goes to all other integers, which are then spelled out.
        """
        ...

    def update(self, value: int) -> None:
        """Learn the value that came."""
        ...


class _Prediction:
    """One prediction as constriction takes it. The symbol after the last bin is the escape."""

    def __init__(self, predictor: Predictor) -> None:
        if not (hasattr(predictor, "predict") and hasattr(predictor, "update")):
            raise TypeError(
                f"{predictor!r} lacks predict() or update(); for a predictor of the papers, pass"
                " rcode.Forecaster(family, predictor)"
            )
        predicted = predictor.predict()
        edges, masses = predicted if isinstance(predicted, Bins) else (None, predicted)
        array = np.asarray(masses, np.float64)
        if array.ndim != 1 or not 0 < array.size <= MAX_BINS:
            raise ValueError(f"a prediction is 1 to {MAX_BINS:,} numbers, not shape {array.shape}")
        chances = array.tolist()  # lists are quicker than arrays at the usual sizes
        if not (min(chances) >= 0 and sum(chances) <= _MAX_WEIGHT):  # a NaN shows in the sum
            raise ValueError(f"probabilities must be finite and not negative, unlike {array}")
        self.escape = len(chances)
        self.edges = range(self.escape + 1) if edges is None else _checked(edges, self.escape)
        weights = np.empty(self.escape + 1)
        weights[:-1], weights[-1] = array, max(1 - math.fsum(chances), 0.0)
        self.model = _constriction().model.Categorical(weights, perfect=False)

    def bin_of(self, value: int) -> int:
        index = bisect.bisect_right(self.edges, value) - 1
        return index if index >= 0 else self.escape

    def span(self, index: int) -> tuple[int, int]:
        """A bin's first integer and its width."""
        return self.edges[index], self.edges[index + 1] - self.edges[index]


def _checked(edges: Sequence[int] | np.ndarray, bins: int) -> list[int]:
    refusal = "the edges of Bins must be rising integers, one more than the masses"
    try:
        is_plain = isinstance(edges, np.ndarray) and edges.dtype.kind in "iu" and edges.ndim == 1
        listed = np.asarray(edges).tolist() if is_plain else list(map(operator.index, edges))
    except TypeError:
        raise ValueError(refusal) from None
    if len(listed) != bins + 1 or not all(map(operator.lt, listed, listed[1:])):
        raise ValueError(refusal)
    return listed


@functools.lru_cache
def _digits(size: int) -> list[tuple[int, int]]:
    """The shift and the radix of each digit of a number below `size`, highest first."""
    digits, shift = [], (size - 1).bit_length()
    while shift:
        shift, above = max(shift - _DIGIT_BITS, 0), shift
        is_top = (size - 1) >> above == 0
        digits.append((shift, ((size - 1) >> shift) + 1 if is_top else 1 << (above - shift)))
    return digits


class Encoder:
    """Codes integers under `predictor`, which may be replaced between values."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self._coder = _constriction().queue.RangeEncoder()

    def encode(self, values: int | Iterable[int] | np.ndarray) -> None:
        """Code one value, or several in order. A value that is refused leaves no trace."""
        if isinstance(values, np.ndarray | np.generic):
            values = values.reshape(-1).tolist()
        for value in values if isinstance(values, Iterable) else [values]:
            self._encode_one(operator.index(bool(value) if isinstance(value, np.bool) else value))

    def finish(self) -> bytes:
        """The payload for all values so far."""
        return self._coder.get_compressed().astype(_WORD).tobytes()

    def _encode_one(self, value: int) -> None:
        folded = 2 * value if value >= 0 else -2 * value - 1
        if folded.bit_length() > _MAX_ESCAPE_BITS:
            raise ValueError(f"the value {value} does not fit in 64 bits")
        prediction = _Prediction(self.predictor)
        self.predictor.update(value)
        index = prediction.bin_of(value)
        self._coder.encode(index, prediction.model)
        if index == prediction.escape:
            self._encode_uniform(folded.bit_length(), _MAX_ESCAPE_BITS + 1)
            top = (1 << folded.bit_length()) >> 1
            self._encode_uniform(folded - top, max(top, 1))
        else:
            first, width = prediction.span(index)
            self._encode_uniform(value - first, width)

    def _encode_uniform(self, number: int, size: int) -> None:
        for shift, radix in _digits(size):
            self._coder.encode((number >> shift) % radix, _constriction().model.Uniform(radix))


class Decoder:
    """Undoes `Encoder`, given a predictor in the state that the encoder's began in.

    A payload has no length and no checksum: damage gives FormatError or wrong values.
    """

    def __init__(self, predictor: Predictor, payload: wire.Bytes) -> None:
        if len(payload) % _WORD.itemsize:
            raise FormatError("the data is cut short: a payload is whole words of four bytes")
        self.predictor = predictor
        self._coder = _constriction().queue.RangeDecoder(
            np.frombuffer(payload, _WORD).astype(np.uint32)
        )

    @overload
    def decode(self) -> int: ...

    @overload
    def decode(self, count: int) -> list[int]: ...

    def decode(self, count: int | None = None) -> int | list[int]:
        """The next value, or a list of the next `count`."""
        if count is not None:
            return [self.decode() for _ in range(count)]
        prediction = _Prediction(self.predictor)
        index = self._decode_symbol(prediction.model)
        if index == prediction.escape:
            top = (1 << self._decode_uniform(_MAX_ESCAPE_BITS + 1)) >> 1
            folded = top + self._decode_uniform(max(top, 1))
            value = (folded >> 1) ^ -(folded & 1)
        else:
            first, width = prediction.span(index)
            value = first + self._decode_uniform(width)
        self.predictor.update(value)
        return value

    def _decode_symbol(self, law: Any) -> int:
        try:
            return int(self._coder.decode(law))
        except AssertionError:
            raise FormatError("the data is damaged, or was coded under another predictor") from None

    def _decode_uniform(self, size: int) -> int:
        number = 0
        for shift, radix in _digits(size):
            number += self._decode_symbol(_constriction().model.Uniform(radix)) << shift
        return number
