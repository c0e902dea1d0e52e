"""The max level restores every value, and finds the structure that it claims to."""

import lzma

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from rcode import FormatError, wire
from rcode.models import mixing
from rcode.models.mixing import header, recipe

INTEGERS = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"]


def restored(payload, like):
    out = np.empty_like(like)
    mixing.decode(memoryview(payload), out)
    return out


def round_trip(values):
    values = np.array(values, order="C")
    values.setflags(write=False)
    payload = mixing.encode(values).payload
    np.testing.assert_array_equal(restored(payload, values), values)
    return payload


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    arrays.arrays(
        st.sampled_from(["?", *INTEGERS]), arrays.array_shapes(min_dims=0, max_dims=4, max_side=6)
    )
)
def test_any_array_round_trips(values):
    round_trip(values)
