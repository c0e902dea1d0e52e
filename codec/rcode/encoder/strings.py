"""The search for the strings model: the order of its alphabet, and how far contexts reach."""

import numpy as np

from rcode.encoder import plain, sampling
from rcode.encoder.choice import Level, smallest
from rcode.encoder.entropy import entropy_bits
from rcode.format.catalog import Coded
from rcode.format.models import strings
from rcode.format.models.strings.plan import StringsPlan

LEAST_BYTES = 128  # fewer do not pay for the alphabet
TRIAL_BYTES = 2**15  # a long list of random strings is not worth the time
SLOT_BITS = 13, 20
# The three contexts and a match each reach over about this many bits of information.
REACHES = 4.5, 10, 18, 26


def encode(data: np.ndarray, terminator: int, level: Level) -> Coded:
    """Code bytes that hold strings, by whichever model needs least."""
    coded = plain.encode(data, level)
    counts = np.bincount(data) if data.size >= LEAST_BYTES else np.zeros(1, int)
    if np.count_nonzero(counts) < 2:
        return coded
    alphabet = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    ranks = np.argsort(np.argsort(-counts, kind="stable"))[sampling.points(data)]
    mean_bits, rank_bits = max(entropy_bits(ranks) / ranks.size, 1), alphabet.size.bit_length()
    orders = [min(max(round(reach / mean_bits), 1), 63 // rank_bits) for reach in REACHES]
    slot_bits = int(np.clip(data.size.bit_length() - 1, *SLOT_BITS))
    plan = StringsPlan(
        terminator, slot_bits, tuple(rank_bits * n for n in orders), bytes(alphabet.tolist())
    )
    if data.size > 8 * TRIAL_BYTES:
        trial = sampling.stretches(data, 1, TRIAL_BYTES)[0]
        modelled = strings.write(plan._replace(slot_bits=SLOT_BITS[0] + 2), trial)
        if not modelled or len(modelled.payload) >= plain.zstd_size(trial):
            return coded
    return smallest(coded, strings.write(plan, data) or coded)
