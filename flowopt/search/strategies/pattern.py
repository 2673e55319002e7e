"""Pattern search (Nocedal and Wright, Numerical Optimization, chapter 9)."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ..._utils.parameters import require
from ..loop import Search
from ..options import PruningOptions
from ..trial import Point, Trial, level

#: Ends a search without bounds or ``max_iter`` whose score keeps creeping upwards.
MAX_POINTS = 10_000

#: Exact, so that a point reached by two paths is one point.
Vector = tuple[Fraction, ...]


@dataclass(kw_only=True, eq=False, repr=False)
class PatternOptions(PruningOptions):
    start_step_size: float = 1.0
    #: The search ends when the step falls below this.
    stop_step_size: float = 1e-10
    #: Shrinks the step after a poll that finds nothing better.
    scaling_factor: float = 0.5
    #: Grows the step after a poll that does.
    up_scaling_factor: float = 1.0
    #: The most points to evaluate, the start included. ``None``, -1 and infinity set no limit.
    max_iter: float | None = None

    def check_options(self) -> None:
        super().check_options()
        for name in ("start_step_size", "stop_step_size", "up_scaling_factor"):
            value = getattr(self, name)
            require(0 < value < float("inf"), name, value, "a positive number")
        shrink, most = self.scaling_factor, self.max_iter
        require(0 < shrink < 1, "scaling_factor", shrink, "between 0 and 1")
        require(most in (None, -1) or (most or 0) >= 1, "max_iter", most, "1 or more")

    @property
    def max_points(self) -> int:
        limited = self.max_iter is not None and 1 <= self.max_iter < float("inf")
        return int(self.max_iter or 0) if limited else MAX_POINTS


def exact(numbers: Iterable[Any]) -> Vector:
    """Numbers as they are written: 0.1 is one tenth."""
    return tuple(Fraction(repr(float(number))) for number in numbers)


def unit_directions(dimension: int) -> list[Vector]:
    return [
        exact(sign * (axis == moved) for axis in range(dimension))
        for moved in range(dimension)
        for sign in (1, -1)
    ]


class PatternWalk:
    """Poll around a centre; move if that finds something better, else shrink the step."""

    def __init__(
        self,
        search: Search,
        options: PatternOptions,
        start: Vector,
        directions: Sequence[Vector],
        point_at: Callable[[Vector], Point | None],
    ) -> None:
        """``point_at`` gives the candidate at a position, or ``None`` outside the bounds."""
        self.search, self.options = search, options
        self.directions, self.point_at = list(dict.fromkeys(directions)), point_at
        self.step, self._grow, self._shrink = exact(
            [options.start_step_size, options.up_scaling_factor, options.scaling_factor]
        )
        search.max_evaluations = options.max_points
        self.centre = start
        [self.centre_trial] = self._evaluate([start])
        #: The start, then the centre after each poll with the step that the poll used.
        self.steps: list[dict[str, Any]] = []
        self._note_step()

    @property
    def is_done(self) -> bool:
        return (
            float(self.step) < self.options.stop_step_size
            or self.search.n_evaluations >= self.options.max_points
            or not self.search.has_budget
        )

    def run(self, poll: Callable[[], None]) -> None:
        """Call ``poll``, this walk's or a front end's around it, until the search ends."""
        while not self.is_done:
            poll()
        if self.search.n_evaluations >= MAX_POINTS == self.options.max_points:
            warnings.warn(
                f"The pattern search stopped at its limit of {MAX_POINTS:,} points. "
                "Give it bounds, or a larger max_iter.",
                stacklevel=2,
            )

    def poll(self) -> None:
        around = [
            tuple(x + self.step * d for x, d in zip(self.centre, direction, strict=True))
            for direction in self.directions
        ]
        positions = self._evaluate(around)
        best, factor = self.search.best_of(positions), self._shrink
        if best is not None and level(best.objective) > level(self.centre_trial.objective):
            self.centre, self.centre_trial, factor = positions[best], best, self._grow
        self._note_step()
        self.step = min(self.step * factor, Fraction(10**300))

    def _evaluate(self, positions: Sequence[Vector]) -> dict[Trial, Vector]:
        inside = [(p, point) for p in positions if (point := self.point_at(p)) is not None]
        trials = self.search.evaluate([point for _, point in inside])
        return {t: position for t in trials for position, point in inside if point == t.params}

    def _note_step(self) -> None:
        self.steps.append(
            {
                "centre": [float(x) for x in self.centre],
                "objective": self.centre_trial.objective,
                "step_size": float(self.step),
                "iterations": self.search.n_evaluations,
            }
        )
