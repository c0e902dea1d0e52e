import json

import anndata
import h5py
import numcodecs
import numpy as np
import pytest
import xarray
import zarr
from click.testing import CliRunner

import rcode
from annotated import annotated_cells, assert_same_cells
from rcode.hdf5 import FILTER_ID
from rcode_cli import main
from rcode_corpora import generators

PHOTONS = generators.photons(10_000).astype(">u2")
WORDS = np.array(["", "π", "a longer one"] * 200, h5py.string_dtype())

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")


def run(*arguments):
    return CliRunner().invoke(main.rcode, ["repack", *map(str, arguments)], catch_exceptions=False)


def contents(path):
    return {file: file.read_bytes() for file in [path, *path.rglob("*")] if file.is_file()}


def there_and_back(source):
    """The input as rcode, and that as gzip."""
    before, packed, back = contents(source), source.with_stem("packed"), source.with_stem("back")
    for arguments in (source, packed), (packed, back, "--to", "gzip"):
        result = run(*arguments)
        assert result.exit_code == 0, result.output
    assert contents(source) == before
    return packed, back


def refusal(source, *options):
    before = sorted(source.parent.iterdir())
    result = run(source, source.with_stem("out"), *options)
    assert result.exit_code == 1
    assert sorted(source.parent.iterdir()) == before
    return result.output


def filters_of(dataset):
    properties = dataset.id.get_create_plist()
    return [properties.get_filter(index)[0] for index in range(properties.get_nfilters())]


def write_everything(path):
    with h5py.File(path, "w", userblock_size=512, track_order=True) as file:
        group = file.create_group("z π", track_order=True)
        group.attrs.update(b=np.float16(2), a="π", large=np.arange(20_000), none=h5py.Empty("f4"))
        group.attrs["fixed"] = np.bytes_("abc")
        group["loop"] = file
        frames = group.create_dataset(
            "frames", data=PHOTONS, chunks=(64, 48), maxshape=(None, 100), compression="lzf",
            shuffle=True, fletcher32=True, fillvalue=9,
        )  # fmt: skip
        file["same"], file["soft"] = frames, h5py.SoftLink("/z π/frames")
        file["dangling"], file["outside"] = h5py.SoftLink("/no"), h5py.ExternalLink("no.h5", "/x")
        file["contiguous"], file["scalar"], file["empty"] = PHOTONS, 7, np.zeros((0, 3))
        file["null"], file["words"] = h5py.Empty("i4"), WORDS
        file.create_dataset("unwritten", (99, 99), "f4", fillvalue=np.nan)
        file.create_dataset("vast", (10**7, 10**7), "u1", chunks=(9, 9), fillvalue=3)[-1, 20] = 1
        file["type"] = np.dtype([("at", "<i8"), ("xy", "f4", (2,)), ("name", h5py.string_dtype())])
        file["type"].attrs["unit"] = "s"
        group.create_dataset("events", (2,), file["type"])[1] = (5, (1, 2), "five")
        file.create_dataset("ragged", (2,), h5py.vlen_dtype("i2"))[1] = [1, 2, 3]
        file["state"] = np.array([0, 1] * 3000, h5py.enum_dtype({"off": 0, "on": 1}))
        file.create_dataset("refs", (3,), h5py.ref_dtype)[:2] = [group.ref, file["words"].ref]
        frames.attrs["region"] = file["contiguous"].regionref[2:4, 5:9]
        file["rows"] = np.arange(100)
        file["rows"].make_scale("rows")
        frames.dims[0].attach_scale(file["rows"])
        frames.dims[1].label = "column"
        layout = h5py.VirtualLayout((100, 100), PHOTONS.dtype)
        layout[:] = h5py.VirtualSource(file["contiguous"])
        file.create_virtual_dataset("virtual", layout)
        file["/"].id.set_comment(b"scalar", b"a comment")
        names = list(file)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3")
    return names


