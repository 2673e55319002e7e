"""The candidates with which a swarm begins."""

import numpy as np

from ...trial import Point
from .lattice import Lattice, State

#: Random states among which the seeds are chosen.
_POOL = 100
#: Among several long axes, seeds keep this share of each away from its ends. States that lie far
#: apart would otherwise be extreme on every one of them, and mostly bad.
_MARGIN = 0.15


def seeds(
    lattice: Lattice, defaults: Point, count: int, room: int, rng: np.random.Generator
) -> list[State]:
    """``count`` states far apart, of which the first is closest to the untuned settings.

    If there is ``room`` for it, each alternative has a seed of its own at those settings.
    """
    given = [start] if (start := lattice.nearest(defaults)) else []
    if 1 < lattice.n_grids <= room:
        others = (grid for grid in range(lattice.n_grids) if not start or grid != start[0])
        given += [lattice.nearest_in(grid, defaults) for grid in others]
    margin = _MARGIN if lattice.has_ranges else 0.0
    pool = given + lattice.sample(max(_POOL, 2 * count), rng, given, margin)
    return _spread_out(lattice, pool, max(count, len(given)), len(given))


def _spread_out(lattice: Lattice, pool: list[State], count: int, n_given: int) -> list[State]:
    """Max-Min seeding: the pool's first states, then each time the farthest from all chosen."""
    points = lattice.coordinates(pool)
    gaps, chosen = np.full(len(pool), np.inf), list[int]()
    for index in range(min(count, len(pool))):
        chosen.append(index if index < n_given else int(gaps.argmax()))
        gaps = np.minimum(gaps, np.abs(points - points[chosen[-1]]).sum(axis=1))
        gaps[chosen] = -1
    return [pool[index] for index in chosen]
