"""A block as the search sees it: through a sample, at a few thousand points."""

import numpy as np

from rcode.models.lanes import machine
from rcode.models.lanes.recipe import Learning, Node, Recipe, Tap, Tokens
from rcode.models.lanes.search.features import Domain
from rcode.models.lanes.search.geometry import essential, geometry_of, sample_of

_SAMPLE_SHARE, _LEAST_SAMPLE = 32, 2**17
_POINT_SHARE, _LEAST_POINTS = 256, 2**13


class Survey:
    def __init__(self, values: np.ndarray, outline: Tokens) -> None:
        values = values.reshape(essential(values.shape))
        self.size, self.outline = values.size, outline
        self.domain = Domain.SIGNED if outline.origin else Domain.COUNTS
        self.sample = sample_of(values, max(values.size // _SAMPLE_SHARE, _LEAST_SAMPLE))
        self.block_geometry = geometry_of(values.shape)
        geometry = geometry_of(self.sample.shape)
        # A feature must exist in both, and a sample's nearer neighbours can add an axis.
        self.geometry = geometry._replace(axes=geometry.axes[: len(self.block_geometry.axes)])
        self.block_geometry = self.block_geometry._replace(
            axes=self.block_geometry.axes[: len(self.geometry.axes)]
        )
        self.points = max(values.size // _POINT_SHARE, _LEAST_POINTS)

    def table(self, nodes: tuple[Node, ...], taps: tuple[Tap, ...]) -> np.ndarray:
        """A row for each tap, a row of ones and a row of values, always at the same points."""
        lanes, walk, width, _ = self.geometry
        recipe = Recipe(lanes, walk, width, Learning(0, 0, 0), nodes, tokens=self.outline)
        return machine.survey(recipe, self.sample, taps, self.points)
