"""The members of a tar archive."""

import re
from collections.abc import Iterator

_HEADER_BYTES = 512
_MAGIC, _MAGIC_AT = b"ustar", 257
_SIZE, _SIZE_AT = re.compile(rb"[0-7]{11}"), 124


def is_tar(head: bytes) -> bool:
    return head.startswith(_MAGIC, _MAGIC_AT)


def members(window: bytes) -> Iterator[tuple[int, int]]:
    """Where the content of each member starts, and its size. `window` may begin anywhere."""
    place = _MAGIC_AT - 1
    while (place := window.find(_MAGIC, place + 1)) >= 0:
        header = place - _MAGIC_AT
        if size := _SIZE.match(window, header + _SIZE_AT):
            yield header + _HEADER_BYTES, int(size[0], 8)
