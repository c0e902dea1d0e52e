"""Codes a text as a table: guess its dialect, survey a sample, scan it, and plan its streams."""

from functools import partial

import numpy as np

from rcode.encoder import strings
from rcode.encoder.choice import Settings, smallest
from rcode.encoder.text.dialect import TextDialect
from rcode.encoder.text.sniffing import guess
from rcode.format.catalog import Coded
from rcode.format.transforms import table

CLEAR_WIN = 0.98  # columns on their own are slower than a matrix, and must come under this


def encode(data: np.ndarray, settings: Settings) -> Coded | None:
    """Returns None if the bytes do not look like a table. Numba is loaded only if they do."""
    text = data.tobytes()
    dialects = guess(text, for_family=settings.named is not None)
    terminator = next((byte for byte in range(256) if byte not in text), None)
    if not dialects or terminator is None:
        return None
    from rcode.encoder.text import survey

    samples = [survey.sample_of(text, dialect) for dialect in dialects]
    best, coded = 0, None
    if len(dialects) > 1:
        trials = [_encode(*sample, sample, terminator, Settings()) for sample in samples]
        sizes = [len(trial.payload) if trial else data.size for trial in trials]
        best = int(sizes[1] < CLEAR_WIN * sizes[0])
        coded = trials[best] if samples[best][0].size == data.size else None
    code = partial(_encode, data, dialects[best], samples[best], terminator)
    coded = coded or code(settings._replace(level="default"))
    if coded and settings.level == "max" and not settings.named:
        return smallest(coded, code(settings) or coded)  # it chooses by estimates, which may err
    return coded


def _encode(
    data: np.ndarray,
    dialect: TextDialect,
    sample: tuple[np.ndarray, TextDialect],
    terminator: int,
    settings: Settings,
) -> Coded | None:
    from rcode.encoder.text import cells, plan, survey

    scan = survey.surveyed_scan(data, dialect, sample)
    if not cells.scan_text(scan, dialect.by_column):
        return None
    planner = plan.TablePlanner(scan, dialect, terminator, settings)
    encode_bytes = partial(strings.encode, terminator=terminator, level=settings.level)
    return table.write(planner.plan, planner.residuals, data, encode_bytes)
