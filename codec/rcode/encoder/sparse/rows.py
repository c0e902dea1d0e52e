"""Codes a run of a sparse matrix's rows, or a list of its entries, for `format.transforms.csr`."""

from functools import partial

import numpy as np

from rcode.encoder import arrays
from rcode.encoder.choice import Settings
from rcode.encoder.sparse.parts import PartCoder
from rcode.format.transforms import csr
from rcode.format.transforms.csr import Majors
from rcode.format.transforms.csr.run import Rows, as_stored

# Each block pays for its columns' classes again, and a slice of rows decodes whole blocks.
BLOCK_ENTRIES = 2**20


def encode(rows: Rows, settings: Settings) -> bytes:
    """Any rows, exactly: with stored zeros, and indices in any order or repeated."""
    from rcode.encoder.sparse.search import RowSearch

    if not rows.indices.size:
        return csr.write_rows(b"")
    search = RowSearch(_parts(settings), is_thorough=settings.level == "max")
    return csr.write_rows(search.encode(as_stored(rows)))


def encode_triples(
    major: np.ndarray, minor: np.ndarray, values: np.ndarray, settings: Settings
) -> bytes:
    """Entries in any order. Those that follow one another with one major index make a row."""
    if not major.size:
        return csr.write_triples(Majors.COUNTED, 0, 0, csr.write_rows(b""))
    parts = _parts(settings)
    starts = np.flatnonzero(np.append(True, major[1:] != major[:-1]))
    labels, lengths = major[starts].astype(np.int64), np.diff(starts, append=major.size)
    first, last = int(labels[0]), int(labels[-1])
    origin = 0 if 0 <= first <= last - first else first  # from 0, a matrix's symmetry shows
    height = last - origin + 1
    is_counted = height <= csr.MOST_ROWS_A_TRIPLE * major.size and origin > -(2**63)
    if is_counted and (labels[1:] > labels[:-1]).all():
        counted = np.zeros(height, np.int64)
        counted[labels - origin] = lengths
        rows = encode(Rows(counted, minor, values), settings)
        return csr.write_triples(Majors.COUNTED, height, origin, rows)
    if 2 * labels.size <= major.size:
        rows = encode(Rows(lengths, minor, values), settings)
        return csr.write_triples(Majors.RUNS, labels.size, 0, rows, parts.differences(labels))
    values = values.view(np.uint8) if values.dtype == bool else values
    return csr.write_triples(Majors.LISTED, 0, 0, *map(parts.values, (major, minor, values)))


def _parts(settings: Settings) -> PartCoder:
    return PartCoder(partial(arrays.encode, settings=Settings(settings.level)))
