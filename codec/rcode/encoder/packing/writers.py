"""Finds the matcher's parameters that best predict a batch's tokens, by trials on a sample."""

from collections.abc import Iterator

import numpy as np

from rcode.format.packing import chains, deflate
from rcode.format.packing.batch import Batch, int64
from rcode.format.packing.chains import LOW
from rcode.format.packing.deflate import Parse
from rcode.format.packing.huffman import STORED
from rcode.format.packing.matcher import correct, follow
from rcode.format.packing.parameters import (
    LAZY,
    LIBDEFLATE,
    LITERALS,
    LONGEST,
    RUNS,
    WINDOW,
    ZLIB,
    ZLIB_NG,
    MatcherParameters,
)
from rcode.kernels.jit import kernel

_LEVELS = (6, 9, 1, 4, 5, 2, 3, 7, 8)  # the commonest first
_STRETCH_TOKENS = 1024  # about as slow to predict as the window before them is to hash
_MOST_STRETCHES = 32
_SAMPLED_SHARE = 32
_LEAST_SAMPLE = 4096
_FIRST_MISSES = 12  # a trial of the first round ends after this many
_FINALISTS = 4
_TOKENS_A_MISS = 2000  # a miss costs about 4 bytes, so this rate is about 0.1% of the stream
_TOKENS_A_PARSED_MISS = 30
_ZLIB_MARGIN = WINDOW - ZLIB[0].reach
_FILTERED_SHORTEST = 6


def likeliest(parse: Parse, batch: Batch, sampling: bool) -> tuple[MatcherParameters, bool]:
    """The parameters, and whether they missed next to nothing of the tokens tried."""
    shortest, farthest = _extremes(parse.tokens)
    if farthest == 0:
        return LITERALS, False
    stretches = _stretches(parse.blocks, batch, sampling)
    sampled = int(stretches[:, 1].sum())

    def trial(parameters: MatcherParameters, most_misses: int) -> tuple[int, int]:
        """The tokens left untried, and the misses."""
        matchers = chains.new(parameters)
        tried, misses = _try(matchers, batch.plain, parse.tokens, stretches, most_misses)
        return sampled - tried, misses

    scores = {}
    for candidate in _candidates(parse.blocks, batch, shortest, farthest):
        if candidate not in scores:
            scores[candidate] = trial(candidate, _FIRST_MISSES)
            if scores[candidate] <= (0, 0):
                return candidate, True
    ranked = sorted(scores, key=scores.__getitem__)
    best = ranked[0]
    least = scores[best][1] if scores[best][0] == 0 else trial(best, sampled)[1]

    def challenge(candidates: list[MatcherParameters]) -> None:
        nonlocal best, least
        for candidate in candidates:
            if least * _TOKENS_A_MISS > sampled and (score := trial(candidate, least)) < (0, least):
                best, least = candidate, score[1]

    challenge(ranked[1:_FINALISTS])
    if best.triples and least * _TOKENS_A_PARSED_MISS > sampled:
        # No preset fits a parse by prices. Its short matches are found only in chains of triples.
        depth = min(4 * best.depth, ZLIB[-1].depth)
        return best._replace(depth=depth, adapts=0, hash_bits=15, multiplier=0, triples=0), False
    if not best.multiplier:  # zlib's memLevel, where no full block gave it away
        challenge([best._replace(hash_bits=bits) for bits in range(16, 7, -1)])
    return best, least * _TOKENS_A_MISS <= 4 * sampled


