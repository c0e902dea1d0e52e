"""The text transform, which only old files use."""

import numpy as np
import pytest

from blocks import as_array
from rcode.format.transforms.text import render
from rcode.format.transforms.text.spelling import Spelling


@pytest.mark.parametrize(
    ("value", "style", "spelling"),
    [
        (7, [3, 0, 0, 0, 0], b"007"),
        (3, [1, -5, 0, 1, 0], b"3.0  "),
        (-250, [1, 5, 2, 0, 0], b" -2.5"),
        (12, [1, 0, 0, 3, ord("e")], b"1.200e+01"),
        (-(2**63), [127, 0, 127, 127, 0], b"-" + b"0" * 127 + b"." + b"%0127d" % 2**63),
    ],
    ids=lambda argument: str(argument)[:12],
)
def test_styles_spell_as_the_format_says(value, style, spelling):
    styles = Spelling(np.array([style] * 256, np.int8), np.empty(0, np.uint8), -1)
    cell, out = np.empty(render.CELL_BYTES, np.uint8), np.empty(300, np.uint8)
    length = render.render(as_array(b"\0"), np.array([value]), styles, cell, out)
    assert out[:length].tobytes() == spelling
