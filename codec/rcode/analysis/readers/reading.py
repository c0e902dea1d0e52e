"""Reads the numbers in a file, for a report on them."""

import io
import math
import os
import re
from typing import Any

import numpy as np

from rcode.analysis.readers import mapped, text
from rcode.analysis.readers.mapped import Data
from rcode.analysis.readers.numbers import Numbers, counted, extent, find_column, listed, tidied
from rcode.encoder import dump, npy
from rcode.encoder.files import locating, netpbm
from rcode.encoder.files.raw import RawLayout
from rcode.encoder.view import View, rows_in

HEAD_BYTES = 2**16
MOST_CONTROLS = 0.02  # the share of control characters that a text may have

# Files whose bytes would pass for a raw dump, but are not the user's numbers.
_UNREAD = {
    (b"\xff\xfe", b"\xfe\xff"): "UTF-16 text: save it as UTF-8",
    (b"\xfd7zXZ", b"BZh9", b"\x28\xb5\x2f\xfd"): "compressed: decompress it first",
    (b"\xc1\x9d\1",): "compressed: see what it holds with rcode info, or decompress it first",
    (b"PAR1", b"\xd0\xcf\x11\xe0"): "Parquet or Excel: save it as .npy or CSV",
    (b"\xff\xd8\xff",): "JPEG: save it as .npy or PNG",
}
_WHOLE_FILES = ("npy", "Netpbm")  # of one array, which must end where the file does
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def read_numbers(
    path: str | os.PathLike[str], column: str | int | None = None, raw: RawLayout | None = None
) -> Numbers:
    """The data in a file, or in one column of it, given by name or by number from 1.

    Raises ValueError, naming the cause, where the file could be read in more than one way.
    """
    data = mapped.file_at(path)
    if raw is not None:
        numbers = _read_raw(data, raw)
    elif _format_of(data) in (None, *_WHOLE_FILES):
        numbers, column = _read_plain(data, column)
    else:
        from rcode.analysis.readers import located

        numbers, column = located.read(data, column, _read_plain)

    values, description = numbers if column is None else _picked(numbers, column)
    if values.dtype.names:
        raise ValueError(
            f"pick a field with --column: {listed(list(map(repr, values.dtype.names)))}"
        )
    if values.dtype.kind not in "biuf":
        raise ValueError(f"the file holds values of type {values.dtype}, which are not numbers")
    if not values.size:
        raise ValueError("the file holds no values")
    return Numbers(values, description)


def _format_of(data: Data) -> str | None:
    known = locating.format_of(data[: locating.HEAD_BYTES])
    return known.name if known else None


def _read_plain(data: Data, column: str | int | None) -> tuple[Numbers, str | int | None]:
    """A file in which the locators have no part, or have found nothing."""
    head = data[:HEAD_BYTES]
    if head.startswith(npy.MAGIC):
        return _read_npy(data), column
    if image := netpbm.read_header(head):
        return _read_image(data, image), column
    if (name := _format_of(data)) not in (None, "Netpbm", "zlib"):  # which text may begin like
        raise ValueError(f"the {name} file holds no arrays, or is damaged")
    if kinds := [kind for magic, kind in _UNREAD.items() if head.startswith(magic)]:
        raise ValueError(f"the file is {kinds[0]}, or give --dtype if it is raw")
    if len(_CONTROL.findall(head)) > MOST_CONTROLS * len(head):
        return _read_dump(data), column
    return text.read(data, column)


def _picked(numbers: Numbers, column: str | int) -> Numbers:
    values = numbers.values
    if names := values.dtype.names:
        name = names[find_column(column, names, len(names))]
        return Numbers(values[name], f"{numbers.description}; only field {name!r} is used")
    if values.ndim > 2:
        raise ValueError(f"--column needs a table, but the array has {values.ndim} axes")
    values = values if values.ndim == 2 else values.reshape(-1, 1)
    at = find_column(column, [], values.shape[1])
    return Numbers(values[:, at], f"{numbers.description}; only column {at + 1} is used")


def _described(values: np.ndarray, source: str) -> Numbers:
    return Numbers(values, f"data: {extent(values)} of {values.dtype.name}, {source}")


