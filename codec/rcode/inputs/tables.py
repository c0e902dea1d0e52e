"""Finds the numbers in a text table, among its titles, header, labels and trailers."""

import contextlib
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rcode.inputs import cells
from rcode.inputs.cells import Dialect, is_missing, is_number
from rcode.inputs.lines import Lines, is_comment
from rcode.inputs.numbers import Numbers, counted, extent, find_column, listed, tidied

CHUNK_CELLS = 2**18  # parsed at once; an odd cell sends only its chunk the slow way
HEADER_LINES = 100  # above the first row, in which the header is sought
LEAST_STEPS = 4  # equal steps in a row of years, or down a column of indices, that are no chance
_DAMAGED_NUMBER = re.compile(r"(?<![\w^])\d|#.*[!?]")
_INDEX_NAMES = frozenset({"id", "index", "date", "datetime", "timestamp"})
_TOTAL = re.compile(r"(grand )?(totals?|sum)\W*", re.IGNORECASE)


class _Columns(NamedTuple):
    """How a row splits, into how many cells, and which of them hold numbers."""

    dialect: Dialect
    width: int
    numeric: list[int]

    def split(self, line: str) -> list[str]:
        """A line's cells, less empty ones beyond the last column."""
        row = self.dialect.split(line)
        return row if any(row[self.width :]) else row[: self.width]

    def is_row(self, line: str) -> bool:
        row = self.split(line)
        if len(row) != self.width:
            return False
        numbers = [row[at] for at in self.numeric if not is_missing(row[at])]
        return bool(numbers) and all(map(is_number, numbers))

    def resembles_row(self, line: str) -> bool:
        """Whether a line that is no row may be a damaged one, which must not be passed over."""
        row = [cell for cell in self.split(line) if cell]
        if is_comment(line) or not row or _TOTAL.fullmatch(row[0]):
            return False
        full = len(row) == self.width > 1 and self.dialect.separator.strip(" ")
        cut_short = len(row) < self.width and all(map(is_number, row[1:] or row))
        mistyped = len(row) == self.width and _DAMAGED_NUMBER.match(row[0])
        return bool(full or cut_short or mistyped or 2 * sum(map(is_number, row)) > len(row))


class _Header(NamedTuple):
    at: int
    names: list[str]
    is_full: bool  # or else it lacks the first name

    def numbers(self, columns: _Columns) -> list[str]:
        """The names of numeric columns that are numbers themselves."""
        return [self.names[at] for at in columns.numeric if is_number(self.names[at])]


def read(lines: Lines, column: str | int | None) -> Numbers:
    columns = _find_columns(lines.sample())
    start, stop = _find_body(lines, columns)
    header = _find_header(lines, start, columns)
    names = header.names if header else []
    body = lines.cut(max(start, header.at + 1) if header else start, stop)

    def title(at: int) -> str:
        return f"{at + 1} ({names[at]!r})" if names and names[at] else str(at + 1)

    rows = [row for row in map(columns.split, body.sample()) if len(row) == columns.width]
    if column is None:
        data = columns.numeric[1:] if _is_index(body, columns, header) else columns.numeric
    else:
        data = [find_column(column, names, columns.width)]
    numbers = [row[at] for row in rows for at in data if is_number(row[at])]
    point = cells.find_decimal_point(numbers, columns.dialect.separator)
    columns = columns._replace(dialect=columns.dialect._replace(decimal_point=point))
    values = np.concatenate(list(_parse(body, columns, data, header and lines.texts[header.at])))

    labels = sorted(set(range(columns.width)).difference(data))
    notes = [f"column{'s' * (len(data) > 1)} {listed([title(at) for at in data])}"]
    if labels:
        role = "labels" if column is None else "not used"
        notes.append(
            f"{role}: column{'s' * (len(labels) > 1)} {listed([title(at) for at in labels])}"
        )
    notes.append(f"header: line {lines.numbers[header.at]}" if header else "no header")
    notes += lines.skipped(len(values) + bool(header))
    if values.dtype.kind == "f" and (missing := np.isnan(values)).any():
        notes.append(f"{counted(int(missing.sum()), 'missing value')} left out")
        values = values[~missing]
    values = tidied(values.reshape(-1) if 1 in values.shape else values)
    return Numbers(values, f"data: {extent(values)} in {body.span()}, {'; '.join(notes)}")


