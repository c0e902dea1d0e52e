"""Corrections that were written once and that every later release must read."""

import hashlib

import pytest

import packing_reference
from packing_specimens import frozen
from rcode import FormatError
from rcode.format.packing import Packing, pack

CASES = frozen()
# The plain reader takes seconds for a deep search, so it skips the high levels of the long cases.
PLAINLY_READ = [
    name
    for name, (arguments, _) in CASES.items()
    if arguments[0] == Packing.DEFLATE
    and (
        len(arguments[1]) < 10_000
        or name.endswith(("flush", "zlib-0", "zlib-1", "ng-5", "deflate-5"))
    )
]


@pytest.mark.parametrize("name", CASES)
def test_frozen_corrections_give_the_stream_that_they_did(name):
    arguments, digest = CASES[name]
    assert hashlib.sha256(pack(*arguments)).hexdigest() == digest


@pytest.mark.parametrize("name", PLAINLY_READ)
def test_the_format_page_describes_deflate(name):
    (_, plain, plain_sizes, _, corrections, history), digest = CASES[name]
    stream = packing_reference.pack(plain, plain_sizes, corrections, history)
    assert hashlib.sha256(stream).hexdigest() == digest


@pytest.mark.parametrize("method", Packing)
@pytest.mark.parametrize(
    ("plain_sizes", "packed_sizes", "history"),
    [([9], [9], 0), ([8], [2**62], 0), ([-1, 9], [4, 4], 0), ([9], [9], -1), ([8], [], 0)],
)
def test_sizes_that_do_not_fit_are_refused(method, plain_sizes, packed_sizes, history):
    with pytest.raises(FormatError, match="damaged"):
        pack(method, bytes(8), plain_sizes, packed_sizes, b"\0\0", history)
