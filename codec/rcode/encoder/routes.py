"""The table of routes. A block takes the first that suits it, and its parts go on from there."""

import numpy as np

from rcode.encoder import (
    axes,
    differences,
    edges,
    lattice,
    periods,
    plain,
    regions,
    repeats,
    sorting,
    symmetry,
)
from rcode.encoder.choice import smallest
from rcode.encoder.lanes import search as lanes
from rcode.encoder.mixing import search as mixing
from rcode.encoder.profile import Profile
from rcode.encoder.router import Route, Router
from rcode.encoder.sparse import gaps
from rcode.format.catalog import Coded
from rcode.levels import Level

_DEFAULT: tuple[Level, ...] = ("default",)
_MAX: tuple[Level, ...] = ("max",)
_BOTH = _DEFAULT + _MAX

# Each row: the search, the levels that use it, and the least values and axes that it takes.
ROUTES = (
    Route(lattice.encode_constant, _BOTH),
    Route(lattice.encode_mask, _BOTH),
    Route(symmetry.encode, _DEFAULT, 2**8, 2),
    Route(periods.encode, _DEFAULT, 2**10),
    Route(edges.encode, _DEFAULT, 2**12, 2),
    Route(regions.encode, _DEFAULT, 2**12, 2),
    Route(sorting.encode, _DEFAULT, 2**12, 2),
    Route(axes.encode_columns, _DEFAULT, 0, 2),
    Route(gaps.route, _DEFAULT, 2**14),
    Route(mixing.encode_differences, _MAX),
    Route(lattice.encode, _BOTH),
    Route(differences.encode, _DEFAULT),
    Route(mixing.encode, _MAX),
    Route(lattice.encode_wide, _DEFAULT),
    Route(lanes.encode, _DEFAULT),
)

DEFAULT, MAX = Router(ROUTES, "default"), Router(ROUTES, "max")


def encode(values: np.ndarray, level: Level) -> Coded:
    """The least of the default route, zstd and, if asked for, the route of `max`."""
    profile = Profile(values)
    coded = DEFAULT.route(profile)
    if repeats.zstd_may_win(profile, len(coded.payload)):
        coded = smallest(coded, plain.encode_zstd(values))
    return smallest(coded, MAX.route(profile)) if level == "max" else coded
