"""What a payload says before its coded decisions."""

from enum import IntFlag
from typing import NamedTuple

from rcode.errors import FormatError
from rcode.format import wire
from rcode.format.catalog import MAX_BLOCK_VALUES, Coded, model_of
from rcode.format.models.mixing import recipe

MAX_TOP = 2**32 - 1
_MAX_VALUE = 2**64 - 1
_MAX_MARKERS = 254  # a role is one byte
_MAX_AMENDMENT_BYTES = 8192
_MAX_AXES = 64


class MixingPlan(NamedTuple):
    """How to predict a block."""

    recipe: str
    order: tuple[int, ...] = ()  # of the axes, if they are transposed
    periods: tuple[int, ...] = ()  # a width and a plane, if they are not the array's own
    amendment: bytes = b""  # lines added to the recipe


class MixingHeader(NamedTuple):
    plan: MixingPlan
    top: int  # the engine codes indexes from 0 to this
    offset: int = 0  # a value less its index
    markers: tuple[int, ...] = ()
    roles: Coded | None = None


class _Has(IntFlag):
    AMENDMENT = 1
    ORDER = 2
    PERIODS = 4
    OFFSET = 8
    ROLES = 16


def write_header(header: MixingHeader) -> bytes:
    plan, parts = header.plan, {}
    if plan.amendment:
        parts[_Has.AMENDMENT] = wire.sized(plan.amendment)
    if plan.order:
        parts[_Has.ORDER] = wire.sized(bytes(plan.order))
    if plan.periods:
        parts[_Has.PERIODS] = wire.varint(*plan.periods)
    if header.offset:
        parts[_Has.OFFSET] = wire.signed_varint(header.offset)
    if header.roles:
        markers = wire.varint(len(header.markers)) + wire.signed_varint(*header.markers)
        parts[_Has.ROLES] = markers + header.roles.nested()
    opening = wire.varint(sum(parts), recipe.STANDARD.index(plan.recipe), header.top)
    return opening + b"".join(parts.values())


def read_header(reader: wire.Reader) -> MixingHeader:
    has, number = _Has(reader.varint(sum(_Has))), reader.varint()
    if number >= len(recipe.STANDARD):
        raise FormatError(f"recipe {number} is unknown: upgrade rcode, or else the data is damaged")
    plan, top = MixingPlan(recipe.STANDARD[number]), reader.varint(MAX_TOP)
    if _Has.AMENDMENT in has:
        plan = plan._replace(amendment=bytes(reader.take(reader.varint(_MAX_AMENDMENT_BYTES))))
    if _Has.ORDER in has:
        plan = plan._replace(order=tuple(reader.take(reader.varint(_MAX_AXES))))
    if _Has.PERIODS in has:
        plan = plan._replace(periods=tuple(reader.varint(MAX_BLOCK_VALUES) for _ in range(2)))
    offset = reader.signed_varint(_MAX_VALUE) if _Has.OFFSET in has else 0
    if _Has.ROLES not in has:
        return MixingHeader(plan, top, offset)
    markers = tuple(reader.signed_varint(_MAX_VALUE) for _ in range(reader.varint(_MAX_MARKERS)))
    roles = Coded(model_of(reader.byte()), bytes(reader.sized()))
    return MixingHeader(plan, top, offset, markers, roles)
