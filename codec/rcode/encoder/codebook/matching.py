"""Groups a channel's bins into contexts, and gives each the law that codes a sample of it best."""

import functools

import numpy as np

from rcode import exact
from rcode.coders.rans import SLOT_BITS, SLOTS
from rcode.format.models.codebook import contexts, laws, tokens, writer
from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook.contexts import BINS, CONTEXTS, FLAG_CONTEXTS, VOID_BIN
from rcode.format.models.codebook.laws import FAMILY_LAWS, SHAPES, STEPS
from rcode.format.models.codebook.tokens import SYMBOLS
from rcode.kernels.jit import helper, inline, kernel
from rcode.kernels.vector import convert, full, load, store, total, view, where
from rcode.kernels.vector.bounds import at_least, at_most

_WIDTH = 16
_SPARE_TOKENS = np.arange(tokens.TOKENS, tokens.TOKENS + _WIDTH, dtype=np.int32)
_AS_GOOD = 1.004  # a law that the context before has too keeps the decoder's tables in its cache
_RARE, _UNCOMMON = (
    1024,
    48,
)  # such a share may lie beyond the contexts; and rather than coarsen them
_FINE_FROM, _COARSE_BELOW = 2**15, 2**10  # values of a channel
_LEAST_WIDE = 32  # a step
_LAW_BITS, _SIZE_BITS = 10, 10  # in the payload: a law's number, and each size of a stored law
_CHANCE_BITS = 1.4  # that fitting a size gains on a sample, and loses on other values
_WORTH_STORING, _LEAST_STORED_BITS = 0.97, 1000
_MIDDLES = ((tokens.FIRST_NUMBERS[1:] + tokens.FIRST_NUMBERS[:-1] - 1) / 2).astype(np.float32)


@kernel
def _costs(sizes: np.ndarray) -> np.ndarray:
    known = np.empty(laws.LAWS * SYMBOLS + SLOTS + 1, np.float32)
    surprises = known[laws.LAWS * SYMBOLS :]
    for size in range(SLOTS + 1):
        surprises[size] = SLOT_BITS - exact.log2(max(size, 1.0))
    for law in range(laws.LAWS):
        for token in range(SYMBOLS):
            size = sizes[law, token] or sizes[law, tokens.ESCAPE]
            more = tokens.RAW_BITS[token] if sizes[law, token] else tokens.ESCAPE_BITS[token]
            known[law * SYMBOLS + token] = surprises[size] + more
    return known


@functools.cache
def costs() -> np.ndarray:
    """The bits of each token under each law, raw bits included; then those of each slot count."""
    return _costs(laws.codebook())


@inline
def _cost(known: np.ndarray, law: int, counts: np.ndarray, first: int, stop: int) -> float:
    sums = full(_WIDTH, np.float32(0))
    for token in range(0, stop, _WIDTH):
        seen = convert(load(counts, first + token, _WIDTH), np.float32)
        sums += seen * load(known, law * SYMBOLS + token, _WIDTH)
    return total(sums)


@helper
def _best_law(known: np.ndarray, family: int, counts: np.ndarray, first: int) -> tuple[int, float]:
    """From where the middle token suggests, step downhill for each shape. −1 if it is empty."""
    stop = seen = 0
    for token in range(0, SYMBOLS, _WIDTH):
        more = total(load(counts, first + token, _WIDTH))
        stop, seen = token + _WIDTH if more else stop, seen + more
    if not seen:
        return -1, 0.0
    middle, below = 0, np.int64(counts[first])
    while 2 * below < seen:
        middle += 1
        below += counts[first + middle]
    size = (_MIDDLES[middle] + (seen - below + 0.25) / seen) * (0.7 if family else 1.0)
    step = (view(np.float32(size), np.int32) >> (contexts.BIN_SHIFT - 1)) - 2 * contexts.FIRST_BIN
    step, best, least = min(max(step, 0), STEPS - 1), 0, np.inf
    for shape in range(SHAPES):
        law = family * FAMILY_LAWS + shape
        cost = _cost(known, law + step * SHAPES, counts, first, stop)
        for way in (1, -1):
            start = step
            while 0 <= step + way < STEPS:
                other = _cost(known, law + (step + way) * SHAPES, counts, first, stop)
                if other >= cost:
                    break
                step, cost = step + way, other
            if step != start:
                break
        if cost < least:
            best, least = law + step * SHAPES, cost
        elif shape > best % SHAPES + 2:
            break
    return best, least


