"""The names of a mapping's entries, as the content of its first frame."""

from rcode.errors import FormatError

MAX_NAME_BYTES = 2**15  # so that a zip archive can hold it
MAX_BYTES = 2**24

_END = "\0"


def pack(names: list[str]) -> bytes:
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"the names in a mapping must be strings, not {type(name).__name__}")
        if not _is_valid(name):
            raise ValueError(f"the name {name[:40]!r} is too long, or holds a null character")
    content = "".join(name + _END for name in names).encode()
    if len(content) > MAX_BYTES:
        raise ValueError(f"the names in a mapping may take {MAX_BYTES:,} bytes in all")
    return content


def read(content: bytes) -> tuple[str, ...]:
    try:
        *names, rest = content.decode().split(_END)
    except UnicodeDecodeError:
        raise FormatError("the data is damaged: a mapping's names are not text") from None
    if rest or len(set(names)) < len(names) or not all(map(_is_valid, names)):
        raise FormatError("the data is damaged: a mapping's names repeat or are too long")
    return tuple(names)


def _is_valid(name: str) -> bool:
    return _END not in name and len(name.encode()) <= MAX_NAME_BYTES
