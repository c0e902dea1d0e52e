"""gzip, zlib, zip and tar, which hold other files."""

import re
import struct
import zipfile
import zlib
from collections.abc import Iterator

from rcode.encoder.files.finds import Deflated, Find, Member, Wrapper, unread
from rcode.encoder.files.stores import ENDLESS, Region

_ZLIB_TRIAL_BYTES = 2**12
_ZIP_HEADER = struct.Struct("<4s22xHH")  # ends with the lengths of the name and of the extra field
_ZIP_ENCRYPTED = 1
_TAR_RECORD = 512
_TAR_FILES, _TAR_LONG_NAME, _TAR_PAX, _TAR_EMPTY = b"07\0", b"L", b"x", b"123456"
_PAX_FIELD = re.compile(rb"^\d+ (path|size)=(.*)$", re.MULTILINE)
_MOST_PAX_BYTES = 2**16


def locate_gzip(region: Region) -> Iterator[Find]:
    origin = region.origin._replace(path=region.origin.path.removesuffix(".gz"))
    yield Deflated(0, ENDLESS, origin, Wrapper.GZIP)


def locate_zlib(region: Region) -> Iterator[Find]:
    try:  # the signature is short enough to occur by chance
        zlib.decompressobj().decompress(region.at(0, _ZLIB_TRIAL_BYTES), _ZLIB_TRIAL_BYTES)
    except zlib.error:
        return
    yield Deflated(0, ENDLESS, region.origin, Wrapper.ZLIB)


def locate_zip(region: Region) -> Iterator[Find]:
    reached, archive = 0, zipfile.ZipFile(region)
    if region.is_strict and (name := archive.testzip()):
        raise ValueError(f"member {name!r} is damaged")
    for entry in sorted(archive.infolist(), key=lambda entry: entry.header_offset):
        if entry.header_offset < reached or not entry.file_size:
            continue
        magic, *lengths = _ZIP_HEADER.unpack(region.at(entry.header_offset, _ZIP_HEADER.size))
        if magic != b"PK\3\4":
            raise ValueError(f"member {entry.filename!r} is not where the directory says")
        start = entry.header_offset + _ZIP_HEADER.size + sum(lengths)
        reached, origin = start + entry.compress_size, region.origin.inside(entry.filename)
        if entry.flag_bits & _ZIP_ENCRYPTED:
            yield unread(origin, "encryption", entry.file_size, start)
        elif entry.compress_type == zipfile.ZIP_STORED:
            yield Member(start, reached, origin)
        elif entry.compress_type == zipfile.ZIP_DEFLATED:
            yield Deflated(start, reached, origin, Wrapper.NONE, entry.file_size)
        else:
            yield unread(origin, "a compression other than deflate", entry.file_size, start)


def locate_tar(region: Region) -> Iterator[Find]:
    """`tarfile` takes several times as long for a header as zstd does for a small member."""
    start = 0
    given: dict[bytes, bytes] = {}  # by the headers before, for the next member
    while (header := region.at(start, _TAR_RECORD)).startswith(b"ustar", 257):
        start, kind, digits = start + _TAR_RECORD, header[156:157], header[124:136]
        size = int.from_bytes(digits[1:]) if digits[0] == 0x80 else int(digits.strip(b" \0"), 8)
        if kind == _TAR_PAX:
            given.update(_PAX_FIELD.findall(region.at(start, min(size, _MOST_PAX_BYTES))))
        elif kind == _TAR_LONG_NAME:
            given[b"path"] = region.at(start, min(size, _MOST_PAX_BYTES)).rstrip(b"\0")
        else:
            size = 0 if kind in _TAR_EMPTY else int(given.get(b"size", size))
            if size > 0 and kind in _TAR_FILES:
                name = (given.get(b"path") or _tar_name(header)).decode(errors="replace")
                yield Member(start, start + size, region.origin.inside(name))
            given = {}
        if size < 0:
            raise ValueError("a member's size is negative")
        start += size + -size % _TAR_RECORD


def _tar_name(header: bytes) -> bytes:
    folder = header[345:500].partition(b"\0")[0] if header[262] == 0 else b""  # GNU has none
    return folder + b"/" * bool(folder) + header[:100].partition(b"\0")[0]
