"""Pattern search as a node."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from flowopt._utils.parameters import check_known, matches_type, require
from flowopt.chain.optimizer.base import ParameterOptimizationBase
from flowopt.errors import SpecError
from flowopt.search.record import Bounds
from flowopt.search.strategies.pattern import (
    PatternOptions,
    PatternWalk,
    Vector,
    exact,
    unit_directions,
)
from flowopt.search.trial import Point
from flowopt.spec.section import located

VectorSpec = Sequence[float] | Mapping[str, float] | None


@dataclass(kw_only=True, eq=False, repr=False)
class PatternNodeOptions(PatternOptions):
    start: VectorSpec = None
    directions: Sequence[VectorSpec] | None = None
    min_bound: VectorSpec = None
    max_bound: VectorSpec = None
    #: Accepted and unused, as in pySPACE.
    red_pars: Any = None


class PatternSearchNode(ParameterOptimizationBase):
    """Walk through continuous variables, polling around the best point with a shrinking step.

    ``variables`` orders the coordinates. A vector is a list in that order, or a mapping. For a
    logarithmic scale write ``eval(10**~~X~~)`` in the subflow. The sections that all optimizers
    have are described under ``ParameterOptimizationBase``.

    Parameters
    ----------
    optimization : mapping
        ``start`` (all ones) and ``directions`` (plus and minus each axis). The step begins at
        ``start_step_size`` (1), grows by ``up_scaling_factor`` (1) after a gain, shrinks by
        ``scaling_factor`` (0.5) otherwise, and ends the search below ``stop_step_size`` (1e-10).
        Only points strictly between ``min_bound`` and ``max_bound`` are tried, and at most
        ``max_iter`` of them. Pruning and time limits are those of ``Grid_Search``.

    Examples
    --------
    .. code-block:: yaml

        - node: Pattern_Search
          parameters:
            variables: [~~LOG_C~~]
            optimization: {start: [0], min_bound: [-3], max_bound: [3], stop_step_size: 0.2}
            validation_set: {splits: 3}
            nodes:
              - node: LibSVM_Classifier
                parameters:
                  complexity: eval(10**~~LOG_C~~)
    """

    aliases = ("Pattern_Search",)
    options_type = PatternNodeOptions

    def prepare_optimization(self) -> None:
        """Evaluate the start."""
        options = self.options()
        start, directions, low, high = self._geometry()

        def point_at(position: Vector) -> Point | None:
            vector = np.array(position, dtype=float)
            return self.v2d(vector) if np.all((low < vector) & (vector < high)) else None

        self._walk = PatternWalk(self.search, options, exact(start), directions, point_at)

    def ps_step(self) -> None:
        """Poll once around the centre, then move there or shrink the step."""
        self._walk.poll()

    def get_best_parametrization(self) -> tuple[dict[str, Any], float]:
        self._walk.run(self.ps_step)
        self.steps_ = self._walk.steps
        del self._walk  # it holds the search, and so the data
        return self.best_found()

    def get_vector(self, v_spec: VectorSpec, default: float | None = None) -> np.ndarray:
        """A list, tuple or mapping as an array. ``default`` stands in for what is not given."""
        names = self._coordinates()
        if isinstance(v_spec, Mapping):
            check_known(v_spec, names, "variable")
            values = [v_spec.get(name, default) for name in names]
        else:
            values = [default] * len(names) if v_spec is None or not len(v_spec) else list(v_spec)
        if len(values) != len(names) or not matches_type(values, Sequence[float]):
            raise SpecError(f"{v_spec!r} must have a number for each of {', '.join(names)}.")
        return np.array(values, dtype=float)

    def v2d(self, v: Sequence[float] | np.ndarray) -> dict[str, float]:
        """A vector as a mapping from the variables to their values."""
        return dict(zip(self._coordinates(), map(float, v), strict=True))

    def _coordinates(self) -> list[str]:
        start = (self.optimization or {}).get("start")
        if names := list(self.variables or (start if isinstance(start, Mapping) else ())):
            return names
        raise SpecError("Pattern_Search needs variables, the list of its coordinates.", "nodes")

    def _geometry(self) -> tuple[np.ndarray, list[Vector], np.ndarray, np.ndarray]:
        options = self.options()

        def vector(key: str, spec: VectorSpec, default: float) -> np.ndarray:
            with located(self.optimization, key, key):
                return self.get_vector(spec, default)

        start = vector("start", options.start, 1.0)
        low = vector("min_bound", options.min_bound, -math.inf)
        high = vector("max_bound", options.max_bound, math.inf)
        inside = np.all((low < start) & (start < high))
        require(inside, "start", start.tolist(), "strictly between min_bound and max_bound")
        given = [vector("directions", each, 0.0) for each in options.directions or ()]
        require(np.isfinite(given).all(), "directions", options.directions, "finite")
        return start, [exact(each) for each in given] or unit_directions(len(start)), low, high

    def sample_candidates(self) -> Sequence[Point]:
        return [self.v2d(self._geometry()[0])]

    def _ranges(self) -> Mapping[str, Bounds]:
        *_, low, high = self._geometry()
        return dict(zip(self._coordinates(), map(Bounds, low, high), strict=True))

    def _state(self) -> Mapping[str, Any]:
        return {**super()._state(), "steps": self.steps_}
