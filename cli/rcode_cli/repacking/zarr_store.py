"""Repacks a Zarr store in a folder.

Only the codecs in each array's metadata are edited, and every file that is no chunk is copied, so
attributes, fill values, names of dimensions and extensions stay as they are.
"""

import json
import os
import re
import shutil
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from rcode.kernels.pipeline import SizedJob, in_order
from rcode.zarr import Rcode, RcodeCodec
from rcode_cli.repacking.common import GZIP_LEVEL, CannotKeep, Region, Stage, Target, regions

_METADATA = ("zarr.json", ".zarray", ".zmetadata")
_KEY_KINDS = ("default", "v2")
_CHUNK_KEY = re.compile(r"c|(c[./])?\d+([./]\d+)*")
# Filters that round values, or say how they are held. All others only prepare for a compressor.
_KEPT_FILTERS = {
    *("astype", "bitround", "categorize", "fixedscaleoffset", "quantize"),
    *("cast_value", "scale_offset"),
}
_OBJECT_FILTERS = {"json2", "msgpack2", "vlen-array", "vlen-bytes", "vlen-utf8"}
_STRING_SERIALIZERS = {
    "string": "vlen-utf8",
    "bytes": "vlen-bytes",
    "variable_length_bytes": "vlen-bytes",
}


def repack(source: Path, output: Path, target: Target, stage: Stage) -> None:
    arrays: dict[Path, list[tuple[int, ...]]] = {}
    _copy_tree(source, output, Path(), target, arrays)
    count = sum(map(len, arrays.values()))
    with warnings.catch_warnings(action="ignore", category=zarr.errors.ZarrUserWarning):
        for name, act in ("writing", _copy), ("comparing", _compare):
            with stage(name, count) as advance:
                for path, cells in arrays.items():
                    try:
                        _for_each_cell(source / path, output / path, cells, act, advance)
                    except Exception as error:  # Zarr passes on whatever a codec raises
                        raise CannotKeep(str(source / path), error) from error


def _copy_tree(
    source: Path, output: Path, folder: Path, target: Target, arrays: dict[Path, list[Any]]
) -> None:
    """Copy all but the chunks, and note in `arrays` each array's chunks that exist."""
    if _is_array(source / folder):
        arrays[folder] = []
    array = next((place for place in (folder, *folder.parents) if place in arrays), None)
    for entry in sorted(os.scandir(source / folder), key=lambda entry: entry.name):
        path = folder / entry.name
        if entry.is_dir(follow_symlinks=False):
            _copy_tree(source, output, path, target, arrays)
        elif not entry.is_file():
            raise CannotKeep(entry.path, "it is a link to a folder or to nothing, or a device")
        elif array is not None and _CHUNK_KEY.fullmatch(key := path.relative_to(array).as_posix()):
            arrays[array].append(tuple(map(int, re.findall(r"\d+", key))))
        else:
            (output / folder).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / path, output / path)
            if entry.name in _METADATA:
                document = _document(source / path)
                _set_codecs(document, target)
                (output / path).write_text(json.dumps(document, indent=2))


def _document(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise CannotKeep(str(path), f"it is not Zarr's JSON ({error})") from None


def _is_array(folder: Path) -> bool:
    if (folder / "zarr.json").exists():
        return _document(folder / "zarr.json").get("node_type") == "array"
    return (folder / ".zarray").exists()


# Metadata


def _set_codecs(document: dict[str, Any], target: Target) -> None:
    """Edit an array's metadata, or the copies that a group has consolidated."""
    if document.get("node_type") == "array":
        document["codecs"] = _codecs(document.get("codecs", []), document.get("data_type"), target)
    elif "compressor" in document:
        kept = _KEPT_FILTERS | _OBJECT_FILTERS
        filters = [given for given in document.get("filters") or [] if given.get("id") in kept]
        gzip = {"id": "gzip", "level": GZIP_LEVEL}
        document["filters"] = filters or None
        document["compressor"] = (
            gzip if target.codec == "gzip" else Rcode(target.level).get_config()
        )
    consolidated = document.get("consolidated_metadata") or document
    for name, member in consolidated.get("metadata", {}).items():
        if not name.endswith(".zattrs"):
            _set_codecs(member, target)


def _codecs(old: list[Any], data_type: Any, target: Target) -> list[Any]:
    named = [(codec if isinstance(codec, str) else codec["name"], codec) for codec in old]
    filters = [codec for name, codec in named if name.removeprefix("numcodecs.") in _KEPT_FILTERS]
    if shard := dict(named).get("sharding_indexed"):
        inner = shard["configuration"]
        inner["codecs"] = _codecs(inner["codecs"], data_type, target)
        return old[: old.index(shard) + 1]  # what comes before decides the shapes of its chunks
    if target.codec == "rcode":
        return [*filters, RcodeCodec(target.level).to_dict()]
    serializer = {"name": "bytes", "configuration": {"endian": "little"}}
    if strings := _STRING_SERIALIZERS.get(str(data_type)):
        serializer = {"name": strings, "configuration": {}}
    return [*filters, serializer, {"name": "gzip", "configuration": {"level": GZIP_LEVEL}}]


# Values


def _for_each_cell(
    source: Path,
    output: Path,
    cells: list[tuple[int, ...]],
    act: Callable[[Any, Any, Region], None],
    advance: Callable[[int], None],
) -> None:
    """A cell is what one file holds: a chunk, or a shard of them."""
    old = zarr.open_array(source, mode="r")
    # Where a chunk of fill values was stored, it may mean more than one that is missing.
    with zarr.config.set({"array.write_empty_chunks": not old.shards}):
        new = zarr.open_array(output, mode="r+")
    if (keys := getattr(old.metadata, "chunk_key_encoding", None)) and keys.name not in _KEY_KINDS:
        raise ValueError(f"its chunks are named by the unknown encoding {keys.name!r}")
    step = old.shards or old.chunks
    corners = (np.multiply(cell[: old.ndim], step).astype(int).tolist() for cell in cells)
    size = int(np.prod(step)) * old.dtype.itemsize
    jobs = (
        SizedJob(partial(act, old, new, region), size)
        for region in regions(corners, step, old.shape)
    )
    for _ in in_order(jobs, threads=None):
        advance(1)


def _copy(old: Any, new: Any, region: Region) -> None:
    new[region or ...] = old[region or ...]


def _compare(old: Any, new: Any, region: Region) -> None:
    if _bits(old[region or ...]) != _bits(new[region or ...]):
        raise ValueError("the array would read differently")


def _bits(values: Any) -> Any:
    values = np.asarray(values)
    return values.tolist() if values.dtype.hasobject else values.tobytes()
