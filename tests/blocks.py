"""Round trips through one block model, with no frame and so no checksum around them."""

import contextlib

import numpy as np

from rcode import FormatError
from rcode.encoder import arrays, dispatch
from rcode.encoder.choice import Settings
from rcode.format import catalog
from rcode_corpora.writers import saved as saved

DEFAULT = Settings()


def as_array(data):
    return np.frombuffer(data, np.uint8)


def checked(coded, values):
    """`coded`, once it is seen to restore every bit of `values`."""
    out = np.full(values.nbytes, 0xA5, np.uint8).view(values.dtype).reshape(values.shape)
    catalog.decode(coded.model, memoryview(coded.payload), out)
    assert out.reshape(-1).view(np.uint8).tobytes() == values.reshape(-1).view(np.uint8).tobytes()
    return coded


def code_array(values, settings=DEFAULT):
    return checked(arrays.encode(values, settings), values)


def code_bytes(data, settings=DEFAULT, view=None):
    return checked(dispatch.encode_bytes(as_array(data), settings, view), as_array(data))


def described(coded):
    return catalog.describe(coded.model, memoryview(coded.payload))


def recorder():
    """Settings whose named family keeps what it is given, and the list that it keeps it in."""
    seen = []
    return Settings(named=lambda values: seen.append(values) or code_array(values)), seen


def refusals(coded, values, rounds=300):
    """How many damaged payloads raise FormatError. Any other exception fails the test."""
    rng = np.random.default_rng(0)
    refused = rounds
    for _ in range(rounds):
        payload = bytearray(coded.payload)
        place = int(rng.integers(len(payload)))
        if rng.random() < 0.2:
            del payload[place:]
        else:
            payload[place] = rng.choice([0, 1, 127, 128, 255, rng.integers(256)])
        with contextlib.suppress(FormatError):
            catalog.describe(coded.model, memoryview(payload))
        with contextlib.suppress(FormatError):
            catalog.decode(coded.model, memoryview(payload), np.empty_like(values))
            refused -= 1
    return refused
