"""Coding value by value under any predictor, with no frame, through constriction's range coder."""

import bisect
import functools
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, overload, runtime_checkable

import numpy as np

from rcode.errors import FormatError, OutsideModel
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


class NextLaw:
    """One prediction as constriction takes it. The symbol after the last bin is the escape."""

    def __init__(self, predictor: Any) -> None:
        if predictor is None:
            raise TypeError("there is no predictor: give one, or give probabilities=")
        self.predictor = predictor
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
        self._weights = weights

    @property
    def model(self) -> Any:
        return _constriction().model.Categorical(self._weights, perfect=False)

    def nats(self, value: int) -> float:
        """−ln of the chance that it gives to `value`, before the coder rounds that."""
        index = self.bin_of(value)
        if index == self.escape:
            width = (_MAX_ESCAPE_BITS + 1) * max((1 << _folded(value).bit_length()) >> 1, 1)
        else:
            width = self.span(index)[1]
        chances = self._weights.tolist()
        return (
            math.log(sum(chances) * width) - math.log(chances[index])
            if chances[index]
            else math.inf
        )

    def bin_of(self, value: int) -> int:
        index = bisect.bisect_right(self.edges, value) - 1
        return index if index >= 0 else self.escape

    def span(self, index: int) -> tuple[int, int]:
        """A bin's first integer and its width."""
        return self.edges[index], self.edges[index + 1] - self.edges[index]


def _folded(value: int) -> int:
    return 2 * value if value >= 0 else -2 * value - 1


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


def _rows() -> Any:
    """The model that takes its probabilities with each batch."""
    return _constriction().model.Categorical(perfect=False)


def _table(probabilities: Any, count: int) -> np.ndarray:
    """A row for each of `count` values, checked first: constriction would stop halfway."""
    table: Any = np.asarray(probabilities)
    columns = table.shape[-1] if table.ndim else 0
    if not 0 < columns <= MAX_BINS or table.size != count * columns:
        raise ValueError(
            f"the probabilities need a row of 1 to {MAX_BINS:,} for each of {count:,} values,"
            f" not shape {table.shape}"
        )
    dtype = np.float32 if table.dtype in (np.float16, np.float32) else np.float64
    table = np.ascontiguousarray(table, dtype).reshape(count, columns)
    # The margins leave room to scale a row to 2²⁴, and to add it up in any order.
    least, most = np.finfo(dtype).tiny * (1 << 26), dtype(np.finfo(dtype).max / (4 * columns))
    # As an unsigned integer, a negative float or a NaN is large. So one pass finds most faults.
    bits = f"u{table.itemsize}"
    if count and not table.view(bits).max() <= most.view(bits):
        _require(((table >= 0) & (table <= most)).all(axis=1), table)
    if count and not table[:, 0].min() > least:
        _require(table @ np.ones(columns, dtype) > least, table)
    return table


def _require(is_sound: np.ndarray, table: np.ndarray) -> None:
    if not is_sound.all():
        row = int(is_sound.argmin())
        raise ValueError(
            f"probabilities must be finite, not negative and not all zero, unlike row {row:,}:"
            f" {table[row]}"
        )


@functools.lru_cache
def _digits(size: int) -> list[tuple[int, int]]:
    """The shift and the radix of each digit of a number below `size`, highest first."""
    digits, shift = [], (size - 1).bit_length()
    while shift:
        shift, above = max(shift - _DIGIT_BITS, 0), shift
        is_top = ((size - 1) >> above) == 0
        digits.append((shift, ((size - 1) >> shift) + 1 if is_top else 1 << (above - shift)))
    return digits


class Encoder:
    """Codes integers under `predictor`, which may be replaced between values, or under tables."""

    def __init__(self, predictor: Predictor | None = None) -> None:
        self.predictor = predictor
        self._coder = _constriction().queue.RangeEncoder()

    def encode(self, values: int | Iterable[int] | np.ndarray, probabilities: Any = None) -> None:
        """Code one value, or several in order. A value that is refused leaves no trace.

        `probabilities` has a row for each value, with the weights of 0, 1, 2, … The predictor
        then takes no part.
        """
        if probabilities is not None:
            return self._encode_batch(values, probabilities)
        if isinstance(values, np.ndarray | np.generic):
            values = values.reshape(-1).tolist()
        for value in values if isinstance(values, Iterable) else [values]:
            number = operator.index(bool(value) if isinstance(value, np.bool) else value)
            self.encode_under(NextLaw(self.predictor), number)

    def finish(self) -> bytes:
        """The payload for all values so far."""
        return self._coder.get_compressed().astype(_WORD).tobytes()

    def _encode_batch(self, values: Any, probabilities: Any) -> None:
        is_iterator = isinstance(values, Iterator)
        symbols = np.asarray(list(values) if is_iterator else values).reshape(-1)
        table = _table(probabilities, symbols.size)
        if not symbols.size:
            return
        if symbols.dtype.kind not in "biu":
            raise TypeError(f"the values must be integers, not of type {symbols.dtype}")
        if symbols.min() < 0 or symbols.max() >= table.shape[1]:
            position = int(np.argmax((symbols < 0) | (symbols >= table.shape[1])))
            reason = f"has no column among the {table.shape[1]} of the probabilities"
            raise OutsideModel(symbols[position].item(), position, reason)
        if table.shape[1] > 1:
            self._coder.encode(symbols.astype(np.int32, copy=False), _rows(), table)

    def encode_under(self, prediction: NextLaw, value: int) -> None:
        """Code one value, and update the predictor that made the prediction."""
        folded = _folded(value)
        if folded.bit_length() > _MAX_ESCAPE_BITS:
            raise ValueError(f"the value {value} does not fit in 64 bits")
        prediction.predictor.update(value)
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

    def __init__(self, predictor: Predictor | None, payload: wire.Bytes) -> None:
        if len(payload) % _WORD.itemsize:
            raise FormatError("the data is cut short: a payload is whole words of four bytes")
        self.predictor = predictor
        self._coder = _constriction().queue.RangeDecoder(
            np.frombuffer(payload, _WORD).astype(np.uint32)
        )

    @overload
    def decode(self, *, probabilities: Any = None) -> int: ...

    @overload
    def decode(self, count: int, probabilities: Any = None) -> list[int]: ...

    def decode(self, count: int | None = None, probabilities: Any = None) -> int | list[int]:
        """The next value, or a list of the next `count`, under the encoder's `probabilities`."""
        if probabilities is not None:
            table = _table(probabilities, 1 if count is None else count)
            is_certain = table.shape[1] == 1 or not table.size
            values = [0] * len(table) if is_certain else self._decode_under(_rows(), table).tolist()
            return values[0] if count is None else values
        if count is not None:
            return [self.decode() for _ in range(count)]
        prediction = NextLaw(self.predictor)
        index = self._decode_under(prediction.model)
        if index == prediction.escape:
            top = (1 << self._decode_uniform(_MAX_ESCAPE_BITS + 1)) >> 1
            folded = top + self._decode_uniform(max(top, 1))
            value = (folded >> 1) ^ -(folded & 1)
        else:
            first, width = prediction.span(index)
            value = first + self._decode_uniform(width)
        prediction.predictor.update(value)
        return value

    def _decode_under(self, *law: Any) -> Any:
        try:
            return self._coder.decode(*law)
        except AssertionError:
            raise FormatError("the data is damaged, or was coded under another predictor") from None

    def _decode_uniform(self, size: int) -> int:
        number = 0
        for shift, radix in _digits(size):
            number += self._decode_under(_constriction().model.Uniform(radix)) << shift
        return number
