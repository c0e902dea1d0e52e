import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blocks import DEFAULT, as_array, checked, code_array, code_bytes, described, recorder, refusals
from rcode.encoder import text
from rcode.encoder.choice import Settings
from rcode.encoder.text.extraction import part_text
from rcode.format.catalog import Model
from rcode.format.models import zstd
from rcode.format.transforms.text import render
from rcode.format.transforms.text.spelling import Spelling

RNG = np.random.default_rng(4)
COUNTS = RNG.poisson(RNG.gamma(0.5, 20, 40), (300, 40))


def spelled(values, cell="{}", separator=",", newline="\n", name=""):
    return "".join(
        name.format(number) + separator.join(map(cell.format, row)) + newline
        for number, row in enumerate(values.tolist())
    ).encode()


def matrix_market(matrix, order):
    rows, columns = order(*np.nonzero(matrix))
    entries = np.stack([rows + 1, columns + 1, matrix[rows, columns]], axis=1)
    size = f"{matrix.shape[0]} {matrix.shape[1]} {len(rows)}\n".encode()
    return (
        b"%%MatrixMarket matrix coordinate integer general\n% 1 2 3\n"
        + size
        + spelled(entries, separator=" ")
    )


def by_column(rows, columns, step=1):
    order = np.lexsort((step * rows, columns))
    return rows[order], columns[order]


PIECES = [
    *["0", "1", "7", "00", "10", "007", "123456789012345678", "9" * 23, ".", ".0", ".50"],
    *["-", "+", "e", "E", "e+00", "e+01", "E+17", "e+18", "e-03", "1.20e+01", "0.0e+00", "-0"],
    *["NA", "nan", "#", "%", "x"],
    *[",", ",", ",,", ";", " ", "   ", "\t", "\n", "\n", "\r\n", '"', "\0", "\1", "é"],
    *[" " * 130, "." + "0" * 130],
]
LINES = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(st.lists(LINES, min_size=1, max_size=8), st.sampled_from([1, 1, 5, 40]))
def test_any_text_is_restored(lines, repeats):
    data = as_array(("5" + "\n".join(lines * repeats)).encode())
    assert checked(text.encode(data, DEFAULT), data).model == Model.TEXT


@pytest.mark.parametrize(
    "dialect",
    [
        {},
        {"separator": "\t", "newline": "\r\n"},
        {"separator": ";", "cell": '"{}"'},
        {"separator": ", ", "newline": ",\n"},
        {"separator": "", "cell": "{:6d}"},
        {"separator": "", "cell": "{:<6d}"},
        {"separator": " ", "cell": "{:04d}"},
        {"cell": "{:+d}"},
        {"cell": "{:.1f}"},
        {"separator": " ", "cell": "{:.18e}"},
        {"name": "row_{},"},
        {"name": "2024-01-{:02d}T00:00Z,"},
    ],
    ids=str,
)
def test_a_dialect_costs_little_more_than_its_numbers(dialect):
    data = b"\xef\xbb\xbfCounts of 2024\n\n" + spelled(COUNTS, **dialect) + b"end"
    alone = len(code_array(COUNTS.astype(np.uint16)).payload)
    assert len(code_bytes(data).payload) < 1.03 * alone + 400


@pytest.mark.parametrize("missing", [b"", b"NA", b"nan"])
def test_missing_values_keep_the_columns_in_line(missing):
    holed = np.where(RNG.random(COUNTS.shape) < 0.1, -1, COUNTS)
    holed[0] = 0
    data = spelled(holed).replace(b"-1", missing)
    assert np.array_equal(part_text(as_array(data), False).values, holed[1:])
    assert code_bytes(data).model == Model.TEXT


def test_decimals_and_signs_are_part_of_the_number():
    readings = RNG.integers(-500, 500, (200, 2))
    data = spelled(readings / 100)
    assert np.array_equal(part_text(as_array(data), False).values, readings[1:])
    assert code_bytes(data).model == Model.TEXT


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


def test_digits_in_row_names_stay_out_of_the_table():
    names = [b"Apoe", b"Arl8b", b"0610009B22Rik"] * 100
    lines = spelled(COUNTS).splitlines(keepends=True)
    data = b"".join(name + b"," + line for name, line in zip(names, lines, strict=True))
    assert np.array_equal(part_text(as_array(data), False).values, COUNTS[1:])


@pytest.mark.parametrize("line", [8, 80, 8000])
def test_a_string_of_bits_is_coded_as_bits(line):
    bits = RNG.random(8000) < 0.1
    coded = code_bytes(spelled(bits.reshape(-1, line).astype(int), separator=""))
    assert len(coded.payload) < 1.1 * len(code_array(bits).payload) + 100


@pytest.mark.parametrize(
    "order", [lambda *indices: indices, by_column, lambda *indices: by_column(*indices, step=-1)]
)
def test_sorted_coordinates_are_coded_as_their_matrix(order):
    assert "entries of" in described(code_bytes(matrix_market(COUNTS // 8, order)))


def test_shuffled_coordinates_are_restored():
    data = matrix_market(COUNTS // 8, lambda *indices: RNG.permutation(np.stack(indices), axis=1))
    assert "entries of" not in described(code_bytes(data))


def test_intervals_that_abut_cost_one_end_each():
    ends = RNG.geometric(0.02, 3000).cumsum()
    both = code_bytes(spelled(np.stack([ends[:-1], ends[1:], np.ones(2999, int)], axis=1)))
    assert len(both.payload) < 1.2 * len(code_bytes(spelled(ends[:, None])).payload)


def test_wrapped_lines_are_joined_into_their_rows():
    data = b"P2\n40 300\n255\n" + spelled(COUNTS.reshape(-1, 15), separator=" ")
    assert "×40:" in described(code_bytes(data))


def test_real_numbers_and_prose_are_no_worse_than_zstd():
    reals = io.BytesIO()
    np.savetxt(reals, RNG.normal(size=(300, 3)))
    for data in (reals.getvalue(), b"In 1999, 20 of 300 were 45.\n" * 300):
        assert len(code_bytes(data).payload) <= len(zstd.write(as_array(data)).payload)


def test_a_named_family_gets_the_counts_and_not_the_labels():
    named, seen = recorder()
    code_bytes(b"day,a\n" + spelled(COUNTS, name="{},"), named)
    assert len(seen) == 1
    assert np.array_equal(seen[0], COUNTS[1:])


def test_max_is_no_larger_than_the_default():
    data = spelled(COUNTS[:60], name="cell-{},")
    assert len(code_bytes(data, Settings("max")).payload) <= len(code_bytes(data).payload)


@pytest.mark.parametrize(
    "data",
    [
        spelled(COUNTS[:40, :9], cell="{:7.1f}", name='"{}",').replace(b"    3.0", b"NA"),
        matrix_market(COUNTS[:20] // 8, by_column),
    ],
    ids=["table", "coordinates"],
)
def test_damage_raises_nothing_but_format_errors(data):
    assert refusals(text.encode(as_array(data), DEFAULT), as_array(data)) > 100
