"""Guesses from a few lines how a text is laid out: its separator, its header and its columns.

A wrong guess costs bits, never correctness.
"""

import re
from collections import Counter
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from rcode.encoder.text import times

STRETCHES, STRETCH_LINES = 4, 12
TYPED_LINES = 12  # of those, whose cells are looked at
LINE_BYTES = 2**12  # of a line, whose cells are looked at
MAX_COLUMNS = 256  # the columns beyond are taken to be like the last of these
MAX_TITLE_LINES = 64
AGREEMENT = 0.8  # the share of lines that must agree on something
LEAST_DIGITS = 0.04  # of a text whose only separator is the space; prose has fewer
LEAST_NUMBERS = 0.6  # of the columns, to be tried as a matrix
LABEL_COLUMNS = 8  # a matrix is searched for labels this far in
LEAST_ALIKE = 8  # adjacent columns of other cells than numbers, to share their streams
WIDE = 32  # columns; from here a header is a list, and like words are a matrix
_UNLIMITED = 2**40

# A field is a column, a run of like columns, or a key. Each of its slots has a stream.
LINE_FIELD, HEADER_FIELD, FIRST_COLUMN_FIELD = range(3)
TEMPLATE_SLOT, AFTER_RUN_SLOT, REPEAT_SLOT, WORD_SLOT, PIECE_SLOTS = range(5)
PIECES, GROUPS, LIST_PLACES = 6, 12, 4
REMAINDER_SLOT, EXPONENT_SLOT, TIME_SLOT, NUMBER_SLOTS = range(10, 14)
SLOTS = NUMBER_SLOTS + GROUPS * LIST_PLACES
FIELD = np.dtype(
    [(name, bool) for name in ("is_word", "is_matrix", "has_runs", "keyed", "to_line_end")]
    + [("last_column", np.int64), ("time_pattern", np.uint8, 48), ("time_parts", np.int64, 8)]
    + [
        ("streams", np.uint16, SLOTS),
        ("scales", np.int8, SLOTS),
        ("splits_exponents", np.int8, SLOTS),
    ]
    + [
        (name, np.int64)
        for name in ("cells", "bytes", "numbers", "words", "new_words", "templates")
    ],
    align=True,
)

