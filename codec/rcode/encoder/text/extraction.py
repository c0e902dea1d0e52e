"""The encoder's guesses about a text: its dialect, and which of its numbers form a table."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from rcode.encoder import plain
from rcode.encoder.text import scan
from rcode.format.transforms.text.spelling import MAX_DIGITS, NEWLINE, SCALE, STYLE_BYTES, Spelling

SAMPLE_BYTES = 2**14
SAMPLE_LINES = 2**14
HABIT_COLUMNS = 16  # the columns of a wider table are taken to be alike from here on
LONGEST_RUN = 2**17
LEAST_ROWS = 4
LEAST_HEADED_ROWS = 32  # from this many, the first row is left out: it may be a header or a size
KEPT_CELLS = 0.95  # a table's rows hold at least this share of the cells; other lines are shorter
TABLE_CELLS = 0.6  # and its columns this share; the others are digits in the rows' names
LEAST_FRACTIONS = 1 / 8  # of a column, or they stay in the skeleton

_SEPARATOR = re.compile(rb'[0-9]"? *([,;\t|])|[0-9]( )')
_MISSING_WORDS = (b"NA", b"NaN", b"nan", b"NAN", b"N/A", b"#N/A", b"null", b"NULL", b"None", b"\\N")
_MISSING_SIGNS = (b"", b".", b"-", b"?")
_BIT_STRING = re.compile(rb"(?<![.0-9])(?:[01]{8,}|[0-9]{32,})(?![.0-9])")
_RUN = re.compile(rb"(..)\1{7,}+")
_SLOT_BYTES = np.r_[0:9, 127:256].astype(np.uint8)  # no later layer takes these for part of a cell
_COMMENT_SIGNS = np.frombuffer(b"#%", np.uint8)


class Parted(NamedTuple):
    """`values` is rows by columns, in the slots' order. The byte `marker` stands for `run`."""

    values: np.ndarray
    skeleton: np.ndarray
    spelling: Spelling
    run: bytes
    marker: int


class _Plan(NamedTuple):
    dialect: scan.Dialect
    skips: np.ndarray
    columns: int
    cells: int


