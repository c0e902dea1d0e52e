"""Zip archives of arrays, as NumPy reads and writes them."""

import io
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator

from rcode.errors import FormatError
from rcode.format import wire
from rcode.format.container import items


def streamed(members: Iterable[tuple[str, Iterable[wire.Bytes]]]) -> Iterator[wire.Bytes]:
    """An archive of files that come part by part."""
    sink = _Sink()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, parts in members:
            with archive.open(name, "w", force_zip64=True) as member:
                for part in parts:
                    member.write(part)
                    yield from sink.drain()
    yield from sink.drain()


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self._parts: list[wire.Bytes] = []

    def write(self, data: wire.Bytes) -> int:  # type: ignore[override]
        self._parts.append(data)
        return len(data)

    def drain(self) -> list[wire.Bytes]:
        parts, self._parts = self._parts, []
        return parts


def inflated(archive: bytes, max_bytes: int) -> bytes:
    """The archive with its members unpacked. NumPy would unpack them without a limit."""
    plain = io.BytesIO()
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as packed, zipfile.ZipFile(plain, "w") as out:
            items.check_size(sum(member.file_size for member in packed.infolist()), max_bytes)
            for member in packed.infolist():
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise FormatError("only deflate can be unpacked within a limit of max_bytes")
                # Read in pieces, a member ends at the size that it declares.
                with (
                    packed.open(member) as old,
                    out.open(member.filename, "w", force_zip64=True) as new,
                ):
                    shutil.copyfileobj(old, new)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise FormatError(f"the .npz file was damaged before it was compressed: {error}") from None
    return plain.getvalue()