def _find_columns(sample: list[str]) -> _Columns:
    dialect = Dialect(cells.find_separator(sample))
    rows = [row for row in map(dialect.split, sample) if any(map(is_number, row))]
    # Of equally common widths the later wins, since titles come first.
    count = Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0
    numeric = []
    for at, column in enumerate(zip(*(row for row in rows if len(row) == count), strict=True)):
        filled = [cell for cell in column if not is_missing(cell)]
        if 2 * sum(map(is_number, filled)) > len(filled):
            numeric.append(at)
    if not numeric:
        raise ValueError(
            f"no column holds plain numbers; a line reads {sample[len(sample) // 2][:60]!r}"
        )
    return _Columns(dialect, count, numeric)


def _find_body(lines: Lines, columns: _Columns) -> tuple[int, int]:
    """The first row and the end of the last. A line of totals is no row."""
    rows = (at for at, line in enumerate(lines.texts) if columns.is_row(line))
    start = next(rows, None)
    if start is None:
        raise ValueError("no line has a number in each of the numeric columns")
    stop = len(lines.texts)
    while stop - 1 > start:
        line = lines.texts[stop - 1]
        is_total = _TOTAL.fullmatch(columns.split(line)[0])
        if not is_total and (columns.is_row(line) or columns.resembles_row(line)):
            break
        stop -= 1
    return start, stop


def _find_header(lines: Lines, start: int, columns: _Columns) -> _Header | None:
    """The line that names the columns. Raises ValueError if a damaged row lies above `start`."""
    above = [_as_header(lines, at, columns) for at in range(max(start - HEADER_LINES, 0), start)]
    fitting = [header for header in above if header]
    worded = [header for header in fitting if not _has_data(header.names, columns)]
    # A line of units may follow the names, and has fewer distinct cells. So has a title.
    header = max(reversed(worded), key=lambda header: len(set(header.names)), default=None)
    if header is None and fitting:
        header = fitting[-1]
        numbers = header.numbers(columns)
        is_row_like = header.is_full and 2 * len(numbers) >= len(columns.numeric)
        if is_row_like and not _rises(numbers) and not is_comment(lines.texts[header.at]):
            _parse_row(lines, header.at, columns, columns.numeric)
    if header is None:
        return _header_of_numbers(lines, start, columns)

    for at in range(header.at + 1, start):
        line = lines.texts[at]
        if columns.resembles_row(line) and _has_data(columns.split(line), columns):
            _parse_row(lines, at, columns, columns.numeric)
    if not header.is_full and columns.dialect.separator == "," and columns.numeric == [0, 1]:
        raise ValueError(
            f"line {lines.numbers[start]} may be two numbers, or one with a decimal comma: "
            "name both columns in the header, or save the file with decimal points"
        )
    return header


def _has_data(row: list[str], columns: _Columns) -> bool:
    """Whether a line has a number where rows do. A lone column's number may be the damaged one."""
    found = [row[at] for at in columns.numeric if at < len(row)]
    return any(map(_DAMAGED_NUMBER.search if len(columns.numeric) == 1 else is_number, found))


def _as_header(lines: Lines, at: int, columns: _Columns) -> _Header | None:
    """A line as the header, if it could be. R leaves out the name of its row names."""
    row = columns.split(
        lines.texts[at].lstrip("#% ") if is_comment(lines.texts[at]) else lines.texts[at]
    )
    named = sum(any(map(str.isalnum, cell)) for cell in row)
    if (
        len(row) == columns.width
        and named > (columns.width > 2)
        and 2 * named >= len(columns.numeric)
    ):
        return _Header(at, row, True)
    is_title = columns.width == 2 and (
        columns.dialect.separator != "," or is_comment(lines.texts[at])
    )
    if len(row) == named == columns.width - 1 > 0 and not is_title:
        return _Header(at, ["", *row], False)
    return None


