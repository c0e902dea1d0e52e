"""Codes a block in which something was found: each array on the ordinary path, and the rest."""

import itertools
import math
import posixpath
from collections.abc import Hashable, Iterator, Sequence
from functools import partial

import numpy as np
import xxhash

from rcode.encoder import arrays, dispatch, plain, split
from rcode.encoder.choice import Settings, smallest
from rcode.encoder.files import joining, matrices, unmarked
from rcode.encoder.files.excerpts import Inflated, Unit
from rcode.encoder.files.finds import Chunk, Member
from rcode.encoder.files.joining import Box, Part, RangeCursor, grouped
from rcode.encoder.files.workspace import FileWorkspace
from rcode.encoder.view import View
from rcode.errors import FormatError
from rcode.format.catalog import Coded, Model
from rcode.format.models import zstd
from rcode.format.transforms import layout
from rcode.format.transforms.layout import ranges, table
from rcode.format.transforms.layout.ranges import Ranges
from rcode.format.transforms.layout.table import Placement, Table
from rcode.format.transforms.parts import DTYPES

LEAST_ARRAY_BYTES = 2**9  # a smaller one stays among the headers
LEAST_MEMBER_BYTES = 2**15  # and so do like members that are smaller than this together
LEAST_TABLE_SIGNS = 0.6  # the share of digits and separators in a table of numbers
HEAD_BYTES = 2**12
TRIAL_BYTES = 2**16
SMALL_BLOCK_BYTES = 2**16  # plain zstd may well win on these
CLEAR_WIN = 0.97  # of zstd's size; less gain is not worth packing the streams again to restore
LEAST_NAMED_BYTES = 2**13  # a smaller array beside a larger is an axis, and not the family's data
LEAST_REST_SHARE = 1 / 4  # of a block; in less, no numbers that the locators missed are sought
# Headers, names and prose get a slower zstd where a fast one would lose to deflate or xz: if they
# are this share of the result, and have at most so many bytes. Beside unpacking, it takes no time.
_TELLING_PLAIN, _TELLING_PACKED = (1 / 4, 2**20), (1 / 32, 2**26)
ZSTD_LEVELS = {2**16: 15, 2**20: 9, 2**26: 7}  # for parts up to each size

_TABLE_SIGNS = b"0123456789,;|\t\r\n.-"
_BYTE = np.dtype(np.uint8)


def encode(data: np.ndarray, units: Sequence[Unit], settings: Settings) -> Coded:
    workspace = FileWorkspace(data)
    chunks, members = workspace.unpacked(units)
    is_packed = workspace.is_packed
    parts = [
        *_array_parts(chunks, workspace, settings),
        *_member_parts(members, workspace, settings),
    ]
    try:
        coded = _write(parts, workspace, _note(units), Settings(settings.level))
    except FormatError:  # past a limit of the format
        coded = None
    if coded and (settings.named or not (is_packed or data.size < SMALL_BLOCK_BYTES)):
        return coded
    as_it_is = (
        plain.encode(data, "default")
        if is_packed
        else dispatch.encode_bytes(data, Settings(settings.level))
    )
    most = len(as_it_is.payload) * (CLEAR_WIN if is_packed and settings.level == "default" else 1)
    return coded if coded and len(coded.payload) < most else as_it_is


