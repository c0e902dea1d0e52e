"""Bytes that hold arrays, perhaps scattered and perhaps packed. It knows no file type.

The block is the start of a workspace. Parts and the rest fill ranges of it, and then steps pack
what lies further back into ranges further to the front, until the block is whole.
"""

from collections.abc import Sequence

import numpy as np

from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model
from rcode.format.models import stored, zstd
from rcode.format.transforms.layout import ranges, steps, table
from rcode.format.transforms.layout.table import Placement, Table
from rcode.format.transforms.parts import damaged

MAX_NOTE_BYTES = 255
_DESCRIBED_PARTS = 3


def write(plan: Table, note: str, coded: Sequence[Coded], encode_table: Encode) -> Coded:
    """`coded` has the parts of `plan` and then the rest, if there is any."""
    fields = np.frombuffer(table.pack(plan), np.uint8)
    start = wire.sized(note.encode()[:MAX_NOTE_BYTES]) + wire.varint(fields.size)
    nested = (part.nested() for part in (encode_table(fields), *coded))
    return Coded(Model.LAYOUT, b"".join([start, *nested]))


def read(payload: memoryview, out: np.ndarray) -> None:
    if out.dtype != np.uint8:
        raise damaged("a layout's block is not of bytes")
    reader = wire.Reader(payload)
    _, plan = _read_table(reader, table.most_bytes(out.size))
    rest = table.check(plan, out.size)
    catalog.allow_workspace(plan.spare_bytes)
    block, spare = out.reshape(-1), np.zeros(plan.spare_bytes, np.uint8)
    for part in (*plan.parts, *rest):
        _read_part(reader, part, block, spare)
    for step in reversed(plan.steps):
        ranges.scatter(steps.run(step, spare), step.targets, block, spare)


def describe(payload: memoryview) -> str:
    reader = wire.Reader(payload)
    note, plan = _read_table(reader, table.MAX_TABLE_BYTES)
    parts = [(part, catalog.model_of(reader.byte()), reader.sized()) for part in plan.parts]
    parts.sort(key=lambda entry: -entry[0].nbytes)
    found = [
        f"{part.dtype.name} {'×'.join(map(str, part.shape))}: {catalog.describe(model, coded)}"
        for part, model, coded in parts[:_DESCRIBED_PARTS]
    ]
    if len(parts) > _DESCRIBED_PARTS:
        found.append(f"{len(parts) - _DESCRIBED_PARTS:,} more")
    undone = ", ".join(dict.fromkeys(map(steps.name_of, plan.steps)))
    return "; ".join([f"{note} ({undone})" if undone else note, *found])


def _read_table(reader: wire.Reader, most_bytes: int) -> tuple[str, Table]:
    note = bytes(reader.take(reader.varint(MAX_NOTE_BYTES))).decode(errors="replace")
    fields = np.empty(reader.varint(min(most_bytes, table.MAX_TABLE_BYTES)), np.uint8)
    model = reader.byte()
    if model not in (Model.STORED, Model.ZSTD) or not fields.size:
        raise damaged("a layout has no table")
    (zstd if model == Model.ZSTD else stored).read(reader.sized(), fields)
    return note, table.read(wire.Reader(fields.data))


def _read_part(reader: wire.Reader, part: Placement, block: np.ndarray, spare: np.ndarray) -> None:
    start, stop = part.targets[0]
    place = (
        block[start:stop] if start < block.size else spare[start - block.size : stop - block.size]
    )
    if place.size == stop - start == part.nbytes and len(part.targets) == 1:
        values = place.view(part.dtype).reshape(part.shape)
        if values.dtype.isnative and values.flags.aligned:
            return catalog.decode_nested(reader, values)
    values = np.empty(part.shape, part.dtype.newbyteorder("="))
    catalog.decode_nested(reader, values)
    data = values.astype(part.dtype, copy=False).reshape(-1).view(np.uint8)
    copies = ranges.total(part.targets) // data.size
    ranges.scatter(np.tile(data, copies) if copies > 1 else data, part.targets, block, spare)
