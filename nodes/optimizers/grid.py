"""Exhaustive search as a node."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flowopt.chain.optimizer.base import ParameterOptimizationBase
from flowopt.chain.optimizer.subflow import MAX_PROBES, probes
from flowopt.errors import SpecError
from flowopt.search.options import PruningOptions
from flowopt.search.strategies.grid import check_axes, check_grid_size, cross_product, grid_search
from flowopt.search.trial import Point
from flowopt.spec import advise_overridden


@dataclass(kw_only=True, eq=False, repr=False)
class GridOptions(PruningOptions):
    ranges: Any = None
    grid: Sequence[Mapping[str, Any]] | None = None

    def check_options(self) -> None:
        super().check_options()
        advise_overridden(self, "ranges", "grid")
        if self.ranges is not None:
            check_axes(self.ranges, "ranges")
            check_grid_size(self.n_points)
        elif not self.grid:
            raise SpecError("Grid_Search needs ranges or grid.", "optimization")
        elif any(point.keys() != self.grid[0].keys() for point in self.grid):
            raise SpecError("each entry of grid must give the same variables a value.", "grid")

    @property
    def n_points(self) -> int:
        if self.ranges is None:
            return len(self.grid or ())
        return math.prod(map(len, self.ranges.values()))


class GridSearchNode(ParameterOptimizationBase):
    """Try every candidate of a grid on the subflow, and keep the best.

    Ties go to the smallest values. The sections that all optimizers have are described under
    ``ParameterOptimizationBase``.

    Parameters
    ----------
    optimization : mapping
        ``ranges`` maps each variable to its values, which are crossed; or ``grid`` lists the
        candidates. ``pruning_strategy`` (``none``, ``optimistic`` or ``percentile``) skips folds
        of weak candidates. ``max_time`` and ``fit_timeout`` are in seconds.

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
    options_type = GridOptions

    def get_best_parametrization(self) -> tuple[dict[str, Any], float]:
        options = self.options()
        points = options.grid if options.ranges is None else cross_product(options.ranges)
        grid_search(self.search, points)
        return self.best_found()

    def sample_candidates(self) -> Sequence[Point]:
        options = self.options()
        return options.grid[:MAX_PROBES] if options.ranges is None else list(probes(options.ranges))

    def _ranges(self) -> Mapping[str, Any]:
        return self.options().ranges or {}

    def expected_fits(self, n_folds: int) -> int:
        return self.options().n_points * n_folds
