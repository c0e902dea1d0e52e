"""Reads the numbers in a text table, among its titles, header, labels and trailers."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from rcode.analysis.readers import cells, mapped
from rcode.analysis.readers.cells import is_number
from rcode.analysis.readers.columns import Columns, find_body, find_columns, parse_row
from rcode.analysis.readers.headers import find_header, is_index
from rcode.analysis.readers.lines import Lines, is_comment
from rcode.analysis.readers.numbers import (
    EXACT_FLOATS,
    Numbers,
    counted,
    extent,
    find_column,
    listed,
    tidied,
)

CHUNK_CELLS = 2**18  # parsed at once; an odd cell sends only its chunk the slow way


def read(lines: Lines, column: str | int | None) -> Numbers:
    columns = find_columns(lines.sample())
    start, stop = find_body(lines, columns)
    header = find_header(lines.cut(0, stop), start, columns)
    names = header.names if header else []
    body = lines.cut(max(start, header.at + 1) if header else start, stop)

    rows = [row for row in map(columns.split, body.sample()) if len(row) == columns.width]
    if column is None:
        data = columns.numeric[1:] if is_index(body, columns, header) else columns.numeric
    else:
        data = [find_column(column, names, columns.width)]
    numbers = [row[at] for row in rows for at in data if is_number(row[at])]
    point = cells.find_decimal_point(numbers, columns.dialect.separator)
    columns = columns._replace(dialect=columns.dialect._replace(decimal_point=point))
    values, row_count, losses = _gathered(
        _parse(body, columns, data, header and lines.texts[header.at])
    )

    labels = sorted(set(range(columns.width)).difference(data))
    notes = [_listed_columns(data, names)]
    if labels:
        role = "labels" if column is None else "not used"
        notes.append(f"{role}: {_listed_columns(labels, names)}")
    notes.append(f"header: line {lines.numbers[header.at]}" if header else "no header")
    notes += lines.skipped(row_count + bool(header)) + losses
    if values.size == row_count * len(data) and 1 not in (row_count, len(data)):
        values = values.reshape(row_count, len(data))
    return Numbers(values, f"data: {extent(values)} in {body.span()}, {'; '.join(notes)}")


def _gathered(chunks: Iterator[np.ndarray]) -> tuple[np.ndarray, int, list[str]]:
    """The values that are not missing, in one dtype; the number of rows; and notes on any loss."""
    rows = missing = 0
    extremes, has_fractions = [], False
    with tempfile.TemporaryFile() as file:  # the dtype is known only after the last chunk
        for chunk in chunks:
            values = tidied(chunk[~np.isnan(chunk)]) if chunk.dtype.kind == "f" else chunk
            rows, missing = rows + len(chunk), missing + chunk.size - values.size
            if values.size:
                np.save(file, values)
                extremes.append(np.array([values.min(), values.max()]))
                has_fractions |= values.dtype.kind == "f"
        ends = np.concatenate(extremes or [np.empty(0)])
        dtype = ends.dtype if has_fractions else tidied(ends).dtype
        file.seek(0)
        values = mapped.joined((np.load(file) for _ in extremes), dtype)
    notes = [f"{counted(missing, 'missing value')} left out"] * bool(missing)
    if dtype.kind == "f" and (abs(ends) >= EXACT_FLOATS).any():
        notes.append("values rounded to float64")
    return values, rows, notes


def _listed_columns(indices: list[int], names: list[str]) -> str:
    titles = [f"{at + 1} ({names[at]!r})" if names and names[at] else str(at + 1) for at in indices]
    return f"column{'s' * (len(titles) > 1)} {listed(titles)}"


def _parse(
    body: Lines, columns: Columns, data: list[int], header: str | None
) -> Iterator[np.ndarray]:
    step = max(CHUNK_CELLS // columns.width, 1)
    for start in range(0, len(body.texts), step):
        chunk = body.cut(start, start + step)
        values = _load(list(chunk.texts), columns, data)
        if values is None:
            rows = [
                parse_row(chunk, at, columns, data)
                for at, line in enumerate(chunk.texts)
                if line != header and (columns.is_row(line) or not is_comment(line))
            ]
            values = _converted(list(itertools.chain(*rows))).reshape(-1, len(data))
        yield tidied(values)


def _load(texts: list[str], columns: Columns, data: list[int]) -> np.ndarray | None:
    """The chunk by NumPy's fast reader, or None if that meets anything unusual."""
    separator = columns.dialect.separator
    if columns.dialect.decimal_point != "." or separator == cells.WIDE_SPACES:
        return None
    ignored: dict[Any, Any] = dict.fromkeys(set(range(columns.width)).difference(data), len)
    for dtype in (np.int64, np.float64):
        try:
            values = np.loadtxt(
                texts, dtype, None, separator.strip(" ") or None, ignored, ndmin=2, quotechar='"'
            )
        except (ValueError, OverflowError):
            continue
        exact = dtype is np.int64 or not (np.abs(values) >= EXACT_FLOATS).any()
        if values.shape == (len(texts), columns.width) and exact:
            return values[:, data]
    return None


def _converted(numbers: list[str]) -> np.ndarray:
    for dtype in (np.int64, np.uint64):
        with contextlib.suppress(ValueError, OverflowError):
            return np.array(numbers, dtype)
    return np.array(numbers, np.float64)