def test_an_hdf5_file_keeps_everything(tmp_path):
    names = write_everything(source := tmp_path / "in.h5")
    for path, filters in zip(there_and_back(source), ([FILTER_ID], [2, 1]), strict=True):
        assert path.read_bytes().startswith(b"MATLAB 7.3")
        with h5py.File(path) as file:
            group, frames = file["z π"], file["z π/frames"]
            assert list(file) == names
            assert list(group.attrs) == ["b", "a", "large", "none", "fixed"]
            assert (group.attrs["a"], group.attrs["fixed"]) == ("π", b"abc")
            assert (group.attrs["b"].dtype, group.attrs["large"][-1]) == ("f2", 19_999)
            assert (group.attrs["none"], file["null"][()]) == (h5py.Empty("f4"), h5py.Empty("i4"))
            assert (filters_of(frames), filters_of(file["contiguous"])) == ([*filters, 3], filters)
            assert (frames.chunks, frames.maxshape, frames.fillvalue) == ((64, 48), (None, 100), 9)
            for name in "soft", "contiguous", "virtual":
                np.testing.assert_array_equal(file[name][...], PHOTONS, strict=True)
            assert (file["same"], group["loop"], file["virtual"].is_virtual) == (frames, file, True)
            assert file.get("dangling", getlink=True).path == "/no"
            assert file.get("outside", getlink=True).filename == "no.h5"
            assert (file["scalar"][()], file["empty"].shape) == (7, (0, 3))
            assert file["words"].asstr()[...].tolist() == WORDS.tolist()
            assert np.isnan(file["unwritten"][5, 5])
            assert (file["vast"][-1, 19:21].tolist(), file["vast"].id.get_num_chunks()) == (
                [3, 1],
                1,
            )
            assert (group["events"][1]["name"], group["events"][1]["xy"][1]) == (b"five", 2)
            assert h5py.Datatype(group["events"].id.get_type()).attrs["unit"] == "s"
            assert [row.tolist() for row in file["ragged"]] == [[], [1, 2, 3]]
            assert h5py.check_enum_dtype(file["state"].dtype) == {"off": 0, "on": 1}
            first, second, null = file["refs"]
            assert (file[first], file[second], bool(null)) == (group, file["words"], False)
            region = frames.attrs["region"]
            np.testing.assert_array_equal(file[region][region], PHOTONS[2:4, 5:9])
            assert (frames.dims[0]["rows"], frames.dims[1].label) == (file["rows"], "column")
            assert h5py.h5ds.is_attached(frames.id, file["rows"].id, 0)
            assert file["/"].id.get_comment(b"scalar") == b"a comment"


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("maxshape", [None, (None, 50), (50, None), (None, None)], ids=str)
def test_every_written_chunk_is_found_in_each_kind_of_index(tmp_path, libver, maxshape):
    expected = np.zeros((50, 50), "i2")
    with h5py.File(source := tmp_path / "in.h5", "w", libver=libver) as file:
        dataset = file.create_dataset("x", (50, 50), "i2", maxshape=maxshape, chunks=(7, 9))
        for place in (30, 45), (0, 10), (49, 0):
            dataset[place] = expected[place] = 1
    for path in there_and_back(source):
        with h5py.File(path) as file:
            np.testing.assert_array_equal(file["x"], expected)
            assert file["x"].id.get_num_chunks() == 3


def test_what_hdf5_cannot_keep_is_named(tmp_path):
    source = tmp_path / "in.h5"
    with h5py.File(source, "w") as file:
        file.create_dataset("raw", data=PHOTONS, external=tmp_path / "raw.bin")
    assert "cannot keep /raw: its values lie in raw files" in refusal(source)
    with h5py.File(source, "w") as file:
        file.create_dataset("x", (9,), "u1", compression=40_000, allow_unknown_filter=True)
    assert "cannot keep /x: its filter 40000" in refusal(source)
    with h5py.File(source, "w") as file:
        file.attrs["lost"] = file.create_group("gone").ref
        del file["gone"]
    assert "no longer in the file" in refusal(source)
    source.write_text("1,2,3")
    assert "neither an HDF5 file" in refusal(source)


def test_a_virtual_dataset_that_would_lose_its_sources_is_refused(tmp_path):
    (tmp_path / "here").mkdir()
    with h5py.File(tmp_path / "here" / "part.h5", "w") as file:
        file["x"] = [1, 2]
    with h5py.File(source := tmp_path / "here" / "in.h5", "w") as file:
        layout = h5py.VirtualLayout((2,), int)
        layout[:] = h5py.VirtualSource("part.h5", "x", (2,))
        file.create_virtual_dataset("all", layout)
    assert "cannot keep /all: this virtual" in run(source, tmp_path / "out.h5").output
    assert run(source, source.with_stem("out")).exit_code == 0


