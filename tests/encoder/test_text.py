"""Texts are restored exactly, and cost what their columns hold, however they are spelled."""

import lzma

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blocks import DEFAULT, as_array, checked, code_array, code_bytes, described, recorder, refusals
from rcode.encoder import plain, strings, text
from rcode.encoder.choice import Settings
from rcode.encoder.narrowing import narrowed
from rcode.encoder.text.sniffing import guess
from rcode.format.catalog import Model

RNG = np.random.default_rng(4)
COUNTS = RNG.poisson(RNG.gamma(0.5, 20, 40), (300, 40))
WALK = 3000 + RNG.integers(-30, 31, 3000).cumsum()
WORDS = np.array(["north", "south-east", "Region 12", "unknown", "west coast", "B4", "n/a"])


def spelled(values, cell="{}", separator=",", newline="\n", name=""):
    return "".join(
        name.format(number) + separator.join(map(cell.format, row)) + newline
        for number, row in enumerate(values.tolist())
    ).encode()


def joined(*columns, separator=",", newline="\n"):
    rows = zip(*columns, strict=True)
    return "".join(separator.join(map(str, row)) + newline for row in rows).encode()


def size(data):
    coded = code_bytes(data)
    assert coded.model == Model.TABLE
    return len(coded.payload)


def array_size(*arrays):
    return sum(len(code_array(narrowed(values)).payload) for values in arrays)


def matrix_market(matrix, order=lambda *indices: indices, spell=str):
    rows, columns = order(*np.nonzero(matrix))
    head = "%%MatrixMarket matrix coordinate integer general\n% 1 2 3\n"
    head += f"{matrix.shape[0]} {matrix.shape[1]} {len(rows)}\n"
    values = map(spell, matrix[rows, columns].tolist())
    return head.encode() + joined(rows + 1, columns + 1, values, separator=" ")


def by_column(rows, columns, step=1):
    order = np.lexsort((step * rows, columns))
    return rows[order], columns[order]


def shortest_exponent(number):
    digits = np.format_float_scientific(number, trim="-", exp_digits=1)
    return str(number) if number < 10 else digits.replace("e+", "E")


def variants(rows=400, samples=9):
    """A VCF's columns: keys in one, and several numbers in each sample's cell."""
    rng = np.random.default_rng(1)
    first, second = rng.poisson(20, (rows, samples)), rng.poisson(2, (rows, samples))
    cells = [
        [f"0/{int(b > 2)}:{a},{b}:{a + b}" for a, b in zip(*pair, strict=True)]
        for pair in zip(first.T, second.T, strict=True)
    ]
    places, is_known = rng.geometric(0.02, rows).cumsum(), rng.random(rows) < 0.5
    info = [
        f"{'DB;' * int(known)}DP={depth};AF={depth / 1000:.3f}"
        for known, depth in zip(is_known, first[:, 0], strict=True)
    ]
    head = b"##fileformat=VCFv4.2\n#CHROM\tPOS\tINFO\n"
    data = head + joined(["chr1"] * rows, places, info, *cells, separator="\t")
    return data, (np.diff(places), is_known, first, second)


PIECES = [
    *["0", "1", "7", "00", "10", "007", "123456789012345678", "9" * 23, ".", ".0", ".50", ",5"],
    *["-", "+", "e", "E", "e+00", "e+01", "E17", "e+18", "e-03", "1.20e+01", "0.0e+00", "-0"],
    *["1.9E1", "5e-1", "2e-00", "-0.0", "0.00001", "1e-300", "0.12345678901234567"],
    *["2024-02-29", "2023-02-29", "1/2/2020", "9/Oct/0001", " 23:59:60", "T7:05", ":00.25"],
    *["NA", "nan", "#", "%", "x", "a=", 'key "', ":", "01010101"],
    *[",", ",", ",,", ";", " ", "   ", "\t", "\n", "\n", "\r\n", "\r", '"', "\0", "\1", "é"],
    *[" " * 130, "." + "0" * 130, "1:" * 400],
]
CELLS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
USUAL_CELLS = [
    *["{}", "{:5}", "{:<5}", "{}.25", "{}.5e-2", "{},5", "{:032b}", "k={};j=2", "0|0:{}"],
    *["2024-01-{:02}", "{}/1/2020 1:00:00.50", "w{}x"],
]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    st.lists(CELLS, min_size=1, max_size=8),
    st.lists(st.sampled_from(USUAL_CELLS), min_size=1, max_size=3),
    st.sampled_from([1, 1, 12, 40]),
    st.sampled_from(",;\t "),
    st.sampled_from([0.02, 0.3, 1]),
    st.booleans(),
)
def test_any_table_is_spelled_exactly(odd, usual, repeats, separator, oddness, for_family):
    """The writer gives up on a plan that spells another text, so this asks for a result."""
    rng = np.random.default_rng(0)
    rows = [
        [
            odd[rng.integers(len(odd))] if rng.random() < oddness else form.format(rng.integers(29))
            for form in usual * repeats
        ]
        for _ in range(30)
    ]
    data = "\n".join(map(separator.join, rows)).encode()
    if data and guess(data, for_family):
        coded = text.encode(as_array(data), recorder()[0] if for_family else DEFAULT)
        assert checked(coded, as_array(data)).model == Model.TABLE


