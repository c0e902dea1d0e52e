"""A block as the search sees it: through a sample, at a few thousand points."""

import numpy as np

from rcode.encoder.lanes.features import level_features
from rcode.encoder.lanes.geometry import geometry_of
from rcode.encoder.sampling import essential, patches
from rcode.format.models.lanes import machine
from rcode.format.models.lanes.recipe import LaneRecipe, Learning, Node, Tap, Tokens

_SAMPLE_SHARE, _LEAST_SAMPLE = 32, 2**17
_POINT_SHARE, _LEAST_POINTS = 256, 2**12


class LaneSurvey:
    def __init__(self, values: np.ndarray) -> None:
        values = values.reshape(essential(values.shape))
        self.size = values.size
        self.sample = patches(values, max(values.size // _SAMPLE_SHARE, _LEAST_SAMPLE))
        least = _LEAST_POINTS * (1 if values.size <= _LEAST_SAMPLE else 2)
        self.points = max(values.size // _POINT_SHARE, least)
        # An axis can be within reach in the sample and not in the block.
        whole, part = geometry_of(values.shape), geometry_of(self.sample.shape)
        axes = min(len(whole.axes), len(part.axes))
        self.block_geometry = whole._replace(axes=whole.axes[:axes])
        self.geometry = part._replace(axes=part.axes[:axes])

    def table(self, nodes: tuple[Node, ...], taps: tuple[Tap, ...]) -> np.ndarray:
        """A row for each tap, a row of ones and a row of values, always at the same points."""
        lanes, walk, width, _ = self.geometry
        recipe = LaneRecipe(lanes, walk, width, Learning(0, 0, 0), nodes, tokens=Tokens(1))
        return machine.survey(recipe, self.sample, taps, self.points)

    def features(self) -> np.ndarray:
        return self.table(*level_features(self.geometry))
