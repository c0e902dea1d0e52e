"""Spots a series that mostly stays as it is, and then jumps: states, labels, sorted genotypes."""

from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.format.catalog import Coded
from rcode.format.transforms import copies

_MOST_CHANGES = 0.25  # of all values, and half of those between distant values


def encode(profile: Profile, below: Router) -> Coded | None:
    values, summary = profile.values, profile.summary
    if summary.across >= min(_MOST_CHANGES * summary.points, summary.far / 2):
        return None
    if values.ndim > 1 or values.dtype == bool:
        return None
    return below.if_smaller(values, copies.write_runs)
