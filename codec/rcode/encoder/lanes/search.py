"""Codes a block with the recipe that the search finds."""

from rcode.encoder.choice import smallest
from rcode.encoder.lanes import bits, numbers
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.format.catalog import Coded
from rcode.format.models import lanes

_MISLED = 1.12  # coded size over the estimate, from which the sample was unlike the block
_SECOND_LOOK = 8  # times the first sample


def encode(profile: Profile, _: Router) -> Coded:
    """Code booleans, or integers that are int32 once viewed as signed."""
    values = profile.values
    if values.dtype == bool:
        return lanes.write(bits.fit(values), values)
    recipe, expected_bits = numbers.fit(values)
    coded = lanes.write(recipe, values)
    if 8 * len(coded.payload) > _MISLED * expected_bits:
        return smallest(coded, lanes.write(numbers.fit(values, _SECOND_LOOK)[0], values))
    return coded
