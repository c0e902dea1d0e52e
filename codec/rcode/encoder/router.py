"""Takes a block down a table of routes, and settles close calls by coding a sample."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rcode.encoder import sampling
from rcode.encoder.choice import LEAST_BYTES, smallest
from rcode.encoder.profile import Lazy, Profile
from rcode.format.catalog import Coded, Encode
from rcode.format.models import stored
from rcode.format.transforms import palette
from rcode.levels import Level

TRIAL_VALUES = 2**15
# Of `catalog.MAX_DEPTH`, three go to the routes of depth 0, and four to what holds the block.
_DEPTH = 5

Write = Callable[[np.ndarray, Encode], Coded | None]


class Route(NamedTuple):
    encode: Callable[[Profile, "Router"], Coded | None]  # None passes the block on
    levels: tuple[Level, ...]
    least_values: int = 0
    least_axes: int = 1
    depth: int = 1  # the most transforms that it nests; 0 if it must be open to every part


class Router:
    """Codes blocks that are not constant by the first route that takes them.

    A route is handed the router for the routes below it, to code its parts.
    """

    def __init__(self, routes: tuple[Route, ...], level: Level, room: int = _DEPTH) -> None:
        self._routes, self._level, self._room = routes, level, room

    @Lazy
    def _rows(self) -> list[tuple[Callable[[Profile, "Router"], Coded | None], int, int, "Router"]]:
        return [
            (encode, values, axes, Router(self._routes[row + 1 :], self._level, room))
            for row, (encode, levels, values, axes, depth) in enumerate(self._routes)
            if self._level in levels and (room := self._room - depth) >= 0
        ]

    @Lazy
    def trial(self) -> "Router":
        """Trials are always at the default level: it is quick, and both levels then agree."""
        return self if self._level == "default" else Router(self._routes, "default", self._room)

    def __call__(self, values: np.ndarray) -> Coded:
        if stored.plain_size(values) < LEAST_BYTES:
            return stored.write(values)
        return self.route(Profile(values))

    def route(self, profile: Profile) -> Coded:
        values = profile.values
        if profile.summary.distinct == 1 and profile.least == profile.greatest:
            return palette.write(values.reshape(-1)[:1], values, stored.write)
        size, axes, coded = values.size, values.ndim, None
        for encode, least_values, least_axes, below in self._rows:
            if size >= least_values and axes >= least_axes and (coded := encode(profile, below)):
                break
        if coded and len(coded.payload) < stored.plain_size(values):
            return coded
        return stored.write(values)

    def if_smaller(
        self, values: np.ndarray, write: Write, sample: np.ndarray | None = None
    ) -> Coded | None:
        """What `write` makes of the values, if on a sample it beats these routes."""
        sample = sampling.patches(values, TRIAL_VALUES) if sample is None else sample
        tried, otherwise = write(sample, self.trial), self.trial(sample)
        if sample is values and self.trial is self:
            return smallest(otherwise, tried or otherwise)
        wins = tried is not None and len(tried.payload) < len(otherwise.payload)
        return write(values, self) if wins else None
