"""The fuzzer's targets for the layout's table and for the locators."""

import contextlib
import io

import numpy as np

import delivered
import rcode
from frames import blocks_of
from rcode.encoder.files.segments import segments
from rcode.format import catalog, wire
from rcode.format.catalog import Model
from rcode.format.models import stored


def targets(mutated, blobs):
    def decode_table(chance, seed):
        """The table is mutated as it is before zstd."""
        size, note, fields, parts = seed
        fields = np.frombuffer(mutated(chance, fields) or b"\0", np.uint8)
        payload = memoryview(
            note + wire.varint(fields.size) + stored.write(fields).nested() + parts
        )
        with contextlib.suppress(rcode.FormatError):
            catalog.describe(Model.LAYOUT, payload)
        first, second = np.zeros(size, np.uint8), np.ones(size, np.uint8)
        try:
            catalog.decode(Model.LAYOUT, payload, first)
        except rcode.FormatError:
            return False
        catalog.decode(Model.LAYOUT, payload, second)
        assert np.array_equal(first, second), "the result depends on what the memory held"
        return True

    def damaged(chance, data):
        """Offsets survive only if the length does, and headers may lie anywhere."""
        start = chance.choice(
            (0, chance.randrange(min(len(data), 3000)), chance.randrange(len(data)))
        )
        changed = data[:start] + mutated(chance, data[start : start + 48])[:48]
        return changed + data[len(changed) :] if chance.random() < 0.9 else mutated(chance, data)

    def locate(chance, data):
        data = damaged(chance, data)
        cut = list(segments(io.BytesIO(data)))
        assert b"".join(segment.data.data for segment in cut) == data
        return any(segment.units for segment in cut)

    def round_trip(chance, data):
        blob = rcode.compress(data := damaged(chance, data), threads=1)
        assert rcode.decompress(blob, threads=1) == data
        return any(block.model == Model.LAYOUT for block in blocks_of(blob))

    files = [data for data, _ in delivered.files(24).values()]
    return {
        "layout_table": (decode_table, list(_tables(blobs))),
        "locators": (locate, files),
        "round_trip_files": (round_trip, files),
    }


def _tables(blobs):
    for blob in blobs:
        for block in blocks_of(blob):
            if block.model == Model.LAYOUT:
                reader = wire.Reader(blob[block.payload_start : block.payload_end])
                note, fields = wire.sized(reader.sized()), np.empty(reader.varint(), np.uint8)
                catalog.decode_nested(reader, fields)
                yield block.size, note, fields.tobytes(), bytes(reader.rest())
