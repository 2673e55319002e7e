"""Exhaustive search."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from ...errors import SpecError
from ..loop import Search
from ..trial import Point, Trial

MAX_GRID_POINTS = 1_000_000
#: A round is the same on any number of workers, so that they never change the answer.
_LARGEST_ROUND = 32


def check_axes(ranges: Any, what: str) -> None:
    """Raise ``SpecError`` unless ``ranges`` maps names to lists that have values."""
    if not isinstance(ranges, Mapping):
        raise SpecError(f"{what} must map each name to a list of values, not {ranges!r}.", what)
    for name, values in ranges.items():
        if not isinstance(values, list | tuple | range) and np.ndim(values) != 1:
            raise SpecError(
                f"{what} needs a list of values for {name}, not {values!r}. "
                "A single value goes in brackets.",
                name,
            )
        if len(values) == 0:
            raise SpecError(f"{what} has no values for {name}.", name)


def check_grid_size(n_points: int) -> None:
    if n_points > MAX_GRID_POINTS:
        raise SpecError(
            f"the grid has {n_points:,} points, past the limit of {MAX_GRID_POINTS:,} for an "
            "exhaustive search. AGS searches grids of any size."
        )


def cross_product(ranges: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every combination, the last name varying fastest."""
    check_grid_size(math.prod(map(len, ranges.values())))
    return [dict(zip(ranges, values, strict=True)) for values in product(*ranges.values())]


def grid_search(search: Search, points: Sequence[Point]) -> list[Trial]:
    """Evaluate every point, and return their trials as far as the time lasted."""
    if not search.rule.prunes and search.deadline == math.inf:
        return search.evaluate(points)
    # Pruning needs finished rounds to compare with, and a deadline needs a winner early.
    trials: list[Trial] = []
    done = 0
    while done < len(points) and search.has_budget:
        size = min(done + 1, _LARGEST_ROUND)
        trials += search.evaluate(points[done : done + size])
        done += size
    return trials
