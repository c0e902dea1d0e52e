"""The binary coder restores every decision, in the bits that their chances call for."""

import numpy as np
import pytest

from rcode.coders import binary
from rcode.kernels.jit import kernel


@kernel
def code_all(coder, bits, chances):
    for index in range(len(bits)):
        bits[index] = binary.code(coder, bits[index], chances[index])
    return binary.overran(coder)


@pytest.mark.parametrize("size", [0, 1, 7, 100_000])
@pytest.mark.parametrize("honest", [True, False])
def test_decisions_round_trip_within_a_byte_of_their_length(size, honest):
    rng = np.random.default_rng(size)
    chances = rng.choice([1, 99, binary.CERTAIN // 3, binary.CERTAIN - 1], size)
    bits = rng.random(size) < (chances / binary.CERTAIN if honest else 0.5)
    writer = binary.writer(4 * size)
    assert not code_all(writer, bits.copy(), chances)
    payload = binary.finish(writer)

    length = -np.log2(np.where(bits, chances, binary.CERTAIN - chances) / binary.CERTAIN).sum()
    assert binary.model_bits(writer) == pytest.approx(length)
    assert 8 * len(payload) <= length + 9
    restored = np.zeros(size, bool)
    assert not code_all(binary.reader(payload), restored, chances)
    assert np.array_equal(restored, bits)


def test_running_out_of_room_or_of_payload_is_noticed():
    halves = np.full(800, binary.CERTAIN // 2)
    assert code_all(binary.writer(10), np.zeros(800, bool), halves)
    assert code_all(binary.reader(bytes(10)), np.zeros(800, bool), halves)