@pytest.mark.parametrize(
    "dialect",
    [
        {},
        {"separator": "\t", "newline": "\r\n"},
        {"separator": "|", "newline": "\r"},
        {"separator": ";", "cell": '"{}"'},
        {"separator": ", ", "newline": ",\n"},
        {"separator": " ", "newline": " \n"},
        {"separator": "", "cell": "{:6d}"},
        {"separator": "", "cell": "{:<6d}"},
        {"separator": " ", "cell": "{:04d}"},
        {"cell": "{:+d}"},
        {"cell": "{:.1f}"},
        {"separator": " ", "cell": "{:.18e}"},
        {"name": "row_{},"},
        {"name": "{},"},
        {"name": "2024-01-{:02d}T00:00Z,"},
    ],
    ids=str,
)
def test_a_dialect_costs_little_more_than_its_numbers(dialect):
    newline = dialect.get("newline", "\n").encode()
    data = b"\xef\xbb\xbfCounts of 2024" + 2 * newline + spelled(COUNTS, **dialect) + b"end"
    assert size(data) < 1.03 * array_size(COUNTS) + 400


@pytest.mark.parametrize("missing", [b"", b"NA", b"<LOD"])
def test_missing_values_keep_the_columns_in_line(missing):
    holed = np.where(RNG.random(COUNTS.shape) < 0.1, -1, COUNTS)
    assert size(spelled(holed).replace(b"-1", missing)) < 1.03 * array_size(holed) + 150


@pytest.mark.parametrize(
    "spell",
    [
        lambda number: number / 100,
        lambda number: f"{number / 100:.4f}",
        lambda number: f"{number / 100:9.2f}",
        lambda number: f"{number / 100}".replace(".", ","),
        lambda number: f"{number / 1e7:g}",
        lambda number: f"{number / 1e7:.5E}",
        shortest_exponent,
    ],
)
def test_decimals_signs_and_exponents_are_part_of_the_number(spell):
    readings = WALK - (WALK.min() if spell is shortest_exponent else int(WALK.mean()))
    data = joined(["a"] * WALK.size, map(spell, readings.tolist()), separator=";")
    assert size(data) < 1.06 * array_size(readings) + 150


@pytest.mark.parametrize(
    ("form", "unit"),
    [
        ("%Y-%m-%d", "D"),
        ("%m/%d/%Y", "D"),
        ("%d.%m.%Y %H:%M", "m"),
        ('"%Y-%m-%dT%H:%M:%S.%fZ"', "us"),
        ("[%d/%b/%Y:%H:%M:%S]", "s"),
    ],
)
def test_times_cost_their_gaps(form, unit):
    gaps = RNG.geometric(0.1, 3000)
    times = np.datetime64("1999-12-31", unit) + gaps.cumsum()
    data = joined([time.strftime(form) for time in times.tolist()], [1] * gaps.size)
    assert size(data) < 1.06 * array_size(gaps) + 150


def test_categories_between_numbers_cost_what_they_do_alone():
    count = 10_000
    columns = [
        np.arange(count) + 10_000,
        RNG.choice(WORDS, count),
        RNG.poisson(40, count),
        RNG.choice(WORDS[:3], count, p=[0.9, 0.07, 0.03]),
        np.char.add("K", RNG.integers(100, 160, count).astype(str)),
    ]
    ranks = (np.unique(column, return_inverse=True)[1] for column in columns)
    assert size(joined(*columns)) < 1.06 * array_size(*ranks)


