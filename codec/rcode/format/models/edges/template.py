"""The neighbours that an image's pixels are coded under."""

from functools import lru_cache
from typing import NamedTuple

from rcode.errors import FormatError
from rcode.format import wire
from rcode.format.catalog import MAX_BLOCK_VALUES

MAX_BITS = 22
MAX_SPAN = 16  # pixels in one strip
MAX_SIDEWAYS = 48  # how far to either side a strip may start
MAX_WATCHED = 8
LEAST_WIDTH = 32  # so that padding does not multiply an image's memory


class Strip(NamedTuple):
    """`span` pixels of the row `up` rows above, rightward from `left` columns to the left."""

    up: int
    left: int
    span: int


class Template(NamedTuple):
    width: int
    recent: int  # the pixels just before, in the same row: a context's lowest bits
    strips: tuple[Strip, ...]  # its next bits, in this order
    parent_mask: int  # the bits that an unseen context's first estimate depends on
    watched: tuple[int, ...]  # rows above that must be one colour for a byte to be flat
    margin: int  # pixels to either side that must be that colour too
    memory: int  # the count at which a mixture starts to forget

    @property
    def bits(self) -> int:
        return self.recent + sum(strip.span for strip in self.strips)


@lru_cache(64)
def write(template: Template) -> bytes:
    width, recent, strips, parent_mask, watched, margin, memory = template
    written = wire.varint(width, recent, parent_mask, margin, memory, len(watched), *watched)
    for up, left, span in strips:
        written += wire.varint(up) + wire.signed_varint(left * MAX_SPAN + span - 1)
    return written + b"\0"


def read(reader: wire.Reader) -> Template:
    width, recent = reader.varint(MAX_BLOCK_VALUES), reader.varint(MAX_BITS)
    parent_mask, margin, memory = map(reader.varint, (2**MAX_BITS - 1, 8, 255))
    watched = tuple(reader.varint(MAX_BLOCK_VALUES) for _ in range(reader.varint(MAX_WATCHED)))
    strips: list[Strip] = []
    while len(strips) <= MAX_BITS and (up := reader.varint(MAX_BLOCK_VALUES)):
        left, span = divmod(reader.signed_varint(MAX_SIDEWAYS * MAX_SPAN), MAX_SPAN)
        strips.append(Strip(up, left, span + 1))
    template = Template(width, recent, tuple(strips), parent_mask, watched, margin, memory)
    if template.bits > MAX_BITS or width < LEAST_WIDTH or 0 in watched:
        raise FormatError("the data is damaged: an image's template is out of range")
    return template
