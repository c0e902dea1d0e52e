"""A layout's table: which step or part fills which bytes of the workspace."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rcode.format import wire
from rcode.format.catalog import MAX_BLOCK_VALUES
from rcode.format.transforms.layout import ranges
from rcode.format.transforms.layout.ranges import Ranges
from rcode.format.transforms.layout.steps import PackingStep, kind_of
from rcode.format.transforms.parts import DTYPES, damaged

MAX_SPARE_BYTES = 2**30
# Deflate expands 1,032 times at most. A filter after it needs as much again, and bits 8 times that.
MAX_EXPANSION = 2**14
MAX_TABLE_BYTES = 2**26
MAX_ENTRIES = 2**16  # of steps, and of parts
MAX_AXES = 32
MAX_PARAMETERS = 2 * MAX_AXES

_BIG_ENDIAN = 0x40
_BYTE = np.dtype(np.uint8)


class Placement(NamedTuple):
    """Where a part's values go. Its targets may take them several times over."""

    dtype: np.dtype
    shape: tuple[int, ...]
    targets: Ranges

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class Table(NamedTuple):
    """`spare_bytes` is the size of the workspace behind the block. The last step runs first."""

    spare_bytes: int
    steps: list[PackingStep]
    parts: list[Placement]


def most_bytes(block_bytes: int) -> int:
    """The limit on a block's spare bytes."""
    return min(MAX_EXPANSION * block_bytes, MAX_SPARE_BYTES)


def check(table: Table, block_bytes: int) -> list[Placement]:
    """Check the ranges and the sizes, and return the part for the rest, if any is left."""
    reached = table.steps[-1].source[1] if table.steps else 0
    if not reached <= table.spare_bytes <= (most_bytes(block_bytes) if table.steps else 0):
        raise damaged("a layout's workspace does not fit its steps or is over the limit")
    if max(len(table.steps), len(table.parts)) > MAX_ENTRIES:
        raise damaged("a layout has too many entries")
    entries: list[PackingStep | Placement] = [*table.steps, *table.parts]
    filled = (target for entry in entries for target in entry.targets)
    gaps = ranges.complement(filled, block_bytes + table.spare_bytes)
    rest = [Placement(_BYTE, (ranges.total(gaps),), gaps)] if gaps else []
    for part in (*table.parts, *rest):
        size = ranges.total(part.targets)
        if not 0 < math.prod(part.shape) <= MAX_BLOCK_VALUES or not size or size % part.nbytes:
            raise damaged("a layout's part does not fit its ranges")
    return rest


def pack(table: Table) -> bytes:
    fields = [wire.varint(table.spare_bytes, len(table.steps))]
    source_end = target_end = 0
    for step in table.steps:
        start, stop = step.source
        fields += [
            wire.varint(step.kind, start - source_end, stop - start),
            *map(_counted, (step.parameters, step.plain_sizes[:-1], step.packed_sizes[:-1])),
            _pack_ranges(step.targets, target_end),
        ]
        source_end, target_end = stop, step.targets[-1][1]
    fields.append(wire.varint(len(table.parts)))
    for part in table.parts:
        big_endian = part.dtype != part.dtype.newbyteorder("<")
        code = DTYPES.index(part.dtype.newbyteorder("=")) | (big_endian * _BIG_ENDIAN)
        fields += [bytes([code]), _counted(part.shape), _pack_ranges(part.targets, target_end)]
        target_end = part.targets[-1][1]
    return b"".join(fields + [wire.sized(step.corrections) for step in table.steps])


def read(reader: wire.Reader) -> Table:
    spare_bytes = reader.varint(MAX_SPARE_BYTES)
    steps, parts = [], []
    source_end = target_end = 0
    for _ in range(reader.varint(MAX_ENTRIES)):
        kind, start = kind_of(reader.varint()), source_end + reader.varint()
        source_end = start + reader.varint()
        parameters = tuple(_read_counted(reader, MAX_PARAMETERS))
        plain, packed = _read_counted(reader), _read_counted(reader)
        targets = _read_ranges(reader, target_end)
        target_end = targets[-1][1]
        plain.append(source_end - start - sum(plain))
        packed.append(ranges.total(targets) - sum(packed))
        if len(plain) != len(packed) or min(plain[-1], packed[-1]) < 0:
            raise damaged("a step's streams do not fit its ranges")
        steps.append(PackingStep(kind, parameters, (start, source_end), targets, plain, packed))
    for _ in range(reader.varint(MAX_ENTRIES)):
        code = reader.byte()
        if code & ~_BIG_ENDIAN >= len(DTYPES):
            raise damaged("a part's dtype is unknown")
        dtype = DTYPES[code & ~_BIG_ENDIAN].newbyteorder(">" if code & _BIG_ENDIAN else "<")
        shape = tuple(_read_counted(reader, MAX_AXES))
        parts.append(Placement(dtype, shape or (1,), _read_ranges(reader, target_end)))
        target_end = parts[-1].targets[-1][1]
    steps = [step._replace(corrections=bytes(reader.sized())) for step in steps]
    return Table(spare_bytes, steps, parts)


def _counted(numbers: Sequence[int]) -> bytes:
    return wire.varint(len(numbers), *numbers)


def _read_counted(reader: wire.Reader, most: int = MAX_TABLE_BYTES) -> list[int]:
    return [reader.varint(2 * MAX_SPARE_BYTES) for _ in range(reader.varint(most))]


def _pack_ranges(targets: Ranges, reached: int) -> bytes:
    ends = [reached, *(stop for _, stop in targets)]
    gaps = (start - end for (start, _), end in zip(targets, ends, strict=False))
    return _counted([stop - start for start, stop in targets]) + wire.signed_varint(*gaps)


def _read_ranges(reader: wire.Reader, reached: int) -> Ranges:
    targets = []
    for size in _read_counted(reader):
        start = reached + reader.signed_varint()
        reached = start + size
        targets.append((start, reached))
    if not targets:
        raise damaged("a layout's entry has no ranges")
    return targets
