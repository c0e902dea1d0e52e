"""What the benchmark runs on: the files of a folder, or simulated data."""

import csv
import io
import lzma
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rcode_corpora import generators
from rcode_corpora.peers import Data

RECORDED_SIZES = "PEERS.tsv"
MANIFEST = "MANIFEST.tsv"
# These hold few files each, and share their targets.
MERGED_CLASSES = dict.fromkeys(("waits", "readings"), "waits and readings")


class Sample(NamedTuple):
    name: str
    group: str  # the class that its figures are averaged in
    load: Callable[[], Data]
    best: int | None = None  # the least size on record for any peer
    source: str = ""
    credit: str = ""


def simulated(size: int) -> list[Sample]:
    return [
        Sample(
            f"simulated/{generator.__name__}-{size}",
            f"simulated {MERGED_CLASSES.get(group, group)}",
            partial(generator, size),
        )
        for group, members in generators.CLASSES.items()
        for generator in members
    ]


def in_folder(folder: Path) -> list[Sample]:
    """Every file that is not hidden. Its class is the subfolder that it lies in."""
    sizes, manifest = _records(folder / RECORDED_SIZES), _records(folder / MANIFEST)
    samples = []
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        name = "/".join(parts)
        hidden = any(part.startswith(".") for part in parts)
        if hidden or not path.is_file() or name in (RECORDED_SIZES, MANIFEST):
            continue
        group = MERGED_CLASSES.get(parts[0], parts[0]) if len(parts) > 1 else "files"
        best = sizes.get(name, {}).get("best")
        if best and not (best.isdecimal() and int(best)):
            raise ValueError(f"{RECORDED_SIZES}: `best` for {name} is {best!r}, not a size")
        about = manifest.get(name, {})
        source, credit = about.get("source", ""), about.get("credit", "")
        load = partial(_load, path)
        samples.append(Sample(name, group, load, int(best) if best else None, source, credit))
    return samples


def _records(path: Path) -> dict[str, dict[str, str]]:
    """The rows of a table, if there is one, by their `file` column."""
    if not path.exists():
        return {}
    with path.open(encoding="utf-8-sig", newline="") as lines:
        rows = csv.DictReader(lines, delimiter="\t", restval="")
        if "file" not in (rows.fieldnames or ()):
            raise ValueError(f"{path}: the first line must name tab-separated columns, one `file`")
        return {row["file"]: row for row in rows}


def _load(path: Path) -> Data:
    data, name = path.read_bytes(), path.name.lower()
    try:
        if name.endswith(".xz"):
            data = lzma.decompress(data)
        if name.endswith((".npy", ".npy.xz")):
            return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    except (lzma.LZMAError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None
    return data
