"""Takes a block down a table of routes, and settles close calls by coding a sample."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from rcode.encoder import sampling
from rcode.encoder.choice import LEAST_BYTES, smallest
from rcode.encoder.profile import Lazy, Profile
from rcode.format.catalog import Coded, Encode
from rcode.format.models import stored
from rcode.format.transforms import palette
from rcode.levels import Level

TRIAL_VALUES = 2**15
_WORTH_A_PASS = 0.99  # a smaller gain on a sample may be luck
# Of `catalog.MAX_DEPTH`, three go to the routes of depth 0, and four to what holds the block.
_DEPTH = 5

Search = Callable[[Profile, "Router"], Coded | None]  # None passes the block on
# A trial is at the default level, so that it is quick and both levels agree; it holds no trials.
Task = Level | Literal["trial"]
Write = Callable[[np.ndarray, Encode], Coded | None]


class Route(NamedTuple):
    encode: Search
    levels: tuple[Level, ...]
    least_values: int = 0
    least_axes: int = 1
    depth: int = 1  # the most transforms that it nests; 0 if it must be open to every part


class Router:
    """Codes blocks that are not constant by the first route that takes them.

    A route is handed the router for the routes below it, to code its parts.
    """

    def __init__(
        self, routes: tuple[Route, ...], task: Task, room: int = _DEPTH, spent: int = 0
    ) -> None:
        """`room` is the depth left for transforms, after the route above has `spent` its own."""
        self._routes, self._task, self._room, self._spent = routes, task, room, spent

    @Lazy
    def _rows(self) -> list[tuple[Search, int, int, "Router"]]:
        level = "default" if self._task == "trial" else self._task
        return [
            (
                encode,
                values,
                axes,
                Router(self._routes[row:], self._task, self._room - depth, depth),
            )
            for row, (encode, levels, values, axes, depth) in enumerate(self._routes, 1)
            if level in levels and depth <= self._room
        ]

    @Lazy
    def trial(self) -> "Router":
        """For the parts of a sample."""
        return Router(self._routes, "trial", self._room)

    @Lazy
    def otherwise(self) -> "Router":
        """For a sample, as if the route above had passed it on."""
        return Router(self._routes, "trial", self._room + self._spent)

    @Lazy
    def _instead(self) -> "Router":
        return Router(self._routes, self._task, self._room + self._spent)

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
        if self._task == "trial":
            return None
        sample = sampling.patches(values, TRIAL_VALUES) if sample is None else sample
        if sample is values and self._task == "default":
            otherwise = self._instead(values)
            return smallest(otherwise, write(values, self) or otherwise)
        tried, otherwise = write(sample, self.trial), self.otherwise(sample)
        wins = tried is not None and len(tried.payload) < _WORTH_A_PASS * len(otherwise.payload)
        return write(values, self) if wins else None