def _header_of_numbers(lines: Lines, at: int, columns: _Columns) -> _Header | None:
    """The first row, if it is years or pandas' column numbers, or has an empty corner."""
    first, second = map(columns.split, (lines.texts[at : at + 2] * 2)[:2])
    numbered = first[1:] == [str(number) for number in range(columns.width - 1)]
    cornered = not first[0] and second[0] and (numbered or 0 not in columns.numeric)
    stepped = _in_steps(first[1:]) and not _in_steps(second[1:])
    return _Header(at, first, True) if cornered or stepped else None


def _rises(row: list[str]) -> bool:
    return len(row) > 1 and all((len(a), a) < (len(b), b) for a, b in itertools.pairwise(row))


def _in_steps(row: list[str]) -> bool:
    if len(row) <= LEAST_STEPS or not all(cell.isdecimal() and len(cell) < 19 for cell in row):
        return False
    steps = set(np.diff([int(cell) for cell in row]))
    return len(steps) == 1 and steps.pop() > 0


def _is_index(body: Lines, columns: _Columns, header: _Header | None) -> bool:
    """Whether the first column, though numeric, only names or numbers the rows."""
    if columns.numeric[0] or len(columns.numeric) == 1:
        return False
    if header and header.names[0].casefold() in _INDEX_NAMES:
        return True
    # A title can pass for a header that lacks a name, so R's row names must be quoted too.
    quoted = body.texts[0].startswith('"')
    unnamed = header is not None and not header.names[0] and (header.is_full or quoted)
    return unnamed or _in_steps(
        [columns.split(line)[0] for line in body.texts[:100] if columns.is_row(line)]
    )


def _parse(
    body: Lines, columns: _Columns, data: list[int], header: str | None
) -> Iterator[np.ndarray]:
    step = max(CHUNK_CELLS // columns.width, 1)
    for start in range(0, len(body.texts), step):
        chunk = body.cut(start, start + step)
        values = _load(chunk.texts, columns, data)
        if values is None:
            rows = [
                _parse_row(chunk, at, columns, data)
                for at, line in enumerate(chunk.texts)
                if line != header and (columns.is_row(line) or not is_comment(line))
            ]
            values = _converted(list(itertools.chain(*rows))).reshape(-1, len(data))
        yield tidied(values)


def _load(texts: list[str], columns: _Columns, data: list[int]) -> np.ndarray | None:
    """The chunk by NumPy's fast reader, or None if that meets anything unusual."""
    separator = columns.dialect.separator
    if columns.dialect.decimal_point != "." or separator == cells.WIDE_SPACES:
        return None
    ignored: dict[int | str, Callable[[str], int]] = dict.fromkeys(
        set(range(columns.width)).difference(data), len
    )
    for dtype in (np.int64, np.float64):
        try:
            values = np.loadtxt(
                texts, dtype, None, separator.strip(" ") or None, ignored, ndmin=2, quotechar='"'
            )
        except (ValueError, OverflowError):
            continue
        exact = dtype is np.int64 or not (np.abs(values) >= 2**53).any()
        if values.shape == (len(texts), columns.width) and exact:
            return values[:, data]
    return None


def _parse_row(lines: Lines, at: int, columns: _Columns, data: list[int]) -> list[str]:
    row = columns.split(lines.texts[at])
    place = f"line {lines.numbers[at]}"
    if len(row) != columns.width:
        raise ValueError(
            f"{place} has {counted(len(row), 'cell')}, but the table's rows have {columns.width}"
        )
    numbers = []
    for index in data:
        number = columns.dialect.plain(row[index])
        if number is None:
            raise ValueError(f"{place}, column {index + 1}: {row[index][:40]!r} is not a number")
        numbers.append(number)
    return numbers


def _converted(numbers: list[str]) -> np.ndarray:
    for dtype in (np.int64, np.uint64):
        with contextlib.suppress(ValueError, OverflowError):
            return np.array(numbers, dtype)
    return np.array(numbers, np.float64)
