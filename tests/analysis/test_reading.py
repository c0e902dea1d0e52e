import contextlib
import gzip
import lzma

import numpy as np
import pytest
from scipy import sparse

from blocks import saved
from rcode.analysis.readers import tables
from rcode.analysis.readers.reading import read_numbers
from rcode.encoder.files.raw import RawLayout

CLEAN = "site,Day,night\nNorth Gate,5,1200\nB2,0,17\nEast,22,0\nWest,4,9\n"
TABLE = [[5, 1200], [0, 17], [22, 0], [4, 9]]
ARRAY = np.array(TABLE, np.uint16)
BITS = ARRAY.reshape(2, 4)[:, :3] > 4


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "file"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_numbers(path, **options)

    return read


SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs and CRLF": CLEAN.replace(",", "\t").replace("\n", "\r\n"),
    "bars": CLEAN.replace(",", " | "),
    "byte-order mark": "\ufeff" + CLEAN.rstrip(),
    "latin-1": CLEAN.replace("East", "Süd").encode("latin1"),
    "title": "Visits in 2024\n\n" + CLEAN,
    "padded title and trailer": "Visits,,\n,,\n" + CLEAN + ",,\nSource: gate log,,\n",
    "long preamble": "Made by version 2\n" + "Some notes\n" * 12 + CLEAN,
    "a comma after every row": CLEAN.replace("\n", ",\n").replace("night,", "night"),
    "a row of means": CLEAN + "Mean,7.75,306.5\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "comments": "# made 2024-01-02\n" + CLEAN.replace("East", "# lunch\nEast"),
    "units": CLEAN.replace("night\n", "night\n,n,n\n"),
    "totals": CLEAN + "Total,31,1226\n",
    "repeated header": CLEAN.replace("East", "site,Day,night\nEast"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "quotes": CLEAN.replace("B2", '"B,\n""2"""').replace("17", '"17"'),
    "spellings": CLEAN.replace("5", "+5").replace("17", "017").replace("1200", "1.2e3"),
    "decimal commas": CLEAN.replace(",", ";").replace("17", "17,0").replace("1200", "1.200"),
    "fixed width": "site        Day night\nNorth Gate    5  1200\nB2            0    17\n"
    "East         22     0\nWest          4     9\n",
    "R": '"Day" "night"\n"1" 5 1200\n"2" 0 17\n"3" 22 0\n"7" 4 9\n',
    "pandas": ",0,1\n0,5,1200\n1,0,17\n2,22,0\n3,4,9\n",
    "savetxt": saved(lambda file: np.savetxt(file, ARRAY, header="Day night")),
    "npy": saved(np.save, np.asfortranarray(ARRAY.astype(">u2"))),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "npz": saved(np.savez_compressed, ARRAY),
    "pgm": b"P5 2 4 1200\n" + ARRAY.astype(">u2").tobytes(),
    "plain pgm": "P2\n# made by hand\n2 4\n1200\n5 1200 0\n17 22 0 4 9\n",
    "coordinates": "%%MatrixMarket matrix coordinate integer general\n% note\n4 2 7\n"
    "1 1 5\n3 1 22\n4 1 4\n1 2 1200\n2 2 17\n4 2 4\n4 2 5\n",
    "dense market": "%%MatrixMarket matrix array real general\n4 2\n5\n0\n22\n4\n1200\n17\n0\n9\n",
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_every_way_to_save_a_table_reads_the_same(read, name):
    values = read(SAME_TABLE[name]).values
    assert values.tolist() == TABLE
    assert values.dtype.name == "uint16"


@pytest.mark.parametrize("start", ["%", "%%% ", "", "# ", " % ", "\ufeff%", "Counts\n%"])
@pytest.mark.parametrize("name", ["MatrixMarket", "MATRIX MARKET"])
@pytest.mark.parametrize("layout", ["coordinates", "dense market"])
def test_a_retyped_banner_is_still_a_banner(read, start, name, layout):
    assert read(SAME_TABLE[layout].replace("%%MatrixMarket", start + name)).values.tolist() == TABLE


def test_a_matrix_that_lost_its_banner_is_not_taken_for_a_table(read):
    with pytest.raises(ValueError, match="without its first line"):
        read(SAME_TABLE["coordinates"].partition("\n")[2])
    assert read("# Matrix Market prices\n4 2 2\n9 1 5\n3 1 22\n").values.shape == (3, 3)


def test_the_description_tells_data_from_labels(read):
    assert read("Visits\n" + CLEAN).description == (
        "data: 4×2 values in lines 3–6, columns 2 ('Day'), 3 ('night'); "
        "labels: column 1 ('site'); header: line 2; 1 other line skipped"
    )


@pytest.mark.parametrize("column", ["Day", "DAY", "2", 2])
@pytest.mark.parametrize("name", ["clean", "title", "units", "R"])
def test_a_column_is_picked_by_name_or_number(read, name, column):
    assert read(SAME_TABLE[name], column=column).values.tolist() == [5, 0, 22, 4]


@pytest.mark.parametrize(
    ("content", "column", "expected"),
    [
        ("1.5\n-2e-1\n3", None, [1.5, -0.2, 3]),
        ("1,5;2\n3;4,25", None, [[1.5, 2], [3, 4.25]]),
        ("\t10\nend\t\n", None, [10]),
        ("4 0 7", None, [4, 0, 7]),
        ("n\n18446744073709551615\n1", None, [2**64 - 1, 1]),
        ("hit\nTRUE\nFALSE", None, [1, 0]),
        (
            "t,n\n2024-01-01 00:00,3\n2024-01-01 00:30,NA\n2024-01-01 01:00,\n2024-01-01 01:30,8",
            None,
            [3, 8],
        ),
        ("week,n\n1,9\n2,0\n3,4\n4,4\n5,1\n", None, [9, 0, 4, 4, 1]),
        ("week,n\n1,9\n2,0\n3,4\n4,4\n5,1\n", "week", [1, 2, 3, 4, 5]),
        ("land,2020,2021,2022,2023,2024\nA,1,0,3,4,2\nB,7,5,1,0,0", "2021", [0, 5]),
        ("$DATA:\n0 99\n" + "  7\r\n" * 100 + "$ROI:\n1\n3 4\n", None, [7] * 100),
        ("bits\n00101101\n11110000\n", None, [[0, 0, 1, 0, 1, 1, 0, 1], [1, 1, 1, 1, 0, 0, 0, 0]]),
        ("P1 3 2\n110 1\n0 0", None, BITS.tolist()),
        (b"P4 3 2\n\xc0\x80", None, BITS.tolist()),
        (
            "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n1 1\n2 1",
            None,
            [[1, 1], [1, 0]],
        ),
        (saved(np.save, ARRAY), 2, [1200, 17, 0, 9]),
        (saved(np.savez, a=[1], b=[2, 3]), "B", [2, 3]),
        (saved(np.save, np.array([(1, 2.5)], "i2,f4")), "f1", [2.5]),
    ],
    ids=lambda argument: repr(argument)[:20],
)
def test_other_files(read, content, column, expected):
    assert read(content, column=column).values.tolist() == expected


@pytest.mark.parametrize(
    ("content", "column", "cause"),
    [
        ("", None, "empty"),
        ("only,words\nin,here", None, "no column holds"),
        (CLEAN.replace("22", "2x"), None, "line 4, column 2: '2x'"),
        (CLEAN.replace("1200", "#DIV/0!"), None, "line 2, column 3"),
        (CLEAN.replace(",9", ",nine"), None, "line 5, column 3"),
        ("t,n\nMay,about 3\nJune,4\nJuly,5\n", None, "line 2, column 2"),
        ("x3,4,0\n0,9,1\n12,1,1\n", None, "line 1, column 1"),
        (CLEAN.replace("0,17", "0,17,3"), None, "line 3 has 4 cells"),
        (CLEAN.replace("4,9", "4"), None, "line 5 has 2 cells"),
        (CLEAN.replace("1200", '"1,200"'), None, "thousands"),
        (CLEAN.replace(",", ";").replace("1200", "1.200"), None, "thousands"),
        ("length\n1,5\n2,25\n", None, "decimal comma"),
        (CLEAN, "dusk", "'site', 'Day', 'night'"),
        (CLEAN, 0, "from 1 to 3"),
        (CLEAN, "site", "'North Gate' is not a number"),
        (CLEAN.replace("night", "Day"), "day", "all named"),
        ("00101101\n0010x101\n00101101\n00101101\n", None, "line 2"),
        (CLEAN.encode("utf-16"), None, "UTF-16"),
        (lzma.compress(CLEAN.encode()), None, "decompress"),
        (SAME_TABLE["pgm"][:-1], None, "would end at"),
        (SAME_TABLE["plain pgm"][:-2], None, "should have 8"),
        (SAME_TABLE["coordinates"].replace("3 1 22", "5 1 22"), None, "entry 2"),
        (SAME_TABLE["coordinates"].replace("3 1 22\n", ""), None, "should have 7"),
        (SAME_TABLE["coordinates"].replace("4 2 7", "4000000 2000000 7"), None, "when dense"),
        (saved(np.savez, a=[1], b=[2]), None, "'a', 'b'"),
        (saved(np.save, np.array([{}])), None, "objects"),
        (saved(np.save, np.array(["a"])), None, "not numbers"),
    ],
    ids=lambda argument: repr(argument)[:20],
)
def test_doubt_is_an_error_that_names_the_cause(read, content, column, cause):
    with pytest.raises(ValueError, match=cause):
        read(content, column=column)


def test_fast_and_slow_chunks_join_up(read, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_CELLS", 3)
    assert read(SAME_TABLE["spellings"]).values.tolist() == TABLE
    assert read(SAME_TABLE["comments"]).values.tolist() == TABLE


@pytest.mark.parametrize(
    ("content", "raw", "expected"),
    [
        (ARRAY.astype(">u2").tobytes(), RawLayout(np.dtype(">u2"), (-1, 2)), ARRAY),
        (b"\xc0\x80", RawLayout(shape=(-1, 3), bits=True), BITS),
        (b"\xd0", RawLayout(shape=(2, 3), bits=True), BITS),
        (b"\xd0", RawLayout(bits=True), [1, 1, 0, 1, 0, 0, 0, 0]),
    ],
)
def test_raw_files(read, content, raw, expected):
    assert np.array_equal(read(content, raw=raw).values, expected)


@pytest.mark.parametrize(
    "raw", [RawLayout(np.dtype("u4")), RawLayout(shape=(2, 2)), RawLayout(None, (9, 8), True)]
)
def test_a_raw_layout_must_fill_the_file(read, raw):
    with pytest.raises(ValueError, match="the file"):
        read(bytes(6), raw=raw)


def test_a_dump_is_guessed_and_says_so(read):
    counts = np.random.default_rng(0).poisson(300, 5000).astype("<u4")
    values, description = read(counts.tobytes())
    assert np.array_equal(values, counts)
    assert "a guess (<u4" in description


@pytest.mark.parametrize("name", SAME_TABLE)
def test_damage_raises_nothing_but_value_errors(read, name):
    rng = np.random.default_rng(0)
    original = SAME_TABLE[name]
    for _ in range(40):
        content = bytearray(original.encode() if isinstance(original, str) else original)
        place = rng.integers(len(content))
        content[place : place + rng.choice([1, 1, 9, 99])] = (
            rng.choice(list(b'\n,; "#.-09x\0\xff'), 1).astype("u1").tobytes()
        )
        with contextlib.suppress(ValueError):
            assert read(content).values.size


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_a_scipy_matrix_is_read_with_its_zeros(tmp_path, layout):
    matrix = np.array([[0, 0, 0], [3, 0, 1], [0, 0, 0], [0, 9, 0]], np.float32)
    sparse.save_npz(tmp_path / "m.npz", sparse.csr_array(matrix).asformat(layout))
    assert read_numbers(tmp_path / "m.npz").values.tolist() == matrix.tolist()
    assert read_numbers(tmp_path / "m.npz", "3").values.tolist() == [0, 1, 0, 0]
    assert sorted(read_numbers(tmp_path / "m.npz", "data").values) == [1, 3, 9]


@pytest.mark.parametrize(
    ("text", "column", "values"),
    [
        ("a,b,c\n1,2,3,\n4,0,6,\n", "b", [2, 0]),
        ("gene_id,n\n7157,5\n672,0\n", None, [5, 0]),
        ("[1, 2, 3, 0, 5]\n", None, [1, 2, 3, 0, 5]),
        ("[[1, 2],\n [3, 0]]", 2, [2, 0]),
        ("011\n100\n", None, [[0, 1, 1], [1, 0, 0]]),
        ("00\n01\n01\n03\n", None, [0, 1, 1, 3]),
        ("11\n100\n0\n", None, [11, 100, 0]),
    ],
)
def test_forms_that_could_pass_for_others(read, text, column, values):
    assert read(text, column=column).values.tolist() == values


def test_what_cannot_be_read_exactly_is_named(read):
    assert "rounded" in read(f"{2**53 + 1}\nNA\n5\n").description
    for text in ("[1 2 3]", "[[1], [2, 3]]"):
        with pytest.raises(ValueError, match="brackets"):
            read(text)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_pages_and_chunks_change_nothing(tmp_path, monkeypatch, ending):
    rows = [f'"note {row}{ending * (row % 3)}é",{row % 5},{row * row - 9}' for row in range(300)]
    rows[200:200] = ["", ",,"]
    (path := tmp_path / "paged.csv").write_bytes(ending.join(["\ufeffname,a,b", *rows]).encode())
    whole = read_numbers(path)
    monkeypatch.setattr("rcode.analysis.readers.pages.PAGE_BYTES", 7)
    monkeypatch.setattr("rcode.analysis.readers.tables.CHUNK_CELLS", 9)
    values, description = read_numbers(path)
    assert values.tolist() == [[row % 5, row * row - 9] for row in range(300)]
    assert (values.dtype, description) == (whole.values.dtype, whole.description)
