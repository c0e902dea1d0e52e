"""Codes booleans with the recipe that the search finds."""

from rcode.encoder.lanes import bits
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.format.catalog import Coded
from rcode.format.models import lanes


def encode(profile: Profile, _: Router) -> Coded:
    return lanes.write(bits.fit(profile.values), profile.values)
