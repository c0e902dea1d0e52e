"""Hands a text's matrix, dense or as a list of entries, to the models of arrays."""

import numpy as np

from rcode.encoder import integers, routes, row_length
from rcode.encoder.choice import Settings
from rcode.encoder.codebook import search as codebook
from rcode.encoder.narrowing import narrowed
from rcode.encoder.profile import Profile
from rcode.encoder.sparse import rows
from rcode.encoder.text import coordinates
from rcode.encoder.text import dialect as d
from rcode.encoder.text.tokens import HOLE, Scan
from rcode.format.transforms import table
from rcode.format.transforms.parts import DTYPES, with_dtype
from rcode.format.transforms.table import StreamPart
from rcode.format.transforms.table.header import CODED

WRAPPED_COLUMNS = 128  # up to here, lines may be the pieces of longer rows


def streams_of(scan: Scan, dialect: d.TextDialect) -> list[int]:
    """The stream of the matrix, or those of its entries' indices and values."""
    fields, shared, found = scan.fields, dialect.shared, []
    if dialect.lists_entries:
        found = fields["streams"][dialect.by_column, d.NUMBER_SLOTS].tolist()
    elif shared and fields["has_runs"][shared]:
        slot = d.NUMBER_SLOTS if fields["is_matrix"][shared] else d.WORD_SLOT
        found = [int(fields["streams"][shared, slot])]
    return found if all(found) else []


def encode(
    scan: Scan,
    dialect: d.TextDialect,
    streams: np.ndarray,
    columns: dict[int, np.ndarray],
    settings: Settings,
) -> list[StreamPart]:
    """`columns` has the values of those streams. Any that make no part are set to be coded."""
    if not columns:
        return []
    last, values = list(columns.items())[-1]
    if not dialect.lists_entries:
        if values.min() == HOLE:
            holes = values == HOLE
            values[holes] = 0
            values[holes] = streams["hole"][last] = values.min() - 1
            streams["spare"][last] = scan.fields["streams"][dialect.shared, d.WORD_SLOT]
        return [array_part(last, _as_rows(narrowed(values), dialect, settings), settings)]

    numbers, sizes = list(columns), list(map(len, columns.values()))
    # If some values are missing, the indices alone are a matrix.
    listed = sizes.count(sizes[0]) if sizes[:1] == sizes[1:2] else 0
    entries = {number: columns[number] for number in numbers[:listed]}
    part = _entries_part(entries, settings) if listed else None
    if part and listed == len(numbers):
        return [part]
    if not part:
        streams["source"][numbers[:-1]] = CODED
    return [*filter(None, [part]), array_part(last, values[:, None], settings)]


def array_part(stream: int, matrix: np.ndarray, settings: Settings) -> StreamPart:
    height, width = matrix.shape
    coded = integers.encode_with_dtype(narrowed(matrix if width > 1 else matrix[:, 0]), settings)
    return StreamPart(table.ARRAY, (stream,), (height, width), coded)


def quick_part(stream: int, values: np.ndarray) -> StreamPart | None:
    """A series under the last route alone, if that takes such values."""
    values = narrowed(values)
    values = values.view(np.uint8) if values.dtype == bool else values
    coded = codebook.encode(Profile(values), routes.DEFAULT) if values.itemsize < 4 else None
    if coded is None:
        return None
    return StreamPart(table.ARRAY, (stream,), (values.size, 1), with_dtype(coded, values.dtype))


def _as_rows(values: np.ndarray, dialect: d.TextDialect, settings: Settings) -> np.ndarray:
    width = dialect.width or 1
    is_alone = dialect.shared == d.FIRST_COLUMN_FIELD == dialect.by_column[-1]
    if is_alone and width <= WRAPPED_COLUMNS and not settings.named:
        width = row_length.find(values, width) or width
    return np.resize(values, (-(-values.size // width), width))


def _entries_part(columns: dict[int, np.ndarray], settings: Settings) -> StreamPart | None:
    """A family is given the matrix with its zeros."""
    numbers, (first, second, *rest) = list(columns), columns.values()
    if settings.named:
        coded = coordinates.encode(np.stack([first, second, *rest], axis=1), settings)
        return StreamPart(table.COORDINATES, (*numbers,), (first.size, 1), coded) if coded else None
    if np.count_nonzero(second[1:] != second[:-1]) < np.count_nonzero(first[1:] != first[:-1]):
        first, second, numbers[:2] = second, first, numbers[1::-1]
    values = narrowed(rest[0]) if rest else np.ones(first.size, bool)
    coded = bytes([DTYPES.index(values.dtype)]) + rows.encode_triples(
        first, second, values, settings
    )
    return StreamPart(table.TRIPLES, (*numbers,), (first.size, 1), coded)
