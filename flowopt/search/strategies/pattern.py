"""Pattern search (Nocedal and Wright, Numerical Optimization, chapter 9)."""

import math
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ..._utils.parameters import check_known, matches_type, require
from ...errors import SpecError
from ..loop import Search
from ..ranges import Range
from ..space import Space, is_listed
from ..trial import Point, Trial, level
from ..winner import best_of
from .base import Strategy

#: Ends a search without bounds or ``max_iter`` whose score keeps creeping upwards.
MAX_POINTS = 10_000

#: Exact, so that a point reached by two paths is one point.
Vector = tuple[Fraction, ...]
#: A number for each range: a list in their order, or a mapping from their names.
VectorSpec = Sequence[float] | Mapping[str, float] | None


@dataclass(kw_only=True, eq=False, repr=False)
class PatternSearch(Strategy):
    """Polls around a centre. It moves if that finds something better, and else shrinks its step.

    Each alternative of the space, and each combination of its listed values, gets a walk of its
    own through its ranges. The options are described under ``PatternSearchCV``.
    """

    start: VectorSpec = None
    directions: Sequence[VectorSpec] | None = None
    start_step_size: float = 0.25
    stop_step_size: float = 0.01
    scaling_factor: float = 0.5
    up_scaling_factor: float = 1.0
    max_iter: float | None = None
    relative_steps: bool = True
    open_bounds: bool = False

    def check(self, space: Space) -> None:
        super().check(space)
        for name in ("start_step_size", "stop_step_size", "up_scaling_factor"):
            value = getattr(self, name)
            require(0 < value < math.inf, name, value, "a positive number")
        shrink, most = self.scaling_factor, self.max_iter
        require(0 < shrink < 1, "scaling_factor", shrink, "between 0 and 1")
        require(most in (None, -1) or (most or 0) >= 1, "max_iter", most, "1 or more")
        self.examples(space)

    @property
    def max_points(self) -> int:
        """The most points of one walk. For ``max_iter``, -1 and infinity mean no limit."""
        is_limited = self.max_iter is not None and 1 <= self.max_iter < math.inf
        return int(self.max_iter or 0) if is_limited else MAX_POINTS

    def examples(self, space: Space) -> list[Point]:
        return [geometry.point_at(geometry.start) for geometry in self._geometries(space)]

    def explore(self, search: Search, space: Space) -> None:
        """Leaves the steps of all walks in ``search.details``."""
        walks = [_Walk(self, search, geometry) for geometry in self._geometries(space)]
        waiting = deque(walks)
        while waiting and search.has_budget:
            waiting[0].advance()
            if waiting[0].is_over:
                waiting.popleft()
            elif self.max_time is not None:  # they take turns, so that all are reached
                waiting.rotate(-1)
        search.details = [step for walk in walks for step in walk.steps]
        self.complete_leaders(search, space)

    def _geometries(self, space: Space) -> Iterator["_Geometry"]:
        for alternative in space.alternatives:
            listed = {name: values for name, values in alternative.items() if is_listed(values)}
            ranges = {name: values for name, values in alternative.items() if name not in listed}
            for name, values in ranges.items():
                if not isinstance(values, Range):
                    raise SpecError(f"a pattern search needs Real or Integer for {name}.", name)
            for fixed in Space(listed, space.called).points():
                yield _Geometry(self, space, ranges, fixed)


