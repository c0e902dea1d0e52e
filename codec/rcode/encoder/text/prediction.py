"""Chooses what predicts each stream: the bases that are taken from it, and its contexts."""

import math
from typing import NamedTuple

import numpy as np

from rcode.encoder.text import contexts, replay
from rcode.encoder.text.replay import Samples
from rcode.format.transforms.table import header as h
from rcode.format.transforms.table.header import PRECISIONS, STREAM_REGISTERS

LEAST_SAMPLE = 256
SAMPLE_ROOTS = 9  # a stream's sample is this many times the root of its length
STRETCHES, SPACING = 4, 0.2393  # no simple fraction, so that no two fall on copies of the same rows
LEAST_SEARCHED = 24  # values; fewer do not pay for naming a context
EARLIER, LATER, CHANGES = 14, 2, 3  # neighbouring streams that are tried, and their residuals
BASE_GAIN = 0.9  # a base must leave less than this share of the cost
COMMON_COPIES, MOSTLY_COPIES = 0.25, 0.9  # of many different words, and of few
LEAST_GAIN = 40  # bits; less does not pay for naming contexts
MOST_SAVED = 0.03  # of its cost; a stream that gains no more from the others stands alone
REPEAT_COLUMNS, REPEAT_BITS = 4, 4  # so many are searched for repeats, if a value costs so much
LEAST_FORETOLD = 0.35
MANY_WORDS = 32
MOST_UNIQUE = 0.95  # of a sample; past this, low bits are noise
SHALLOW, DEEP = 2, h.MAX_DIGITS

# Columns of the candidates: the stream's own value and residual come first.
_OWN, _OWN_RESIDUAL = 0, 1
_FIXED = h.COLUMN, h.ABOVE, h.RECENT
_FIRST_OTHER = 2 + len(_FIXED)
_CANDIDATES = _FIRST_OTHER + EARLIER + LATER + CHANGES


class Estimate(NamedTuple):
    """A stream's bits under its best context, and with none."""

    bits: int
    plain_bits: int
    stands_alone: bool  # the other streams tell next to nothing about it


