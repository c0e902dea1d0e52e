import numpy as np
import pytest

from blocks import DEFAULT, checked, code_array, recorder, refusals
from rcode.encoder import floats
from rcode.format.catalog import Model
from rcode.format.models import zstd

RNG = np.random.default_rng(5)
COUNTS = RNG.poisson(RNG.gamma(1, 5, 50), (200, 50)).astype(np.uint8)
FLOATS = ["f2", "f4", "f8"]
EVENT = np.dtype(
    [("time", "u8"), ("pixel", "i2", (2,)), ("hit", "?"), ("energy", "f4")], align=True
)


def with_exceptions(dtype):
    values = COUNTS.astype(dtype)
    values[3, :6] = [np.nan, -0.0, np.inf, -np.inf, 0.5, np.finfo(dtype).max]
    bits = values.view(f"u{values.itemsize}")
    bits[4, :2] = bits[3, 2] + 1, np.iinfo(bits.dtype).max  # a signalling NaN, and a negative one
    return values


@pytest.mark.parametrize("dtype", FLOATS)
def test_whole_floats_cost_what_their_integers_do(dtype):
    integers = len(code_array(COUNTS).payload)
    assert len(code_array(COUNTS.astype(dtype)).payload) <= integers + 8
    coded = code_array(with_exceptions(dtype))
    assert coded.model == Model.WHOLE
    assert len(coded.payload) < 1.1 * integers + 100


@pytest.mark.parametrize(
    "values",
    [
        [np.nan] * 3,
        [-0.0],
        [0.0, 1.0, np.nan],
        [2.0**63, -(2.0**63), 2.0**61, 1e30],
        [-(2.0**61), np.inf],
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_extreme_floats_are_restored(values, dtype):
    given = np.array(values, dtype)
    assert checked(floats.encode(given, DEFAULT), given).model == Model.WHOLE


@pytest.mark.parametrize(
    "dtype",
    [
        *FLOATS,
        *["g", "c8", "c16", "G", "M8[ns]", "m8[s]", "S1", "S7", "U3", "V5", "?,u1"],
        EVENT,
        [("inner", EVENT, (2,)), ("name", "U2"), ("nothing", "S0")],
        {"names": ["a", "b"], "formats": ["u4", "u2"], "offsets": [2, 3], "itemsize": 9},
    ],
    ids=str,
)
@pytest.mark.parametrize("most", [2, 4, 256])
def test_any_bits_of_any_dtype_are_restored_and_no_worse_than_zstd(dtype, most):
    dtype = np.dtype(dtype)
    values = (
        RNG.integers(most, size=600 * dtype.itemsize, dtype=np.uint8).view(dtype).reshape(-1, 3)
    )
    coded = code_array(values)
    assert coded.model == Model.WHOLE or len(coded.payload) <= len(zstd.write(values).payload)


def events():
    records = np.zeros(2000, EVENT)
    records["time"] = RNG.geometric(0.01, 2000).cumsum()
    records["pixel"] = RNG.poisson(100, (2000, 2))
    records["energy"] = RNG.poisson(9, 2000)
    return records


def test_records_are_modelled_field_by_field():
    records = events()
    assert len(code_array(records).payload) < 0.8 * len(zstd.write(records).payload)


def test_a_named_family_gets_whole_floats_as_counts():
    named, seen = recorder()
    values = COUNTS.astype(np.float32)
    values[COUNTS == 0] = -0.0
    code_array(values, named)
    assert np.array_equal(seen[0], COUNTS)


@pytest.mark.parametrize(
    ("values", "cause"), [([1.0, 2.5], "2.5"), (["a"], "U1"), ([1j], "complex")]
)
def test_a_named_family_refuses_other_values(values, cause):
    with pytest.raises(ValueError, match=cause):
        code_array(np.array(values), recorder()[0])


@pytest.mark.parametrize(
    "values", [with_exceptions("f2")[:5], events()[:100]], ids=["whole", "view"]
)
def test_damage_raises_nothing_but_format_errors(values):
    assert refusals(code_array(values), values) > 50
