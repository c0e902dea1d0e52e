"""The report reads from each format what the format's own library wrote."""

import h5py
import numpy as np
import pytest
from astropy.io import fits
from scipy import sparse

import delivered
from blocks import saved
from delivered import frames, gzipped, hdf5, tar, tiff, zipped
from rcode.analysis.readers import contents
from rcode.analysis.readers.reading import read_numbers

FILES = delivered.files()
IMAGE = frames(30, 40)


@pytest.fixture
def read(tmp_path_factory):
    def read(data, column=None):
        (path := tmp_path_factory.mktemp("input") / "file").write_bytes(data)
        return read_numbers(path, column)

    return read


@pytest.mark.parametrize("step", [2**24, 2**11], ids=["whole", "in steps"])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_its_array(read, name, step, monkeypatch):
    monkeypatch.setattr(contents, "_STEP_BYTES", step)
    data, array = FILES[name]
    column = "Energy" if name == "fits-table" else None
    expected = array.toarray() if sparse.issparse(array) else array["energy"] if column else array
    assert np.array_equal(read(data, column).values, expected)


def test_the_largest_array_is_taken_unless_another_is_named(read):
    data = hdf5({"entry/axis": np.arange(30), "entry/data": IMAGE, "names": [b"x" * 99] * 99})
    assert read(data).description == (
        "data: 30×40 values of uint16, 'entry/data' in HDF5;"
        " the largest of 3, among which --column picks"
    )
    for name in ("entry/axis", "/entry/axis", "AXIS"):
        assert read(data, name).values.tolist() == list(range(30))
    assert np.array_equal(read(data, 2).values, IMAGE[:, 1])
    with pytest.raises(ValueError, match="give one of 'entry/data', 'entry/axis'"):
        read(data, "date")


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_a_square_sparse_group_is_not_transposed(read, layout):
    matrix = delivered.cells(50, 50).asformat(layout)
    assert np.array_equal(read(hdf5({"X": matrix})).values, matrix.toarray())


def test_a_10x_matrix_is_by_columns(read):
    matrix = delivered.cells(50, 50).tocsc()
    parts = {
        f"matrix/{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")
    }
    assert np.array_equal(read(hdf5(parts)).values, matrix.toarray())


def test_unwritten_chunks_have_their_fill_value(read):
    def write(target):
        with h5py.File(target, "w") as file:
            file.create_dataset("x", (4, 4), ">i2", chunks=(2, 3), fillvalue=-7)[0, 0] = 5

    assert read(saved(write)).values.ravel().tolist() == [5] + [-7] * 15


def test_unsigned_fits_values_are_unsigned_and_scaled_ones_say_so(read):
    assert np.array_equal(read(saved(fits.PrimaryHDU(IMAGE * 300).writeto)).values, IMAGE * 300)
    table = fits.BinTableHDU(np.rec.fromarrays([IMAGE[0]], names="count"))
    assert np.array_equal(read(saved(table.writeto), "count").values, IMAGE[0])
    scaled = fits.PrimaryHDU(IMAGE / 2)
    scaled.scale("int16", bscale=0.5, bzero=0)
    values, description = read(saved(scaled.writeto))
    assert np.array_equal(values, IMAGE)
    assert "as stored, before the factor 0.5" in description


def test_a_recording_of_unknown_length_is_read_to_its_end(read):
    data, sound = FILES["wav"]
    assert np.array_equal(read(data[:40] + b"\xff" * 4 + data[44:]).values, sound)


def test_tables_are_read_through_their_packing(read):
    members = {"notes.txt": b"A title\n1\n2\n", "counts.csv": saved(np.savetxt, IMAGE, "%d", ",")}
    for data in zipped(members), gzipped(tar(members)):
        assert np.array_equal(read(data).values, IMAGE)
        assert read(data, "notes.txt").values.tolist() == [1, 2]


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (FILES["nifti"][0][:-1], "has only"),
        (FILES["gzip"][0][:-9], "cut short"),
        (FILES["tiff-lzw"][0][:9999], "cut short"),
        (FILES["tiff-one-page"][0][:-9], "has only"),
        (flipped(FILES["gzip"][0], -6), "damaged"),
        (flipped(FILES["tiff-colour"][0], -2), "damaged"),
        (flipped(saved(np.savez, IMAGE), 999), "damaged"),
        (tar({"a.csv": b"1\n" * 999})[:1500], "cut short"),
        (FILES["hdf5-chunks"][0][:9999], "HDF5 file cannot be read"),
        (hdf5({}), "holds no arrays"),
        (hdf5({"x": IMAGE, "y": [1]}, compression="lzf"), "the filter lzf"),
        (hdf5({"x": ["a", "b"]}), "strings"),
        (tiff(IMAGE, compression="zstd"), "ZSTD compression"),
        (zipped({"[Content_Types].xml": b"<Types/>"}), "spreadsheet"),
        (FILES["fits-table"][0], "'time', 'energy'"),
    ],
    ids=lambda argument: argument if isinstance(argument, str) else "",
)
def test_what_cannot_be_read_is_named(read, data, words):
    with pytest.raises(ValueError, match=words):
        read(data)


def test_fits_extensions_of_one_name_are_numbered_and_files_are_stacked(read):
    units = [fits.PrimaryHDU(IMAGE[:2]), *(fits.ImageHDU(IMAGE + at, name="SCI") for at in (0, 1))]
    data = saved(fits.HDUList(units).writeto)
    for name, expected in {"primary": IMAGE[:2], "SCI": IMAGE, "SCI2": IMAGE + 1}.items():
        assert np.array_equal(read(data, name).values, expected)
    archive = tar({f"{at}.fits": delivered.fits(IMAGE + at) for at in (1, 0)})
    assert np.array_equal(read(archive).values, [IMAGE, IMAGE + 1])
