"""Size and speed on each sample, beside the peers, and their geometric means by class."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from statistics import geometric_mean
from typing import Any

import rcode
from rcode.encoder.choice import Level
from rcode_corpora import timing
from rcode_corpora.peers import PEERS, Data
from rcode_corpora.samples import Sample
from rcode_corpora.timing import Row, Tables

# Below this many values, speed says more about a codec's set-up than about its coding.
LARGE_VALUES = 2_000_000
# Each level's name in the tables, and the peers that it is meant to replace.
CODECS: dict[Level, str] = {"default": "rcode", "max": "rcode-max"}
RIVALS = {"rcode": ("pcodec", "jbig", "zstd-3", "xz"), "rcode-max": ("zpaq-5", "xz")}
_CREDITS = ("source", "credit")


def rcode_job(data: Data, threads: int = 1, **options: Any) -> timing.Job:
    encode = partial(rcode.compress, threads=threads, **options)
    return timing.Job(data, encode, partial(rcode.decompress, threads=threads), compiles=True)


def measure(sample: Sample, levels: Sequence[Level], peers: Sequence[str]) -> list[Row]:
    """A row for each level, and for each peer that can code the sample."""
    data = sample.load()
    values = len(data) if isinstance(data, bytes) else data.size
    timings = {
        CODECS[level]: timing.run(f"{sample.name}, {level}", rcode_job(data, level=level))
        for level in levels
    }
    for peer in peers if values else ():
        if job := PEERS[peer](data):
            timings[peer] = timing.run(f"{sample.name}, {peer}", job)
    best = sample.best or min((timings[p].size for p in peers if p in timings), default=None)
    ideal_bits = _ideal_bits(data)

    return [
        {
            "file": sample.name,
            "class": sample.group,
            "values": values,
            "codec": codec,
            "bytes": timed.size,
            "over_best": timed.size / best if best else None,
            "over_ideal": 8 * timed.size / ideal_bits if ideal_bits else None,
            **timed.speeds(values),
            "model": _models(timed.coded) if codec in RIVALS else None,
            "source": sample.source,
            "credit": sample.credit,
        }
        for codec, timed in timings.items()
    ]


def _ideal_bits(data: Data) -> float | None:
    if isinstance(data, bytes) or data.dtype.kind not in "biu" or not data.size:
        return None
    return rcode.report(data).ideal_bits


def _models(blob: bytes) -> str:
    return "; ".join(dict.fromkeys(block.description for block in rcode.info(blob).blocks))


def summarize(rows: list[Row]) -> Tables:
    """The tables that the rows of `measure` make."""
    by_class: dict[str, dict[str, dict[str, Row]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        if row["values"]:
            by_class[row["class"]][row["codec"]][row["file"]] = row
    means, versus = [], []
    for group, codecs in by_class.items():
        for codec, files in codecs.items():
            label = {"class": group, "codec": codec}
            means.append(label | _means(list(files.values())))
            for rival in RIVALS.get(codec, ()):
                if rival in codecs:
                    ratios = [_ratios(files[name], row) for name, row in codecs[rival].items()]
                    versus.append(label | {"peer": rival} | _compared(ratios))
    figures = [{name: row[name] for name in row if name not in _CREDITS} for row in rows]
    return {"files": figures, "sources": _sources(rows), "classes": means, "versus": versus}


def _timed(rows: list[Row]) -> tuple[list[Row], str]:
    """The rows whose speeds count: the large files, or all if none is large."""
    large = [row for row in rows if row["values"] >= LARGE_VALUES]
    return (large, f"{len(large)} large") if large else (rows, f"{len(rows)} small")


def _mean(figures: Iterable[float | None]) -> float | None:
    known = [figure for figure in figures if figure]
    return geometric_mean(known) if known else None


def _means(rows: list[Row]) -> Row:
    timed, which = _timed(rows)
    return {
        "files": len(rows),
        "over_best": _mean(row["over_best"] for row in rows),
        "worst_over_best": max(row["over_best"] or 0 for row in rows) or None,
        "timed_files": which,
        "encode_M/s": _mean(row["encode_M/s"] for row in timed),
        "decode_M/s": _mean(row["decode_M/s"] for row in timed),
    }


def _ratios(ours: Row, theirs: Row) -> Row:
    return ours | {
        name: ours[name] / theirs[name] for name in ("bytes", "encode_M/s", "decode_M/s")
    }


def _compared(ratios: list[Row]) -> Row:
    timed, which = _timed(ratios)
    compared = {"size_ratio": _mean(row["bytes"] for row in ratios), "timed_files": which}
    for way in ("encode", "decode"):
        speedups = [row[f"{way}_M/s"] for row in timed]
        compared |= {f"{way}_speedup": _mean(speedups), f"worst_{way}_speedup": min(speedups)}
    return compared


def _sources(rows: list[Row]) -> list[Row]:
    """A line for each file that has a public source: rcode's sizes, and whose data it is."""
    sizes: dict[tuple[str, ...], Row] = {}
    for row in rows:
        if any(row[name] for name in _CREDITS) and (codec := row["codec"]) in RIVALS:
            key = (row["file"], *(row[name] for name in _CREDITS))
            sizes.setdefault(key, {"file": row["file"], "values": row["values"]}).update(
                {f"{codec}_bytes": row["bytes"], f"{codec}_over_best": row["over_best"]}
            )
    return [line | dict(zip(_CREDITS, key[1:], strict=True)) for key, line in sizes.items()]
