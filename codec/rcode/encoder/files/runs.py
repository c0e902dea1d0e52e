"""Cuts deflated bytes into runs, each of which a block can pack again on its own."""

from typing import TYPE_CHECKING, NamedTuple

from rcode.encoder.files.finds import Deflated, Wrapper
from rcode.encoder.files.inflating import (
    GZIP_MAGIC,
    TRAILER_BYTES,
    DeflateStream,
    Inflater,
    header_of,
    packed_bytes,
)
from rcode.encoder.files.stores import Store
from rcode.format.packing import Packing
from rcode.format.transforms.layout.ranges import Ranges

if TYPE_CHECKING:  # it loads Numba
    from rcode.encoder.packing import DeflatePieces, Unpacked

_LEAST_LONE_BYTES = 2**16  # packed; shorter streams are better rebuilt in batches
_LEAST_PIECE_BYTES = 2**14
_AMPLE_BYTES = 2**17  # for a piece of any stream; a stream that ends so soon is not cut
# A piece may end short of its goal by a match, or by a whole block where deflate only stores.
_MATCH_BYTES, _STORED_BYTES = 2**9, 2**16


class DeflateRun(NamedTuple):
    """A whole stream, or a piece that is unpacked already, with the bytes that it was made from."""

    spans: Ranges  # from the start of its unit
    plain_start: int  # in the unit's excerpt
    plain_size: int
    writer: bytes
    piece: tuple["Unpacked", bytes] | None = None


def lone_run(store: Store, find: Deflated, most_bytes: int) -> DeflateRun | None:
    """All of the find, if it is one stream that fits a block. That saves inflating it twice."""
    source = packed_bytes(store, find)
    if (
        find.plain_size > most_bytes
        or not source.read(_LEAST_LONE_BYTES, 1)
        or source.read(most_bytes, 1)
    ):
        return None
    packed = source.read(0, most_bytes)
    is_gzip = find.wrapper == Wrapper.GZIP
    if is_gzip and not _LEAST_LONE_BYTES < int.from_bytes(packed[-4:], "little") <= most_bytes:
        return None
    try:
        start, writer = header_of(packed, find.wrapper)
    except ValueError:
        return None
    from rcode.encoder.packing import unpack

    whole = unpack(Packing.DEFLATE, packed, [start], [len(packed)], most_bytes)
    stop = start + int(whole.packed_sizes[0])
    following = packed[stop + TRAILER_BYTES[find.wrapper] :][: len(GZIP_MAGIC)]
    if not whole.plain.size or (is_gzip and following == GZIP_MAGIC):
        return None
    made = whole, bytes(packed[start:stop])
    return DeflateRun(source.ranges(start, stop), 0, whole.plain.size, writer, made)


class StreamCutter:
    """Takes deflate streams whole where it can, and otherwise in pieces."""

    def __init__(self, inflater: Inflater, plain: Store) -> None:
        self._inflater, self._plain = inflater, plain
        self._pieces: DeflatePieces | None = None
        self._position = self.plain_position = 0
        self._has_failed = False

    @property
    def is_in_stream(self) -> bool:
        return self._pieces is not None

    def runs(self, goal: int, origin: int) -> list[DeflateRun]:
        """Runs up to about `goal` in the plain bytes, with their places counted from `origin`."""
        goal = max(goal, self.plain_position + _LEAST_PIECE_BYTES)
        self._plain.read(goal + 2 * _AMPLE_BYTES, 1)  # so that a near end is known
        streams, runs = self._inflater.streams, []
        while streams and self.plain_position < goal and not self._has_failed:
            stream = streams[0]
            is_near_end = stream.plain_stop is not None and stream.plain_stop <= goal + _AMPLE_BYTES
            if stream.plain_stop == self.plain_position:
                streams.popleft()
                self._pieces = None
            elif is_near_end and not self._pieces:
                runs.append(self._whole(streams.popleft(), origin))
            elif run := self._piece(stream, goal + _AMPLE_BYTES * is_near_end, origin):
                runs.append(run)
        return runs

    def _whole(self, stream: DeflateStream, origin: int) -> DeflateRun:
        assert stream.stop is not None
        assert stream.plain_stop is not None
        spans = self._inflater.packed.ranges(stream.start, stream.stop)
        start, self.plain_position = stream.plain_start, stream.plain_stop
        return DeflateRun(spans, start - origin, stream.plain_stop - start, stream.writer)

    def _piece(self, stream: DeflateStream, goal: int, origin: int) -> DeflateRun | None:
        from rcode.encoder.packing import DeflatePieces

        if not self._pieces:
            self._pieces, self._position = DeflatePieces(), stream.start
        overshoot = _STORED_BYTES if self._inflater.is_stored else _MATCH_BYTES
        size = goal + overshoot - self.plain_position
        stop = self._position + 2 * size + _AMPLE_BYTES
        stop = min(stream.stop or self._inflater.position, stop)
        packed = self._inflater.packed.read(self._position, stop - self._position)
        piece = self._pieces.take(packed, size) or self._pieces.take(packed, size + _AMPLE_BYTES)
        if piece is None or not piece.plain_sizes[0]:
            self._has_failed = True
            return None
        packed_size, plain_size = int(piece.packed_sizes[0]), int(piece.plain_sizes[0])
        spans = self._inflater.packed.ranges(self._position, self._position + packed_size)
        made = piece, bytes(packed[:packed_size])
        run = DeflateRun(spans, self.plain_position - origin, plain_size, stream.writer, made)
        self._position += packed_size
        self.plain_position += plain_size
        return run
