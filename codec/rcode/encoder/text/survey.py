"""Scans a sample twice, to learn which fields are words and how many decimals each stream has."""

import numpy as np

from rcode.encoder.text import cells, tokens
from rcode.encoder.text.dialect import FIRST_COLUMN_FIELD, LINE_FIELD, WIDE, TextDialect
from rcode.encoder.text.tokens import MAX_DIGITS, Scan

LEAST_SAMPLE_BYTES = 2**16
SAMPLED_SHARE = 1 / 32
STRETCHES, SPACING = 4, 0.2957  # no simple fraction, so that no two fall on copies of the same rows
CATEGORY_REPEATS = 4  # cells for each distinct one, in a category
MATRIX_CATEGORIES = 64
LONG_DECIMALS = 6  # numbers this long are words if they recur, as values from a short list do
MOST_WASTE = 0.6  # digits a number; past this, exponents stay apart from their mantissas

# Digits wasted, by scale and by the decimals that a number needs. A remainder costs about one.
_SPARE = np.arange(MAX_DIGITS)[:, None] - np.arange(MAX_DIGITS + 2)
_WASTE = np.where(_SPARE < 0, 4, _SPARE * np.where(np.arange(MAX_DIGITS + 2), 4, 1))
_WASTE_UNIT = 4


def sample_of(text: bytes, dialect: TextDialect) -> tuple[np.ndarray, TextDialect]:
    """The header and some stretches of whole lines, with the dialect that reads them."""
    syntax, newline = dialect.syntax, dialect.newline
    size = max(LEAST_SAMPLE_BYTES, int(SAMPLED_SHARE * len(text)))
    if len(text) <= 2 * size:
        return np.frombuffer(text, np.uint8), dialect
    pieces = [text[syntax.header_start : syntax.header_stop]]
    for stretch in range(STRETCHES):
        start = syntax.header_stop + int(stretch * SPACING * (len(text) - syntax.header_stop))
        start = text.find(newline, start, start + size) + 1 or start
        stop = start + size // STRETCHES
        pieces.append(text[start : text.find(newline, stop, stop + size) + 1 or stop])
    syntax = syntax._replace(header_start=0, header_stop=len(pieces[0]))
    return np.frombuffer(b"".join(pieces), np.uint8), dialect._replace(syntax=syntax)


def surveyed_scan(
    text: np.ndarray, dialect: TextDialect, sample: tuple[np.ndarray, TextDialect]
) -> Scan:
    """A scan of `text` that is ready to run."""
    sampled, sample_dialect = sample
    survey = sample_dialect._replace(syntax=sample_dialect.syntax._replace(surveying=True))
    in_pieces = tokens.new_scan(sampled, survey)
    cells.scan_text(in_pieces, survey.by_column)
    as_words = tokens.new_scan(sampled, survey, in_pieces.keys)
    as_words.fields["is_word"], as_words.fields["is_matrix"] = True, False
    cells.scan_text(as_words, survey.by_column)

    scan = tokens.new_scan(text, dialect, in_pieces.keys)
    fields = scan.fields
    scales, splits, long = (found[in_pieces.fields["streams"]] for found in _scales(in_pieces))
    if dialect.syntax.holes:  # a family takes whole numbers
        fields["scales"], fields["splits_exponents"] = scales, splits
    distinct = as_words.fields["new_words"]
    fields["is_word"] = _are_words(in_pieces.fields, distinct, long.sum(axis=1))
    if dialect.lists_entries:
        fields["is_word"][FIRST_COLUMN_FIELD:] = False
    if (shared := dialect.shared) and fields["is_matrix"][shared]:
        # Normalised counts: each row has a few long numbers, many times over.
        is_word = dialect.syntax.holes and 0 < 2 * distinct[shared] <= long[shared].sum()
        fields["is_word"][shared] = is_word
        fields["is_matrix"][shared] = fields["has_runs"][shared] = not is_word
    elif shared:
        is_small = distinct[shared] <= MATRIX_CATEGORIES
        fields["is_word"][shared] &= is_small or not in_pieces.fields["numbers"][shared]
        fields["has_runs"][shared] = (
            fields["is_word"][shared] and is_small and (dialect.width or 0) >= WIDE
        )
    fields["is_word"][LINE_FIELD] = True
    return scan


def _scales(survey: Scan) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each stream's scale, whether its exponents stay apart, and its count of long numbers."""
    counts = survey.decimals[: survey.totals["streams"][0]].astype(np.int64)
    waste = counts @ _WASTE.T
    splits = waste[:, 0].min(axis=1) > MOST_WASTE * _WASTE_UNIT * counts[:, 0].sum(axis=1)
    folded, of_mantissas = waste.argmin(axis=2).T
    long = counts[:, 1, LONG_DECIMALS:].sum(axis=1)
    return np.where(splits, of_mantissas, folded), splits, long


def _are_words(found: np.ndarray, distinct: np.ndarray, long: np.ndarray) -> np.ndarray:
    """Whether each field's cells are best taken whole: categories, and text of no fixed form."""
    count = found["cells"]
    is_number = (found["numbers"] <= count) & (2 * found["words"] <= count)
    is_category = CATEGORY_REPEATS * distinct <= count
    is_irregular = (4 * found["words"] > count) & (found["templates"] > 4 + count // 32)
    is_word = np.where(
        is_number,
        (2 * distinct <= long),
        is_category | is_irregular,
    )
    is_word |= (4 * found["numbers"] < count) & (found["words"] > found["numbers"])
    return is_word & (found["time_pattern"][:, 0] == 0) & (count > 0)
