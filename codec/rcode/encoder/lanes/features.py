"""The running estimates and neighbours from which the encoder builds a prediction."""

import functools
from typing import NamedTuple

from rcode.encoder.lanes.geometry import Geometry
from rcode.format.models.lanes.recipe import VALUES, LaneRecipe, Node, Tap

TINY = 2.0**-20  # added to a decaying average, which would otherwise reach the slow denormals


class Features(NamedTuple):
    nodes: tuple[Node, ...]
    taps: tuple[Tap, ...]  # the first is the value to the left


class Graph:
    """A list of nodes under construction."""

    def __init__(self, geometry: Geometry, nodes: tuple[Node, ...] = ()) -> None:
        self.geometry, self.nodes = geometry, list(nodes)

    def add(self, node: Node) -> int:
        self.nodes.append(node)
        return len(self.nodes)

    @property
    def next_plane(self) -> int:
        return len(self.nodes) + 1

    def tap(self, plane: int, *steps: int) -> Tap:
        """The neighbour `steps` back along each axis."""
        up, left = self.geometry.place(*steps)
        return Tap(plane, up, left)

    def average(self, source: Tap, rate: float, *steps: int, bias: float = TINY) -> int:
        """A moving average of `source` that follows the direction `steps`."""
        earlier = self.tap(self.next_plane, *steps)
        return self.add(Node(((source, rate), (earlier, 1 - rate)), bias))


@functools.lru_cache(64)
def level_features(geometry: Geometry) -> Features:
    """Estimates of the rate that each suit some kind of data."""
    graph = Graph(geometry)
    value = functools.partial(graph.tap, VALUES)
    near, middle, far = (graph.average(value(1), rate, 1) for rate in (1 / 4, 1 / 32, 1 / 512))
    taps = [value(1), value(2), value(3), Tap(near), Tap(middle), Tap(far)]
    if len(geometry.axes) == 1:
        taps += [Tap(graph.average(value(1), rate, 1)) for rate in (1 / 8, 1 / 128)]
        taps += [value(back) for back in range(4, 13)]
        return Features(tuple(graph.nodes), tuple(taps))

    column = graph.average(value(0, 1), 1 / 4, 0, 1)
    around = graph.next_plane
    sources = ((value(1), 1 / 32), (value(-2, 1), 1 / 32))
    earlier = ((graph.tap(around, 1), 1 / 2), (graph.tap(around, -1, 1), 7 / 16))
    graph.add(Node(sources + earlier, TINY))
    taps += [value(0, 1), value(1, 1), value(-1, 1), value(0, 2), Tap(around), Tap(column)]
    taps += [graph.tap(column, 1), graph.tap(column, -1, 1), graph.tap(near, -3, 1)]

    # The column's count so far plus a prior, which is the Poisson mixture's mean, times
    # the row's recent ratio of seen to expected.
    total = graph.add(Node(((value(0, 1), 1.0), (graph.tap(graph.next_plane, 0, 1), 1.0))))
    for seen, rate in ((middle, 1 / 32), (far, 1 / 512)):
        expected = graph.average(graph.tap(total, 1), rate, 1, bias=rate / 4)
        scaled = Node(((Tap(total), 1.0),), 1 / 4, ratio=(seen, expected))
        taps.append(Tap(graph.add(scaled)))
    if len(geometry.axes) > 2:
        taps += [value(0, 0, 1), value(1, 0, 1), value(0, 1, 1), value(-1, 0, 1), value(0, -1, 1)]
        taps.append(Tap(graph.average(value(0, 0, 1), 1 / 4, 0, 0, 1)))
    return Features(tuple(graph.nodes), tuple(taps))


def pruned(recipe: LaneRecipe) -> LaneRecipe:
    """The recipe without the nodes that nothing uses."""
    used = {VALUES, *(scale.plane for scale in recipe.scales)}
    for plane in range(len(recipe.nodes), 0, -1):
        if plane in used:
            node = recipe.nodes[plane - 1]
            used.update(node.ratio, (tap.plane for tap, _ in node.terms))
    renamed = {plane: number for number, plane in enumerate(sorted(used))}
    nodes = tuple(
        Node(
            tuple((Tap(renamed[plane], up, left), weight) for (plane, up, left), weight in terms),
            bias,
            curve,
            tuple(renamed[factor] for factor in ratio),
        )
        for plane, (terms, bias, curve, ratio) in enumerate(recipe.nodes, 1)
        if plane in used
    )
    scales = tuple(scale._replace(plane=renamed[scale.plane]) for scale in recipe.scales)
    return recipe._replace(nodes=nodes, scales=scales)
