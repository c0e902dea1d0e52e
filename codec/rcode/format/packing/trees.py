"""The header of a dynamic deflate block, coded against the one that zlib would write."""

from typing import Any

import numpy as np

from rcode.format.packing.batch import int64
from rcode.format.packing.bits import put
from rcode.format.packing.corrections import NUMBER, Corrections, contexts, expected, flag, number
from rcode.format.packing.huffman import (
    LITERAL_SYMBOLS,
    LONGEST_CODE,
    SYMBOLS,
    WORK_SIZE,
    assign_codes,
    usual_lengths,
)
from rcode.format.packing.tokens import CONTEXTS as _TOKEN_CONTEXTS
from rcode.kernels.jit import helper, inline

# A header lists the code lengths in runs, and codes the runs with a small Huffman code.
RUN_SYMBOLS = 19
RUN_SYMBOL_ORDER = np.array([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15])
_LONGEST_RUN_CODE = int64(7)
_LONGEST_CODE = int64(LONGEST_CODE)
# A run is 0 for one length, 1 to 4 for 3 to 6 repeats, and 5 to 140 for 3 to 138 zeros.
REPEATS, FEW_ZEROS, MANY_ZEROS, _RUNS = 1, 5, 13, 141

TREES = np.dtype(
    [
        ("literals", np.int16),  # how many lengths of each alphabet are listed
        ("distances", np.int16),
        ("run_symbols", np.int16),
        ("lengths", np.uint8, SYMBOLS),
        ("runs", np.uint8, SYMBOLS),  # by the place in the list at which each starts
        ("run_lengths", np.uint8, RUN_SYMBOLS),
    ]
)
SCRATCH = np.dtype(
    [
        ("counts", np.int64, SYMBOLS),
        ("codes", np.int64, SYMBOLS),
        ("work", np.int64, WORK_SIZE),
        ("usual", np.uint8, SYMBOLS),
        ("listed", np.uint8, SYMBOLS),
    ]
)
Trees = Any  # a record of TREES
Scratch = Any  # a record of SCRATCH

(_, _ALL_USUAL, _IS_USUAL, _IS_LONGER, _CHANGE, _LISTED, _RUN, CONTEXTS) = contexts(
    _TOKEN_CONTEXTS, 2, 2 * 32, 2 * 32, 2 * NUMBER, 3 * (NUMBER + 1), 3 * (NUMBER + 1)
)


@helper
def _code_lengths(
    corrections: Corrections, of_runs: bool, usual: np.ndarray, lengths: np.ndarray
) -> bool:
    same = True
    for symbol in range(len(lengths)):
        same &= lengths[symbol] == usual[symbol]
    same = flag(corrections, _ALL_USUAL + of_runs, same)
    balance = 0  # where ties were broken otherwise, one longer code pays for a shorter one
    for symbol in range(len(lengths)):
        length, actual = int64(usual[symbol]), int64(lengths[symbol])
        context = 32 * of_runs + 2 * length
        if not same and not flag(
            corrections, _IS_USUAL + context + (balance != 0), actual == length
        ):
            longer = flag(corrections, _IS_LONGER + context + (balance > 0), actual > length)
            change = 1 + number(corrections, _CHANGE + NUMBER * of_runs, abs(actual - length) - 1)
            length += change if longer else -change
            balance += 1 if longer else -1
            if not 0 <= length <= (_LONGEST_RUN_CODE if of_runs else LONGEST_CODE):
                return False
        lengths[symbol] = length
    return True


@inline
def _used(lengths: np.ndarray, least: int) -> int:
    count = len(lengths)
    while count > least and lengths[count - 1] == 0:
        count -= 1
    return count


@inline
def _usual_run(listed: np.ndarray, place: int, start: int, stop: int) -> int:
    """zlib's runs are as long as can be, within the alphabet from `start` to `stop`."""
    length, size = listed[place], 1
    while size < (6 if length else 138) and place + size < stop and listed[place + size] == length:
        size += 1
    if size < 3 or (length and (place == start or listed[place - 1] != length)):
        return 0
    return size - 3 + (REPEATS if length else FEW_ZEROS)


