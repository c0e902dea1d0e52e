"""The pass over a label image, which the encoder and the decoder share."""

from typing import NamedTuple

import numpy as np

from rcode.coders import decisions
from rcode.coders.decisions import Interval
from rcode.errors import FormatError
from rcode.format.models.edges import mixtures, runs
from rcode.format.models.edges.mixtures import Mixtures, Trace
from rcode.format.models.regions.neighbourhood import Neighbourhood
from rcode.kernels.jit import inline, kernel
from rcode.kernels.vector import (
    Vector,
    full,
    gather,
    is_read_only,
    load,
    lowest_one,
    store,
    to_bits,
)

_LONGEST_RUN = 512
_WIDTH = 32  # values compared or filled at a time
_RANKS = 4  # the first, second and later offers, and any after a run has broken
_NEIGHBOURS, _PARENT_NEIGHBOURS = 16, 6


class LabelImage(NamedTuple):
    labels: np.ndarray  # unsigned, with zeros before `first` and room after the end
    first: int
    end: int
    everyone: int  # a bit for each neighbour
    neighbours: np.ndarray  # how far each lies after the place that is `first` back; padded
    watched: np.ndarray
    novel: np.ndarray  # the values that no neighbour had


def _run(
    around: Neighbourhood,
    labels: np.ndarray,
    novel: np.ndarray,
    coder: tuple[Interval, np.ndarray],
    trace: Trace = None,
) -> tuple[Interval, int]:
    (interval, stream), (neighbours, watched, memory) = coder, around
    first = _first(around)
    near = first - np.array([*neighbours, *[first] * (_NEIGHBOURS - len(neighbours))], np.int32)
    end, everyone, rows = labels.size - _WIDTH, (1 << len(neighbours)) - 1, np.array(watched)
    image = LabelImage(labels, first, end, everyone, near, rows, novel.view(labels.dtype))
    contexts = (_RANKS << len(neighbours)) + runs.CONTEXTS
    states = mixtures.start(contexts, (_RANKS << _PARENT_NEIGHBOURS) - 1, memory, stream)
    return _scan(image, states, interval, trace)


def _first(around: Neighbourhood) -> int:
    return max(around.neighbours + around.watched) + 1


def _padded(around: Neighbourhood, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A buffer for the labels, and the part of it that is the block."""
    first = _first(around)
    labels = np.empty(first + values.size + _WIDTH, f"u{values.itemsize}")
    labels[:first] = 0
    return labels, labels[first:-_WIDTH].view(values.dtype).reshape(values.shape)


def encode(
    around: Neighbourhood, values: np.ndarray, trace: Trace = None
) -> tuple[bytes | None, np.ndarray]:
    """The decisions, or None if they need over a byte a value; and the novel values."""
    labels, block = _padded(around, values)
    block[...] = values
    novel, coder = np.empty(values.size, values.dtype), decisions.for_writing(values.size)
    end, count = _run(around, labels, novel, coder, trace)
    return decisions.finish(end, coder[1]) if end.position <= values.size else None, novel[:count]


def decode(around: Neighbourhood, payload: memoryview, novel: np.ndarray, out: np.ndarray) -> None:
    (labels, block), coder = _padded(around, out), decisions.for_reading(payload)
    end, count = _run(around, labels, novel, coder)
    if count != novel.size or end.position != len(coder[1]) - 1:
        raise FormatError("the data is damaged: an image does not end where its values do")
    out[...] = block


@inline
def _alike(labels: np.ndarray, at: int, label: int, most: int) -> int:
    """How many values from `at` on are the label, up to `most`."""
    for count in range(0, most, _WIDTH):
        unlike = to_bits(load(labels, at + count, _WIDTH) != label)
        if unlike:
            return min(count + lowest_one(unlike), most)
    return most


@inline
def _flat_length(image: LabelImage, at: int, label: int) -> int:
    """For how many values the three nearest in each watched row are all the label."""
    is_flat = True  # most values that get here lie at an edge, and a short look tells
    for back in image.watched:
        is_flat &= (to_bits(load(image.labels, at - back - 1, 4) != label) & 7) == 0
    if not is_flat:
        return 0
    length = min(image.end - at, _LONGEST_RUN)
    for back in image.watched:
        length = _alike(image.labels, at - back - 1, label, min(length + 2, back + 1)) - 2
        if length <= 0:
            return 0
    return length


@inline
def _around(image: LabelImage, at: int) -> Vector:
    return gather(image.labels[np.uint64(at - image.first) :], image.neighbours, 0, _NEIGHBOURS)


@kernel
def _scan(
    image: LabelImage, states: Mixtures, interval: Interval, trace: Trace
) -> tuple[Interval, int]:
    """Return the coder's end and the number of novel values, or -1 if the data runs out."""
    labels, reading = image.labels, is_read_only(states.stream)
    everyone = image.everyone
    at, count, breaks = image.first, 0, 0
    while at < image.end:
        label, rank = labels[np.uint64(at - 1)], 0
        length = _flat_length(image, at, label)
        if length:
            kept = 0 if reading else _alike(labels, at, label, length)
            first_context = _RANKS * (everyone + 1) + (label != 0)
            interval, kept, breaks = runs.code(
                states, interval, first_context, breaks, kept, length, trace
            )
            for start in range(0, kept if reading else 0, _WIDTH):
                store(labels, at + start, full(_WIDTH, label))
            at += kept
            if kept == length:
                continue
            rank = _RANKS - 1

        around, is_known = _around(image, at), False
        refused = to_bits(around == label) & everyone if rank else 0
        while refused != everyone and not is_known:
            offered = image.neighbours[np.uint64(lowest_one(~refused))]
            label = labels[np.uint64(at - image.first + offered)]
            having = to_bits(around == label) & everyone
            context, is_known = having * _RANKS + rank, labels[np.uint64(at)] == label
            interval, is_known = mixtures.code(states, interval, context, is_known, trace)
            refused, rank = refused | having, rank + (rank < _RANKS - 2)
        if not is_known:
            if count == image.novel.size:
                return interval, -1
            if not reading:
                image.novel[count] = labels[at]
            label, count = image.novel[count], count + 1
        labels[np.uint64(at)] = label
        at += 1
        if reading and interval.position >= states.stream.size:
            return interval, -1
    return interval, count
