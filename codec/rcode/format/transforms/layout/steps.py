"""The steps that turn plain bytes back into the packed bytes that a file had."""

import zlib
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from rcode.errors import FormatError
from rcode.format import wire
from rcode.format.transforms.layout import filters, ranges
from rcode.format.transforms.layout.filters import Filter
from rcode.format.transforms.layout.ranges import Range, Ranges
from rcode.format.transforms.parts import damaged

ZLIB_HEADER_BYTES, ZLIB_TRAILER_BYTES = 2, 4
MAX_HISTORY = 2**15


class StepKind(IntEnum):
    """The first four are the methods of `format.packing`, under their numbers there."""

    DEFLATE = 0
    LZW = 1
    PACKBITS = 2
    BYTE_OFFSET = 3
    ZLIB = 4
    SHUFFLE = 5
    PREDICTOR = 6
    PNG_FILTERS = 7
    PACKED_SAMPLES = 8
    TILES = 9


FILTERS: dict[StepKind, type[Filter]] = {
    StepKind.SHUFFLE: filters.Shuffle,
    StepKind.PREDICTOR: filters.RowDifferences,
    StepKind.PNG_FILTERS: filters.PngFilters,
    StepKind.PACKED_SAMPLES: filters.PackedSamples,
    StepKind.TILES: filters.Tiles,
}
_KINDS = {kind: number for number, kind in FILTERS.items()}


class PackingStep(NamedTuple):
    """Packs the streams in `source`, which counts from the block's end, into `targets`."""

    kind: StepKind
    parameters: tuple[int, ...]
    source: Range
    targets: Ranges
    plain_sizes: Sequence[int] = ()
    packed_sizes: Sequence[int] = ()
    corrections: bytes = b""


def kind_of(number: int) -> StepKind:
    if number >= len(StepKind):
        raise FormatError(f"step {number} is unknown: upgrade rcode, or else the data is damaged")
    return StepKind(number)


def name_of(step: PackingStep) -> str:
    return step.kind.name.lower().replace("_", " ")


def of_filter(rule: Filter, source: Range, targets: Ranges, corrections: bytes) -> PackingStep:
    parameters = rule.parameters()
    return PackingStep(_KINDS[type(rule)], parameters, source, targets, corrections=corrections)


def run(step: PackingStep, spare: np.ndarray) -> np.ndarray:
    """The bytes for the step's targets."""
    start, stop = step.source
    if step.kind in FILTERS:
        rule = FILTERS[step.kind].from_parameters(step.parameters)
        plain_unit, packed_unit = rule.units
        count, odd = divmod(stop - start, plain_unit)
        if odd or not count or count * packed_unit != ranges.total(step.targets):
            raise damaged("a filter does not fit its ranges")
        return rule.pack(spare[start:stop], step.corrections).reshape(-1).view(np.uint8)

    from rcode.format.packing import Packing, pack

    if len(step.parameters) != (step.kind in (StepKind.DEFLATE, StepKind.ZLIB)):
        raise damaged("a step has the wrong number of parameters")
    if step.kind == StepKind.ZLIB:
        plain = spare[start:stop]
        sizes = [size - ZLIB_HEADER_BYTES - ZLIB_TRAILER_BYTES for size in step.packed_sizes]
        if min(sizes) < 0 or step.parameters[0] >= 256**ZLIB_HEADER_BYTES:
            raise damaged("a zlib stream has no room for its header")
        packed = pack(Packing.DEFLATE, plain, step.plain_sizes, sizes, step.corrections)
        return with_zlib_wrappers(step.parameters[0], plain, step.plain_sizes, packed, sizes)
    history = sum(step.parameters)
    if history > min(start, MAX_HISTORY):
        raise damaged("a step looks back too far")
    plain = spare[start - history : stop]
    return pack(
        Packing(step.kind), plain, step.plain_sizes, step.packed_sizes, step.corrections, history
    )


def with_zlib_wrappers(
    header: int,
    plain: np.ndarray,
    plain_sizes: Sequence[int],
    packed: np.ndarray,
    packed_sizes: Sequence[int],
) -> np.ndarray:
    """Deflate streams, each between the header and the Adler-32 of its plain bytes."""
    pieces: list[wire.Bytes] = []
    for text, stream in zip(_split(plain, plain_sizes), _split(packed, packed_sizes), strict=True):
        checksum = zlib.adler32(text).to_bytes(ZLIB_TRAILER_BYTES)
        pieces += header.to_bytes(ZLIB_HEADER_BYTES), stream, checksum
    return np.frombuffer(b"".join(pieces), np.uint8)


def _split(data: np.ndarray, sizes: Sequence[int]) -> Iterator[memoryview]:
    return map(wire.Reader(data.data).take, sizes)
