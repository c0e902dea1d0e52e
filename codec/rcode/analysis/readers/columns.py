"""The columns of a text table, and which of its lines are rows."""

import re
from collections import Counter
from typing import NamedTuple

from rcode.analysis.readers import cells
from rcode.analysis.readers.cells import Dialect, is_missing, is_number
from rcode.analysis.readers.lines import Lines, is_comment
from rcode.analysis.readers.numbers import counted

DAMAGED_NUMBER = re.compile(r"(?<![\w^])\d|#.*[!?]")
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average)\W*", re.IGNORECASE)


class Columns(NamedTuple):
    """How a row splits, into how many cells, and which of them hold numbers."""

    dialect: Dialect
    width: int
    numeric: list[int]
    ends_empty: bool  # as when a separator follows every cell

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
        mistyped = len(row) == self.width and DAMAGED_NUMBER.match(row[0])
        return bool(full or cut_short or mistyped or 2 * sum(map(is_number, row)) > len(row))


def find_columns(sample: list[str]) -> Columns:
    dialect = Dialect(cells.find_separator(sample))
    rows = [row for row in map(dialect.split, sample) if any(map(is_number, row))]
    # Of equally common widths the later wins, since titles come first.
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0
    rows = [row for row in rows if len(row) == width]
    numeric = []
    for at, column in enumerate(zip(*rows, strict=True)):
        filled = [cell for cell in column if not is_missing(cell)]
        if 2 * sum(map(is_number, filled)) > len(filled):
            numeric.append(at)
    if not numeric:
        line = sample[len(sample) // 2]
        raise ValueError(f"no column holds plain numbers; a line reads {line[:60]!r}")
    return Columns(dialect, width, numeric, not any(row[-1] for row in rows))


def find_body(lines: Lines, columns: Columns) -> tuple[int, int]:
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


def parse_row(lines: Lines, at: int, columns: Columns, data: list[int]) -> list[str]:
    """A row's `data` cells as Python spells them. Raises ValueError if the row is damaged."""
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