def _candidates(
    blocks: np.ndarray, batch: Batch, shortest: int, farthest: int
) -> Iterator[MatcherParameters]:
    """The presets, amended by what the tokens and blocks give away."""
    if farthest == 1:
        yield RUNS
    reach = max(1 << (farthest + _ZLIB_MARGIN - 2).bit_length(), 512) - _ZLIB_MARGIN
    if np.diff(batch.plain_edges).max() <= 2 * reach or reach > WINDOW:
        reach = ZLIB[0].reach
    # zlib's blocks have 2^(memLevel + 6) - 1 tokens, and its hash memLevel + 7 bits.
    counted = blocks["tokens"][(blocks["extent"] == deflate.COUNTED) & (blocks["kind"] != STORED)]
    full = int(counted.max(initial=0))
    bits = full.bit_length() + 1 if 127 <= full < WINDOW and full & (full + 1) == 0 else 15
    zlib = []
    for level in _LEVELS:
        preset = ZLIB[level - 1]._replace(reach=reach)
        if preset.parse == LAZY and shortest >= _FILTERED_SHORTEST:
            preset = preset._replace(shortest=_FILTERED_SHORTEST)
        if level == 9 and shortest == 3 and len(blocks) > 1:
            # Hopping is faster, and finds the same unless chains outrun the depth.
            zlib.append(preset._replace(hops=1))
        if bits >= 15:  # a preset as it stands is the shortest to record
            zlib.append(ZLIB[level - 1])
        # GNU gzip has the blocks of memLevel 9 and the hash of 8.
        zlib += [preset._replace(hash_bits=width) for width in (min(bits, 15), bits)]
    zlib_ng = [
        ZLIB_NG[level - 1]._replace(reach=far)
        for level in _LEVELS
        for far in (ZLIB[0].reach, reach)
    ]
    libdeflate = [LIBDEFLATE[level - 1] for level in _LEVELS]
    if farthest > WINDOW - _ZLIB_MARGIN + 1:
        yield from libdeflate + zlib + zlib_ng
    elif 3 < shortest < _FILTERED_SHORTEST:
        yield from zlib_ng + libdeflate + zlib
    else:
        yield from zlib + libdeflate + zlib_ng


def _stretches(blocks: np.ndarray, batch: Batch, sampling: bool) -> np.ndarray:
    """The ends of some blocks, in rows of: end token, tokens, end position, floor, match limit."""
    is_last = blocks["sequel"] != deflate.MORE
    streams = np.cumsum(is_last) - is_last
    starts = np.append(0, blocks["end"][:-1])
    floors = np.maximum.accumulate(starts * (np.append(False, is_last[:-1]) | blocks["forgets"]))
    limits = np.where(
        blocks["extent"] == deflate.FLUSHED, blocks["end"], batch.plain_edges[streams + 1]
    )
    counts = np.where(blocks["kind"] == STORED, 0, blocks["tokens"]).astype(np.int64)
    columns = (blocks["first_token"] + counts, counts, blocks["end"], floors, limits)
    stretches = np.stack(columns, axis=1)[counts > 0]
    if not sampling:
        return stretches
    counts = stretches[:, 1]
    total = int(counts.sum())
    wanted = min(max(total // _SAMPLED_SHARE, _LEAST_SAMPLE), _MOST_STRETCHES * _STRETCH_TOKENS)
    number = min(wanted // min(int(counts.max()), _STRETCH_TOKENS), _MOST_STRETCHES)
    marks = (2 * np.arange(number) + 1) * total // (2 * number)
    stretches = stretches[np.unique(np.searchsorted(np.cumsum(counts), marks, side="right"))]
    stretches[:, 1] = np.minimum(stretches[:, 1], wanted // len(stretches))
    return stretches


@kernel
def _extremes(tokens: np.ndarray) -> tuple[int, int]:
    """The least length of a match and the greatest distance."""
    shortest, greatest = np.uint32(LONGEST), np.uint32(0)
    for index in range(len(tokens)):
        token = tokens[index]
        shortest = min(shortest, np.uint32(token & LOW if token > LOW else LONGEST))
        greatest = max(greatest, token)
    return int(shortest), int(greatest >> 16)


@kernel
def _try(
    matchers: np.ndarray, plain: np.ndarray, tokens: np.ndarray, stretches: np.ndarray, most: int
) -> tuple[int, int]:
    """How many tokens were tried before the misses passed `most`, and the misses."""
    matcher, tried, misses = matchers[0], 0, 0
    for row in range(len(stretches)):
        stop, count, position, floor, limit = stretches[row]
        first = index = stop - count
        for token in tokens[first:stop]:
            position -= token & LOW
        chains.restart(matcher, position, floor)
        matcher.end = limit
        # Fill the chains as the real tokens of the window before would have.
        oldest = max(position - WINDOW, floor, matcher.inserted)
        if matcher.most_inserted == LONGEST:
            matcher.inserted = oldest
        else:
            while index > 0 and position > oldest:
                index -= 1
                position -= tokens[index] & LOW
            matcher.inserted = max(matcher.inserted, min(position, oldest))
            for token in tokens[index:first]:
                if token > LOW:
                    chains.insert_through(matcher, plain, position)
                    chains.pass_over(matcher, position, int64(token & LOW))
                position += token & LOW
        index = follow(matcher, plain, tokens, first, stop, int64(-1))
        while matcher.missed:
            misses += 1
            if misses > most:
                return tried + index - first, misses
            correct(matcher, int64(tokens[index]))
            index = follow(matcher, plain, tokens, index + 1, stop, int64(-1))
        tried += count
    return tried, misses