@helper
def _own_law(
    known: np.ndarray, counts: np.ndarray, first: int, sizes: np.ndarray
) -> tuple[int, float]:
    """Slots in proportion to the counts. Returns how many tokens that takes, and their bits."""
    seen = used = once = likeliest = 0
    for token in range(tokens.TOKENS):
        count = counts[np.uint64(first + token)]
        seen, once, used = seen + count, once + (count == 1), token + 1 if count else used
    # Tokens seen once tell how many more have not been seen.
    left, share = SLOTS - 1 - SLOTS * once // (4 * seen), SLOTS / (seen + once / 4)
    for token in range(used):
        count = counts[first + token]
        sizes[token] = max(int(count * share + 0.5), min(count, 1))
        left, likeliest = (
            left - sizes[token],
            token if sizes[token] > sizes[likeliest] else likeliest,
        )
    sizes[likeliest] = max(sizes[likeliest] + left, 0)
    bits = 0.0 if sizes[likeliest] else np.inf
    for token in range(used):
        surprise = known[laws.LAWS * SYMBOLS + sizes[token]] + tokens.RAW_BITS[token]
        bits += counts[first + token] * surprise + _CHANCE_BITS * (sizes[token] > 0)
    return used, bits


@helper
def _beyond(seen: np.ndarray, first: int, way: int, spare: int) -> int:
    """The bin at which more than `spare` have been seen."""
    while 0 <= first + way < BINS and seen[first] <= spare:
        first, spare = first + way, spare - seen[first]
    return first


