"""A climber, and how it finds its next candidate."""

import math
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from .lattice import Lattice, State

#: Steps that a climber takes on the surrogate alone, before a real fit checks where it is.
#: Among several long axes there is further to go.
_MAX_STEPS, _MAX_LEAPS = 4, 8
#: A ring grows from at most so many states of the last, which bounds its cost.
_RING_SOURCES = 16


class Surrogate(Protocol):
    """Rates unvisited candidates, given as rows of ``Lattice.coordinates``. Higher is more."""

    def acquisition(self, coordinates: np.ndarray) -> np.ndarray: ...

    def uncertainty(self, coordinates: np.ndarray) -> np.ndarray: ...


@dataclass(eq=False)
class Climber:
    id: int
    #: The candidates at which it has stood, each as a tuple of axis indices.
    path: list[tuple[int, ...]] = field(default_factory=list)
    current_score: float = math.nan
    #: Its proposals in a row that were no better than where it stands.
    stagnation_count: int = 0
    status: Literal["active", "stagnated", "merged"] = "active"

    @property
    def current_state(self) -> tuple[int, ...]:
        return self.path[-1]

    @property
    def steps_taken(self) -> int:
        return len(self.path) - 1


def nearest_ring(
    lattice: Lattice,
    start: State,
    visited: Container[State],
    max_radius: int,
    rng: np.random.Generator,
) -> tuple[list[State], int]:
    """The unvisited states of the closest ring that has any, and its radius: 1 for neighbours."""
    sources, inside = [start], {start}
    for radius in range(1, max(max_radius, 1) + 1):
        around = (state for source in sources for state in lattice.neighbors(source))
        ring = [state for state in dict.fromkeys(around) if state not in inside]
        if free := [state for state in ring if state not in visited]:
            return free, radius
        if not ring:
            break
        inside.update(ring)
        sources = [ring[index] for index in rng.permutation(len(ring))[:_RING_SOURCES]]
    return [], 0


def climb(
    lattice: Lattice,
    surrogate: Surrogate,
    first_steps: list[list[State]],
    visited: Container[State],
) -> list[tuple[State, float]]:
    """From each list take the best state, and go on to neighbours while the acquisition rises.

    Returns where each walk ends, and the acquisition there. All climbers step together,
    since a call of the surrogate costs more than its rows do. Among several long axes, a step
    moves along all axes that promise a gain at once.
    """
    ends = [(states[0], -math.inf) for states in first_steps]
    choices, leaps = dict(enumerate(first_steps)), lattice.has_ranges
    for step in range(_MAX_LEAPS if leaps else _MAX_STEPS):
        if not choices:
            break
        states = [state for states in choices.values() for state in states]
        ratings = iter(surrogate.acquisition(lattice.coordinates(states)).tolist())
        places = {}
        for climber, states in choices.items():
            rated = [(next(ratings), state) for state in states]
            height, best = max(rated)
            if height > ends[climber][1]:
                ends[climber] = best, height
                place = _leap(rated) if leaps and step else best
                places[climber] = best if place in visited else place
        choices = {
            climber: [place, *(near for near in lattice.neighbors(place) if near not in visited)]
            for climber, place in places.items()
        }
    return ends


def _leap(rated: list[tuple[float, State]]) -> State:
    """From the first state, the best of its neighbours' moves on each axis, all taken together.

    The surrogate is mostly a sum of one effect per axis, so their gains mostly add up.
    """
    (level, start), (_, best) = rated[0], max(rated)
    if best[0] != start[0]:  # another grid has other axes
        return best
    end = list(start)
    for _, state in sorted(each for each in rated if each[0] > level and each[1][0] == start[0]):
        end = [
            new if new != old else kept for new, old, kept in zip(state, start, end, strict=True)
        ]
    return tuple(end)
