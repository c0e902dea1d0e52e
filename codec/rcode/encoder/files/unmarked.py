"""Where to cut bytes that no header describes."""

from collections.abc import Callable

BINARY_BYTES = 2**24
# Taking a text apart takes up to 30 times its size in memory, the more the shorter its lines are.
TEXT_BYTES = 2**22
WIDE_TEXT_BYTES = 2**23
WIDE_LINE = 2**10
LEAST_TABLE_BYTES = 1 / 12  # the share of digits and separators; prose has less
DENSE_CELLS = 0.85
HEAD_BYTES = 2**16  # what the bytes hold is judged from this much

_SIGNS = b"0123456789", b",;|\t"


def block_size(peek: Callable[[int], memoryview]) -> int:
    """Where to cut bytes that no header describes: a text of numbers at the end of a line.

    `peek(n)` gives the next n bytes, or all that are left, and there is at least one.
    """
    head = peek(HEAD_BYTES).tobytes()
    digits, separators = (1 - len(head.translate(None, signs)) / len(head) for signs in _SIGNS)
    if b"\0" in head or digits + separators < LEAST_TABLE_BYTES:
        return BINARY_BYTES
    newline = b"\n" if b"\n" in head else b"\r"
    # Wide tables need more bytes to learn their columns, unless nearly every byte is a cell.
    is_wide = head.count(newline) * WIDE_LINE < len(head) and max(digits, separators) < DENSE_CELLS
    most = WIDE_TEXT_BYTES if is_wide else TEXT_BYTES
    if len(peek(most + 1)) <= most:
        return most
    last_quarter = peek(most)[-most // 4 :].tobytes()
    return most - (len(last_quarter) - 1 - last_quarter.rfind(newline)) % len(last_quarter)
