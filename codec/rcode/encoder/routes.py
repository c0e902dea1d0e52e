"""The table of routes. A block takes the first that suits it, and its parts go on from there."""

import numpy as np

from rcode.encoder import (
    axes,
    channels,
    copies,
    differences,
    edges,
    lattice,
    periods,
    plain,
    regions,
    repeats,
    runs,
    sorting,
    subsets,
    symmetry,
)
from rcode.encoder.choice import smallest
from rcode.encoder.codebook import search as codebook
from rcode.encoder.lanes import search as lanes
from rcode.encoder.mixing import planes
from rcode.encoder.mixing import search as mixing
from rcode.encoder.profile import Profile
from rcode.encoder.router import Route, Router
from rcode.encoder.sparse import gaps
from rcode.format.catalog import Coded
from rcode.levels import Level

_DEFAULT: tuple[Level, ...] = ("default",)
_MAX: tuple[Level, ...] = ("max",)
_BOTH = _DEFAULT + _MAX
_OVER_A_CHUNK = 2**12 + 1  # in a chunk of 64 × 64, a search would take as long as the coding

# Each row: the search, the levels that use it, and the least values and axes that it takes.
ROUTES = (
    Route(lattice.encode_mask, _BOTH),
    Route(differences.encode_ramp, _BOTH, 2**5),
    Route(periods.encode, _DEFAULT, _OVER_A_CHUNK),
    Route(planes.encode, _MAX, 2**12, 3, depth=2),
    Route(axes.encode_short, _BOTH, 2**12, 3),
    Route(axes.encode_series, _BOTH, 2**13, 2),
    Route(symmetry.encode, _DEFAULT, 2**8, 2, depth=2),
    Route(edges.encode, _DEFAULT, 2**12, 2),
    Route(subsets.encode, _DEFAULT),
    Route(regions.encode, _DEFAULT, 2**12, 2),
    Route(lattice.encode_multiples, _BOTH),
    Route(lattice.encode_shifted, _DEFAULT, 2**10),
    Route(channels.encode, _BOTH, 2**13, 2),
    Route(copies.encode, _DEFAULT, _OVER_A_CHUNK, 2),
    Route(lattice.encode_palette, _BOTH),
    Route(lattice.encode_strays, _DEFAULT, 2**12, 2),
    Route(sorting.encode, _DEFAULT, 2**12, 2, depth=2),
    Route(axes.encode_columns, _DEFAULT, 0, 2),
    Route(gaps.route_runs, _DEFAULT, 2**18, depth=2),
    Route(gaps.route, _DEFAULT, 2**14),
    Route(runs.encode, _DEFAULT, 2**13),
    Route(differences.encode, _DEFAULT),
    Route(mixing.encode_differences, _MAX),
    Route(lattice.encode_mask, _BOTH),  # again, for the parts of the rows above
    Route(lattice.encode_multiples, _BOTH),
    Route(lattice.encode_palette, _BOTH),
    Route(mixing.encode, _MAX, depth=0),
    Route(lattice.encode_wide, _DEFAULT, depth=0),
    Route(codebook.encode, _DEFAULT, depth=0),
    Route(subsets.encode, _DEFAULT, depth=0),  # again, for parts
    Route(lanes.encode, _DEFAULT, depth=0),
)

DEFAULT, MAX = Router(ROUTES, "default"), Router(ROUTES, "max")


def encode(values: np.ndarray, level: Level) -> Coded:
    """The least of the default route, zstd and, if asked for, the route of `max`."""
    profile = Profile(values)
    coded = DEFAULT.route(profile)
    if repeats.zstd_may_win(profile, len(coded.payload)):
        coded = smallest(coded, plain.encode_zstd(values))
    return smallest(coded, MAX.route(profile)) if level == "max" else coded
