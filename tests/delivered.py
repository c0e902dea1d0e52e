"""Small files of each format, written by the format's own library, with the arrays in them."""

import io
import struct
import tempfile
import wave
import zipfile
import zlib
from functools import cache
from pathlib import Path

import h5py
import imagecodecs
import mrcfile
import numpy as np
import pydicom
from PIL import Image
from scipy import sparse
from scipy.io import wavfile

from rcode_corpora.writers import fits, gzipped, hdf5, nifti, saved, tar, tiff


class Trickle:
    """A pipe that gives less than it is asked for."""

    def __init__(self, data):
        self._data = io.BytesIO(data)

    def read(self, size):
        return self._data.read(min(size, 777))


def frames(*shape, dtype="u2", seed=0):
    """Counts under a smooth light."""
    light = 60 + 50 * np.sin(np.indices(shape).sum(axis=0) / 9)
    return np.random.default_rng(seed).poisson(light).astype(dtype)


def cells(rows=60, columns=400, seed=0):
    chance = np.random.default_rng(seed)
    return sparse.csr_array(
        chance.poisson(chance.gamma(0.2, 1, columns), (rows, columns)).astype("f4")
    )


def through_path(write, suffix=""):
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "file" + suffix))
        return path.read_bytes()


def by_pillow(array, kind, **options):
    return saved(Image.fromarray(array).save, kind, **options)


def netcdf_order(array):
    """netCDF-4 sums a chunk before it shuffles and deflates it."""

    def write(target):
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        properties.set_chunk((2, 16, 16))
        properties.set_fletcher32()
        properties.set_shuffle()
        properties.set_deflate(4)
        with h5py.File(target, "w") as file:
            kind, space = h5py.h5t.py_create(array.dtype), h5py.h5s.create_simple(array.shape)
            h5py.Dataset(h5py.h5d.create(file.id, b"x", kind, space, properties))[...] = array

    return saved(write)


def dicom(array, syntax=pydicom.uid.ExplicitVRLittleEndian):
    data = pydicom.Dataset()
    data.SOPClassUID, data.SOPInstanceUID = pydicom.uid.CTImageStorage, "1.2.3"
    data.set_pixel_data(array, "MONOCHROME2", 8 * array.itemsize, generate_instance_uid=False)
    data.file_meta.TransferSyntaxUID = syntax
    return saved(data.save_as, enforce_file_format=True)


def cbf(array):
    steps = np.diff(array.ravel().astype(int), prepend=0).tolist()
    packed = b"".join(
        struct.pack("<b", step) if abs(step) < 128 else struct.pack("<Bh", 128, step)
        for step in steps
    )
    header = f"""###CBF: VERSION 1.5
_array_data.data
;
--CIF-BINARY-FORMAT-SECTION--
Content-Type: application/octet-stream;
     conversions="x-CBF_BYTE_OFFSET"
X-Binary-Size: {len(packed)}
X-Binary-Element-Type: "signed 32-bit integer"
X-Binary-Number-of-Elements: {array.size}
X-Binary-Size-Fastest-Dimension: {array.shape[1]}
X-Binary-Size-Second-Dimension: {array.shape[0]}

"""
    return header.replace("\n", "\r\n").encode() + b"\x0c\x1a\x04\xd5" + packed + b"\r\n;\r\n"


def wav24(array):
    def write(target):
        with wave.open(target, "wb") as file:
            file.setparams((array.shape[1], 3, 48000, 0, "NONE", ""))
            file.writeframes(array.astype("<i4").view("u1").reshape(-1, 4)[:, :3].tobytes())

    return saved(write)


def interlaced_png(array):
    """Neither Pillow nor imagecodecs writes Adam7, but both read it."""
    passes = [
        (0, 0, 8, 8),
        (0, 4, 8, 8),
        (4, 0, 8, 4),
        (0, 2, 4, 4),
        (2, 0, 4, 2),
        (0, 1, 2, 2),
        (1, 0, 2, 1),
    ]
    rows = (row for top, left, down, across in passes for row in array[top::down, left::across])
    chunks = {
        b"IHDR": struct.pack(">II5B", *array.shape[::-1], 8, 0, 0, 0, 1),
        b"IDAT": zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)),
        b"IEND": b"",
    }
    data = b"\x89PNG\r\n\x1a\n" + b"".join(
        len(body).to_bytes(4) + tag + body + zlib.crc32(tag + body).to_bytes(4)
        for tag, body in chunks.items()
    )
    assert np.array_equal(Image.open(io.BytesIO(data)), array)
    return data


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    def write(target):
        with zipfile.ZipFile(target, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content, compression)

    return saved(write)


def bgzipped(data, size=3000):
    """Members with BGZF's extra field, and its empty one at the end."""
    members = []
    for part in [*(data[start : start + size] for start in range(0, len(data), size)), b""]:
        body = zlib.compress(part, wbits=-15) + struct.pack("<II", zlib.crc32(part), len(part))
        members.append(
            bytes.fromhex("1f8b08040000000000ff060042430200")
            + struct.pack("<H", len(body) + 17)
            + body
        )
    return b"".join(members)


def each(write, stack, suffix):
    """A member for each frame, in no order."""
    order = np.random.default_rng(0).permutation(len(stack))
    return {f"run/frame{number}{suffix}": write(stack[number]) for number in order}


