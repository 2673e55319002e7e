"""Pattern search as a scikit-learn estimator."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from .._utils.parameters import check_known, matches_type, require
from ..search.loop import Search
from ..search.record import Bounds
from ..search.strategies.pattern import PatternOptions, PatternWalk, Vector, exact, unit_directions
from ..search.trial import Point, Trial
from .base import SearchEstimator


class _Axis(NamedTuple):
    """A parameter's range, mapped onto 0..1."""

    low: float
    high: float
    is_log: bool
    is_integer: bool

    def value_at(self, position: float) -> float:
        if self.is_log:
            value = self.low * (self.high / self.low) ** position
        else:
            value = self.low + position * (self.high - self.low)
        return round(value) if self.is_integer else min(float(f"{value:.12g}"), self.high)

    def position_of(self, value: float) -> float:
        if self.is_log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


@dataclass(eq=False, repr=False)
class PatternSearchCV(PatternOptions, SearchEstimator):
    """Tune numeric parameters by polling around the best point with a shrinking step.

    It has the other parameters, the attributes and the methods of :class:`GridSearchCV`.

    Parameters
    ----------
    estimator : estimator
    bounds : dict
        ``(low, high)`` for each parameter, both included.
    start : dict, optional
        By default the estimator's own value if that is within the bounds, else the middle.
    log_scale : bool or list of str, default=False
        The parameters that are searched on a logarithmic scale; ``True`` for all.
    integer : list of str, optional
        The parameters that take whole numbers. By default those whose bounds, and whose value
        in the estimator, are all of type ``int``.
    start_step_size, stop_step_size : float, default=0.25, 0.01
        The first step, and the one below which the search ends, as shares of each range.
    scaling_factor, up_scaling_factor : float, default=0.5, 1
        The step's change after a poll without a gain, and with one.
    max_iter : int, optional
        The most candidates to evaluate.
    """

    bounds: Mapping[str, Sequence[float]]
    _: KW_ONLY
    start: Mapping[str, float] | None = None
    log_scale: bool | Sequence[str] = False
    integer: Sequence[str] | None = None
    start_step_size: float = 0.25
    stop_step_size: float = 0.01

    def _explore(self, search: Search) -> Sequence[Trial]:
        own = self.estimator.get_params()
        require(self.bounds, "bounds", self.bounds, "given for one parameter or more")
        check_known(self.bounds, list(own))
        for names in (self.start, self.log_scale, self.integer):
            if names and names is not True:
                check_known(dict.fromkeys(names), list(self.bounds), "name among the bounds")
        axes = {name: self._axis(name, own[name]) for name in self.bounds}

        def point_at(position: Vector) -> Point | None:
            if not all(0 <= x <= 1 for x in position):
                return None
            return {n: axes[n].value_at(float(x)) for n, x in zip(axes, position, strict=True)}

        start = exact(self._start(name, axis, own[name]) for name, axis in axes.items())
        walk = PatternWalk(search, self, start, unit_directions(len(axes)), point_at)
        walk.run(walk.poll)
        self.steps_ = walk.steps
        return search.trials

    def _ranges(self) -> dict[str, Bounds]:
        return {name: Bounds(*ends) for name, ends in self.bounds.items()}

    def _axis(self, name: str, own_value: Any) -> _Axis:
        bounds, scale = self.bounds[name], self.log_scale
        is_pair = matches_type(bounds, Sequence[float]) and len(bounds) == 2
        is_range = is_pair and -math.inf < bounds[0] < bounds[1] < math.inf
        require(is_range, f"The bounds of {name}", bounds, "two finite numbers, the lower first")
        is_log = scale if isinstance(scale, bool) else name in scale
        require(
            not is_log or bounds[0] > 0, f"The bounds of {name}", bounds, "positive on a log scale"
        )
        if self.integer is None:
            is_integer = matches_type([*bounds], Sequence[int]) and matches_type(
                own_value, int | None
            )
        else:
            is_integer = name in self.integer
        return _Axis(bounds[0], bounds[1], is_log, is_integer)

    def _start(self, name: str, axis: _Axis, own_value: Any) -> float:
        value = (self.start or {}).get(name, own_value)
        is_inside = matches_type(value, float) and axis.low <= value <= axis.high
        require(
            is_inside or name not in (self.start or {}),
            f"The start of {name}",
            value,
            "within its bounds",
        )
        return axis.position_of(value) if is_inside else 0.5
