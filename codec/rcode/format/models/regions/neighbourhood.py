"""The neighbours that a label image's values are coded under."""

from typing import NamedTuple


class Neighbourhood(NamedTuple):
    """Distances back, in C order. Neighbours are offered as the value in this order."""

    neighbours: tuple[int, ...]
    watched: tuple[int, ...]  # the rows above that must be one label for a run to be tried
    memory: int
