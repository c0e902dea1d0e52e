"""Compares or joins a square matrix and its transpose, tile by tile: NumPy's `.T` is too slow."""

import numpy as np

from rcode.kernels.jit import kernel
from rcode.kernels.vector import is_read_only, load, store, to_bits, transpose

TILE = 16  # and the least side of a matrix


def is_symmetric(square: np.ndarray) -> bool:
    return not _meet(square, False)


def reflect(square: np.ndarray) -> None:
    """square |= square.T"""
    if len(square) < TILE:
        square |= square.T
    else:
        _meet(square, True)


def _meet(square: np.ndarray, joining: bool) -> bool:
    words = square.view(f"u{square.itemsize}")
    words.flags.writeable = joining
    return _meet_tiles(words, np.empty(TILE * TILE, words.dtype))


@kernel
def _meet_tiles(square: np.ndarray, tile: np.ndarray) -> bool:
    """Return whether any entry differed from its mirror image, and join them if writable."""
    side, differences, joining = len(square), 0, not is_read_only(square)
    for top in range(0, side, TILE):
        for left in range(0, top + 1, TILE):
            row, column = min(top, side - TILE), min(left, side - TILE)  # the last tiles overlap
            lower, upper = row * side + column, column * side + row
            transpose((square, upper), side, (tile, 0 * side), TILE, TILE)
            for line in range(TILE):
                own, image = load(square, lower + line * side, TILE), load(tile, line * TILE, TILE)
                differences |= to_bits(own != image)
                if joining:
                    store(square, lower + line * side, own | image)
            if joining:
                transpose((square, lower), side, (square, upper), side, TILE)
    return differences != 0
