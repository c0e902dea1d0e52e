"""A file whose pieces are coded in another order, so that those that belong together meet."""

import tempfile
from collections.abc import Iterable, Iterator

from rcode.errors import FormatError
from rcode.format import wire

Order = tuple[tuple[int, int], ...]  # the start and stop in the file of each piece of the content

MAX_FIELD_BYTES = 2**22
_MEMORY_BYTES = 2**26  # pieces that wait for their turn move to a temporary file past this
_STEP_BYTES = 2**22


def pack(order: Order) -> bytes:
    return wire.sized(b"".join(wire.varint(start, stop - start) for start, stop in order))


def read(reader: wire.Reader) -> Order:
    size = reader.varint(MAX_FIELD_BYTES)
    field, order = wire.Reader(reader.take(size)), []
    while field.position < size:
        start = field.varint()
        order.append((start, start + field.varint()))
    reached = 0
    for start, stop in sorted(order):
        if start != reached or stop == start:
            raise FormatError("the data is damaged: its pieces do not make up a file")
        reached = stop
    return tuple(order)


def places(order: Order, start: int, stop: int) -> list[tuple[int, int]]:
    """Where this stretch of the content lies in the file."""
    found, position = [], 0
    for low, high in order:
        first, last = max(low, low + start - position), min(high, low + stop - position)
        found += [(first, last)] * (first < last)
        position += high - low
    return found


def in_file_order(order: Order, content: Iterable[wire.Bytes]) -> Iterator[wire.Bytes]:
    """The file, from the parts of its content. Without an order they are the same."""
    if not order:
        yield from content
        return
    waiting: dict[int, tuple[int, int]] = {}  # by start in the file: where it is held, and its size
    reached = held = 0
    with tempfile.SpooledTemporaryFile(_MEMORY_BYTES) as spool:
        for start, data in placed(order, content):
            if start != reached:
                spool.seek(held)
                waiting[start] = held, spool.write(data)
                held += len(data)
                continue
            yield data
            reached += len(data)
            while reached in waiting:
                offset, size = waiting.pop(reached)
                spool.seek(offset)
                yield from (
                    spool.read(min(_STEP_BYTES, size - at)) for at in range(0, size, _STEP_BYTES)
                )
                reached += size
            held = held if waiting else 0


def placed(order: Order, content: Iterable[wire.Bytes]) -> Iterator[tuple[int, memoryview]]:
    """The content in runs, each with its start in the file."""
    pieces, start, stop = iter(order), 0, 0
    for data in content:
        part = memoryview(data)
        while part:
            if start == stop:
                start, stop = next(pieces)
            run, part = part[: stop - start], part[stop - start :]
            yield start, run
            start += len(run)
