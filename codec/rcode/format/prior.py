"""A prior: a named pair and what it learned from samples, in a stored form that never changes."""

import copy
import dataclasses
import functools
from typing import Any

import numpy as np
import xxhash

from rcode.coders.stream import Stream
from rcode.errors import FormatError
from rcode.format import supplied, wire
from rcode.format.models.named import blocks, fields
from rcode.format.models.named.setup import Setup
from rcode.theory import runs
from rcode.theory.contexts import ContextMemory
from rcode.theory.families.base import Family
from rcode.theory.pair import Pair
from rcode.theory.predictors.base import SymbolRule

MAGIC = b"\xc1\x9e"
VERSION = 1
# In the context of `key`, the symbol `value` came `count` times; or `count` numbers came, whose
# sum is `value`.
ENTRY = np.dtype([("key", "<i8"), ("value", "<f8"), ("count", "<u8")])

_CHECKSUM_BYTES = 8
_WIDENED = 1 / 256  # the chance that a message reaches beyond the samples' alphabet
_MOST_COUNT = 2**53


class Prior:
    """What `rcode.train` learned. Both `compress` and `decompress` need it."""

    def __init__(self, pair: Pair, entries: np.ndarray) -> None:
        self.pair = pair
        self.seen = int(entries["count"].sum())
        self._entries = entries
        stream = Stream()
        for choice in pair:
            fields.code(stream, choice)
        head = MAGIC + bytes([VERSION]) + Setup.of(pair).pack() + wire.sized(stream.finish())
        body = head + entries.tobytes()
        self._stored = body + _checksum(body)
        self.id = supplied.identity(body).hex()

    def to_bytes(self) -> bytes:
        return self._stored

    @classmethod
    def from_bytes(cls, data: wire.Bytes) -> "Prior":
        """Raises FormatError if `data` is damaged, foreign or too new."""
        data = bytes(memoryview(data))
        if not data.startswith(MAGIC):
            raise FormatError("this is not an rcode prior")
        reader = wire.Reader(data[len(MAGIC) : -_CHECKSUM_BYTES])
        if reader.byte() != VERSION:
            raise FormatError("the prior's version is unknown: upgrade rcode, or it is damaged")
        if data[-_CHECKSUM_BYTES:] != _checksum(data[:-_CHECKSUM_BYTES]):
            raise FormatError("the prior is damaged or cut short: its checksum is wrong")
        with blocks.refusing_bad_parameters():
            pair = blocks.read_pair(Setup.read(reader), Stream(reader.sized()))
            prior = cls(pair, np.frombuffer(reader.rest(), ENTRY))
            if prior.to_bytes() != data or not _are_sound(prior._entries, pair):
                raise ValueError("no samples lead to this prior")
        return prior

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prior) and self._stored == other._stored

    def __hash__(self) -> int:
        return hash(self._stored)

    def __reduce__(self) -> tuple[Any, ...]:
        return Prior.from_bytes, (self._stored,)

    def __repr__(self) -> str:
        return f"<Prior {self.id}: {self.pair}, after {self.seen:,} values>"

    def run(self, family: Family) -> runs.Run:
        """The predictor as the samples left it."""
        if family != self.pair.family:
            return self._trained(family)
        run = copy.copy(self._usual_run)
        run.contexts = run.contexts.copy()
        return run

    def write(self, family: Family, values: np.ndarray) -> blocks.Written:
        stream = Stream()
        run = self.run(self._code_family(stream, family))
        return blocks.write_values(stream, runs.in_order(run, values.size), values)

    def read(self, data: memoryview, out: np.ndarray) -> None:
        stream = Stream(data)
        with blocks.refusing_bad_parameters():
            run = self.run(self._code_family(stream, self.pair.family))
            blocks.read_values(stream, runs.in_order(run, out.size), out)

    def _code_family(self, stream: Stream, family: Family) -> Family:
        usual = self.pair.family
        if not stream.bit(_WIDENED, family != usual):
            return usual
        if not (dataclasses.fields(usual) and np.isfinite(usual.highest())):
            raise ValueError(f"the {usual.name} family cannot be widened")
        (size,) = dataclasses.astuple(usual)
        more = stream.integer(False, int(family.highest() - usual.highest()) - 1) + 1
        if more < 1:
            raise ValueError("a family is widened beyond any limit")
        return type(usual)(int(size) + more)  # type: ignore[call-arg]

    @functools.cached_property
    def _usual_run(self) -> Any:
        return self._trained(self.pair.family)

    def _trained(self, family: Family) -> runs.Run:
        pair, contexts = (
            self.pair._replace(family=family),
            ContextMemory(Setup.of(self.pair).order or 0),
        )
        run, entries = runs.conditioned_run(pair, self.seen, True, contexts), self._entries
        values, counts = entries["value"], entries["count"]
        if has_symbols(self.pair, self.seen) and not isinstance(run.rule, SymbolRule):
            values = values * counts  # a binomial of one trial was widened
        run.learn(entries["key"], values, counts)
        return run


def has_symbols(pair: Pair, length: int) -> bool:
    """Whether the pair keeps a count for each symbol, and not a count and a sum."""
    return isinstance(pair.predictor.rule(pair.family.core(whole=True), length), SymbolRule)


def _are_sound(entries: np.ndarray, pair: Pair) -> bool:
    values, counts = entries["value"], entries["count"].astype(np.float64)
    if not (entries.size and counts.min() >= 1 and counts.sum() <= _MOST_COUNT):
        return False
    family = pair.family.core(whole=True)
    if has_symbols(pair, int(counts.sum())):
        means, are_whole = values, (values == np.rint(values)).all()
    else:
        means, are_whole = values / counts, np.isfinite(values).all()
    return bool(are_whole and means.min() >= family.lowest and means.max() <= family.highest())


def _checksum(body: bytes) -> bytes:
    return xxhash.xxh3_64_intdigest(body).to_bytes(_CHECKSUM_BYTES, "little")
