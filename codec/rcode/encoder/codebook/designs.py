"""The kinds of plan that are worth trying on a block, and small changes to each."""

import bisect
import functools
import math
from typing import NamedTuple

import numpy as np

from rcode.encoder.codebook.geometry import BlockGeometry, Neighbour, laid_out
from rcode.encoder.codebook.survey import BlockSurvey
from rcode.format.models.codebook import plan as fields

_NO_RESIDUALS = 2.0**30
_FEW = 16.0  # a count's mean from which a residual's law fits it as well
_GAIN_FLOOR = 3.0  # counts that a row's own rate must outweigh
_GROWTH_BITS = 5
_FEW_SYMBOLS = 8
_COLUMNS_FROM, _LEAST_FRAMES = 2**20, 4
_FASTEST, _SLOWEST = 0.8, 0.002
# The more neighbours differ beyond chance, the less is gained from those farther away.
_DISPERSIONS, _RATES = (1.05, 1.2, 2.0), (0.1, 0.25, 0.45, 0.7)
_WILD = 3  # a dispersion
# Changes over the mean: past each, a linear predictor gives way to one more design for counts.
_ROUGHNESSES = (0.25, 0.6)


class Design(NamedTuple):
    """A running mean of the counts, or else of a linear predictor's errors."""

    counted: float  # the mean below which values are coded as counts; 0 for a linear predictor
    source: str  # where the running mean comes from: a key of `_sources`
    rate: float
    gain_rate: float = 0.0  # of a row's own factor
    is_logarithmic: bool = False
    scene_rate: float = 0.0  # of each pixel's mean over frames, which then stands for the predictor


BARE = Design(0, "nowhere", 0.0)


@functools.lru_cache(maxsize=256)
def _sources(geometry: BlockGeometry) -> dict[str, dict[Neighbour, float]]:
    step = geometry.channels
    left, up, before = (0, step, False), (1, 0, False), (0, 0, True)
    sources = {
        "around": {(1, -step, False): 0.5, left: 0.5},
        "all around": {(1, -step, False): 0.3125, up: 0.3125, left: 0.375},
        "left": {left: 1.0},
        "up": {up: 1.0},
        "before": {before: 1.0},
        "nowhere": {},
    }
    return {name: taps for name, taps in sources.items() if all(map(geometry.reaches, taps))}


def suits(design: Design, geometry: BlockGeometry) -> bool:
    sources = _sources(geometry)
    return design.source in sources and ("before" in sources or not design.scene_rate)


@functools.lru_cache(maxsize=256)
def _linear_designs(geometry: BlockGeometry) -> list[Design]:
    """Only large blocks pay for a second one."""
    designs = [Design(0, "around", 0.35), Design(0, "left", 0.25), BARE][bool(geometry.pieces) :]
    designs = [each for each in designs if suits(each, geometry)][:1]
    if geometry.size >= _COLUMNS_FROM or (geometry.effort > 1 and geometry.is_series):
        designs.append(Design(0, "up", 0.1))  # each column may have a scale of its own
    if geometry.effort > 1 and geometry.rows >= _LEAST_FRAMES * geometry.height:
        designs.append(designs[0]._replace(scene_rate=0.3))
    return [each for each in designs if suits(each, geometry)]


@functools.lru_cache(maxsize=256)
def _count_designs(
    geometry: BlockGeometry, rate: float, is_wild: bool, pace: float
) -> list[Design]:
    """Wild counts are best averaged as logarithms, and have no level to take a residual from.

    `pace` is the rate at which a mean holds some ten counts.
    """
    counted, frames = _NO_RESIDUALS if is_wild else _FEW, geometry.rows / max(geometry.height, 1)
    down, back = (
        min(max(3 / count, min(rate / 2, 4 * pace), 0.03), 0.7) for count in (geometry.rows, frames)
    )
    designs = [
        Design(counted, "all around", rate, 0.0, is_wild),
        Design(counted, "up", down, min(0.1 if is_wild else 0.3, pace), is_wild),
        Design(counted, "before", back, min(0.05, pace), is_wild),
        Design(counted, "left", min(2 * rate, 0.6), 0.0, is_wild),
    ]
    return [each for each in designs[bool(geometry.pieces) :] if suits(each, geometry)]


