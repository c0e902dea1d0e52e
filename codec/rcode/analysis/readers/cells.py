"""How a table's lines split into cells, and how the cells spell numbers."""

import csv
import re
from collections import Counter
from typing import NamedTuple

SPACES = " "  # any run of white space
WIDE_SPACES = "  "  # two or more, as between the fixed columns of names that hold single ones
_SEPARATORS = ("\t", ";", "|", ",")
_AGREEING = 0.8  # of the lines must have the same number of cells under a separator

_MISSING = frozenset({"", "na", "nan", "n/a", "#n/a", "<na>", "null", "none", "\\n", "-", ".", "?"})
_TRUTHS = {"true": "1", "false": "0"}
_WORD = re.compile(r'"((?:[^"]|"")*)"|(\S+)')
_GROUP_SPACES = " \u00a0\u202f'’"
_NUMBER = {
    point: re.compile(
        rf"[-+−]?(?=[{point}]?\d)(?:[1-9]\d{{0,2}}(?:[{group}{_GROUP_SPACES}]\d{{3}})+|\d*)"
        rf"(?:[{point}]\d*)?(?:e[-+]?\d+)?|[-+]?inf(?:inity)?|true|false",
        re.ASCII | re.IGNORECASE,
    )
    for point, group in (".,", ",.")
}
_PLAIN = {
    point: str.maketrans(f"{point}−", ".-", group + _GROUP_SPACES) for point, group in (".,", ",.")
}


class Dialect(NamedTuple):
    separator: str
    decimal_point: str = "."

    def split(self, line: str) -> list[str]:
        if self.separator == SPACES:
            return (
                [quoted or bare for quoted, bare in _WORD.findall(line)]
                if '"' in line
                else line.split()
            )
        if self.separator == WIDE_SPACES:
            return re.split(r"\s{2,}", line.strip())
        cells = line.split(self.separator)
        if '"' in line:
            try:
                cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
            except csv.Error as error:
                raise ValueError(f"the line that begins {line[:20]!r} is no CSV: {error}") from None
        return [cell.strip() for cell in cells]

    def plain(self, cell: str) -> str | None:
        """A cell as Python spells it, with "nan" for a missing one, or None if it is no number."""
        if _NUMBER[self.decimal_point].fullmatch(cell):
            return _TRUTHS.get(cell.lower()) or cell.translate(_PLAIN[self.decimal_point])
        return "nan" if is_missing(cell) else None


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal point."""
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def find_separator(lines: list[str]) -> str:
    """The separator that splits these lines alike, and if possible into nothing but numbers."""
    tables = {
        separator: [row for row in map(Dialect(separator).split, lines) if any(map(is_number, row))]
        for separator in (*_SEPARATORS, SPACES, WIDE_SPACES)
    }
    most_rows = max(map(len, tables.values()))
    all_numbers = {}
    for separator, rows in tables.items():
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        if width > 1 and count >= _AGREEING * len(rows) and 2 * count > most_rows:
            pure = sum(all(is_number(cell) or is_missing(cell) for cell in row) for row in rows)
            all_numbers[separator] = pure >= _AGREEING * len(rows)
    if all_numbers:
        return max(all_numbers, key=all_numbers.__getitem__)
    # Ragged lines, or a single column.
    common = (sign for sign in _SEPARATORS if 2 * sum(sign in line for line in lines) > len(lines))
    return next(common, SPACES)


def find_decimal_point(cells: list[str], separator: str) -> str:
    """Whether these numbers have decimal points or commas. Raises ValueError if none tells."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    for point, other in (".,", ",."):
        if any(
            _NUMBER[point].fullmatch(cell) and not _NUMBER[other].fullmatch(cell) for cell in marked
        ):
            return point
    # Where a thousand is written 1.000, spreadsheets save with semicolons or tabs.
    unmarked = [len(cell.lstrip("+-")) for cell in cells if "," not in cell and "." not in cell]
    points_may_group = max(unmarked, default=0) <= 3 and separator in (";\t" if unmarked else ";")
    for cell in marked:
        if "," in cell or points_may_group:
            raise ValueError(
                f"{cell!r} may have decimals or a thousands separator: "
                "save the file with decimal points and no thousands separators"
            )
    return "."
