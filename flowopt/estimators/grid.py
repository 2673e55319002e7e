"""A drop-in for scikit-learn's exhaustive search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.model_selection import ParameterGrid

from ..search.loop import Search
from ..search.options import PruningOptions
from ..search.strategies.grid import check_grid_size, grid_search
from ..search.trial import Trial
from .base import SearchEstimator


@dataclass(eq=False, repr=False)
class GridSearchCV(PruningOptions, SearchEstimator):
    """scikit-learn's ``GridSearchCV``, with the same scores and no work done twice.

    It has that class's parameters, attributes and methods. One thing differs on purpose: an
    integer ``cv`` keeps the ``groups`` given to ``fit`` apart, where scikit-learn ignores them.

    Parameters
    ----------
    estimator : estimator
    param_grid : dict or list of dicts
    pruning_strategy : {"none", "optimistic", "percentile"}, default="none"
        Skip the remaining folds of weak candidates, whose mean score is then NaN.
    max_time : float, optional
        Seconds after which the search ends with its best so far.
    fit_timeout : float, optional
        Seconds after which one fit counts as failed.
    journal : path, optional
        A SQLite file of finished fold scores, from which an interrupted search resumes.
    cache_mb : float, default=1024
        Megabytes of shared work that each process keeps.
    """

    param_grid: Any

    def _explore(self, search: Search) -> Sequence[Trial]:
        return grid_search(search, list(ParameterGrid(self.param_grid)))

    def _ranges(self) -> Any:
        return self.param_grid

    def _expected_fits(self, n_folds: int) -> int:
        n_points = ParameterGrid(self.param_grid).__len__()  # len() overflows on a vast grid
        check_grid_size(n_points)
        return n_points * n_folds
