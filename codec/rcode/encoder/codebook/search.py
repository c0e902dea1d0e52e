"""Chooses a design by trying a few on a part of the block, and codes the block with it."""

from typing import NamedTuple

import numpy as np

from rcode.encoder.codebook import designs, matching, regression
from rcode.encoder.codebook.designs import Design
from rcode.encoder.codebook.geometry import BlockGeometry, candidates_of, geometry_of, lanes_for
from rcode.encoder.codebook.survey import BlockSurvey, runs_for
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.encoder.summary import bytes_of, kind_of
from rcode.format.catalog import Coded
from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook import writer

# Trials, by the block's effort: for counts, and for other values.
_TRIALS = {True: (2, 4, 12), False: (1, 1, 4)}
_LEAST_PART, _PART_SHARE = 2**14, 16  # values
_LEAST_ROWS, _LEAST_FRAMES, _STRETCHES = 64, 3, 8
_WARM_UP = 0.3  # of a part; a running mean learns there what it would know in the block
_POINTS = 2**13  # values that laws are matched to, at least
_FULL_BITS = 3  # values that hold fewer tell less, so more are taken
_CLEAR = 0.996  # less of a gain on a part of the block is chance
_HEADROOM = 2**12  # for values below all that were sampled; a level cannot follow them past it
_LARGEST_LEVEL = 2**29


class _Trial(NamedTuple):
    bits: float
    plan: np.ndarray
    table: np.ndarray
    numbers: np.ndarray
    bins: np.ndarray