@inline
def _spelling(run: int, length: int) -> tuple[int, int, int, int]:
    """A run's symbol, extra bits, their number, and the lengths that it stands for."""
    if run == 0:
        return length, 0, 0, 1
    if run < FEW_ZEROS:
        return 16, run - REPEATS, 2, run - REPEATS + 3
    if run < MANY_ZEROS:
        return 17, run - FEW_ZEROS, 3, run - FEW_ZEROS + 3
    return 18, run - MANY_ZEROS, 7, run - FEW_ZEROS + 3


@helper
def code_trees(corrections: Corrections, trees: Trees, scratch: Scratch) -> bool:
    """Code a header, given the block's symbols in `scratch.counts`. False if it is invalid."""
    counts, usual, listed, work = scratch.counts, scratch.usual, scratch.listed, scratch.work
    for start, stop in ((0, LITERAL_SYMBOLS), (LITERAL_SYMBOLS, SYMBOLS)):
        usual_lengths(counts[start:stop], _LONGEST_CODE, usual[start:stop], work)
    if not _code_lengths(corrections, np.bool_(False), usual[:], trees.lengths[:]):
        return False
    guess = _used(trees.lengths[:LITERAL_SYMBOLS], 257)
    literals = expected(corrections, _LISTED, int64(trees.literals), guess)
    guess = _used(trees.lengths[LITERAL_SYMBOLS:], 1)
    distances = expected(corrections, _LISTED + NUMBER + 1, int64(trees.distances), guess)
    if not (257 <= literals <= LITERAL_SYMBOLS and 1 <= distances <= SYMBOLS - LITERAL_SYMBOLS):
        return False
    trees.literals, trees.distances = literals, distances
    total = literals + distances
    for place in range(total):
        listed[place] = trees.lengths[place + (LITERAL_SYMBOLS - literals) * (place >= literals)]

    counts[:RUN_SYMBOLS] = 0
    place = 0
    while place < total:
        start, stop = (0, literals) if place < literals else (literals, total)
        guess = _usual_run(listed, place, start, stop)
        context = _RUN + (NUMBER + 1) * ((guess >= REPEATS) + (guess >= FEW_ZEROS))
        run = expected(corrections, context, int64(trees.runs[place]), guess)
        if run >= _RUNS:
            return False
        trees.runs[place] = run
        symbol, _, _, size = _spelling(run, int64(listed[place]))
        counts[symbol] += 1
        place += size

    usual_lengths(counts[:RUN_SYMBOLS], _LONGEST_RUN_CODE, usual[:RUN_SYMBOLS], work)
    if not _code_lengths(corrections, np.bool_(True), usual[:RUN_SYMBOLS], trees.run_lengths[:]):
        return False
    guess = RUN_SYMBOLS
    while guess > 4 and trees.run_lengths[RUN_SYMBOL_ORDER[guess - 1]] == 0:
        guess -= 1
    context = _LISTED + 2 * (NUMBER + 1)
    run_symbols = expected(corrections, context, int64(trees.run_symbols), guess)
    trees.run_symbols = run_symbols
    return place == total and 4 <= run_symbols <= RUN_SYMBOLS


@inline
def put_trees(packed: np.ndarray, cursor: int, trees: Trees, scratch: Scratch) -> int:
    """Write the header that `code_trees` has just coded: under 600 bytes."""
    sizes = (trees.literals - 257) | ((trees.distances - 1) << 5) | ((trees.run_symbols - 4) << 10)
    cursor = put(packed, cursor, sizes, int64(14))
    for symbol in RUN_SYMBOL_ORDER[: trees.run_symbols]:
        cursor = put(packed, cursor, int64(trees.run_lengths[symbol]), int64(3))
    assign_codes(trees.run_lengths[:], scratch.codes[:], scratch.work)
    place = 0
    while place < trees.literals + trees.distances:
        run, length = int64(trees.runs[place]), int64(scratch.listed[place])
        symbol, extra, bits, size = _spelling(run, length)
        width = trees.run_lengths[symbol]
        cursor = put(packed, cursor, scratch.codes[symbol] | (extra << width), width + bits)
        place += size
    return cursor
