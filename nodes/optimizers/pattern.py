"""Pattern search as a node."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from flowopt._utils.parameters import require
from flowopt.chain.optimizer.base import ParameterOptimizationBase
from flowopt.chain.optimizer.sections import Optimization
from flowopt.errors import SpecError
from flowopt.search.ranges import Range
from flowopt.search.space import Space
from flowopt.search.strategies.pattern import PatternSearch, VectorSpec, numbers_by_name

#: What the strategy's options are by default when the walk is given in pySPACE's way.
_AS_IN_PYSPACE = {
    "relative_steps": False,
    "open_bounds": True,
    "start_step_size": 1.0,
    "stop_step_size": 1e-10,
}


@dataclass(kw_only=True)
class _PatternKeys(Optimization):
    min_bound: VectorSpec = None
    max_bound: VectorSpec = None
    #: Accepted and unused, as in pySPACE.
    red_pars: Any = None


class PatternSearchNode(ParameterOptimizationBase):
    """Walk through continuous variables, polling around the best point with a shrinking step.

    Parameters
    ----------
    optimization : mapping
        ``ranges`` maps each variable to a ``Real`` or an ``Integer``. The other keys are then the
        parameters of ``PatternSearchCV``, with its defaults.

        Without ``ranges``, the walk is pySPACE's. ``variables`` orders the coordinates, and a
        vector is a list in that order or a mapping. It begins at ``start`` (all ones), and polls
        along ``directions`` (up and down each axis). The step begins at ``start_step_size`` (1),
        grows by ``up_scaling_factor`` (1) after a gain, shrinks by ``scaling_factor`` (0.5)
        otherwise, and ends the search below ``stop_step_size`` (1e-10). Only points strictly
        between ``min_bound`` and ``max_bound`` are tried, and at most ``max_iter`` of them.
    nodes, validation_set, evaluation, parallelization, variables, nominal_ranges
        As in ``ParameterOptimizationBase``.
    validation_parameter_settings, final_training_parameter_settings, debug
        As in ``ParameterOptimizationBase``.

    Attributes
    ----------
    steps_ : list of dict
        The start, and the centre after each poll with the step that the poll used.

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
    strategy_type = PatternSearch
    optimization_type = _PatternKeys

    def get_vector(self, v_spec: VectorSpec, default: float | None = None) -> np.ndarray:
        """A list, tuple or mapping as an array. ``default`` stands in for what is not given."""
        return np.array(list(self._numbers(v_spec, default, "vector").values()))

    def v2d(self, v: Sequence[float] | np.ndarray) -> dict[str, float]:
        """A vector as a mapping from the variables to their values."""
        return dict(zip(self._coordinates(), map(float, v), strict=True))

    def _read_space(self, keys: Any, options: dict[str, Any]) -> tuple[Space, dict[str, Any]]:
        if keys.ranges is not None:
            if keys.min_bound is not None or keys.max_bound is not None:
                raise SpecError("give either ranges, or min_bound and max_bound.", "ranges")
            return super()._read_space(keys, options)
        start = self._numbers(options.get("start"), 1.0, "start")
        low = self._numbers(keys.min_bound, -math.inf, "min_bound")
        high = self._numbers(keys.max_bound, math.inf, "max_bound")
        if options.get("relative_steps"):
            raise SpecError("relative_steps needs ranges.", "relative_steps")
        space = Space({name: Range(low[name], high[name]) for name in start}, "optimization")
        return space, _AS_IN_PYSPACE | options | {"start": start}

    def _numbers(self, vector: VectorSpec, default: float | None, key: str) -> dict[str, float]:
        names = self._coordinates()
        given = numbers_by_name(vector, names, key)
        is_whole = default is not None or len(given) == len(names)
        require(is_whole, key, vector, f"a number for each of {', '.join(names)}")
        return {name: float(given.get(name, default or 0)) for name in names}

    def _coordinates(self) -> list[str]:
        start = (self.optimization or {}).get("start")
        if names := list(self.variables or (start if isinstance(start, Mapping) else ())):
            return names
        raise SpecError("Pattern_Search needs ranges, or its coordinates as variables.", "nodes")

    def _keep_details(self, details: Sequence[Any]) -> None:
        self.steps_ = details[-1]

    def _state(self) -> Mapping[str, Any]:
        return {**super()._state(), "steps": self.steps_}
