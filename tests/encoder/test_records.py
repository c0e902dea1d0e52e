"""A dump of records or of 24-bit samples costs what its fields do."""

import numpy as np
import pytest

from blocks import as_array, code_array, code_bytes, described, refusals
from rcode.encoder import records

RNG = np.random.default_rng(6)
COUNT = 20_000


def walk(step, count=COUNT):
    return RNG.integers(-step, step + 1, count).cumsum()


def three_bytes(values, order):
    words = values.astype(f"{order}i4").reshape(-1, 1).view(np.uint8)
    return (words[:, 1:] if order == ">" else words[:, :3]).tobytes()


COLUMNS = {
    "time": ("u8", 1_700_000_000_000 + RNG.geometric(0.2, COUNT).cumsum()),
    "x": ("u2", 20_000 + walk(3)),
    "y": ("i2", walk(40)),
    "on": ("u1", RNG.random(COUNT) < 0.5),
    "count": ("f4", RNG.poisson(300, COUNT)),
    "charge": ("i4", RNG.normal(0, 1e5, COUNT)),
}


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("head", [b"", b"EVT 3"])
@pytest.mark.parametrize(
    "names", ["time x y on", "on count charge", "x y", "charge on x time count y"]
)
def test_records_cost_what_their_fields_do(names, head, order):
    events = np.zeros(COUNT, [(name, order + COLUMNS[name][0]) for name in names.split()])
    for name in names.split():
        events[name] = COLUMNS[name][1]
    fields = (COLUMNS[name][1].astype(COLUMNS[name][0]) for name in names.split())
    apart = sum(len(code_array(values).payload) for values in fields)
    assert len(code_bytes(head + events.tobytes()).payload) < 1.06 * apart


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("channels", [1, 2, 5])
def test_samples_of_three_bytes_cost_what_they_do_in_four(channels, order):
    wave = np.stack([walk(3000) for _ in range(channels)], axis=1).squeeze().astype("i4")
    coded = code_bytes(b"head" + three_bytes(wave, order) + b"!")
    assert described(coded).startswith("int24")
    assert len(coded.payload) < 1.03 * len(code_array(wave).payload)


def test_noise_has_no_stride():
    assert not records.guess(as_array(RNG.bytes(50_000)))


def test_damage_raises_nothing_but_format_errors():
    data = three_bytes(walk(3000, 400), ">")
    coded = code_bytes(data)
    assert described(coded).startswith("int24")
    assert refusals(coded, as_array(data)) > 50