@cache
def files(side=45):
    """By name: a file, and the array that it holds."""
    stack, image = frames(5, side, side + 8), frames(side, side + 8)
    colour, bits, wide = (
        frames(side, side + 8, 3, dtype="u1"),
        frames(2 * side, 2 * side + 3) > 60,
        image.astype("i4"),
    )
    grey, sound = image.astype("u1"), frames(side * side, 2, dtype="i2") - 60
    events = np.rec.fromarrays(
        [np.arange(side * 20) * 3.0, frames(side * 20, dtype="i2")], names="time,energy"
    )
    hyperstack, labels = frames(2, 3, side, side), (stack // 32).astype("u1")
    return {
        "tiff-strips": (tiff(image, rowsperstrip=7), image),
        "tiff-big-endian": (tiff(stack, byteorder=">", bigtiff=True, metadata=None), stack),
        "tiff-imagej": (tiff(hyperstack, imagej=True), hyperstack),
        "tiff-one-page": (tiff(stack, truncate=True), stack),
        "tiff-ome": (
            tiff(hyperstack, ome=True, compression="zlib", metadata={"UUID": "0"}),
            hyperstack,
        ),
        "tiff-tiles": (tiff(stack, tile=(16, 32), compression="zlib", predictor=True), stack),
        "tiff-lzw": (
            tiff(stack, compression="lzw", predictor=True, rowsperstrip=8, byteorder=">"),
            stack,
        ),
        "tiff-packbits": (tiff(labels, compression="packbits"), labels),
        "tiff-floats": (tiff(image.astype("f4"), compression="zlib", predictor=True), image),
        "tiff-colour": (
            tiff(colour, photometric="rgb", compression="zlib", predictor=True),
            colour,
        ),
        "tiff-planes": (
            tiff(stack[:3], photometric="rgb", planarconfig="separate", rowsperstrip=9),
            stack[:3],
        ),
        "tiff-12-bits": (tiff(image, bitspersample=12), image),
        "tiff-bits": (tiff(bits), bits),
        "tiff-libtiff": (by_pillow(image, "TIFF", compression="tiff_lzw"), image),
        "png-16-bits": (by_pillow(image, "PNG"), image),
        "png-colour": (imagecodecs.png_encode(colour), colour),
        "png-bits": (by_pillow(bits, "PNG"), bits),
        "png-interlaced": (interlaced_png(grey), grey),
        "hdf5-contiguous": (hdf5({"entry/data": stack.astype(">i4")}), stack),
        "hdf5-chunks": (hdf5({"x": stack}, chunks=(2, 16, 20)), stack),
        "hdf5-shuffled": (
            hdf5(
                {"x": stack}, chunks=(2, *image.shape), compression=4, shuffle=True, fletcher32=True
            ),
            stack,
        ),
        "hdf5-latest": (
            hdf5({"x": stack}, {"libver": "latest"}, chunks=(1, 20, 20), compression=9),
            stack,
        ),
        "hdf5-user-block": (
            hdf5({"x": stack}, {"userblock_size": 512}, chunks=(3, 20, 20), compression=1),
            stack,
        ),
        "hdf5-user-block-contiguous": (hdf5({"x": stack}, {"userblock_size": 1024}), stack),
        "hdf5-netcdf": (netcdf_order(stack), stack),
        "hdf5-sparse": (hdf5({"X": cells()}, compression=4, shuffle=True), cells()),
        "fits-image": (fits(stack.astype("i2")), stack),
        "fits-table": (fits(events), events),
        "nifti": (nifti(stack), stack),
        "nifti-2": (nifti(stack.astype("f4"), version=2), stack),
        "mrc": (through_path(lambda path: mrcfile.write(path, stack)), stack),
        "dicom": (dicom(stack), stack),
        "dicom-implicit": (dicom(image.astype("i2"), pydicom.uid.ImplicitVRLittleEndian), image),
        "cbf": (cbf(wide * 9), wide * 9),
        "wav": (saved(wavfile.write, 8000, sound), sound),
        "wav-floats": (saved(wavfile.write, 8000, sound.astype("f4")), sound),
        "wav-24-bits": (wav24(sound * 99), sound * 99),
        "pbm": (by_pillow(bits, "PPM"), ~bits),
        "npz": (saved(np.savez_compressed, stack=stack), stack),
        "npz-sparse": (saved(sparse.save_npz, cells()), cells()),
        "gzip": (gzipped(nifti(stack)), stack),
        "bgzip": (bgzipped(tiff(stack)), stack),
        "zlib": (zlib.compress(saved(np.save, stack)), stack),
        "zip-of-tiffs": (zipped(each(tiff, stack, ".tif")), stack),
        "tar-of-npy": (tar(each(lambda frame: saved(np.save, frame), stack, ".npy")), stack),
        "tar-gz-of-pngs": (
            gzipped(tar(each(lambda frame: by_pillow(frame, "PNG"), stack, ".png"))),
            stack,
        ),
        "tar-of-gzips": (
            tar(each(lambda frame: gzipped(dicom(frame)), stack, "x" * 99 + ".gz")),
            stack,
        ),
    }