def first_designs(geometry: BlockGeometry, survey: BlockSurvey) -> list[Design]:
    """The likeliest first."""
    linear = _linear_designs(geometry)
    is_smooth = survey.roughness < _ROUGHNESSES[0] and not 0.7 < survey.dispersion < 1.5
    if not survey.is_counts or is_smooth:
        return linear
    rate = _RATES[bisect.bisect(_DISPERSIONS, survey.dispersion)]
    pace = math.ldexp(1, min(max(math.frexp(survey.mean_count)[1], -5), 3) - 4)
    counts = _count_designs(
        geometry, rate, survey.dispersion > _WILD and survey.roughness > 0.6, pace
    )
    place = bisect.bisect(_ROUGHNESSES, survey.roughness)
    if (
        survey.greatest - survey.least < _FEW_SYMBOLS
        and not 0.8 < survey.dispersion < 1.2
        and survey.mean_count > 0.5
    ):
        counts = [Design(_NO_RESIDUALS, "left", 1.0), *counts]  # each symbol is a context
        counts = [each for each in counts if suits(each, geometry)]
    # Neighbours that differ far beyond chance may be a sharp scene that stands still.
    scenes = [each for each in linear if each.scene_rate and survey.dispersion > _WILD]
    return [
        *counts[:place],
        linear[0],
        *scenes,
        *counts[place:],
        Design(_NO_RESIDUALS, "nowhere", 0.0),
    ]


def changes_of(design: Design) -> list[Design]:
    """The designs that are a step away."""
    changes = []
    for field in ("scene_rate",) if design.scene_rate else ("rate", "gain_rate"):
        rate = getattr(design, field)
        factor = 4 if rate < 0.05 else 2.5
        for changed in (rate / factor, rate * factor) if rate else ():
            changes.append(design._replace(**{field: min(max(changed, _SLOWEST), _FASTEST)}))
    if design.counted and design.rate:
        is_wild = not design.is_logarithmic
        changes.append(
            design._replace(counted=_NO_RESIDUALS if is_wild else _FEW, is_logarithmic=is_wild)
        )
    return changes


@functools.lru_cache(maxsize=256)
def template_of(geometry: BlockGeometry, lanes: int, design: Design) -> np.ndarray:
    """A plan with all that does not depend on the values."""
    plan, sources = laid_out(geometry, lanes), _sources(geometry)
    rows, taps, one = plan[1:], sources[design.source], fields.field_of(1, 1)
    plan[0, fields.GROWTH] = _GROWTH_BITS * bool(taps)
    if not design.counted:
        _set_mean(rows, geometry, fields.SPREAD, taps, design.rate)
        if design.scene_rate:
            _set_mean(rows, geometry, fields.MEAN, sources["before"], design.scene_rate)
            rows[:, fields.LEVEL_WEIGHT] = one
        return plan
    _set_mean(rows, geometry, fields.MEAN, taps, design.rate)
    plan[0, fields.IS_LOGARITHMIC] = design.is_logarithmic
    rows[:, fields.COUNTED] = fields.field_of(design.counted, 1)
    rows[:, [fields.SIGNAL_WEIGHT, fields.LEVEL_WEIGHT]] = one * bool(taps)
    rows[:, fields.GAIN_RATE] = round(design.gain_rate * (1 << fields.RATE_BITS))
    rows[:, fields.GAIN_FLOOR] = fields.field_of(_GAIN_FLOOR, 2) * bool(design.gain_rate)
    return plan


def _set_mean(
    rows: np.ndarray, geometry: BlockGeometry, which: int, taps: dict[Neighbour, float], rate: float
) -> None:
    rows[:, which] = len(taps)
    for number, (neighbour, weight) in enumerate(taps.items()):
        at = fields.tap_at(which, number)
        rows[:, at : at + 2] = geometry.place_of(neighbour), weight * (1 << fields.FRACTION_BITS)
    field = fields.MEAN_RATE if which == fields.MEAN else fields.SPREAD_RATE
    rows[:, field] = round(rate * (1 << fields.RATE_BITS))
