"""Knows each format by its signature, and has its locator find what a file holds."""

import re
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from rcode.encoder.files.finds import Deflated, Find, Member
from rcode.encoder.files.stores import Origin, Region

HEAD_BYTES = 1032  # as far as any signature reaches
MAX_NESTING = 8  # formats within formats
LEAST_BYTES = 48  # a shorter member is not looked into

# Each is told the format's name and the library's, whenever a file needs one that is missing.
on_missing: list[Callable[[str, str], None]] = []


class FileFormat(NamedTuple):
    """`locator` names a function in `formats`, which takes a region and gives finds in order."""

    name: str
    locator: str
    signature: bytes
    fragile_library: str = ""  # one that can crash on a damaged file, and so runs apart


# With no mark: three lengths and a mode, the cell's sides as floats, and the order of the axes.
_OLD_MRC = (
    rb"(?:..\0\0){3}[\0-\x0c]\0{3}.{24}(?:...[<-O]){3}.{12}(?:[\x01-\x03]\0{3}){3}"
    rb"|(?:\0\0..){3}\0{3}[\0-\x0c].{24}(?:[<-O]...){3}.{12}(?:\0{3}[\x01-\x03]){3}"
)
FORMATS = (
    FileFormat("tar", "archives.locate_tar", rb".{257}ustar"),
    FileFormat("gzip", "archives.locate_gzip", rb"\x1f\x8b\x08"),
    FileFormat("zip", "archives.locate_zip", rb"PK\x03\x04"),
    FileFormat("npy", "simple.locate_npy", rb"\x93NUMPY"),
    FileFormat("Netpbm", "simple.locate_netpbm", rb"P[4-6][\s#]"),
    FileFormat("PNG", "png.locate", rb"\x89PNG\r\n\x1a\n"),
    FileFormat("DICOM", "dicom.locate", rb".{128}DICM\x02\0"),  # which may pass for a TIFF too
    FileFormat("TIFF", "tiff.locate", rb"II[*+]\0|MM\0[*+]"),
    FileFormat("HDF5", "hdf5.locate", rb"(?:.{512}){0,2}\x89HDF\r\n\x1a\n", "h5py"),
    FileFormat("FITS", "fits.locate", rb"SIMPLE  ="),
    FileFormat("WAV", "wav.locate", rb"(?:RIFF|RIFX|RF64|BW64).{4}WAVE"),
    FileFormat("CBF", "cbf.locate", rb"(?i:###CBF)"),
    FileFormat("NIfTI", "volumes.locate_nifti", rb".{344}n\+1\0|.{4}n\+2\0\r\n\x1a\n"),
    FileFormat("MRC", "volumes.locate_mrc", rb".{208}MAP[ \0][D\x11\0].\0\0|" + _OLD_MRC),
    FileFormat("zlib", "archives.locate_zlib", rb"x[\x01\x5e\x9c\xda]"),
)
_SIGNATURES = re.compile(b"|".join(b"(%s)" % known.signature for known in FORMATS), re.DOTALL)


def format_of(head: bytes) -> FileFormat | None:
    match = _SIGNATURES.match(head)
    return FORMATS[match.lastindex - 1] if match and match.lastindex else None


def locate(region: Region, is_wanted: Callable[[int, int], bool] | None = None) -> Iterator[Find]:
    """What the region holds, by position in its store. If nothing is found, it is one member.

    The finds simply end where the file is damaged, unless a strict region asks for a ValueError.
    With `is_wanted`, members whose start and stop it refuses are passed over.
    """
    is_empty = True
    can_hold = (
        len(region.origin.formats) < MAX_NESTING and region.stop - region.start >= LEAST_BYTES
    )
    known = format_of(region.at(0, HEAD_BYTES)) if can_hold else None
    for find in _finds(region, known) if known else ():
        is_empty = False
        if region.start:
            find = find._replace(start=region.start + find.start, stop=region.start + find.stop)
        if isinstance(find, Member):
            inner = region.part(find.start, find.stop, find.origin)
            if not is_wanted or is_wanted(inner.start, inner.stop):
                yield from locate(inner, is_wanted)
        elif find.stop <= region.stop:
            yield find
        elif isinstance(find, Deflated):
            yield find._replace(stop=max(find.start, region.stop))
        else:
            yield find.clipped(find.start, region.stop)
    if is_empty:
        yield Member(region.start, region.stop, region.origin)


def _finds(region: Region, known: FileFormat) -> Iterator[Find]:
    module, _, function = f"rcode.encoder.files.formats.{known.locator}".rpartition(".")
    origin = Origin((*region.origin.formats, known.name), region.origin.path)
    inner = region.part(region.start, region.stop, origin)
    try:
        if known.fragile_library:
            from rcode.encoder.files import apart

            if not find_spec(known.fragile_library):
                raise ImportError(name=known.fragile_library)
            yield from apart.locate(module, function, inner)
        else:
            yield from getattr(import_module(module), function)(inner)
    except ImportError as error:
        library = (error.name or "a library").partition(".")[0]
        if region.is_strict:
            raise ValueError(missing_words(known.name, library)) from None
        for listener in on_missing:
            listener(known.name, library)
    except Exception as error:  # libraries raise errors of every kind on a damaged file
        if region.is_strict:
            raise ValueError(f"the {known.name} file cannot be read: {error}") from None


def missing_words(format_name: str, library: str) -> str:
    return (
        f"finding the arrays in {format_name} needs {library}: pip install 'rcode-codec[formats]'"
    )