class _Planner:
    """Makes plans for some values."""

    def __init__(self, values: np.ndarray, survey: BlockSurvey) -> None:
        self._survey, self._geometry = survey, geometry_of(values.shape)
        self._data, self._kind = bytes_of(values), kind_of(values)
        self._lanes = lanes_for(self._geometry, int(survey.bits * values.size) // 8)
        self._linear: np.ndarray | None = None

    def try_out(self, design: Design, points: int, warm_up: float = 0.0) -> _Trial:
        plan = designs.template_of(self._geometry, self._lanes, design)
        if design.counted:
            survey, flip = self._survey, -self._survey.is_flipped
            start = survey.bits / 2 if design.is_logarithmic else survey.mean_count
            plan = self._starting_at(plan, flip, survey.floor + flip, start * bool(design.rate))
        else:
            if self._linear is None:
                self._linear = self._fit()
            plan = plan | self._linear  # they share only the layout
        numbers, bins = writer.numbers_and_bins(plan, self._data, self._kind)
        points = int(points * min(max(_FULL_BITS / (self._survey.bits + 1e-9), 1), 8))
        table, bits = matching.match(plan, numbers, bins, points, warm_up, matching.costs())
        return _Trial(bits, plan, table, numbers, bins)

    def _starting_at(
        self, template: np.ndarray, flip: int, origin: int, start: float
    ) -> np.ndarray:
        survey, plan = self._survey, template.copy()
        plan[0, fields.ORIGIN], plan[0, fields.FLIP] = _wrapped(origin), flip
        plan[1:, fields.START] = min(int(start + 0.5), _LARGEST_LEVEL)
        if survey.is_marked:
            plan[0, fields.IS_MARKED] = 1
            plan[0, fields.MARKER] = _wrapped((survey.marker ^ flip) - origin)
        return plan

    def _fit(self) -> np.ndarray:
        survey, geometry, origin = self._survey, self._geometry, self._origin()
        plan = designs.template_of(geometry, self._lanes, designs.BARE)
        plan = self._starting_at(plan, 0, origin, survey.mean - origin)
        if survey.is_saturated:
            plan[1:, fields.CEILING] = min(survey.greatest - origin, _LARGEST_LEVEL)
        sampled = runs_for(geometry.size // geometry.channels), 2 + geometry.effort // 2
        candidates = candidates_of(geometry)
        regression.fit(plan, self._data, self._kind, *candidates, geometry.width, *sampled)
        return plan

    def _origin(self) -> int:
        """Levels are never negative, and a float32 follows small ones best."""
        survey = self._survey
        span = survey.greatest - survey.least
        has_floor = self._kind in (1, 2, 4) or survey.is_counts or survey.least > span
        if has_floor and (
            0 <= survey.least < 2**16 + span
            or (survey.is_counts and not survey.floor and not survey.is_flipped)
        ):
            return 0
        room = min(max(2 * span, _HEADROOM), max(_LARGEST_LEVEL - span, 0))
        return max(survey.least - room, -(2**31))


def _wrapped(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31


def encode(profile: Profile, _: Router) -> Coded | None:
    """Code integers that are int32 once viewed as signed."""
    values = profile.values
    if values.dtype.kind == "b":
        return None
    survey, geometry = profile.survey, geometry_of(values.shape)
    trials = _TRIALS[survey.is_counts][geometry.effort]
    firsts = designs.first_designs(geometry, survey)
    design = firsts[0]
    if trials > 1:
        part = _part_of(values, geometry)
        trials = min(trials, max(values.size // part.size, _TRIALS[survey.is_counts][1]))
        points = part.size if geometry.effort > 1 else _POINTS
        planner, warm_up = _Planner(part, survey), _WARM_UP * (part is not values)
        design, trial = _best(planner, firsts[: max(trials - 1, 2)], trials, points, warm_up)
        if part is values:
            return writer.write(*trial[1:])
    points = max(2 * _POINTS, values.size // _PART_SHARE)
    return writer.write(*_Planner(values, survey).try_out(design, points)[1:])


def _best(
    planner: _Planner, firsts: list[Design], trials: int, points: int, warm_up: float
) -> tuple[Design, _Trial]:
    """The best of the first designs, changed for as long as that helps and trials are left."""
    design, *waiting = firsts
    best, tried, turn = planner.try_out(design, points, warm_up), {design}, 0
    while len(tried) < trials:
        if waiting:
            other = waiting.pop(0)
        else:
            # A change that has just helped is tried again first.
            changes = designs.changes_of(design)
            turns = ((turn + later) % len(changes) for later in range(len(changes)))
            if (turn := next((each for each in turns if changes[each] not in tried), -1)) < 0:
                break
            other = changes[turn]
        tried.add(other)
        trial = planner.try_out(other, points, warm_up)
        if trial.bits < _CLEAR * best.bits:
            design, best = other, trial
    return design, best


def _part_of(values: np.ndarray, geometry: BlockGeometry) -> np.ndarray:
    """Stretches of a series; but unbroken rows, since a column's mean takes many to learn."""
    share = min(values.size // _LEAST_PART, _PART_SHARE)
    if share < 2:
        return values
    pixel = values.shape[-1:] if geometry.channels > 1 else ()
    rows = max(geometry.rows // share, _LEAST_ROWS)
    if geometry.rows == 1 or geometry.pieces:
        lines = values.reshape(-1, geometry.width, *pixel)[
            :, : geometry.width // _STRETCHES * _STRETCHES
        ]
        shares = lines.reshape(len(lines), _STRETCHES, -1, *pixel)
        part = shares[:, :, : shares.shape[2] // share].reshape(len(lines), -1, *pixel)
    elif geometry.height:
        frames = values.reshape(-1, geometry.height, geometry.width, *pixel)
        part = frames[_middle(len(frames), max(rows // geometry.height, _LEAST_FRAMES))]
        part = part[:, _middle(geometry.height, max(rows // _LEAST_FRAMES, 2 * _LEAST_ROWS))]
    else:
        part = values.reshape(-1, geometry.width, *pixel)[_middle(geometry.rows, rows)]
    return values if 2 * part.size > values.size else np.ascontiguousarray(part.squeeze())


def _middle(side: int, length: int) -> slice:
    return slice(max(side - length, 0) // 2, (side + length) // 2)
