"""Tells a text table's header and index from its data."""

import itertools
import re
from typing import NamedTuple

import numpy as np

from rcode.analysis.readers.cells import is_number
from rcode.analysis.readers.columns import DAMAGED_NUMBER, Columns, parse_row
from rcode.analysis.readers.lines import Lines, is_comment

HEADER_LINES = 100  # above the first row, in which the header is sought
INDEX_LINES = 100  # of which an index must go in equal steps
LEAST_STEPS = 4  # equal steps in a row of years, or down a column of indices, that are no chance
_INDEX_NAME = re.compile(r"(.*[_. ])?id|index|year|date|datetime|timestamp", re.IGNORECASE)


class TableHeader(NamedTuple):
    at: int
    names: list[str]
    is_full: bool  # or else it lacks the first name

    def numbers(self, columns: Columns) -> list[str]:
        """The names of numeric columns that are numbers themselves."""
        return [self.names[at] for at in columns.numeric if is_number(self.names[at])]


def find_header(lines: Lines, start: int, columns: Columns) -> TableHeader | None:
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
            parse_row(lines, header.at, columns, columns.numeric)
    if header is None:
        return _header_of_numbers(lines, start, columns)

    for at in range(header.at + 1, start):
        line = lines.texts[at]
        if columns.resembles_row(line) and _has_data(columns.split(line), columns):
            parse_row(lines, at, columns, columns.numeric)
    if not header.is_full and columns.dialect.separator == "," and columns.numeric == [0, 1]:
        raise ValueError(
            f"line {lines.numbers[start]} may be two numbers, or one with a decimal comma: "
            "name both columns in the header, or save the file with decimal points"
        )
    return header


def _has_data(row: list[str], columns: Columns) -> bool:
    """Whether a line has a number where rows do. A lone column's number may be the damaged one."""
    found = [row[at] for at in columns.numeric if at < len(row)]
    return any(map(DAMAGED_NUMBER.search if len(columns.numeric) == 1 else is_number, found))


def _as_header(lines: Lines, at: int, columns: Columns) -> TableHeader | None:
    """A line as the header, if it could be. R leaves out the name of its row names."""
    line, width = lines.texts[at], columns.width
    row = columns.split(line.lstrip("#% ") if is_comment(line) else line)
    if columns.ends_empty and len(row) == width - 1:
        row.append("")
    named = sum(any(map(str.isalnum, cell)) for cell in row)
    least_named = max(len(columns.numeric) / 2, 2 if width > 2 else 1)  # a padded title has one
    if len(row) == width and named >= least_named:
        return TableHeader(at, row, True)
    is_title = width == 2 and (columns.dialect.separator != "," or is_comment(line))
    if len(row) == named == columns.width - 1 > 0 and not is_title:
        return TableHeader(at, ["", *row], False)
    return None


def _header_of_numbers(lines: Lines, at: int, columns: Columns) -> TableHeader | None:
    """The first row, if it is years or pandas' column numbers, or has an empty corner."""
    first, second = map(columns.split, (list(lines.texts[at : at + 2]) * 2)[:2])
    numbered = first[1:] == [str(number) for number in range(columns.width - 1)]
    cornered = not first[0] and second[0] and (numbered or 0 not in columns.numeric)
    stepped = _in_steps(first[1:]) and not _in_steps(second[1:])
    return TableHeader(at, first, True) if cornered or stepped else None


def _rises(row: list[str]) -> bool:
    """Whether whole numbers ascend, as in a header of years or sample numbers."""
    return len(row) > 1 and all((len(a), a) < (len(b), b) for a, b in itertools.pairwise(row))


def _in_steps(row: list[str]) -> bool:
    if len(row) <= LEAST_STEPS or not all(cell.isdecimal() and len(cell) < 19 for cell in row):
        return False
    steps = set(np.diff([int(cell) for cell in row]))
    return len(steps) == 1 and steps.pop() > 0


def is_index(body: Lines, columns: Columns, header: TableHeader | None) -> bool:
    """Whether the first column, though numeric, only names or numbers the rows."""
    if columns.numeric[0] or len(columns.numeric) == 1:
        return False
    if header and _INDEX_NAME.fullmatch(header.names[0]):
        return True
    # A title can pass for a header that lacks a name, so R's row names must be quoted too.
    quoted = body.texts[0].startswith('"')
    unnamed = header is not None and not header.names[0] and (header.is_full or quoted)
    rows = filter(columns.is_row, body.texts[:INDEX_LINES])
    return unnamed or _in_steps([columns.split(line)[0] for line in rows])
