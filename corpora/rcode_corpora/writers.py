"""Arrays as the bytes of a file, written by the format's own library."""

import gzip
import io
import tarfile
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


def saved(save: Callable[..., object], *arguments: Any, **options: Any) -> bytes:
    """What `save` writes to the file that it is given first."""
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def tiff(array: np.ndarray, **options: Any) -> bytes:
    import tifffile

    return saved(tifffile.imwrite, array, **{"photometric": "minisblack"} | options)


def hdf5(arrays: Mapping[str, Any], file_options: Any = None, **options: Any) -> bytes:
    """A sparse matrix becomes a group, as in an .h5ad file."""
    import h5py

    def write(target: io.BytesIO) -> None:
        with h5py.File(target, "w", **file_options or {}) as file:
            for name, array in arrays.items():
                if not hasattr(array, "indptr"):
                    file.create_dataset(name, data=array, **options)
                    continue
                group = file.create_group(name)
                group.attrs.update(
                    {"shape": array.shape, "encoding-type": f"{array.format}_matrix"}
                )
                for part in ("data", "indices", "indptr"):
                    group.create_dataset(part, data=getattr(array, part), **options)

    return saved(write)


def nifti(array: np.ndarray, version: int = 1) -> bytes:
    import nibabel

    return getattr(nibabel, f"Nifti{version}Image")(array, np.eye(4)).to_bytes()


def fits(array: np.ndarray) -> bytes:
    from astropy.io.fits import BinTableHDU, PrimaryHDU

    return saved((BinTableHDU if array.dtype.names else PrimaryHDU)(array).writeto)


def tar(members: Mapping[str, bytes]) -> bytes:
    def write(target: io.BytesIO) -> None:
        with tarfile.open(fileobj=target, mode="w") as archive:
            for name, content in members.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))

    return saved(write)


def gzipped(data: bytes, level: int = 6) -> bytes:
    return gzip.compress(data, level, mtime=0)