@pytest.mark.parametrize("name", ["in.h5", "in.zarr"])
def test_values_that_differ_leave_no_output(tmp_path, monkeypatch, name):
    source = tmp_path / name
    if name == "in.h5":
        with h5py.File(source, "w") as file:
            file["x"] = PHOTONS
    else:
        zarr.create_array(source, data=PHOTONS)
    compress = rcode.compress
    monkeypatch.setattr(rcode, "compress", lambda data, **_: compress(np.ones_like(data)))
    assert "would read differently" in refusal(source)


def test_nothing_is_overwritten_unasked(tmp_path):
    h5py.File(source := tmp_path / "in.h5", "w").close()
    (tmp_path / "out.h5").write_text("precious")
    assert "-f replaces it" in refusal(source)
    assert "is the input" in run(source, source, "-f").output
    assert run(source, tmp_path / "out.h5", "-f").exit_code == 0
    zarr.create_group(store := tmp_path / "in.zarr")
    assert "inside it" in run(store, store / "out").output
    (tmp_path / "out.zarr").mkdir()
    assert "it exists" in refusal(store, "-f")
    (store / "link").symlink_to(tmp_path)
    assert "link to a folder" in run(store, tmp_path / "other.zarr").output


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_zarr_store_keeps_everything(tmp_path, zarr_format):
    root = zarr.create_group(source := tmp_path / "in.zarr", zarr_format=zarr_format)
    group = root.create_group("0", attributes={"compressor": "π", "metadata": [1]})
    if zarr_format == 2:
        special = {"filters": [numcodecs.Delta(">u2")], "order": "F", "fill_value": None}
    else:
        special = {"shards": (64, 96), "dimension_names": ("y", "x")}
    group.create_array("frames", data=PHOTONS, chunks=(32, 48), attributes={"a": 1}, **special)
    root.create_array("words", shape=(600,), dtype=str, chunks=(250,))[:] = WORDS
    root.create_array("scalar", data=np.array(7.5))
    root.create_array("vast", shape=(10**7,) * 2, chunks=(9, 9), dtype="u1", fill_value=3)[
        -1, 20
    ] = 1
    (source / "0" / "notes.xml").write_text("<a/>")
    zarr.consolidate_metadata(source)
    for path, codec in zip(there_and_back(source), ("rcode", "gzip"), strict=True):
        for is_consolidated in True, False:
            root = zarr.open_group(path, mode="r", use_consolidated=is_consolidated)
            np.testing.assert_array_equal(root["0/frames"], PHOTONS)
            assert root["words"][:].tolist() == WORDS.tolist()
            assert (root["scalar"][()], root["vast"][-1, 19:21].tolist()) == (7.5, [3, 1])
            assert dict(root["0"].attrs) == dict(group.attrs)
            for name in "0/frames", "words", "scalar", "vast":
                old, new = (zarr.open(place)[name].metadata.to_dict() for place in (source, path))
                assert f'"{codec}"' in json.dumps(root[name].metadata.to_dict(), default=str)
                changed = {key for key in old if old[key] != new[key]}
                assert changed <= {"codecs", "compressor", "filters"}
        assert (path / "0" / "notes.xml").read_text() == "<a/>"
        assert len(contents(path)) == len(contents(source))


def test_anndata_and_netcdf_files_still_open(tmp_path):
    cells = annotated_cells()
    cells.write_h5ad(tmp_path / "in.h5ad", compression="gzip")
    cells.write_zarr(tmp_path / "in.zarr")
    dataset = xarray.Dataset({"x": (("y", "z"), PHOTONS / 2)}, {"y": np.arange(100)}, {"a": "π"})
    dataset.to_netcdf(tmp_path / "in.nc", engine="h5netcdf")
    for path in there_and_back(tmp_path / "in.h5ad"):
        assert_same_cells(anndata.read_h5ad(path), cells)
    for path in there_and_back(tmp_path / "in.zarr"):
        assert_same_cells(anndata.read_zarr(path), cells)
    for path in there_and_back(tmp_path / "in.nc"):
        assert xarray.load_dataset(path, engine="h5netcdf").identical(dataset)
