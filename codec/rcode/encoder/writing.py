"""Writes frames."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import BinaryIO, Self

import numpy as np

from rcode.encoder import arrays, chaining, npy, split
from rcode.encoder.choice import Settings
from rcode.encoder.files.raw import RawLayout
from rcode.encoder.files.segments import Segment, segments
from rcode.encoder.files.stores import rejoined
from rcode.errors import OutsideModel
from rcode.format.catalog import Coded, Model
from rcode.format.container import block, dtypes, lone
from rcode.format.container.block import Encoded, Form
from rcode.format.container.chaining import prefix_of, units_of
from rcode.format.container.header import Header, Kind
from rcode.format.container.layout import block_shape, has_odd_booleans, values_of
from rcode.kernels.batches import batches
from rcode.kernels.pipeline import Pipeline, SizedJob, check_threads

Write = Callable[[bytes], object]

_PLAIN_DTYPES = frozenset(dtypes.COMMON)
_NO_CONTENT = np.empty(0, np.uint8)


class FrameWriter:
    """Codes the blocks of one frame on threads and writes them in order.

    A `with` statement ends the frame, unless it is left by an error.
    """

    def __init__(self, header: Header, write: Write, settings: Settings, threads: int | None):
        self._header = header
        self._packed = header.pack()
        self._seed = header.seed(self._packed)
        self._write = write
        self._settings = settings
        self._pipeline: Pipeline[list[Encoded]] = Pipeline(threads)
        self._position = header.start
        self._previous = _NO_CONTENT
        self._held: Encoded | None = None  # unwritten until it is known whether it is the last
        self._is_first = True
        self._has_last = False  # whether a block that can be the last has been added

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type:
            self.abort()
        else:
            self.finish()

    def add_array(self, array: np.ndarray) -> None:
        """Add the blocks of an array of the frame's dtype, which stays unchanged from now on."""
        contents = split.contents(array, self._settings)
        jobs = (self._job(content, partial(self._code_values, content)) for content in contents)
        for batch in batches(jobs):
            self._submit(batch)

    def add_values(self, content: np.ndarray) -> None:
        """Add whole values of the frame's dtype, as bytes that stay unchanged from now on."""
        self.add(content, partial(self._code_values, content))

    def add_segment(self, segment: Segment) -> None:
        job = self._job(segment.data, partial(self._code_segment, segment))
        for batch in batches([SizedJob(job.run, segment.weight)]):
            self._submit(batch)

    def finish(self) -> None:
        try:
            header = self._header
            # A reader takes a lone block of values for the whole array.
            if not self._has_last or (header.is_npy and self._position < header.nbytes):
                self.add_segment(Segment(_NO_CONTENT))
            self._hold(self._pipeline.drain())
            self._write_held(is_last=True)
        finally:
            self.abort()

    def abort(self) -> None:
        """Drop the blocks that have not been written."""
        self._pipeline.close()

    def add(
        self, content: np.ndarray, code: Callable[[], tuple[Form, Coded]], chains: bool = True
    ) -> None:
        """Add a block that `code` codes, unless it `chains` and mostly repeats the one before."""
        for batch in batches([self._job(content, code, chains)]):
            self._submit(batch)

    def _job(
        self, content: np.ndarray, code: Callable[[], tuple[Form, Coded]], chains: bool = True
    ) -> SizedJob[Encoded]:
        if self._header.kind != Kind.BYTES:  # which is never sliced
            chains &= not chaining.ends_chain(self._position, self._previous.size)
        previous = self._previous if chains and not self._settings.named else _NO_CONTENT
        job = partial(self._encode, content, code, self._position, previous)
        self._position += content.size
        self._previous = content
        return SizedJob(job, content.size)

    def _submit(self, batch: SizedJob[list[Encoded]]) -> None:
        self._has_last = True
        self._hold(self._pipeline.put(batch))

    def _hold(self, coded: Iterable[list[Encoded]]) -> None:
        for encoded in itertools.chain.from_iterable(coded):
            self._write_held(is_last=False)
            self._held = encoded

    def _write_held(self, is_last: bool) -> None:
        if self._held:
            self._write_block(self._held, is_last)

    def _write_block(self, encoded: Encoded, is_last: bool) -> None:
        fields = block.pack_fields(self._header, encoded, self._is_first, is_last)
        self._write(self._packed + fields if self._is_first else fields)
        self._write(encoded.coded.payload)
        self._is_first = False

    def _encode(
        self,
        content: np.ndarray,
        code: Callable[[], tuple[Form, Coded]],
        position: int,
        previous: np.ndarray,
    ) -> Encoded:
        try:
            form, coded = code() if content.size else (Form.BYTES, Coded(Model.STORED, b""))
        except OutsideModel as error:
            if (
                self._header.is_npy or not self._header.is_file
            ):  # where blocks hold a known number of values
                error.position += position // self._header.dtype.itemsize
            raise
        if content.size and previous.size and (prefix := prefix_of(previous, self._header)):
            units = units_of(content, self._header)
            if (chained := chaining.chained(units, prefix, coded)) and not has_odd_booleans(units):
                form, coded = Form.CHAINED, chained
        digest = block.digest(content, self._seed, position)
        return Encoded(position, content.size, form, coded, digest)

    def _code_values(self, content: np.ndarray) -> tuple[Form, Coded]:
        values = values_of(content, self._header.dtype, self._header.coded_shape)
        if has_odd_booleans(values):
            return Form.ODD_BOOLEANS, arrays.encode(values.view(np.uint8), self._settings)
        return Form.VALUES, arrays.encode(values, self._settings)

    def _code_segment(self, segment: Segment) -> tuple[Form, Coded]:
        return Form.BYTES, segment.encode(self._settings)


