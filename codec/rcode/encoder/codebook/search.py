"""Chooses a design by trying a few on a part of the block, and codes the block with it."""

from typing import NamedTuple

import numpy as np

from rcode.encoder.codebook import designs, matching, regression
from rcode.encoder.codebook.designs import Design
from rcode.encoder.codebook.geometry import (
    BlockGeometry,
    candidates_of,
    cut_up,
    geometry_of,
    lanes_for,
)
from rcode.encoder.codebook.survey import BlockSurvey, runs_for
from rcode.encoder.profile import Profile
from rcode.encoder.router import Router
from rcode.encoder.summary import bytes_of, kind_of
from rcode.format.catalog import Coded
from rcode.format.models.codebook import plan as fields
from rcode.format.models.codebook import writer
from rcode.format.models.codebook.plan import MAX_LANES

_LEAST_TRIALS, _MOST_TRIALS = (2, 3, 5), 8  # on counts, by the block's effort
_LEAST_PART, _PART_SHARE = 2**14, 32  # values
_LEAST_ROWS, _LEAST_WIDTH, _LEAST_FRAMES, _STRETCHES = 64, 256, 4, 4
_WARM_UP = 0.3  # of a part; a running mean learns there what it would know in the block
# Values that laws are matched to: in a trial, by the block's effort, and in the end.
_TRIAL_POINTS, _LEAST_POINTS, _POINT_SHARE = (2**13, 2**12, 2**14), 2**13, 32
_CHUNK = 2**16  # values up to which the first designs are not changed
_SPARSE = 1.0  # a mean count below which no linear predictor is worth a chunk's time
_FULL_BITS = 3
# Less of a gain on a part is chance. And a part is too short to show all that a slow mean gains.
_CLEAR, _CLEARER = 0.996, 0.985
_HEADROOM = 2**12  # for values below all that were sampled; a level cannot follow them past it
_LARGEST_LEVEL = 2**29


class _Trial(NamedTuple):
    bits: float
    plan: np.ndarray
    table: np.ndarray
    stored: np.ndarray
    numbers: np.ndarray
    bins: np.ndarray


