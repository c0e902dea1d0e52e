"""Finds the matrix whose entries a table lists, so that a named family gets its zeros too."""

import numpy as np

from rcode.encoder import integers, narrowing
from rcode.encoder.choice import Settings
from rcode.format import wire
from rcode.format.transforms.text.coordinates import MINOR_DESCENDS, MINOR_FIRST, VALUED, most_cells


def encode(entries: np.ndarray, settings: Settings) -> bytes | None:
    """Code rows of two indices and perhaps a value, or return None if they are no such list."""
    valued = entries.shape[1] == 3
    if entries.shape[1] not in (2, 3) or (valued and not entries[:, 2].all()):
        return None
    origin = [int(index.min()) for index in entries.T[:2]]
    sizes = [int(index.max()) - least + 1 for index, least in zip(entries.T, origin, strict=False)]
    if min(sizes) < 2 or sizes[0] * sizes[1] > most_cells(len(entries)):
        return None

    for flags in range(VALUED):
        major, minor = (1, 0) if flags & MINOR_FIRST else (0, 1)
        shape = sizes[major], sizes[minor]
        across = entries[:, minor] - origin[minor]
        if flags & MINOR_DESCENDS:
            across = shape[1] - 1 - across
        places = (entries[:, major] - origin[major]) * shape[1] + across
        # With one entry a row, the indices are a series rather than a matrix.
        if len(entries) > 2 * shape[0] and (places[1:] > places[:-1]).all():
            values = narrowing.narrowed(entries[:, 2]) if valued else np.True_
            matrix = np.zeros(shape, values.dtype)
            matrix.reshape(-1)[places] = values
            return (
                wire.varint(flags | valued * VALUED, *shape)
                + wire.signed_varint(origin[major], origin[minor])
                + integers.encode_with_dtype(matrix, settings)
            )
    return None
