"""Values as ranks among those of their own channel: a palette for each row or column."""

from typing import NamedTuple

import numpy as np

from rcode.format import catalog, wire
from rcode.format.catalog import Coded, Encode, Model
from rcode.format.transforms import parts
from rcode.format.transforms.channels import Channels
from rcode.format.transforms.lattice import words_of


class ChannelPalettes(NamedTuple):
    channels: Channels
    entries: np.ndarray  # of every channel in turn, as words
    origins: np.ndarray  # for each channel, the entry that rank 0 stands for


def write(palettes: ChannelPalettes, ranks: np.ndarray, encode_part: Encode) -> Coded:
    channels, entries, origins = palettes
    written = [
        wire.varint(*channels, entries.size - 1),
        parts.with_dtype(encode_part(ranks), ranks.dtype),
        encode_part(np.diff(origins, prepend=0).astype(np.int32)).nested(),
        encode_part(np.diff(entries, prepend=entries.dtype.type(0))).nested(),
    ]
    return Coded(Model.RANKS, b"".join(written))


def read(payload: memoryview, out: np.ndarray) -> None:
    if out.dtype not in parts.DTYPES or out.dtype == bool:
        raise parts.damaged("a block's model does not fit its dtype")
    reader, words = wire.Reader(payload), words_of(out)
    channels = Channels.read(reader, out.size)
    entries = np.empty(reader.varint(out.size - 1) + 1, words.dtype)
    places = channels.split(parts.decode_integers(reader, out.shape)).astype(np.int64)
    places += channels.read_column(reader, np.int32).cumsum(0, dtype=np.int64)
    catalog.decode_nested(reader, entries)
    if places.view(np.uint64).max() >= entries.size:
        raise parts.damaged("a value is not in its block's palette")
    entries.cumsum(dtype=words.dtype).take(places, out=channels.split(words), mode="clip")


def describe(payload: memoryview) -> str:
    reader = wire.Reader(payload)
    channels, _, _ = reader.varint(), reader.varint(), reader.varint()
    return f"{channels} palettes, {parts.describe_integers(reader)}"
