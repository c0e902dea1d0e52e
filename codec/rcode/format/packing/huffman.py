"""Deflate's alphabets and canonical codes, and the code lengths that zlib would choose."""

import numpy as np

from rcode.format.packing.batch import int64
from rcode.kernels.jit import helper, inline

STORED, FIXED, DYNAMIC = range(3)  # the kinds of block
END_OF_BLOCK = 256
LITERAL_SYMBOLS = 288  # with the lengths; the distances follow them in arrays of both
SYMBOLS = LITERAL_SYMBOLS + 32
LONGEST_CODE = 15

LENGTH_EXTRA_BITS = np.array([0] * 4 + [bits for bits in range(6) for _ in range(4)] + [0])
LENGTH_BASES = np.append(
    3 + np.cumsum(1 << LENGTH_EXTRA_BITS)[:-1] - (1 << LENGTH_EXTRA_BITS[:-1]), 258
)
FIXED_LENGTHS = np.repeat(np.array([8, 9, 7, 8, 5], np.uint8), [144, 112, 24, 8, 32])
_REVERSED = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)])

_NODE_BITS, _DEPTH_BITS = 10, 8
_NODES = 1 << _NODE_BITS
WORK_SIZE = 4 * _NODES  # of the int64 array that these functions work in


@helper
def assign_codes(lengths: np.ndarray, codes: np.ndarray, work: np.ndarray) -> bool:
    """Each symbol's code, first bit lowest. False if the lengths ask for more than there are."""
    work[: LONGEST_CODE + 1] = 0
    for length in lengths:
        work[length] += 1
    code = 0
    for length in range(1, LONGEST_CODE + 1):
        work[length], code = 2 * code, 2 * code + work[length]
    for symbol, length in enumerate(lengths):
        turned = (_REVERSED[work[length] & 0xFF] << 8) | _REVERSED[(work[length] >> 8) & 0xFF]
        codes[symbol] = turned >> (16 - length)
        work[length] += 1
    return code <= (1 << LONGEST_CODE)


@inline
def _sift(heap: np.ndarray, size: int, place: int) -> None:
    """Entries are (weight, depth, node); the node breaks no tie."""
    entry = heap[place]
    while 2 * place <= size:
        child = 2 * place
        if child < size:
            child += (heap[child + 1] >> _NODE_BITS) <= (heap[child] >> _NODE_BITS)
        if (entry >> _NODE_BITS) <= (heap[child] >> _NODE_BITS):
            break
        heap[place], place = heap[child], child
    heap[place] = entry


@helper
def usual_lengths(counts: np.ndarray, longest: int, lengths: np.ndarray, work: np.ndarray) -> None:
    """A Huffman code of at most `longest` bits, with zlib's ways to break ties and to shorten."""
    heap, order = work[:_NODES], work[_NODES : 2 * _NODES]
    parents, tally = work[2 * _NODES : 3 * _NODES], work[3 * _NODES :]
    weight_shift, size, last = _NODE_BITS + _DEPTH_BITS, 0, -1
    for symbol, count in enumerate(counts):
        lengths[symbol] = 0
        if count:
            size, last = size + 1, symbol
            heap[size] = (count << weight_shift) | symbol
    while size < 2:
        spare = last + 1 if last < 2 else 0
        size, last = size + 1, max(last, spare)
        heap[size] = (1 << weight_shift) | spare
    for place in range(size // 2, 0, -1):
        _sift(heap, size, place)

    node, merged = len(counts), 0
    while size > 1:
        least, heap[1] = heap[1], heap[size]
        size -= 1
        _sift(heap, size, int64(1))
        weight = depth = 0
        for entry in (least, heap[1]):
            order[merged], parents[entry & (_NODES - 1)] = entry & (_NODES - 1), node
            merged += 1
            weight += entry >> weight_shift
            depth = max(depth, (entry >> _NODE_BITS) & ((1 << _DEPTH_BITS) - 1))
        heap[1] = (weight << weight_shift) | ((depth + 1) << _NODE_BITS) | node
        _sift(heap, size, int64(1))
        node += 1

    levels, too_deep = heap, 0
    levels[node - 1] = 0
    tally[: longest + 1] = 0
    for index in range(merged - 1, -1, -1):
        node = order[index]
        too_deep += levels[parents[node]] == longest
        levels[node] = min(levels[parents[node]] + 1, longest)
        if node < len(counts):
            lengths[node] = levels[node]
            tally[levels[node]] += 1
    if too_deep == 0:
        return
    for _ in range(too_deep // 2):
        level = longest - 1
        while tally[level] == 0:
            level -= 1
        tally[level] -= 1
        tally[level + 1] += 2
        tally[longest] -= 1
    level = longest
    for node in order[:merged]:
        if node < len(counts):
            while tally[level] == 0:
                level -= 1
            lengths[node] = level
            tally[level] -= 1
