"""Takes a block down a table of routes, and settles close calls by coding a sample."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rcode.encoder import sampling
from rcode.encoder.choice import LEAST_BYTES, smallest
from rcode.encoder.profile import Profile
from rcode.format.catalog import Coded, Encode
from rcode.format.models import stored
from rcode.levels import Level

TRIAL_VALUES = 2**15

Write = Callable[[np.ndarray, Encode], Coded | None]
Note = Callable[[np.ndarray, Coded], None]  # told of each block and part, for a report


class Route(NamedTuple):
    encode: Callable[[Profile, "Router"], Coded | None]  # None passes the block on
    levels: tuple[Level, ...]
    least_values: int = 0
    least_axes: int = 1


class Router:
    """Codes blocks by the first route that takes them.

    A route is handed the router for the routes below it, to code its parts. That bounds how
    deep models nest.
    """

    def __init__(self, routes: Sequence[Route], level: Level, note: Note | None = None) -> None:
        self._note = note
        self._rows: list[tuple[Callable[[Profile, Router], Coded | None], int, int, Router]] = []
        if routes:
            (encode, levels, *least), below = routes[0], Router(routes[1:], level, note)
            self._rows = [(encode, *least, below)] * (level in levels) + below._rows  # type: ignore[assignment]
        # Trials are always at the default level: it is quick, and both levels then agree.
        self.trial: Router = self if level == "default" and not note else Router(routes, "default")

    def __call__(self, values: np.ndarray) -> Coded:
        if stored.plain_size(values) < LEAST_BYTES:
            return stored.write(values)
        return self.route(Profile(values))

    def route(self, profile: Profile) -> Coded:
        values = profile.values
        size, axes = values.size, values.ndim
        for encode, least_values, least_axes, below in self._rows:
            if size >= least_values and axes >= least_axes and (coded := encode(profile, below)):
                if len(coded.payload) >= stored.plain_size(values):
                    break
                if self._note:
                    self._note(values, coded)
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