@helper
def _group(seen: np.ndarray, values: int, row: np.ndarray) -> None:
    """Cover the bins as finely as the values pay for. `seen` counts numbers other than 0."""
    count = 0
    for number in range(BINS):
        count += seen[number]
    high = _beyond(seen, BINS - 1, -1, count // _RARE)
    low = min(_beyond(seen, 0, 1, count // _RARE), high)
    needed = min(_beyond(seen, 0, 1, count // _UNCOMMON), high)
    shift = (values < _FINE_FROM) + (values < _COARSE_BELOW)
    while shift < contexts.MAX_SHIFT and (high >> shift) - (needed >> shift) >= CONTEXTS:
        shift += 1
    # One more context at the bottom parts certain zeros from likely ones.
    row[contexts.COUNT] = count = min((high >> shift) - max((low >> shift) - 1, 0) + 1, CONTEXTS)
    row[contexts.FIRST], row[contexts.SHIFT] = (high >> shift) - count + 1, shift


@kernel
def match(
    plan: np.ndarray,
    numbers: np.ndarray,
    bins: np.ndarray,
    points: int,
    skipped: float,
    known: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each channel's row of contexts, the laws that they store, and the values' bits under them.

    It looks at about `points` values, and leaves out the `skipped` share at the start.
    """
    channels, lanes = len(plan) - 1, 1 << plan[0, fields.LANE_BITS]
    end = len(numbers) - fields.MAX_LANES
    steps = end // (channels * lanes) - int(skipped * end / (channels * lanes))
    stride = (steps * lanes * channels // points) | 1
    table, bits = np.zeros((channels, contexts.ROW), np.int32), 0.0
    counts, indices = np.empty((CONTEXTS + 1) * SYMBOLS, np.int32), np.empty(_WIDTH, np.uint32)
    stored, filled = np.empty(channels * CONTEXTS * contexts.MAX_LAW_BYTES, np.uint8), 0
    sizes, scale = np.empty(SYMBOLS, np.int32), steps / ((steps - 1) // stride + 1)
    for channel in range(channels):
        row, jump = table[channel], stride * channels * lanes
        begin = end - (steps * channels - channel) * lanes
        seen = np.zeros(2 * SYMBOLS, np.int32)  # of each bin, and then of each kind of flag
        for turn, first in enumerate(range(begin, end, jump)):
            for at in range(first + (turn & min(lanes - 1, 3)), first + lanes, 4):
                seen[np.uint64(bins[np.uint64(at)] & writer.BIN_MASK)] += (
                    numbers[np.uint64(at)] != 0
                )
            for at in range(first, first + lanes * plan[0, fields.IS_MARKED]):
                seen[np.uint64(SYMBOLS + (bins[np.uint64(at)] >> writer.FLAG_SHIFT))] += 1
        _group(seen, steps * lanes, row)
        count, shift, lowest = row[contexts.COUNT], row[contexts.SHIFT], row[contexts.FIRST]
        for at in range(0, count * SYMBOLS, _WIDTH):
            store(counts, at, full(_WIDTH, np.int32(0)))
        for first in range(begin, end, jump):
            for at in range(first, first + lanes, _WIDTH):
                found = convert(load(bins, at, _WIDTH), np.int32) & writer.BIN_MASK
                context = at_most(at_least((found >> shift) - lowest, 0), count - 1)
                token, _ = tokens.token_and_raw_bits(load(numbers, at, _WIDTH))
                # Zeros are counted apart for each lane, or each count would wait for the last.
                token = where(token == 0, load(_SPARE_TOKENS, 0, _WIDTH), token)
                store(indices, 0, where(found == VOID_BIN, CONTEXTS, context) * SYMBOLS + token)
                for lane in range(min(lanes, _WIDTH)):
                    counts[indices[np.uint64(lane)]] += 1

        counted, sampled = fields.real_of(np.int64(plan[channel + 1, fields.COUNTED])), 0.0
        for context in range(count):
            spare = context * SYMBOLS + tokens.TOKENS
            counts[context * SYMBOLS] = total(load(counts, spare, _WIDTH))
            store(counts, spare, full(_WIDTH, np.int32(0)))
            family = int(laws.GRID[(lowest + context) << (shift + 1)] > counted)
            best, cost = _best_law(known, family, counts, context * SYMBOLS)
            if best >= 0 and not family and best % SHAPES == 0:  # a tail heavier than any count's
                other, lower = _best_law(known, 1, counts, context * SYMBOLS)
                best, cost = (other, lower) if lower < cost else (best, cost)
            if best >= 0 and context and row[context - 1] < laws.LAWS:
                before = int(np.int64(row[context - 1]))
                shared = _cost(known, before, counts, context * SYMBOLS, SYMBOLS)
                if shared < _AS_GOOD * cost:
                    best, cost = before, shared
            # An empty context may yet occur, and takes a wide law of its own size.
            wide = (family * STEPS + max((lowest + context) << (shift + 1), _LEAST_WIDE)) * SHAPES
            row[context] = best if best >= 0 else wide
            if cost * scale > _LEAST_STORED_BITS:
                used, own = _own_law(known, counts, context * SYMBOLS, sizes)
                own += _SIZE_BITS * used / scale
                if own < _WORTH_STORING * cost:
                    row[context], cost = laws.LAWS + filled, own
                    filled = contexts.put_law(sizes, used, stored, filled)
            sampled += cost
        for flags in range(FLAG_CONTEXTS * plan[0, fields.IS_MARKED]):
            at = SYMBOLS + (writer.HAS_FLAG >> writer.FLAG_SHIFT) + flags
            others, markers = seen[at], seen[at + FLAG_CONTEXTS]
            slots = int(SLOTS * (markers + 0.5) / (markers + others + 1) + 0.5)
            row[contexts.MARKER_SLOTS + flags] = slots = min(max(slots, 1), SLOTS - 1)
            surprises = known[laws.LAWS * SYMBOLS :]
            sampled += markers * surprises[slots] + others * surprises[SLOTS - slots]
        bits += sampled * scale + _LAW_BITS * count
        for which in range(fields.SUMS):
            bits += 24 * plan[channel + 1, which]
    return table, stored, bits
