"""What describes a deflate writer's search for matches, and the presets that shorten its record."""

from typing import NamedTuple

from rcode.format import wire
from rcode.format.packing.batch import damaged

WINDOW = 32768
LONGEST = 258
# What a writer does once it has a match.
GREEDY = 0  # takes it
LAZY = 1  # drops it for a longer one a byte later
PRICED = 2  # drops it for a longer or much nearer one a byte later
PRICED_TWICE = 3  # or two bytes later
BACKWARD = 4  # drops it if the match after it reaches back over it


class MatcherParameters(NamedTuple):
    parse: int
    depth: int  # the most candidates that a search tries
    nice: int  # a match this long ends the search
    lazy: int = 0  # a match this long is never dropped
    good: int = 0  # a match this long quarters the depth of LAZY's second search
    shortest: int = 3
    adapts: int = 0  # whether `shortest` follows the corrections
    far: int = WINDOW  # the greatest distance of a match of three bytes
    reach: int = WINDOW - 263  # the greatest distance
    slack: int = 1  # what the first candidate may add to `reach`
    skips_first: int = 1  # whether a stream's first byte is never matched
    hash_bits: int = 15
    multiplier: int = 0  # of a hash of four bytes; 0 for zlib's hash of three
    triples: int = 0  # whether a second table has the last place of three bytes
    most_inserted: int = LONGEST  # the inside of a longer match enters no chain
    tail: int = 0  # but for this many bytes at its end
    hops: int = 0  # whether a search changes to the sparsest chain of the bytes that it has matched


_MOST = MatcherParameters(
    BACKWARD, 4096, LONGEST, LONGEST, LONGEST, LONGEST, 1, WINDOW, WINDOW - 1, 1, 1, 16, 2**32 - 1,
    1, LONGEST, 2, 1,
)  # fmt: skip


def _zlib_ng(parse: int, depth: int, nice: int, **others: int) -> MatcherParameters:
    return MatcherParameters(parse, depth, nice, hash_bits=16, multiplier=2654435761, **others)


def _libdeflate(parse: int, depth: int, nice: int) -> MatcherParameters:
    far = 4096 if parse == GREEDY else 8192
    return MatcherParameters(
        parse, depth, nice, nice, 0, 3, 1, far, WINDOW - 1, 0, 0, 16, 0x1E35A7BD, 1
    )


# Levels 1 to 9 of each. GNU gzip searches as zlib does.
ZLIB = (
    MatcherParameters(GREEDY, 4, 8, most_inserted=4),
    MatcherParameters(GREEDY, 8, 16, most_inserted=5),
    MatcherParameters(GREEDY, 32, 32, most_inserted=6),
    MatcherParameters(LAZY, 16, 16, lazy=4, good=4, far=4096),
    MatcherParameters(LAZY, 32, 32, lazy=16, good=8, far=4096),
    MatcherParameters(LAZY, 128, 128, lazy=16, good=8, far=4096),
    MatcherParameters(LAZY, 256, 128, lazy=32, good=8, far=4096),
    MatcherParameters(LAZY, 1024, 258, lazy=128, good=32, far=4096),
    MatcherParameters(LAZY, 4096, 258, lazy=258, good=32, far=4096),
)
ZLIB_NG = (
    _zlib_ng(GREEDY, 1, 258, shortest=4, skips_first=0, most_inserted=0),
    _zlib_ng(GREEDY, 4, 8, shortest=4, most_inserted=4, tail=1),
    _zlib_ng(GREEDY, 6, 16, shortest=4, most_inserted=96, tail=1),
    _zlib_ng(GREEDY, 24, 32, shortest=4, most_inserted=192, tail=1),
    _zlib_ng(BACKWARD, 32, 32, shortest=4, most_inserted=256, tail=1),
    _zlib_ng(BACKWARD, 128, 128, shortest=4, most_inserted=256, tail=1),
    _zlib_ng(LAZY, 256, 128, lazy=32, good=8),
    _zlib_ng(LAZY, 1024, 258, lazy=128, good=32),
    MatcherParameters(LAZY, 4096, 258, lazy=258, good=32, hops=1),
)
LIBDEFLATE = (
    _libdeflate(GREEDY, 2, 32)._replace(shortest=4, adapts=0, hash_bits=15, triples=0),
    _libdeflate(GREEDY, 6, 10),
    _libdeflate(GREEDY, 12, 14),
    _libdeflate(GREEDY, 16, 30),
    _libdeflate(PRICED, 16, 30),
    _libdeflate(PRICED, 35, 65),
    _libdeflate(PRICED, 100, 130),
    _libdeflate(PRICED_TWICE, 300, 258),
    _libdeflate(PRICED_TWICE, 600, 258),
)
LITERALS = MatcherParameters(GREEDY, 0, 258)
RUNS = MatcherParameters(GREEDY, 1, 258, skips_first=0, hash_bits=0)
PRESETS = (LITERALS, *ZLIB, *ZLIB_NG, *LIBDEFLATE, RUNS)


def write(parameters: MatcherParameters) -> bytes:
    """The nearest preset, and the fields that differ from it."""

    def record(index: int) -> bytes:
        pairs = enumerate(zip(parameters, PRESETS[index], strict=True))
        changes = {field: value for field, (value, usual) in pairs if value != usual}
        if not changes:
            return wire.varint(2 * index)
        return wire.varint(2 * index + 1, sum(1 << field for field in changes), *changes.values())

    if parameters in PRESETS:
        return record(PRESETS.index(parameters))
    return min(map(record, range(len(PRESETS))), key=len)


def read(reader: wire.Reader) -> MatcherParameters:
    index, amended = divmod(reader.varint(2 * len(PRESETS) - 1), 2)
    changed = reader.varint((1 << len(_MOST)) - 1) if amended else 0
    values = [
        reader.varint(_MOST[field]) if (changed >> field) & 1 else usual
        for field, usual in enumerate(PRESETS[index])
    ]
    parameters = MatcherParameters(*values)
    if parameters.shortest < 3:
        raise damaged()
    return parameters
