"""What a payload says before its coded decisions."""

from enum import IntFlag
from typing import NamedTuple

from rcode import wire
from rcode.errors import FormatError
from rcode.models.catalog import MAX_BLOCK_VALUES
from rcode.models.mixing import recipe

VALUE_BITS = 32  # of the values that the engine codes
MAX_MARKERS = 254  # a role is one byte
_MAX_AXES = 64


class Plan(NamedTuple):
    """How to predict a block."""

    recipe: str
    order: tuple[int, ...] = ()  # of the axes, if they are transposed
    periods: tuple[int, ...] = ()  # a width and a plane, if they are not the array's own
    amendment: bytes = b""  # lines added to the recipe


class Lattice(NamedTuple):
    """A value is offset + step * index, wrapping around as its dtype does."""

    offset: int = 0
    step: int = 1


class Header(NamedTuple):
    """The three byte strings are nested payloads, and are empty where they are not needed."""

    plan: Plan
    top: int
    lattice: Lattice = Lattice()
    palette: wire.Bytes = b""  # the gaps between the indexes that occur
    markers: tuple[int, ...] = ()
    roles: wire.Bytes = b""
    low_bits: int = 0
    low: wire.Bytes = b""  # the low bits of indexes too wide for the engine
    origin: int | None = None  # if given, the values are its running sum with those coded


class _Has(IntFlag):
    AMENDMENT = 1
    ORDER = 2
    PERIODS = 4
    OFFSET = 8
    STEP = 16
    PALETTE = 32
    ROLES = 64
    LOW = 128
    ORIGIN = 256


def write_header(header: Header) -> bytes:
    plan, (offset, step) = header.plan, header.lattice
    markers = wire.varint(len(header.markers)) + wire.signed_varint(*header.markers)
    parts = {
        _Has.AMENDMENT: plan.amendment and wire.sized(plan.amendment),
        _Has.ORDER: plan.order and wire.sized(bytes(plan.order)),
        _Has.PERIODS: plan.periods and wire.varint(*plan.periods),
        _Has.OFFSET: offset and wire.signed_varint(offset),
        _Has.STEP: step != 1 and wire.varint(step),
        _Has.PALETTE: header.palette and wire.sized(header.palette),
        _Has.ROLES: header.roles and markers + wire.sized(header.roles),
        _Has.LOW: header.low and wire.varint(header.low_bits) + wire.sized(header.low),
        _Has.ORIGIN: header.origin is not None and wire.signed_varint(header.origin),
    }
    present = {flag: part for flag, part in parts.items() if isinstance(part, bytes) and part}
    opening = wire.varint(sum(present), recipe.STANDARD.index(plan.recipe), header.top)
    return opening + b"".join(present.values())


def read_header(reader: wire.Reader) -> Header:
    has, number = _Has(reader.varint(sum(_Has))), reader.varint()
    if number >= len(recipe.STANDARD):
        raise FormatError(f"recipe {number} is unknown: upgrade rcode, or else the data is damaged")
    top = reader.varint(2**VALUE_BITS - 1)
    plan = Plan(
        recipe.STANDARD[number],
        amendment=bytes(reader.take(reader.varint(recipe.MAX_AMENDMENT_BYTES)))
        if _Has.AMENDMENT in has
        else b"",
        order=tuple(reader.take(reader.varint(_MAX_AXES))) if _Has.ORDER in has else (),
        periods=(reader.varint(MAX_BLOCK_VALUES), reader.varint(MAX_BLOCK_VALUES))
        if _Has.PERIODS in has
        else (),
    )
    offset = reader.signed_varint(2**64) if _Has.OFFSET in has else 0
    step = reader.varint() if _Has.STEP in has else 1
    header = Header(plan, top, Lattice(offset, step))
    if _Has.PALETTE in has:
        header = header._replace(palette=reader.sized())
    if _Has.ROLES in has:
        markers = tuple(reader.signed_varint(2**64) for _ in range(reader.varint(MAX_MARKERS)))
        header = header._replace(markers=markers, roles=reader.sized())
    if _Has.LOW in has:
        header = header._replace(low_bits=reader.varint(VALUE_BITS), low=reader.sized())
    if _Has.ORIGIN in has:
        header = header._replace(origin=reader.signed_varint(2**64))
    return header
