"""The parameters of a pair, as the first bits of its stream."""

import dataclasses
import decimal
import math
from typing import Any

from rcode.coders import serial
from rcode.coders.stream import Stream

_INFINITE_EXPONENT = 999  # ±1 times ten to this reads as infinite


def _digits(value: float) -> tuple[int, int]:
    """The shortest mantissa and exponent of ten that read back as `value`."""
    if math.isinf(value):
        return int(math.copysign(1, value)), _INFINITE_EXPONENT
    sign, digits, exponent = decimal.Decimal(repr(float(value))).as_tuple()
    written = "".join(map(str, digits))
    mantissa = written.rstrip("0")
    return int(mantissa or 0) * (-1 if sign else 1), int(exponent) + len(written) - len(mantissa)


def _stored(choice: Any) -> list[dataclasses.Field[Any]]:
    """All fields but the order and the discount, which stand in front of the stream."""
    return [field for field in dataclasses.fields(choice) if not field.kw_only]


def bits(choice: Any) -> int:
    """What `code` spends on a family or a predictor."""
    total = 0
    for field in _stored(choice):
        value = getattr(choice, field.name)
        total += 1
        if value is not None and field.default is not False:
            mantissa, exponent = _digits(value)
            total += serial.integer_bits(True, mantissa)
            total += serial.integer_bits(True, exponent) if mantissa else 0
    return total


def code(stream: Stream, choice: Any) -> Any:
    """Write the fields of `choice`, or read those of its class. Returns what was coded."""
    coded: dict[str, Any] = {}
    for field in _stored(choice):
        value = getattr(choice, field.name)
        if field.default is False:
            coded[field.name] = stream.bit(0.5, bool(value))
        elif stream.bit(0.5, value is not None):
            mantissa, exponent = _digits(value or 0)
            mantissa = stream.integer(True, mantissa)
            exponent = stream.integer(True, exponent) if mantissa else 0
            coded[field.name] = float(f"{mantissa}e{exponent}")
    return dataclasses.replace(choice, **coded)