class _Geometry:
    """Maps the positions of one walk onto candidates.

    With relative steps a position runs from 0 to 1 along each range. Otherwise it is the value.
    """

    def __init__(
        self, options: PatternSearch, space: Space, ranges: Mapping[str, Range], fixed: Point
    ) -> None:
        self._options, self._ranges, self._fixed = options, ranges, fixed
        given = self._by_name(options.start, "start", space)
        self.start = _exact(self._start_of(name, given, space.defaults) for name in ranges)
        directions = [self._by_name(each, "directions", space) for each in options.directions or ()]
        numbers = [number for direction in directions for number in direction.values()]
        require(all(map(math.isfinite, numbers)), "directions", options.directions, "finite")
        directions = directions or [{name: sign} for name in ranges for sign in (1, -1)]
        vectors = [_exact(direction.get(name, 0) for name in ranges) for direction in directions]
        self.directions = list(dict.fromkeys(vectors))

    def contains(self, position: Vector) -> bool:
        pairs = zip(position, self._ranges.values(), strict=True)
        if self._options.relative_steps:
            return all(self._is_between(0, x, 1) for x, _ in pairs)
        return all(self._is_between(ends.low, float(x), ends.high) for x, ends in pairs)

    def point_at(self, position: Vector) -> Point:
        is_relative = self._options.relative_steps
        moving = {
            name: ends.value_at(float(x)) if is_relative else ends.nearest(float(x))
            for (name, ends), x in zip(self._ranges.items(), position, strict=True)
        }
        return {**moving, **self._fixed}

    def _is_between(self, low: float, value: Any, high: float) -> bool:
        return low < value < high if self._options.open_bounds else low <= value <= high

    def _start_of(self, name: str, given: Point, defaults: Point) -> float:
        """The given start; else the untuned value if that is inside; else the middle."""
        ends, value = self._ranges[name], given.get(name, defaults.get(name))
        if not (matches_type(value, float) and self._is_between(ends.low, value, ends.high)):
            if name in given:
                if self._options.open_bounds:
                    rule = f"start must be strictly between the bounds, but {name} is {value!r}."
                else:
                    rule = f"The start of {name} must be within its bounds, not {value!r}."
                raise SpecError(rule, "start")
            return 0.5 if self._options.relative_steps else ends.value_at(0.5)
        return ends.position_of(value) if self._options.relative_steps else value

    def _by_name(self, vector: VectorSpec, option: str, space: Space) -> Mapping[str, float]:
        """A mapping may also name the ranges of other alternatives."""
        return numbers_by_name(
            vector, space.names if isinstance(vector, Mapping) else list(self._ranges), option
        )


def numbers_by_name(vector: Any, names: Sequence[str], option: str) -> Mapping[str, float]:
    """A vector as a mapping. A list needs a number for each name; a mapping may leave some out."""
    if isinstance(vector, Mapping):
        check_known(vector, names, "variable")
        if matches_type(list(vector.values()), Sequence[float]):
            return vector
    elif vector is None:
        return {}
    elif matches_type(vector, Sequence[float]) and len(vector) in (0, len(names)):
        return dict(zip(names, vector, strict=False))
    raise SpecError(f"{vector!r} must have a number for each of {', '.join(names)}.", option)


def _exact(numbers: Iterable[Any]) -> Vector:
    """Numbers as they are written: 0.1 is one tenth."""
    return tuple(Fraction(repr(float(number))) for number in numbers)


class _Walk:
    """One pattern search from one start."""

    def __init__(self, options: PatternSearch, search: Search, geometry: _Geometry) -> None:
        self._options, self._search, self._geometry = options, search, geometry
        self._step, self._grow, self._shrink = _exact(
            [options.start_step_size, options.up_scaling_factor, options.scaling_factor]
        )
        self._points_left = options.max_points
        self._centre = geometry.start
        self._centre_objective = -math.inf
        #: The start, and the centre after each poll with the step that the poll used.
        self.steps: list[dict[str, Any]] = []

    @property
    def is_over(self) -> bool:
        return float(self._step) < self._options.stop_step_size or not self._points_left

    def advance(self) -> None:
        """Evaluate the start, or else poll once."""
        search, is_start = self._search, not self.steps
        search.max_evaluations = limit = search.n_evaluations + self._points_left
        has_moved = self._poll([self._centre] if is_start else self._around_centre())
        self._points_left = limit - search.n_evaluations
        self.steps.append(self._state())
        if not is_start:
            factor = self._grow if has_moved else self._shrink
            self._step = min(self._step * factor, Fraction(10**300))  # it must stay a float
        if self._options.max_points == MAX_POINTS and not self._points_left:
            warnings.warn(
                f"The pattern search stopped at its limit of {MAX_POINTS:,} points. "
                "Give it bounds, or a larger max_iter.",
                stacklevel=2,
            )

    def _around_centre(self) -> list[Vector]:
        positions = [
            tuple(x + self._step * d for x, d in zip(self._centre, direction, strict=True))
            for direction in self._geometry.directions
        ]
        return list(filter(self._geometry.contains, positions))

    def _poll(self, positions: Sequence[Vector]) -> bool:
        """Evaluate the positions, and move to the best if it is better. A tie is no gain."""
        placed: dict[Trial, Vector] = {}
        for position in positions:
            if trial := self._search.admit(self._geometry.point_at(position)):
                placed[trial] = position
        best = best_of(self._search.run(list(placed)), self._options.ties)
        if best is None or level(best.objective) <= level(self._centre_objective):
            return False
        self._centre, self._centre_objective = placed[best], best.objective
        return True

    def _state(self) -> dict[str, Any]:
        return {
            "centre": [float(x) for x in self._centre],
            "objective": self._centre_objective,
            "step_size": float(self._step),
            "iterations": self._search.n_evaluations,
        }