def part_text(text: np.ndarray, plain_integers: bool) -> Parted | None:
    """Part a text. With `plain_integers`, no value is scaled or stands for a missing one."""
    text = text.view()
    text.flags.writeable = False  # one signature for the kernels
    seen = np.zeros(256, bool)
    scan.mark_bytes(text, seen)
    unused = _SLOT_BYTES[~seen[_SLOT_BYTES]]
    dialect = _guess_dialect(text[-SAMPLE_BYTES:].tobytes(), plain_integers)
    plan = _plan(text, dialect, has_comments=bool(seen[_COMMENT_SIGNS].any()))
    if unused.size < 2 or not plan.cells:
        return None
    slots = unused[1:].copy()

    habits = _new_habits()
    head = text[: max(SAMPLE_BYTES, text.size // 32)]
    plan = _align(head, plan, habits, slots)
    if not plain_integers:
        _set_scales(habits, plan.cells * head.size // text.size // plan.columns)
    parting = _part(text, plan, habits, slots)
    if parting is None:
        return None

    values = parting.values
    hole = -(10**MAX_DIGITS)
    if plan.dialect.separator != scan.NO_SEPARATOR:
        holes = values == scan.HOLE
        values[holes] = 0
        values[holes] = hole = min(int(values.min()), 0) - 1
    elif values.min() >= 0:
        hole = -1  # shorter to write
    styles = np.zeros((256, STYLE_BYTES), np.int8)
    styles[slots] = parting.styles.astype("<i8").view(np.int8).reshape(-1, 8)[:, :STYLE_BYTES]
    spelling = Spelling(styles, plan.dialect.missing, hole)
    skeleton, run, marker = parting.skeleton, _typical_run(parting.skeleton), int(unused[0])
    if run:
        skeleton = skeleton[: scan.fold(skeleton, run[0], run[1], len(run), marker)]
    return Parted(values.reshape(-1, plan.columns), skeleton, spelling, run, marker)


def _typical_run(skeleton: np.ndarray) -> bytes:
    """A wide table's lines hold one pair of bytes over and over, such as a comma and a slot."""
    middle = skeleton.size // 2
    around = skeleton[max(middle - LONGEST_RUN, 0) : middle + LONGEST_RUN].tobytes()
    line, _, _ = around[around.rfind(b"\n", 0, len(around) // 2) + 1 :].partition(b"\n")
    return max((match[0] for match in _RUN.finditer(line[:LONGEST_RUN])), key=len, default=b"")


def _guess_dialect(sample: bytes, plain_integers: bool) -> scan.Dialect:
    digits = len(sample) - len(sample.translate(None, b"0123456789"))
    single_digits = 2 * sum(map(len, _BIT_STRING.findall(sample))) > digits
    dialect = scan.Dialect(single_digits, scan.NO_SEPARATOR, np.empty(0, np.uint8), 0)
    if plain_integers or single_digits:
        return dialect

    separators = Counter(sign or space for sign, space in _SEPARATOR.findall(sample[-4096:]))
    separator = separators.most_common(1)[0][0] if separators else b","
    fields = separator.join(filter(None, sample.splitlines()))
    spellings = _MISSING_WORDS + _MISSING_SIGNS[separator == b" " :]
    missing = max(spellings, key=lambda word: fields.count(separator + word + separator))
    if separator + missing + separator not in fields:
        return dialect
    return dialect._replace(separator=separator[0], missing=np.array(list(missing), np.uint8))


def _plan(text: np.ndarray, dialect: scan.Dialect, has_comments: bool) -> _Plan:
    """Take the last cells of each line as a row or, where lines disagree, all as one column."""
    counts = np.zeros(np.count_nonzero(text == NEWLINE) + 1, np.int32)
    scan.count_cells(text, dialect, counts)
    candidates = np.where(_are_comments(text), 0, counts) if has_comments else counts

    columns = _common_width(candidates[1 :: counts.size // SAMPLE_LINES | 1])
    rows = candidates >= max(columns, 1)
    cells = int(counts.sum())
    if not columns or np.count_nonzero(rows) * columns < TABLE_CELLS * cells:
        return _Plan(dialect, np.zeros_like(counts), 1, cells)
    if np.count_nonzero(rows) >= LEAST_HEADED_ROWS:
        rows[rows.argmax()] = False
    skips = counts - rows * np.int32(columns)
    return _Plan(dialect, skips, columns, int(np.count_nonzero(rows)) * columns)


def _are_comments(text: np.ndarray) -> np.ndarray:
    first_bytes = text.take(np.append(0, np.flatnonzero(text == NEWLINE) + 1), mode="clip")
    return (first_bytes == _COMMENT_SIGNS[0]) | (first_bytes == _COMMENT_SIGNS[1])


def _common_width(counts: np.ndarray) -> int:
    """The most cells that nearly all lines have, or 0 if there are too few lines."""
    if np.count_nonzero(counts) < LEAST_ROWS:
        return 0
    lines = np.bincount(counts)
    cells_from = np.cumsum((lines * np.arange(lines.size))[::-1])[::-1]
    return int(np.flatnonzero(cells_from >= KEPT_CELLS * cells_from[0])[-1])


def _new_habits() -> scan.Habits:
    scale, decimals, slot = np.zeros((3, HABIT_COLUMNS), np.int64)
    digits, style = np.ones(HABIT_COLUMNS, np.int64), np.full(HABIT_COLUMNS, scan.PLAIN, np.int64)
    fractions = np.zeros((HABIT_COLUMNS, MAX_DIGITS + 1), np.int64)
    return scan.Habits(scale, digits, decimals, style, slot, fractions)


def _align(head: np.ndarray, plan: _Plan, habits: scan.Habits, slots: np.ndarray) -> _Plan:
    """Choose the padding that leaves the plainest skeleton, and learn the columns' habits."""

    def skeleton_size(trial: _Plan) -> int:
        habits.fractions[:] = 0
        parting = _part(head, trial, habits, slots)
        return head.size if parting is None else plain.zstd_size(parting.skeleton)

    alignments = (0, 1, -1) if b"  " in head.tobytes() else (0,)
    trials = [plan._replace(dialect=plan.dialect._replace(alignment=side)) for side in alignments]
    return min(trials, key=skeleton_size)


def _set_scales(habits: scan.Habits, rows: int) -> None:
    """Give each column of fractions the decimals that nearly all of them need."""
    for column, counts in enumerate(habits.fractions[:, 1:]):
        if counts.sum() > LEAST_FRACTIONS * rows:
            habits.scale[column] = 1 + np.argmax(np.cumsum(counts) >= KEPT_CELLS * counts.sum())
    habits.style[:] |= habits.scale << 8 * SCALE


def _part(
    text: np.ndarray, plan: _Plan, habits: scan.Habits, slots: np.ndarray
) -> scan.Parting | None:
    room = min(plan.cells, text.size + 1)
    parting = scan.Parting(
        np.empty(text.size + room, np.uint8),
        np.empty(room, np.int64),
        slots,
        np.zeros(slots.size, np.int64),
    )
    length, cells = scan.part(text, plan.dialect, plan.skips, plan.columns, habits, parting)
    if length < 0:
        return None
    return parting._replace(skeleton=parting.skeleton[:length], values=parting.values[:cells])