def _rows(data: Data, view: View) -> np.ndarray:
    """All of the view's rows, which must end where the file does."""
    rows = rows_in(view, len(data)) if view.rows is None else view.rows
    size = view.start + rows * view.row_bytes
    if size != len(data):
        raise ValueError(
            f"the file has {counted(len(data), 'byte')}, "
            f"but {counted(rows, 'row')} of {counted(view.row_bytes, 'byte')} would end at {size:,}"
        )
    stored = np.frombuffer(data, np.uint8)[view.start :].reshape(rows, view.row_bytes)
    if view.packed:
        stored = np.unpackbits(stored, axis=1, count=math.prod(view.row_shape))
    return stored.view(view.dtype).reshape(rows, *view.row_shape)


def _read_raw(data: Data, raw: RawLayout) -> Numbers:
    rows = raw.shape[0] if raw.shape and raw.shape[0] >= 0 else None
    if not raw.bits:
        return _described(_rows(data, View(raw.value_dtype, raw.row_shape, rows=rows)), "as given")
    bits = np.unpackbits(np.frombuffer(data, np.uint8)).view(bool)
    row_bits = math.prod(raw.row_shape)
    runs_on = rows is not None and math.ceil(rows * row_bits / 8) == len(data)
    if not runs_on and (padding := raw.padding_bits(data[:])):
        width = raw.row_shape[-1]
        bits = _rows(data, View(raw.value_dtype, (width,), packed=True)).reshape(-1)
        source = f"as given, with {counted(padding, 'bit')} of padding after every {width}"
    else:
        source = "as given"
    rows = bits.size // row_bits if rows is None else rows
    if not 0 <= bits.size - rows * row_bits < 8:
        raise ValueError(f"the file's {bits.size:,} bits do not fill the shape {raw.shape}")
    return _described(bits[: rows * row_bits].reshape(rows, *raw.row_shape), source)


def _as_file(data: Data) -> Any:
    return io.BytesIO(data) if isinstance(data, bytes) else data


def _read_npy(data: Data) -> Numbers:
    header, layout = npy.read_header(_as_file(data))
    if layout is None or not layout.dtype.itemsize:
        raise ValueError("the .npy header is damaged, or the array holds Python objects")
    count = math.prod(layout.shape)
    if (size := len(header) + count * layout.dtype.itemsize) != len(data):
        fault = "is cut short" if len(data) < size else "goes on after its array"
        raise ValueError(f"the .npy file {fault}: it has {len(data):,} bytes, not {size:,}")
    values = _rows(data, View(layout.dtype, start=len(header), rows=count))
    return _described(
        values.reshape(layout.shape, order="F" if layout.is_fortran else "C"), "a .npy array"
    )


def _read_image(data: Data, image: netpbm.Image) -> Numbers:
    view = image.view
    shape = (view.rows or 0, *view.row_shape)
    if not image.is_plain:
        size = view.start + shape[0] * view.row_bytes
        return _described(_rows(data[:size] + data[size:].strip(), view), "an image")
    raster = re.sub(rb"#[^\r\n]*", b"", data[view.start :]).decode("latin1")
    if not (text.BITS if view.packed else re.compile(r"[0-9\s]+")).fullmatch(raster):
        raise ValueError("the image's pixels are not all numbers")
    values = (
        text.bits_of(raster) if view.packed else tidied(np.fromstring(raster, np.int64, sep=" "))
    )
    if values.size != math.prod(shape):
        raise ValueError(f"the image should have {math.prod(shape):,} values, not {values.size:,}")
    return _described(values.reshape(shape), "an image")


def _read_dump(data: Data) -> Numbers:
    block = np.frombuffer(data, np.uint8)
    view = dump.guess_view(block)
    if view is None:
        raise ValueError("the file is neither text nor plainly numbers: give --dtype or --bits")
    view = dump.with_rows(block, view)
    values = np.frombuffer(
        data, view.dtype, offset=view.start, count=(len(data) - view.start) // view.dtype.itemsize
    )
    if values.size % math.prod(view.row_shape) == 0:
        values = values.reshape(-1, *view.row_shape)
    source = f"a guess ({view.dtype.str} from byte {view.start}) that --dtype and --shape override"
    return _described(values, source)
