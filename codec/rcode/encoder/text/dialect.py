"""What the encoder takes a text to be: its syntax, and the fields that its cells belong to."""

from typing import NamedTuple

import numpy as np

WIDE = 32  # columns; from here a header is a list, and like words are a matrix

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


class TextDialect(NamedTuple):
    """`shared` is the field of a run of like columns, and `width` their number if it is fixed."""

    syntax: Syntax
    newline: bytes
    fields: np.ndarray
    by_column: np.ndarray
    shared: int | None = None
    width: int | None = None
    lists_entries: bool = False  # of a sparse matrix