class _Planner:
    """Makes plans for some values."""

    def __init__(self, values: np.ndarray, survey: BlockSurvey, is_part: bool = False) -> None:
        self._survey, self._geometry = survey, geometry_of(values.shape)
        self._data, self._kind, self._size = bytes_of(values), kind_of(values), values.size
        self._lanes = lanes_for(self._geometry, int(survey.bits * values.size) // 8)
        self.is_part = is_part
        if is_part:  # only the time counts
            self._lanes = self._geometry.most_lanes
        self._linear: np.ndarray | None = None

    def try_out(self, design: Design, points: int) -> _Trial:
        plan = designs.template_of(self._geometry, self._lanes, design)
        if design.counted:
            survey, flip = self._survey, -self._survey.is_flipped
            start = survey.bits / 2 if design.is_logarithmic else survey.mean_count
            plan = self._starting_at(plan, flip, survey.floor + flip, start * bool(design.rate))
        else:
            if self._linear is None:
                self._linear = self._fit()
            plan = plan | self._linear  # they share only the layout
            if design.scene_rate:
                plan[1:, [fields.LEVEL, fields.BIAS]] = 0
                plan[0, fields.OPENING_ROWS] = self._geometry.height
        if self._geometry.is_series:
            cut_up(plan, self._size)
        numbers, bins = writer.numbers_and_bins(plan, self._data, self._kind)
        points *= _emptiness(self._survey)
        table, stored, bits = matching.match(
            plan, numbers, bins, points, _WARM_UP * self.is_part, matching.costs()
        )
        return _Trial(bits, plan, table, stored, numbers, bins)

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
        runs = runs_for(self._size // geometry.channels**2)
        candidates = candidates_of(geometry)
        regression.fit(
            plan, self._data, self._kind, *candidates, geometry.width * (geometry.rows > 1), runs
        )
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


def _emptiness(survey: BlockSurvey) -> int:
    """Values that hold few bits tell less, so this many times more of them are taken."""
    return min(max(int(_FULL_BITS / (survey.bits + 1e-9)), 1), 8)


def _wrapped(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31


def encode(profile: Profile, _: Router) -> Coded | None:
    """Code integers that are int32 once viewed as signed."""
    values = profile.values
    if values.dtype.kind == "b":
        return None
    survey, geometry = profile.survey, geometry_of(values.shape)
    firsts = designs.first_designs(geometry, survey)
    design = firsts[0]
    if len(firsts) > 1:
        part = _part_of(values, geometry, survey)
        firsts = [each for each in firsts if designs.suits(each, geometry_of(part.shape))]
    if len(firsts) > 1:
        trials = _LEAST_TRIALS[geometry.effort] if survey.is_counts else len(firsts)
        trials -= geometry.effort == 1 and survey.mean_count < _SPARSE
        firsts = firsts[:trials]
        if survey.is_counts:
            trials = min(
                max(values.size // (2 * part.size) * (values.size > _CHUNK), trials), _MOST_TRIALS
            )
        planner = _Planner(part, survey, is_part=part is not values)
        design, trial = _best(planner, firsts, trials, _TRIAL_POINTS[geometry.effort])
        if part is values:
            return writer.write(*trial[1:])
    points = max(_LEAST_POINTS, values.size // _POINT_SHARE)
    return writer.write(*_Planner(values, survey).try_out(design, points)[1:])


def _best(
    planner: _Planner, firsts: list[Design], trials: int, points: int
) -> tuple[Design, _Trial]:
    """The best of the first designs, changed for as long as that helps and trials are left."""
    design, *waiting = firsts
    best, tried, turn = planner.try_out(design, points), {design}, 0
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
        trial = planner.try_out(other, points)
        margin = _CLEARER if other.rate > design.rate > 0 else _CLEAR
        if trial.bits < best.bits * (margin if planner.is_part else 1):
            design, best = other, trial
    return design, best


def _part_of(values: np.ndarray, geometry: BlockGeometry, survey: BlockSurvey) -> np.ndarray:
    """Stretches of some rows that lie together, since a column's mean takes many to learn."""
    wanted, centre = max(values.size // _PART_SHARE, _LEAST_PART), survey.centre
    if geometry.effort > 1:
        wanted = max(wanted, _LEAST_PART * _emptiness(survey) // 2)
    if values.size < 2 * wanted:
        return values
    pixel = values.shape[-1:] if geometry.channels > 1 else ()
    if geometry.rows == 1:  # each lane starts afresh anyway
        shares = values[: len(values) // MAX_LANES * MAX_LANES].reshape(MAX_LANES, -1, *pixel)
        return shares[:, : wanted // (MAX_LANES * geometry.channels)].reshape(-1, *pixel)
    part = values.reshape(-1, geometry.height or geometry.rows, geometry.width, *pixel)
    rows = max(wanted // (geometry.width * geometry.channels), _LEAST_ROWS)
    frames = _LEAST_FRAMES if geometry.height and geometry.effort > 1 else 1
    part = part[_around(centre, len(part), max(rows // part.shape[1], frames))]
    centre = 0.5 if geometry.height else centre
    part = part[:, _around(centre, part.shape[1], max(rows // len(part), _LEAST_ROWS // 2))]
    length = max(wanted * geometry.width // part.size, _LEAST_WIDTH) // _STRETCHES
    if 2 * length * _STRETCHES <= geometry.width:
        places = ((stretch + 0.5) / _STRETCHES for stretch in range(_STRETCHES))
        part = np.concatenate([part[:, :, _around(at, geometry.width, length)] for at in places], 2)
    return np.ascontiguousarray(part.squeeze())


def _around(centre: float, side: int, length: int) -> slice:
    start = max(min(int(centre * side) - length // 2, side - length), 0)
    return slice(start, start + length)
