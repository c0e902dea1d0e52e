"""What an encoder chooses for the strings model."""

from typing import NamedTuple


class StringsPlan(NamedTuple):
    terminator: int
    slot_bits: int
    orders: tuple[int, ...]  # of the three contexts and of a match, in bits of history
    alphabet: bytes  # commonest first
