"""Reads the numbers in a text: a JSON list, a Matrix Market matrix, strings of bits or a table."""

import codecs
import json
import re

import numpy as np

from rcode.analysis.readers import matrices, tables
from rcode.analysis.readers.headers import HEADER_LINES
from rcode.analysis.readers.lines import Lines, main_section, split_lines
from rcode.analysis.readers.mapped import Data
from rcode.analysis.readers.numbers import Numbers, extent, tidied

BITS = re.compile(r"[01\s]+")
_BIT_STRING = re.compile(r"[01]{8}")
_OTHER_NUMBER = re.compile(r"[01\s]*[2-9]")
_LIST = re.compile(rb"(?:%b)?\s*\[[-+\d\s.,eE\[\]]*" % codecs.BOM_UTF8)


def read(data: Data, column: str | int | None) -> tuple[Numbers, str | int | None]:
    """The text's numbers, and `column` if it is yet to be picked."""
    if _LIST.fullmatch(data):
        return _read_list(data[:]), column
    lines = split_lines(data)
    for at, text in enumerate(lines.texts[:HEADER_LINES]):
        if matrices.is_banner(text):
            return matrices.read_market(lines.cut(at, lines.total)), column
    if column is None and matrices.lacks_banner(lines):
        raise ValueError(
            "the file looks like a Matrix Market matrix without its first line: add"
            " '%%MatrixMarket matrix coordinate real general', or pick a --column of the table"
        )
    lines = main_section(lines)
    if _are_bit_strings(lines):
        return _read_bit_strings(lines), column
    return tables.read(lines, column), None


def _read_list(content: bytes) -> Numbers:
    try:
        values = tidied(np.array(json.loads(content)))
    except (ValueError, TypeError, RecursionError):
        raise ValueError(
            "the numbers are in brackets, but are no JSON list with rows of one length: "
            "save them as CSV"
        ) from None
    return Numbers(values, f"data: {extent(values)}, a JSON list")


def _are_bit_strings(lines: Lines) -> bool:
    """Short runs are decimal numbers, unless some begin with 0 and none has a digit above 1."""
    sample = [text.strip() for text in lines.sample()]
    runs = list(filter(BITS.fullmatch, sample))
    has_leading_zero = any(run.startswith(("00", "01")) for run in runs)
    if not has_leading_zero or any(map(_OTHER_NUMBER.match, lines.texts)):
        runs = list(filter(_BIT_STRING.match, runs))
    return 2 * sum(map(len, runs)) > sum(map(len, sample))


def _read_bit_strings(lines: Lines) -> Numbers:
    is_bits = np.array([bool(BITS.fullmatch(text)) for text in lines.texts])
    start, last = np.flatnonzero(is_bits)[[0, -1]]
    for at in np.flatnonzero(~is_bits).tolist():
        if start < at < last or lines.texts[at].lstrip().startswith(("00", "01", "10", "11")):
            raise ValueError(f"line {lines.numbers[at]} holds more than the digits 0 and 1")
    body = lines.cut(start, last + 1)
    rows = ["".join(text.split()) for text in body.texts]
    bits = bits_of("".join(rows))
    if len(rows) > 1 and len(set(map(len, rows))) == 1:
        bits = bits.reshape(len(rows), -1)
    notes = [f"data: {extent(bits)} in {body.span()}, a bit a digit", *lines.skipped(len(rows))]
    return Numbers(bits, "; ".join(notes))


def bits_of(digits: str) -> np.ndarray:
    return np.frombuffer("".join(digits.split()).encode(), np.uint8) == ord("1")