def _is_lone_block(array: np.ndarray) -> bool:
    """Whether a model can take the array as it is. A chunk cannot afford a FrameWriter."""
    dtype, flags = array.dtype, array.flags
    if not (array.ndim and flags.c_contiguous and flags.aligned and split.is_small(array)):
        return False
    return dtype in _PLAIN_DTYPES and dtype.metadata is None and not has_odd_booleans(array)


def write_array(
    array: np.ndarray,
    write: Write,
    settings: Settings,
    threads: int | None,
) -> None:
    if _is_lone_block(array):
        check_threads(threads)
        coded = arrays.encode(array, settings)
        write(lone.pack(array, coded))
        write(coded.payload)
        return
    if array.ndim == 1:
        kind = Kind.VECTOR
    else:
        kind = Kind.FORTRAN_ARRAY if split.is_transposed(array, settings) else Kind.ARRAY
    header = Header(kind, array.dtype, array.shape)
    with FrameWriter(header, write, settings, threads) as frame:
        frame.add_array(array.T if header.is_fortran else array)


def write_file(
    stream: BinaryIO, write: Write, settings: Settings, threads: int | None, raw: RawLayout | None
) -> None:
    """Code all of a buffered stream, as an array if it is a .npy file."""
    taken, layout = (b"", None) if raw else npy.read_header(stream)
    header = _npy_header(taken, layout) if layout else None
    if not header:
        return write_segments(
            segments(rejoined(taken, stream), raw, settings), write, settings, threads
        )
    with FrameWriter(header, write, settings, threads) as frame:
        taken = _add_npy_values(frame, header, stream, settings)
        for segment in segments(rejoined(taken, stream), None, settings, may_reorder=False):
            frame.add_segment(segment)


def write_segments(
    found: Iterator[Segment], write: Write, settings: Settings, threads: int | None
) -> None:
    first = list(itertools.islice(found, 1))
    order = first[0].order if first else ()
    header = (
        Header(Kind.REORDERED, shape=(max(order)[1],), order=order) if order else Header(Kind.BYTES)
    )
    with FrameWriter(header, write, settings, threads) as frame:
        while first:  # so that it is not kept in memory
            frame.add_segment(first.pop())
        for segment in found:
            frame.add_segment(segment)


def _npy_header(taken: bytes, layout: npy.Layout) -> Header | None:
    try:
        dtypes.pack(layout.dtype)
    except TypeError:
        return None
    kind = Kind.FORTRAN_NPY if layout.is_fortran else Kind.NPY
    return Header(kind, layout.dtype, layout.shape, taken)


def _add_npy_values(
    frame: FrameWriter, header: Header, stream: BinaryIO, settings: Settings
) -> bytes:
    """Add the array's blocks. Where the file ends within one, return the part that is there."""
    # As records they would lose their padding, and a file comes back byte for byte.
    dtype = (
        np.dtype(f"V{header.dtype.itemsize}") if header.dtype.names is not None else header.dtype
    )
    if header.nbytes:
        for _, count in split.cuts(header.coded_shape, split.most_values(header.dtype, settings)):
            size = count * header.dtype.itemsize
            data = stream.read(size)
            if len(data) < size:
                return data
            frame.add_array(np.ndarray(block_shape(header.coded_shape, count), dtype, data))
    return b""
