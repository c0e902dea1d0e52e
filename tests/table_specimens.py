"""Texts and dumps that reach every part of the table and strings formats, and 24-bit fields."""

from functools import partial

import numpy as np

import rcode
from rcode.encoder import strings
from rcode_corpora import generators as make

WORDS = ["north", "south-east", "Region 12", "unknown", "west coast"]


def lines(*columns, separator=",", newline="\n"):
    rows = zip(*columns, strict=True)
    return "".join(separator.join(map(str, row)) + newline for row in rows).encode()


def texts():
    counts = make.poisson(2400, mean=20).reshape(-1, 60).astype(int)
    first, second, third = counts[:3].tolist()
    times = (np.datetime64("1999-12-25T00", "ms") + 9_876_543 * counts[3].cumsum()).tolist()
    names = [f"{WORDS[a % 5]}/{WORDS[b % 5]} {'x' * (a % 9)}" for a, b in counts[4:6].T]
    rows, columns = np.nonzero(counts[:, :30] > 24)
    market = b"%%MatrixMarket\n" + lines(rows + 1, columns + 1, counts[rows, columns])
    shares = counts // 12 / (counts.sum(axis=1, keepdims=True) + np.arange(40)[:, None])
    return {
        "columns": b"# title\n"
        + lines(names, first, names, second, np.add(first, second), [WORDS[n % 5] for n in third]),
        "numbers": lines(
            [f"{n - 20:+05d}" for n in first],
            [f"{(n - 20) / 8:9.3f}" for n in second],
            [f"{n**4 / 1e8:g}" for n in third],
            [f"{n / 7:.16E}" for n in first],
            [(n - 20) * 10 ** (n % 17) for n in second],
            names,
            newline="\r",
        ),
        "commas": lines([f"{n / 4:<7}".replace(".", ",") for n in first], names, separator=";"),
        "times": lines(
            [time.isoformat(timespec="milliseconds") for time in times],
            [f"{time.day}-{time:%b-%Y}" for time in times],
            newline="\r\n",
        ),
        "keys": lines(
            [f"DP={a};{'DB;' * (b % 2)}AF=0.{b}" for a, b in zip(first, second, strict=True)],
            *([f"0/{n % 2}:{n},{n // 3}" for n in row] for row in counts[:9].tolist()),
            separator="\t",
        ),
        "holes": lines(*counts[:, :12]).replace(b",20,", b",NA,"),
        "words": lines(*np.array(["AA", "AB"])[counts[:, :20] % 2], separator=" "),
        "series": lines(["a"] * 2200, make.waveform(2200)),
        "recent": lines(*shares.T.tolist()),
        "entries": market,
    }


def of_tables(by_model):
    found = texts()
    for name, text in found.items():
        yield f"table-{name}", text, rcode.compress
    yield "table-entries-named", found["entries"], partial(rcode.compress, family="poisson")
    encode = partial(strings.encode, terminator=10, level="default")
    yield "model-strings", np.frombuffer(found["columns"], "u1"), partial(by_model, encode)
    samples = (make.waveform(400).astype("i4") * 999).astype(">i4").view("u1").reshape(-1, 4)
    yield "input-24-bit-big", samples[:, 1:].tobytes(), rcode.compress
    yield "input-24-bit", samples[:, :0:-1].tobytes(), rcode.compress
