"""Guesses from a few lines how a text is laid out: its line ends, separator, quotes and header.

A wrong guess costs bits, never correctness.
"""

import re
from collections import Counter

from rcode.encoder.text.columns import (
    AGREEMENT,
    MAX_COLUMNS,
    NUMERIC,
    TYPED_LINES,
    SampledRows,
    arrangements,
    kind_of,
    sampled_rows,
    with_fields,
)
from rcode.encoder.text.dialect import WIDE, Syntax, TextDialect

STRETCHES, STRETCH_LINES = 4, 12
LINE_BYTES = 2**12  # of a line, whose cells are looked at
MAX_TITLE_LINES = 64
LEAST_DIGITS = 0.04  # of a text whose only separator is the space; prose has fewer


_QUOTED = re.compile(rb'"[^"]*"')
_HIDE_SEPARATORS = bytes.maketrans(b"\t,;| ", b"\1\2\3\4\5")
_SHOW_SEPARATORS = bytes.maketrans(b"\1\2\3\4\5", b"\t,;| ")
_COMMENTS = re.compile(rb"(?:[#%][^\r\n]*+|[\r\n])*+")
_DECIMAL_COMMA = re.compile(rb' *"?-?\d+,\d+(?:[eE][-+]?\d+)?"? *')
_DIGIT_STRING = re.compile(rb"[01]{8,}|\d{32,}")
_TOKEN = re.compile(rb"\S+")


def guess(text: bytes, for_family: bool) -> list[TextDialect]:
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
    rows = sampled_rows(cells, counts)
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
        dialect = with_fields(syntax, newline, rows._replace(width=None), range(last, last + 1))
        return [dialect._replace(width=lengths[0] if lengths[1] > 2 else None)]
    return arrangements(syntax, newline, rows, for_family)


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
    text: bytes,
    newline: bytes,
    separator: bytes,
    rows: SampledRows,
    comments: bool,
    for_family: bool,
) -> tuple[int, int]:
    """Where the last line that is unlike the rows begins and ends."""
    start = stop = 0
    for _ in range(MAX_TITLE_LINES):
        first = _COMMENTS.match(text, stop).end() if comments else stop  # type: ignore[union-attr]
        end = text.find(newline, first) + 1
        if not 0 < end < len(text):
            break
        line = _hide_quoted(text[first:end].strip(b"\r\n"))
        kinds = zip(map(kind_of, _cells(line, separator)[-8:]), rows.kinds[-8:], strict=False)
        is_row = rows.width in (None, _count(line, separator)) and not any(
            b"a" in kind and NUMERIC in usual and b"a" not in usual for kind, usual in kinds
        )
        # A first line that looks like a row may still give a matrix's size, or name its columns.
        is_doubtful = rows.width in (2, 3) or (for_family and (rows.width or 1) > 1)
        if is_row and (stop or not is_doubtful):
            break
        start, stop = first, end
    return start, stop
