"""What every kind of step shares: the lanes' working values, and adding to the history."""

from typing import NamedTuple

import numpy as np

from rcode.coders.interleaved import GROUP
from rcode.format.models.lanes.contexts import Program
from rcode.kernels.jit import inline
from rcode.kernels.vector import Vector, load, load_as, store, where


class Lanes(NamedTuple):
    """One int32 a lane for each quantity of a step."""

    state: np.ndarray  # of the coder
    context: np.ndarray
    lookup: np.ndarray  # what the context's table says, or where to ask it
    symbol: np.ndarray
    interval: np.ndarray
    raw_count: np.ndarray
    raw: np.ndarray


class Step(NamedTuple):
    """One value of every lane."""

    number: int
    lanes: int
    active: int  # a bit for each lane that has a value
    position: int  # in the history
    values: np.ndarray
    value_at: int


_GOLDEN = 0x9E3779B1  # 2**32 / golden ratio: its multiples spread evenly, with no period


@inline
def lot_of(step: Step) -> int:
    """A number below 2**32 by which steps are sampled."""
    return step.number * _GOLDEN & 0xFFFFFFFF


@inline
def is_present(program: Program, lanes: Lanes, lane: int) -> Vector:
    return load(lanes.context, lane, GROUP) < program.void


@inline
def remember(program: Program, step: Step, lane: int, value: Vector, flag: Vector) -> None:
    """Add a group's values and flags to the history."""
    history, position = program.history, step.position + lane
    if program.nodes.size or program.probes.size:
        store(history, position + program.values, value)
    if program.fields.size:
        earlier = load_as(history, position + program.flags - step.lanes, np.int32, GROUP)
        store(history, position + program.flags, earlier + earlier - where(flag, -1, 0))