def test_a_column_that_follows_from_others_costs_next_to_nothing():
    kinds, first, second = RNG.integers(7, size=3000), *RNG.poisson(500, (2, 3000))
    columns = [WORDS[kinds], first, ["x"] * 3000, second]
    implied = np.char.upper(WORDS[kinds // 2]), first + second
    assert size(joined(*columns, *implied)) < size(joined(*columns)) + 200


def test_rows_that_come_back_much_later_cost_little():
    rows = joined(RNG.choice(WORDS, 6000), *RNG.integers(300, size=(2, 6000))).splitlines()
    melted = b"".join(b"%b,%c\n" % (row, name) for name in b"abcdefgh" for row in rows)
    assert size(melted) < 1.15 * size(b"\n".join(rows))


@pytest.mark.parametrize("rows", [400, 8000])  # in the longer one, some streams become arrays
def test_fields_inside_cells_are_columns(rows):
    data, arrays = variants(rows)
    assert size(data) < 1.12 * array_size(*arrays) + 400


def test_quoted_text_keeps_its_columns_and_beats_xz():
    vocabulary = ["".join(RNG.choice(list("etaoinshr"), n)) for n in RNG.integers(2, 9, 300)]
    vocabulary[:3] = "a,", 'b""', "c\n"
    remarks = [f'"{" ".join(RNG.choice(vocabulary, n))}"' for n in RNG.integers(1, 12, WALK.size)]
    data = joined(remarks, WALK)
    assert size(data) < len(lzma.compress(data))
    assert size(data) < size(joined(remarks, 0 * WALK)) + 1.1 * array_size(WALK)


@pytest.mark.parametrize("line", [8, 80, 8000])
def test_a_string_of_bits_is_coded_as_bits(line):
    bits = RNG.random(8000) < 0.1
    data = spelled(bits.reshape(-1, line).astype(int), separator="")
    assert size(data) < 1.1 * array_size(bits) + 100


def test_a_matrix_of_few_words_is_a_matrix():
    calls = np.minimum(COUNTS // 8, 2)
    assert size(spelled(np.array(["AA", "AB", "BB"])[calls])) < 1.06 * array_size(calls) + 150


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"order": by_column},
        {"order": lambda *indices: by_column(*indices, step=-1)},
        {"spell": shortest_exponent},
    ],
)
def test_sorted_entries_cost_what_their_matrix_does(options):
    matrix = np.where(COUNTS > 8, COUNTS, 0)
    data = matrix_market(matrix, **options)
    assert "entries" in described(code_bytes(data))
    assert size(data) < 1.1 * array_size(matrix) + 200


def test_shuffled_entries_are_restored():
    data = matrix_market(COUNTS // 8, lambda *indices: RNG.permutation(np.stack(indices), axis=1))
    assert "entries" not in described(code_bytes(data))


def test_intervals_that_abut_cost_one_end_each():
    ends = RNG.geometric(0.02, 3000).cumsum()
    assert size(joined(["chr1"] * 2999, ends[:-1], ends[1:])) < 1.15 * array_size(np.diff(ends))


def test_wrapped_lines_are_joined_into_their_rows():
    data = b"P2\n40 300\n255\n" + spelled(COUNTS.reshape(-1, 15), separator=" ")
    assert "×40:" in described(code_bytes(data))


def test_a_table_in_utf16_costs_what_it_does_in_ascii():
    data = joined(RNG.choice(WORDS, WALK.size), WALK, separator="\t", newline="\r\n")
    for encoding in ("utf-16", "utf-16-be"):
        assert len(code_bytes(data.decode().encode(encoding)).payload) < size(data) + 100


def test_normalised_counts_cost_their_ranks_and_each_rows_values():
    counts = RNG.poisson(RNG.gamma(0.5, 1, 400), (60, 400))
    shares = counts / (counts.sum(axis=1, keepdims=True) + RNG.random((60, 1)))
    distinct = sum(np.unique(row).size for row in counts)
    assert size(spelled(shares)) < 1.5 * array_size(counts) + 8 * distinct


def test_prose_is_no_table():
    assert not guess(
        b"It was late, and dark.\nNobody came\nin; nor, then, out, either.\n" * 99, False
    )


def test_a_named_family_gets_the_counts_and_not_the_labels():
    named, seen = recorder()
    code_bytes(b"day,a\n" + spelled(COUNTS, name="{},"), named)
    code_bytes(matrix_market(COUNTS), named)
    assert len(seen) == 2
    assert all(np.array_equal(values, COUNTS) for values in seen)


def test_max_is_no_larger_than_the_default():
    data = spelled(COUNTS[:60], name="cell-{},")
    assert len(code_bytes(data, Settings("max")).payload) <= size(data)


def test_strings_of_any_alphabet_are_restored():
    for alphabet in (2, 16, 17, 255, 256):
        data = np.r_[:alphabet, np.minimum(RNG.geometric(0.1, 4000), alphabet) - 1].astype("u1")
        coded = checked(strings.encode(data, 0, "default"), data)
        assert len(coded.payload) <= plain.zstd_size(data)


@pytest.mark.parametrize(
    "data",
    [
        spelled(COUNTS[:40, :40], cell="{:7.1f}", name='"{}",').replace(b"    3.0", b"NA"),
        matrix_market(COUNTS[:20] // 8, by_column),
        variants(30)[0],
    ],
    ids=["matrix", "entries", "columns"],
)
def test_damage_raises_nothing_but_format_errors(data):
    assert refusals(text.encode(as_array(data), DEFAULT), as_array(data)) > 50
