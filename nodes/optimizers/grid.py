"""Exhaustive search as a node."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flowopt.chain.optimizer.base import ParameterOptimizationBase
from flowopt.chain.optimizer.sections import Optimization
from flowopt.errors import SpecError
from flowopt.search.space import Space
from flowopt.search.strategies.grid import GridSearch
from flowopt.spec import advise_overridden
from flowopt.spec.variables import open_choices


@dataclass(kw_only=True)
class _GridKeys(Optimization):
    #: pySPACE's way to list the candidates one by one.
    grid: Sequence[Mapping[str, Any]] | None = None


class GridSearchNode(ParameterOptimizationBase):
    """Try every candidate of a grid on the subflow, and keep the best.

    Ties go to the smallest values.

    Parameters
    ----------
    optimization : mapping
        ``ranges`` maps each variable to its values, which are crossed; or ``grid`` lists the
        candidates. ``pruning_strategy`` (``none``, ``optimistic`` or ``percentile``) skips folds
        of weak candidates. ``max_time`` and ``fit_timeout`` are in seconds.
    nodes, validation_set, evaluation, parallelization, variables, nominal_ranges
        As in ``ParameterOptimizationBase``.
    validation_parameter_settings, final_training_parameter_settings, debug
        As in ``ParameterOptimizationBase``.

    Examples
    --------
    .. code-block:: yaml

        - node: Grid_Search
          parameters:
            optimization:
              ranges: {~~OUTLIERS~~: [0, 5], ~~C~~: [0.1, 1, 10]}
            validation_set: {splits: 3}
            evaluation: {metric: Balanced_accuracy, ir_class: Target}
            nodes:
              - node: Feature_Normalization
                parameters: {outlier_percentage: ~~OUTLIERS~~}
              - node: LibSVM_Classifier
                parameters: {complexity: ~~C~~}
    """

    aliases = ("Grid_Search",)
    strategy_type = GridSearch
    optimization_type = _GridKeys

    def _read_space(self, keys: Any, options: dict[str, Any]) -> tuple[Space, dict[str, Any]]:
        advise_overridden(keys, "ranges", "grid")
        if keys.ranges is not None or (keys.grid is None and open_choices(self.nodes)):
            return super()._read_space(keys, options)
        if keys.grid is None or not len(keys.grid):
            raise SpecError("Grid_Search needs ranges or grid.", "optimization")
        if any(point.keys() != keys.grid[0].keys() for point in keys.grid):
            raise SpecError("each entry of grid must give the same variables a value.", "grid")
        points = [{name: [value] for name, value in point.items()} for point in keys.grid]
        return Space(points, "grid"), options
