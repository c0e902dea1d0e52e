"""What a process pays apart from coding: time to start, and memory."""

import os
import subprocess
import sys
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import rcode
from rcode_corpora import generators, timing
from rcode_corpora.interfaces import ARRAYS, COMMAND
from rcode_corpora.timing import Row

SMALL_FILE_VALUES = 10_000
COLD = "compress-cold"
STARTS = {
    "import": (sys.executable, "-c", "import rcode"),
    "help": (*COMMAND, "--help"),
    "version": (*COMMAND, "--version"),
    "info": (*COMMAND, "info", "a.rcd"),
    "compress": (*COMMAND, "compress", "-c", "a.npy"),
    "decompress": (*COMMAND, "decompress", "-c", "a.rcd"),
    "compress-named": (*COMMAND, "compress", "-c", "--family", "poisson", "a.npy"),
    "decompress-named": (*COMMAND, "decompress", "-c", "named.rcd"),
    "compress-max": (*COMMAND, "compress", "-c", "--level", "max", "a.npy"),
    "decompress-max": (*COMMAND, "decompress", "-c", "max.rcd"),
    COLD: (*COMMAND, "compress", "-c", "a.npy"),
}
_WRITTEN_WITH: dict[str, dict[str, Any]] = {
    "a.rcd": {"level": "default"},
    "named.rcd": {"family": "poisson"},
    "max.rcd": {"level": "max"},
}
# A child's peak starts at its parent's, so a small process in between runs the command.
_PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def start_up(name: str) -> list[Row]:
    """The time of a whole command on a small file, beside that of importing NumPy."""
    with TemporaryDirectory() as folder:
        np.save(Path(folder, "a.npy"), counts := generators.photons(SMALL_FILE_VALUES))
        if options := _WRITTEN_WITH.get(file := STARTS[name][-1]):
            Path(folder, file).write_bytes(rcode.compress(counts, **options))

        def seconds(command: tuple[str, ...], cold: bool = False) -> float:
            def run() -> None:
                with TemporaryDirectory() as empty:
                    env = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
                    subprocess.run(
                        command, cwd=folder, env=env, stdout=subprocess.DEVNULL, check=True
                    )

            return timing.fastest(run, warm_up=not cold)[1]

        ours = seconds(STARTS[name], cold=name == COLD)
        yardstick = seconds((sys.executable, "-c", "import numpy"))
    return [{"command": name, "seconds": ours, "over_import_numpy": ours / yardstick}]


def memory(array: str, size: int) -> list[Row]:
    """The library's peak beyond its input and output, and the command's peak in all."""
    values = ARRAYS[array](size)
    rcode.decompress(blob := rcode.compress(values))  # compiling is not counted
    row = {
        "array": array,
        "values": values.size,
        "input_MB": values.nbytes / 1e6,
        "compress_extra_MB": (_traced(rcode.compress, values) - len(blob)) / 1e6,
        "decompress_extra_MB": (_traced(rcode.decompress, blob) - values.nbytes) / 1e6,
    }
    with TemporaryDirectory() as folder:
        np.save(Path(folder, "a.npy"), values)
        for verb, *files in ("compress", "a.npy"), ("decompress", "a.npy.rcd", "-o", "b.npy"):
            command = [sys.executable, "-c", _PEAK_OF_CHILD, *COMMAND, verb, "-qT2", *files]
            peak = int(subprocess.check_output(command, cwd=folder))
            row[f"{verb}_command_MB"] = peak * _MAXRSS_BYTES / 1e6
    return [row]


def _traced(call: Callable[..., Any], data: Any) -> int:
    tracemalloc.start()
    try:
        call(data, threads=1)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