_QUOTED = re.compile(rb'"[^"]*"')
_HIDE_SEPARATORS = bytes.maketrans(b"\t,;| ", b"\1\2\3\4\5")
_SHOW_SEPARATORS = bytes.maketrans(b"\1\2\3\4\5", b"\t,;| ")
_COMMENTS = re.compile(rb"(?:[#%][^\r\n]*+|[\r\n])*+")
_NUMBER = re.compile(rb"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_LETTERS = re.compile(rb"[A-Za-z]+")
_DECIMAL_COMMA = re.compile(rb' *"?-?\d+,\d+(?:[eE][-+]?\d+)?"? *')
_DIGIT_STRING = re.compile(rb"[01]{8,}|\d{32,}")
_KEY = re.compile(rb'[ {"]*[A-Za-z][\w.]*(?:"?[=:]| ")')
_TOKEN = re.compile(rb"\S+")
_MISSING = {b"na", b"nan", b"n/a", b"#n/a", b"null", b"none", b"\\n", b"inf", b"-inf"}
_WRAPPING = b' "[]'
_NUMERIC = b"0"  # the kind of a cell that is one number


class Syntax(NamedTuple):
    separator: int
    point: int
    quoted: bool
    comments: bool
    alignment: int  # 1 if spaces pad numbers on the left, -1 on the right, else 0
    single_digits: bool
    holes: bool  # whether a matrix keeps a place for each cell that is no number
    header_start: int  # the lines before are titles
    header_stop: int
    surveying: bool = False


class Dialect(NamedTuple):
    """`shared` is the field of a run of like columns, and `width` their number if it is fixed."""

    syntax: Syntax
    newline: bytes
    fields: np.ndarray
    by_column: np.ndarray
    shared: int | None = None
    width: int | None = None
    lists_entries: bool = False  # of a sparse matrix


class _Rows(NamedTuple):
    """Sample lines as columns of cells. `width` is None if the lines disagree on it."""

    columns: list[tuple[bytes, ...]]
    kinds: list[bytes]
    width: int | None
    fewest: int


def guess(text: bytes, for_family: bool) -> list[Dialect]:
    """The dialects that are worth a trial, if any. A family gets the largest run of numbers."""
    middle = text[len(text) // 2 :][: 16 * LINE_BYTES]
    newline = b"\r" if b"\n" not in middle and b"\r" in middle else b"\n"
    lines = _sample_lines(text, newline)
    comments = 2 * sum(line.startswith((b"#", b"%")) for line in lines) < len(lines)
    lines = [line for line in lines if not (comments and line.startswith((b"#", b"%")))]
    closed = [line for line in lines if line.count(b'"') % 2 == 0]
    quoted = len(closed) >= AGREEMENT * len(lines) or (bool(closed) and b"\t" not in middle)
    lines = list(map(_hide_quoted, closed)) if quoted else lines
    separator = _separator(lines, for_family)
    if separator is None:
        return []

    cells = [_cells(line, separator) for line in lines]
    commas = sum(
        bool(_DECIMAL_COMMA.fullmatch(cell)) for cell in cells[-1] + cells[len(cells) // 2]
    )
    point = b"," if commas and not re.search(rb"\d\.\d+[^\d.]", lines[-1] + b" ") else b"."
    cells = [[cell.replace(point, b".") for cell in row] for row in cells] if commas else cells
    counts = [_count(line, separator) for line in lines]
    rows = _rows(cells, counts)
    single_digits = all(map(_DIGIT_STRING.fullmatch, rows.columns[-1][:-1] or rows.columns[-1]))
    start, stop = _header(text, newline, separator, rows, comments, for_family)
    syntax = Syntax(
        separator[0],
        point[0],
        quoted,
        comments,
        _alignment(lines, separator),
        single_digits,
        not for_family,
        start if len(rows.kinds) >= WIDE else stop,
        stop,
    )
    if single_digits:
        lengths = Counter(map(len, rows.columns[-1])).most_common(1)[0]
        last = len(rows.kinds) - 1
        dialect = _dialect(syntax, newline, rows._replace(width=None), range(last, last + 1))
        return [dialect._replace(width=lengths[0] if lengths[1] > 2 else None)]
    return _arrangements(syntax, newline, rows, for_family)


def _sample_lines(text: bytes, newline: bytes) -> list[bytes]:
    lines, start = [], 0
    for stretch in range(STRETCHES):
        wanted = (2 * stretch + 1) * len(text) // (2 * STRETCHES + 1)
        start = max(start, text.rfind(newline, 0, wanted) + 1)
        for _ in range(STRETCH_LINES):
            stop = text.find(newline, start) % (len(text) + 1)
            lines.append(text[start:stop].strip(b"\r"))
            start = stop + 1
    return [line for line in lines if line.strip()]


def _hide_quoted(line: bytes) -> bytes:
    return _QUOTED.sub(lambda found: found[0].translate(_HIDE_SEPARATORS), line)


def _separator(lines: list[bytes], for_family: bool) -> bytes | None:
    """One that nearly all lines have equally often; or else, among numbers, the commonest."""
    if not lines:
        return None
    heads = b"\n".join(line[:LINE_BYTES] for line in lines)
    separators = [sign for sign in (b"\t", b";", b",", b"|") if sign in heads]
    for separator in separators:
        counts = Counter(line.count(separator) for line in lines)
        count, agreeing = counts.most_common(1)[0]
        is_regular = count and agreeing >= max(AGREEMENT * len(lines), 3)
        # Tabs that only indent are no separators.
        if separator == b"\t" and sum(b"\t" in line.strip() for line in lines) < agreeing / 2:
            continue
        if is_regular or (separator == b"\t" and counts[0] <= (1 - AGREEMENT) * len(lines)):
            return separator
    digits = len(heads) - len(heads.translate(None, b"0123456789"))
    commonest = max(separators, key=heads.count, default=b" ")
    if 8 * heads.count(commonest) > digits > len(heads) / 4:
        return commonest
    words, agreeing = Counter(_count(line, b" ") for line in lines).most_common(1)[0]
    is_regular = words > 1 and agreeing >= max(AGREEMENT * len(lines), TYPED_LINES)
    has_numbers = digits > LEAST_DIGITS * len(heads) * (not for_family)
    return b" " if is_regular or has_numbers else None


def _cells(line: bytes, separator: bytes) -> list[bytes]:
    cells = line.split(None if separator == b" " else separator, MAX_COLUMNS)[:MAX_COLUMNS]
    return [cell[:LINE_BYTES].translate(_SHOW_SEPARATORS) for cell in cells]


def _count(line: bytes, separator: bytes) -> int:
    if separator == b" " and b"  " in line:
        return len(line.split())
    return (line.strip(b" ") if separator == b" " else line).count(separator) + 1


def _kind(cell: bytes) -> bytes:
    """The cell with its numbers as "0" and its words as "a", or nothing for a missing value."""
    cell = cell.strip(_WRAPPING)
    if cell.isdigit():
        return _NUMERIC
    kind = _LETTERS.sub(b"a", _NUMBER.sub(_NUMERIC, cell[:64]))
    return b"" if cell.lower() in _MISSING or not (b"a" in kind or _NUMERIC in kind) else kind


def _rows(cells: list[list[bytes]], counts: list[int]) -> _Rows:
    count, agreeing = Counter(counts).most_common(1)[0]
    is_regular = agreeing >= max(AGREEMENT * len(counts), 3)
    if is_regular:
        cells = [row for row, length in zip(cells, counts, strict=True) if length == count]
    columns = [tuple(cell for cell in column if cell) for column in zip_longest(*cells)]
    kinds = []
    for column in columns:
        seen = Counter(filter(None, map(_kind, column[:: len(column) // TYPED_LINES + 1])))
        kinds.append(seen.most_common(1)[0][0] if seen else b"")
    columns = [column or (b"",) for column in columns]
    return _Rows(columns, kinds, count if is_regular else None, sorted(counts)[len(counts) // 16])


def _alignment(lines: list[bytes], separator: bytes) -> int:
    """Padded numbers end, or else begin, at the same places in every line."""
    heads = [line[:MAX_COLUMNS].replace(separator, b" ") for line in lines[::2]]
    if not any(b"  " in head or head.startswith(b" ") for head in heads):
        return 0
    spans = [[token.span() for token in _TOKEN.finditer(head)] for head in heads]
    starts, ends = (len({span[side] for line in spans for span in line}) for side in (0, 1))
    if min(starts, ends) > 1.5 * max(map(len, spans)):
        return 0
    return 1 if ends <= starts else -1


def _header(
    text: bytes, newline: bytes, separator: bytes, rows: _Rows, comments: bool, for_family: bool
) -> tuple[int, int]:
    """Where the last line that is unlike the rows begins and ends."""
    start = stop = 0
    for _ in range(MAX_TITLE_LINES):
        first = _COMMENTS.match(text, stop).end() if comments else stop  # type: ignore[union-attr]
        end = text.find(newline, first) + 1
        if not 0 < end < len(text):
            break
        line = _hide_quoted(text[first:end].strip(b"\r\n"))
        kinds = zip(map(_kind, _cells(line, separator)[-8:]), rows.kinds[-8:], strict=False)
        is_row = rows.width in (None, _count(line, separator)) and not any(
            b"a" in kind and _NUMERIC in usual and b"a" not in usual for kind, usual in kinds
        )
        # A first line that looks like a row may still give a matrix's size, or name its columns.
        is_doubtful = rows.width in (2, 3) or (for_family and (rows.width or 1) > 1)
        if is_row and (stop or not is_doubtful):
            break
        start, stop = first, end
    return start, stop


def _arrangements(syntax: Syntax, newline: bytes, rows: _Rows, for_family: bool) -> list[Dialect]:
    """Each column on its own, a run of like columns together, or both for a trial."""
    apart = _dialect(syntax, newline, rows, range(0))
    if _lists_entries(rows):
        return [apart._replace(lists_entries=True)]
    kinds = list(rows.kinds)
    for column in range(1, len(kinds) - 1):
        kinds[column] = kinds[column] or kinds[column - 1]
    runs, start = [], 0
    for kind, alike in groupby(kinds, lambda kind: kind if kind == _NUMERIC else kind[:3] + b"?"):
        runs.append((kind == _NUMERIC, range(start, start := start + len(list(alike)))))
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
    together = _dialect(syntax, newline, rows, run)
    is_certain = for_family or len(kinds) in (1, MAX_COLUMNS) or (is_numeric and not rows.width)
    return (
        [together]
        if is_certain or rows.kinds[run.start][:2] not in (b"0", b"a")
        else [together, apart]
    )


def _numbers(column: tuple[bytes, ...]) -> list[float]:
    return [float(found[0]) for cell in column if (found := _NUMBER.search(cell))]


def _lists_entries(rows: _Rows) -> bool:
    """Whether one index mostly stays from line to line, while the other moves."""
    if rows.width not in (2, 3) or any(kind != _NUMERIC for kind in rows.kinds):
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


def _dialect(syntax: Syntax, newline: bytes, rows: _Rows, run: range) -> Dialect:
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
        if rows.kinds[column] != _NUMERIC:
            keys = sum(bool(_KEY.match(cell)) for cell in cells[:TYPED_LINES])
            field["keyed"] = keys >= AGREEMENT * len(cells[:TYPED_LINES])
            pattern = b"" if field["keyed"] else times.pattern_of(cells)
            field["time_pattern"][: len(pattern)] = list(pattern)
    widths = np.ones(len(firsts), np.int64)
    if not run:
        return Dialect(syntax, newline, fields, FIRST_COLUMN_FIELD + np.arange(len(firsts)))

    shared = FIRST_COLUMN_FIELD + run.start
    width = widths[run.start] = len(run)
    if run.stop == typed and rows.width:
        width = widths[run.start] = rows.width - run.start
    is_matrix = rows.kinds[run.start] == _NUMERIC
    fields["is_matrix"][shared] = fields["has_runs"][shared] = is_matrix
    fields["last_column"][shared] = _UNLIMITED if run.stop == typed else run.stop - 1
    by_column = np.repeat(FIRST_COLUMN_FIELD + np.arange(len(firsts)), widths)
    return Dialect(syntax, newline, fields, by_column, shared, width if rows.width else None)