def new_samples(counts: np.ndarray, is_coded: np.ndarray) -> Samples:
    """Room for samples of the coded streams. Candidates are their neighbours in the text."""
    sampling = np.zeros(counts.size, replay.SAMPLING)
    candidates = np.zeros((counts.size, _CANDIDATES), np.int64)
    coded, row = np.flatnonzero(is_coded & (counts >= LEAST_SEARCHED)), 0
    for number in coded.tolist():
        count = int(counts[number])
        size = min(count, max(LEAST_SAMPLE, SAMPLE_ROOTS * math.isqrt(count)))
        stretch = -(-size // STRETCHES)
        sampling[number] = stretch, max(int(count * SPACING), stretch) - 1, 0, row, row + size
        row += size
        peers = coded[4 * counts[coded] >= count].tolist()
        place = peers.index(number)
        others = peers[:place][::-1] + peers[:place:-1]  # backwards, and round to the line before
        others = others[:EARLIER] + others[EARLIER:][-LATER:]
        values = [STREAM_REGISTERS + 2 * other for other in (number, *others)]
        changes = [register + 1 for register in values[1 : 1 + CHANGES]]
        found = [values[0], values[0] + 1, *_FIXED, *values[1:], *changes]
        candidates[number, : len(found)] = found
    return Samples(
        sampling, candidates, np.zeros(row, np.int64), np.zeros((row, _CANDIDATES), np.int64)
    )


def sampled(samples: Samples, number: int) -> tuple[np.ndarray, np.ndarray]:
    """The places of a stream's sample among the residuals, and a row for each candidate."""
    rows = slice(samples.sampling["row"][number], samples.sampling["stop"][number])
    return samples.places[rows], samples.registers[rows].T


def choose_bases(streams: np.ndarray, number: int, samples: Samples, values: np.ndarray) -> None:
    """A base must hold the same kind of value, since a writer and a reader number words apart."""
    places, columns = sampled(samples, number)
    stream, registers = streams[number], samples.candidates[number]
    others, is_residual = np.divmod(registers - STREAM_REGISTERS, 2)
    is_alike = (streams["words"][others] == stream["words"]) & (streams["entries"][others] == 0)
    usable = np.flatnonzero((others >= 0) & (is_residual == 0) & is_alike)
    targets = values[places]
    if stream["words"]:
        copies = np.count_nonzero(columns[usable] == targets, axis=1)
        counts = np.unique_counts(targets).counts
        is_varied = counts.size > MANY_WORDS and 2 * counts.max() < copies.max()
        least = COMMON_COPIES if is_varied else MOSTLY_COPIES
        if copies.max() > max(least * targets.size, counts.max() * (counts.size > 2)):
            stream["base"] = registers[usable[copies.argmax()]]
        return

    few = slice(1, None, 1 + targets.size // (2 * LEAST_SAMPLE))
    targets, bases = targets[few].copy(), np.ascontiguousarray(columns[usable, few])
    counts = _counts_for(targets)
    ends = np.sort(targets)[[0, targets.size // 2], None].repeat(targets.size, axis=1)
    cost = contexts.residual_costs(targets, ends, counts).min()
    chosen = []
    for _ in h.BASES:  # a sum's first term may gain little alone
        costs = contexts.residual_costs(targets, bases, counts)
        best = costs.argmin()
        chosen.append(registers[usable[best]])
        targets = targets - bases[best]
        if costs[best] < BASE_GAIN * cost:
            cost = costs[best]
            for name, register in zip(h.BASES, chosen, strict=False):
                stream[name] = register


def choose_coding(
    streams: np.ndarray, number: int, samples: Samples, residuals: np.ndarray
) -> Estimate:
    """Reduce a stream's residuals and choose their contexts."""
    stream = streams[number]
    own = residuals[stream["cursor"] : stream["stop"]]
    places, columns = sampled(samples, number)
    is_category = stream["words"] or stream["entries"]
    if not is_category:
        stream["offset"] = _offset(own, np.sort(residuals[places]), stream["base"] != 0)
    stream["step"] = replay.reduce_residuals(own, int(stream["offset"]), not is_category) - 1
    targets = residuals[places]
    stream["digits"] = replay.fewest_symbols(targets if places.size else own)
    is_noisy = not is_category and np.unique(targets).size >= MOST_UNIQUE * targets.size
    stream["depth"] = SHALLOW if is_noisy else DEEP
    if not places.size:
        return Estimate(0, 0, False)

    counts, registers = _counts_for(targets), samples.candidates[number]
    columns = np.ascontiguousarray(columns[: np.count_nonzero(registers)])
    chosen, gains = contexts.choose_contexts(targets, bool(is_category), columns, counts)
    if gains.max() / contexts.BIT * own.size / targets.size >= LEAST_GAIN:
        first, second, third = registers[chosen // PRECISIONS] * PRECISIONS + chosen % PRECISIONS
        stream["context0"], stream["context2"] = first, second
        stream["context4"], stream["context5"] = (third, 0) if chosen[2] >= 0 else (first, second)

    cost = int(contexts.residual_costs(targets, np.zeros((1, targets.size), np.int64), counts)[0])
    saved = gains[_FIRST_OTHER:].max(initial=0) - gains[: _OWN_RESIDUAL + 1].max()
    stands_alone = not is_category and is_own_base(stream, number) and saved <= MOST_SAVED * cost
    scale = own.size / (targets.size * contexts.BIT)
    return Estimate(int(max(cost - gains.max(), 0) * scale), int(cost * scale), stands_alone)


def follow_repeats(
    streams: np.ndarray, estimates: dict[int, Estimate], residuals: np.ndarray
) -> bool:
    """Whether rows come back further apart than a sample reaches, as in a melted table.

    If so, the two costliest columns that repeat say which row it is, to every stream.
    """
    repeating = []
    for number in sorted(estimates, key=lambda number: -estimates[number].bits)[:REPEAT_COLUMNS]:
        own = residuals[streams["cursor"][number] : streams["stop"][number]]
        if own.size > 4 * LEAST_SAMPLE and estimates[number].bits > REPEAT_BITS * own.size:
            followers = np.zeros(1 << (own.size // 32).bit_length(), np.int64)
            if contexts.share_foretold(own, followers) > LEAST_FORETOLD:
                repeating.append(STREAM_REGISTERS + 2 * number)
    if repeating:
        first, second, *_ = *repeating, repeating[0] + 1
        streams["context4"][list(estimates)] = first * PRECISIONS
        streams["context5"][list(estimates)] = second * PRECISIONS
        streams["depth"][list(estimates)] = DEEP
    return bool(repeating)


def is_own_base(stream: np.void, number: int) -> bool:
    """Whether its residuals are its values or their changes."""
    return not stream["second_base"] and stream["base"] in (0, STREAM_REGISTERS + 2 * number)


def _counts_for(sample: np.ndarray) -> np.ndarray:
    return np.empty(8 << sample.size.bit_length(), np.uint16)


def _offset(residuals: np.ndarray, ordered_sample: np.ndarray, has_base: bool) -> int:
    """The least residual, or their middle if the least is far out. Changes stay around zero."""
    least = int(residuals.min())
    least = max(least, 0) if has_base else least
    if not ordered_sample.size:
        return least
    low, middle, high = ordered_sample[np.arange(1, 8, 3) * ordered_sample.size // 8].tolist()
    return middle if abs(middle - least) > 8 * (high - low + 1) else least