def _write(
    parts: list[Part], workspace: FileWorkspace, note: str, settings: Settings
) -> Coded | None:
    if not parts and not workspace.steps:
        return None
    filled = [step.targets for step in workspace.steps] + [part.placement.targets for part in parts]
    gaps = ranges.complement(itertools.chain(*filled), workspace.size)
    least_bytes = max(LEAST_MEMBER_BYTES, LEAST_REST_SHARE * workspace.block_bytes)
    rest = list(_byte_parts(gaps, workspace, settings, least_bytes))
    parts = (
        _without_copies(sorted(parts, key=lambda part: part.placement.targets[0]), workspace) + rest
    )
    listed = parts[:-1] if rest else parts  # the format finds the last one's ranges by itself
    plan = Table(
        workspace.size - workspace.block_bytes, workspace.steps, [part.placement for part in listed]
    )
    table.check(plan, workspace.block_bytes)
    coded = [part.encode(_content(part, workspace)) for part in parts]
    share, most_bytes = _TELLING_PACKED if workspace.is_packed else _TELLING_PLAIN
    telling = share * sum(len(part.payload) for part in coded)
    for at, part in enumerate(parts):
        is_telling = coded[at].model == Model.ZSTD and len(coded[at].payload) > telling
        if is_telling and part.placement.dtype == _BYTE and part.placement.nbytes <= most_bytes:
            level = next(
                level for most, level in ZSTD_LEVELS.items() if part.placement.nbytes <= most
            )
            coded[at] = smallest(coded[at], zstd.write_slowly(_content(part, workspace), level))
    return layout.write(plan, note, coded, partial(plain.encode, level="default"))


def _content(part: Part, workspace: FileWorkspace) -> np.ndarray:
    return workspace.gather(RangeCursor(part.placement.targets).take(part.placement.nbytes))


def _without_copies(parts: list[Part], workspace: FileWorkspace) -> list[Part]:
    """Parts with the same values become one, as the layers of an .h5ad file often are."""

    def digest(part: Part) -> Hashable:
        return xxhash.xxh3_128_digest(_content(part, workspace).data)

    kept = []
    for alike in grouped(parts, lambda part: part.placement[:2]):
        for first, *copies in grouped(alike, digest) if alike[1:] else [alike]:
            targets = list(first.placement.targets)
            for part in copies:
                if np.array_equal(_content(part, workspace), _content(first, workspace)):
                    targets += part.placement.targets
                else:
                    kept.append(part)
            kept.append(first._replace(placement=first.placement._replace(targets=targets)))
    return kept


def _array_parts(
    chunks: list[Chunk], workspace: FileWorkspace, settings: Settings
) -> Iterator[Part]:
    stretches = joining.stretches(chunks)
    if not settings.named:
        parts, stretches = matrices.matrix_parts(stretches, workspace, settings)
        yield from parts
    largest = max((chunk.array.nbytes for chunk in chunks), default=0)
    for box in joining.joined(joining.boxes(stretches, workspace)):
        if settings.named and box.array.nbytes >= min(largest, LEAST_NAMED_BYTES):
            yield from _box_parts(box, workspace, settings)
        elif ranges.total(box.targets) >= LEAST_ARRAY_BYTES:
            yield from _box_parts(box, workspace, Settings(settings.level))


