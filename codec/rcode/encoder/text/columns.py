"""Finds the kinds of a text's columns, and which of them belong together."""

import re
from collections import Counter
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from rcode.encoder.text import times
from rcode.encoder.text.dialect import (
    FIELD,
    FIRST_COLUMN_FIELD,
    LINE_FIELD,
    WIDE,
    Syntax,
    TextDialect,
)

TYPED_LINES = 12  # of the sample, whose cells are looked at
MAX_COLUMNS = 256  # the columns beyond are taken to be like the last of these
AGREEMENT = 0.8  # the share of lines that must agree on something
LEAST_NUMBERS = 0.6  # of the columns, to be tried as a matrix
LABEL_COLUMNS = 8  # a matrix is searched for labels this far in
LEAST_ALIKE = 8  # adjacent columns of other cells than numbers, to share their streams
_UNLIMITED = 2**40

NUMERIC = b"0"  # the kind of a cell that is one number
_NUMBER = re.compile(rb"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_LETTERS = re.compile(rb"[A-Za-z]+")
_KEY = re.compile(rb'[ {"]*[A-Za-z][\w.]*(?:"?[=:]| ")')
_MISSING = {b"na", b"nan", b"n/a", b"#n/a", b"null", b"none", b"\\n", b"inf", b"-inf"}
_WRAPPING = b' "[]'


class SampledRows(NamedTuple):
    """Sample lines as columns of cells. `width` is None if the lines disagree on it."""

    columns: list[tuple[bytes, ...]]
    kinds: list[bytes]
    width: int | None
    fewest: int


def kind_of(cell: bytes) -> bytes:
    """The cell with its numbers as "0" and its words as "a", or nothing for a missing value."""
    cell = cell.strip(_WRAPPING)
    if cell.isdigit():
        return NUMERIC
    kind = _LETTERS.sub(b"a", _NUMBER.sub(NUMERIC, cell[:64]))
    return b"" if cell.lower() in _MISSING or not (b"a" in kind or NUMERIC in kind) else kind


def sampled_rows(cells: list[list[bytes]], counts: list[int]) -> SampledRows:
    count, agreeing = Counter(counts).most_common(1)[0]
    is_regular = agreeing >= max(AGREEMENT * len(counts), 3)
    if is_regular:
        cells = [row for row, length in zip(cells, counts, strict=True) if length == count]
    columns = [tuple(cell for cell in column if cell) for column in zip_longest(*cells)]
    kinds = []
    for column in columns:
        seen = Counter(filter(None, map(kind_of, column[:: len(column) // TYPED_LINES + 1])))
        kinds.append(seen.most_common(1)[0][0] if seen else b"")
    columns = [column or (b"",) for column in columns]
    return SampledRows(
        columns, kinds, count if is_regular else None, sorted(counts)[len(counts) // 16]
    )


def arrangements(
    syntax: Syntax, newline: bytes, rows: SampledRows, for_family: bool
) -> list[TextDialect]:
    """Each column on its own, a run of like columns together, or both for a trial."""
    apart = with_fields(syntax, newline, rows, range(0))
    if _lists_entries(rows):
        return [apart._replace(lists_entries=True)]
    kinds = list(rows.kinds)
    for column in range(1, len(kinds) - 1):
        kinds[column] = kinds[column] or kinds[column - 1]
    runs, start = [], 0
    for kind, alike in groupby(kinds, lambda kind: kind if kind == NUMERIC else kind[:3] + b"?"):
        runs.append((kind == NUMERIC, range(start, start := start + len(list(alike)))))
    if for_family:
        runs = [run for run in runs if run[0]]
    if not runs:
        return []
    is_numeric, run = max(reversed(runs), key=lambda run: len(run[1]))
    if is_numeric:
        is_worthwhile = for_family or len(run) >= LEAST_NUMBERS * len(kinds)
        run = run[_count_labels(rows.columns[run.start : run.stop]) :] if rows.width else run
        is_worthwhile &= for_family or len(run) > 1 or len(kinds) == 1
    else:
        is_worthwhile = len(run) >= LEAST_ALIKE
    if not is_worthwhile:
        return [apart]
    together = with_fields(syntax, newline, rows, run)
    is_certain = for_family or len(kinds) in (1, MAX_COLUMNS) or (is_numeric and not rows.width)
    is_compound = rows.kinds[run.start][:2] not in (NUMERIC, b"a")
    return [together] if is_certain or is_compound else [together, apart]


def _numbers(column: tuple[bytes, ...]) -> list[float]:
    return [float(found[0]) for cell in column if (found := _NUMBER.search(cell))]


def _lists_entries(rows: SampledRows) -> bool:
    """Whether one index mostly stays from line to line, while the other moves."""
    if rows.width not in (2, 3) or any(kind != NUMERIC for kind in rows.kinds):
        return False
    if not all(cell.strip().isdigit() for column in rows.columns[:2] for cell in column):
        return False
    stays = sorted(sum(a == b for a, b in pairwise(column)) for column in rows.columns[:2])
    return 8 * stays[0] < len(rows.columns[0]) < 2 * stays[1]


def _count_labels(columns: list[tuple[bytes, ...]]) -> int:
    """How many leading columns number, date or place the rows. The last column never does."""
    searched = min(LABEL_COLUMNS, len(columns) - 1)
    others = (number for column in columns[searched:][:WIDE] for number in _numbers(column))
    greatest = max(map(abs, others), default=0.0)
    for place in reversed(range(searched)):
        numbers = _numbers(columns[place])
        steps = [b - a for a, b in pairwise(numbers)]
        rises, falls = sum(step > 0 for step in steps), sum(step < 0 for step in steps)
        is_cycling = steps.count(1) > max(AGREEMENT * len(steps), 4)
        is_huge = len(columns) > WIDE and min(numbers, default=0) > 4 * greatest
        if (rises > 8 * falls + 2 and numbers.count(0) < 2) or is_cycling or is_huge:
            return place + 1
    return 0


def with_fields(syntax: Syntax, newline: bytes, rows: SampledRows, run: range) -> TextDialect:
    """The columns in `run` share a field."""
    typed = len(rows.kinds)
    is_open = not rows.width and not run and syntax.separator == ord(" ")  # a log's message
    if is_open:
        typed = min(typed, rows.fewest)
    firsts = [column for column in range(typed) if column not in run[1:]]
    fields = np.zeros(FIRST_COLUMN_FIELD + len(firsts), FIELD)
    fields["is_word"][LINE_FIELD] = fields["to_line_end"][LINE_FIELD] = True
    fields["to_line_end"][-1] = is_open
    for field, column in zip(fields[FIRST_COLUMN_FIELD:], firsts, strict=True):
        cells = rows.columns[column]
        if rows.kinds[column] != NUMERIC:
            keys = sum(bool(_KEY.match(cell)) for cell in cells[:TYPED_LINES])
            field["keyed"] = keys >= AGREEMENT * len(cells[:TYPED_LINES])
            pattern = b"" if field["keyed"] else times.pattern_of(cells)
            field["time_pattern"][: len(pattern)] = list(pattern)
    widths = np.ones(len(firsts), np.int64)
    if not run:
        return TextDialect(syntax, newline, fields, FIRST_COLUMN_FIELD + np.arange(len(firsts)))

    shared = FIRST_COLUMN_FIELD + run.start
    width = widths[run.start] = len(run)
    if run.stop == typed and rows.width:
        width = widths[run.start] = rows.width - run.start
    is_matrix = rows.kinds[run.start] == NUMERIC
    fields["is_matrix"][shared] = fields["has_runs"][shared] = is_matrix
    fields["last_column"][shared] = _UNLIMITED if run.stop == typed else run.stop - 1
    by_column = np.repeat(FIRST_COLUMN_FIELD + np.arange(len(firsts)), widths)
    return TextDialect(syntax, newline, fields, by_column, shared, width if rows.width else None)
