"""FITS: images and binary tables."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from astropy.io.fits import Card

from rcode.encoder.files.finds import Find, Member, StoredArray, unread, whole
from rcode.encoder.files.formats.quiet import quiet
from rcode.encoder.files.stores import Origin, Region

_RECORD, _CARD = 2880, 80
_MOST_HEADER_RECORDS = 2**12
_MOST_AXES = _MOST_FIELDS = 999
_PIXELS = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_FORM = re.compile(r"\s*(\d*)([A-Z])")
_FIELDS = {"L": "S1", "B": "u1", "I": ">i2", "J": ">i4", "K": ">i8", "E": ">f4", "D": ">f8"}
_FIELDS |= {"C": ">c8", "M": ">c16", "P": ">i4,>i4", "Q": ">i8,>i8"}  # P and Q point into the heap


class _Cards(dict[bytes, bytes]):
    """A header. Only the cards that are asked for are parsed, which takes most of the time."""

    def value(self, keyword: str, default: Any = None) -> Any:
        card = self.get(keyword.encode().ljust(8))
        return default if card is None else Card.fromstring(card).value

    def count(self, keyword: str, default: int | None = None, most: int = 2**62) -> int:
        number = self.value(keyword, default)
        if not isinstance(number, int) or not 0 <= number <= most:
            raise ValueError(f"its {keyword} is {number!r}")
        return number


def locate(region: Region) -> Iterator[Find]:
    names: Counter[str] = Counter()
    for number in itertools.count():
        if number and region.at(region.tell(), 9) != b"XTENSION=":
            return
        cards = _read_header(region)
        with quiet("astropy"):
            name = str(cards.value("EXTNAME") or (f"HDU{number}" if number else "PRIMARY"))
            names[name] += 1
            name += str(names[name]) if names[name] > 1 else ""
            finds, size = _unit(cards, region.origin.inside(name), region.tell())
        yield from finds
        region.seek(region.tell() + size + -size % _RECORD)


def _read_header(region: Region) -> _Cards:
    cards = _Cards()
    for _ in range(_MOST_HEADER_RECORDS):
        record = region.read(_RECORD)
        cards.update(
            {record[at : at + 8]: record[at : at + _CARD] for at in range(0, _RECORD, _CARD)}
        )
        if len(record) < _RECORD:
            break
        if b"END     " in cards:
            return cards
    raise ValueError("a header has no end")


def _unit(cards: _Cards, origin: Origin, start: int) -> tuple[list[Find], int]:
    """What follows a header, and its size."""
    axes = range(cards.count("NAXIS", most=_MOST_AXES), 0, -1)
    shape, dtype = (
        tuple(cards.count(f"NAXIS{axis}") for axis in axes),
        np.dtype(_PIXELS[cards.value("BITPIX")]),
    )
    has_groups = cards.value("GROUPS") is True
    values = math.prod(shape[:-1] if has_groups else shape) if shape else 0
    heap = cards.count("PCOUNT", 0)
    size = dtype.itemsize * cards.count("GCOUNT", 1) * (heap + values)
    kind = cards.value("XTENSION", "IMAGE")
    if not values:
        return [], size
    if kind == "IMAGE" and not has_groups:
        scaling = cards.value("BSCALE", 1), cards.value("BZERO", 0)
        return [whole(StoredArray(origin, dtype, shape, scalings={"": scaling}), start)], size
    if kind != "BINTABLE":
        return [Member(start, start + size, origin)], size
    if cards.value("ZIMAGE") is True:
        return [unread(origin, "tile compression", size, start)], size
    table = _table(cards, origin, shape[0])
    if table.dtype.itemsize != shape[1]:
        raise ValueError("a table's columns do not fill its rows")
    return [
        whole(table, start),
        *[Member(start + values, start + size, origin.inside("heap"))] * (heap > 0),
    ], size


def _table(cards: _Cards, origin: Origin, rows: int) -> StoredArray:
    fields: dict[str, np.dtype] = {}
    scalings = {}
    for number in range(1, cards.count("TFIELDS", most=_MOST_FIELDS) + 1):
        form = _FORM.match(cards.value(f"TFORM{number}", ""))
        if not form:
            raise ValueError(f"column {number} of a table has no format")
        repeats, code = int(form[1] or 1), form[2]
        name = str(cards.value(f"TTYPE{number}") or f"column {number}")
        name = f"{name} {number}" if name in fields else name
        if repeats and code in "AX":
            fields[name] = np.dtype(f"S{repeats}" if code == "A" else f"V{-(-repeats // 8)}")
        elif repeats:
            fields[name] = np.dtype((_FIELDS[code], (repeats,) * (repeats > 1)))
        scalings[name] = cards.value(f"TSCAL{number}", 1), cards.value(f"TZERO{number}", 0)
    return StoredArray(origin, np.dtype(list(fields.items())), (rows,), scalings=scalings)