def _box_parts(box: Box, workspace: FileWorkspace, settings: Settings) -> Iterator[Part]:
    dtype, cursor = box.array.dtype, RangeCursor(box.targets)
    whole_shape = box.shape if len(box.shape) < table.MAX_AXES else (math.prod(box.shape),)
    for index, count in split.cuts(whole_shape, split.most_values(dtype, Settings())):
        trailing = whole_shape[max(len(index), 1) :]
        shape, targets = (
            (count // math.prod(trailing), *trailing),
            cursor.take(count * dtype.itemsize),
        )
        if dtype.kind == "b" and workspace.gather(targets).max() > 1:
            placement = Placement(_BYTE, shape, targets)
        elif dtype.kind in "biuf" and dtype.newbyteorder("=") in DTYPES:
            placement = Placement(dtype, shape, targets)
        else:
            view = View(dtype, trailing, rows=shape[0])
            encode_records = partial(
                dispatch.encode_bytes, settings=Settings(settings.level), layout=view
            )
            yield Part(Placement(_BYTE, (count * dtype.itemsize,), targets), encode_records)
            continue
        yield Part(placement, partial(_encode_values, placement, settings))


def _encode_values(placement: Placement, settings: Settings, data: np.ndarray) -> Coded:
    values = data.view(placement.dtype).reshape(placement.shape)
    return arrays.encode(
        np.require(values, placement.dtype.newbyteorder("="), ["C", "A"]), settings
    )


def _member_parts(
    members: list[Member], workspace: FileWorkspace, settings: Settings
) -> Iterator[Part]:
    """Like members share a part."""
    likeness = partial(_likeness, workspace=workspace)
    for group in grouped(members, likeness):
        targets = ranges.merged(_whole_lines(member, workspace) for member in group)
        is_numbers = not group[0].origin.path or likeness(group[0])[1] is not None
        is_large = ranges.total(targets) >= LEAST_MEMBER_BYTES
        if len(members) == 1 or (
            is_large and (len(group) == 1 or _has_numbers(targets, workspace))
        ):
            chosen = settings if is_numbers else Settings(settings.level)
            yield from _byte_parts(targets, workspace, chosen)


def _likeness(member: Member, workspace: FileWorkspace) -> tuple[str, bytes | None]:
    """Its suffix and, if it looks like a table, its first line without the numbers."""
    head = workspace.gather([(member.start, min(member.start + HEAD_BYTES, member.stop))]).tobytes()
    first, *others = head.split(b"\n", 3)[:3]
    is_numbers = len(head.translate(None, _TABLE_SIGNS)) < (1 - LEAST_TABLE_SIGNS) * len(head)
    has_columns = len(others) == 2 and any(
        0 < first.count(sign) == others[0].count(sign) == others[1].count(sign) for sign in b",;\t"
    )
    heading = first.translate(None, b"0123456789.-") if is_numbers or has_columns else None
    return posixpath.splitext(member.origin.path)[1], heading


def _has_numbers(targets: Ranges, workspace: FileWorkspace) -> bool:
    """If not, members stay beside their neighbours, in which zstd may find repeats."""
    head = workspace.gather(RangeCursor(targets).take(TRIAL_BYTES))
    return dispatch.encode_bytes(head, Settings()).model not in (Model.STORED, Model.ZSTD)


def _whole_lines(member: Member, workspace: FileWorkspace) -> tuple[int, int]:
    """The member without the lines that a block's border has cut, if it is text."""
    start, stop = member.start, member.stop
    reach = min((stop - start) // 8, 2**18)
    if any(member.is_cut) and reach:
        head, tail = (
            workspace.gather([(at, at + reach)]).tobytes() for at in (start, stop - reach)
        )
        if b"\0" not in head and b"\n" in head and b"\n" in tail:
            start += member.is_cut[0] * (head.index(b"\n") + 1)
            stop -= member.is_cut[1] * (reach - 1 - tail.rindex(b"\n"))
    return start, stop


def _byte_parts(
    targets: Ranges, workspace: FileWorkspace, settings: Settings, least_bytes: float = 1
) -> Iterator[Part]:
    """Cut as a file of these bytes would be. Numbers are sought from `least_bytes` on."""
    if 0 < (size := ranges.total(targets)) < least_bytes:
        yield Part(Placement(_BYTE, (size,), targets), partial(plain.encode, level=settings.level))
    elif size:
        left, cursor = workspace.gather(targets).data, RangeCursor(targets)
        while left:
            size = min(unmarked.block_size(lambda most, left=left: left[:most]), len(left))  # type: ignore[misc]
            yield Part(
                Placement(_BYTE, (size,), cursor.take(size)),
                partial(dispatch.encode_bytes, settings=settings),
            )
            left = left[size:]


def _note(units: Sequence[Unit]) -> str:
    """The formats that were found, for `rcode info`."""
    return ", ".join(dict.fromkeys(_formats(units)))


def _formats(units: Sequence[Unit]) -> Iterator[str]:
    for unit in units:
        yield from (unit.array if isinstance(unit, Chunk) else unit).origin.formats
        if isinstance(unit, Inflated):
            yield from _formats(unit.excerpt.units)
