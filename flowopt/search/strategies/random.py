"""Random search (Bergstra and Bengio, Random search for hyper-parameter optimization, 2012)."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import ParameterSampler

from ..._utils.parameters import require
from ..loop import Search
from ..space import MAX_GRID_POINTS, Space
from .base import Strategy, check_seed


@dataclass(kw_only=True, eq=False, repr=False)
class RandomSearch(Strategy):
    """Tries ``n_iter`` random points: those that scikit-learn draws for the same seed."""

    n_iter: int = 10
    random_state: int | np.random.RandomState | None = None

    def check(self, space: Space) -> None:
        super().check(space)
        is_allowed = 1 <= self.n_iter <= MAX_GRID_POINTS
        require(is_allowed, "n_iter", self.n_iter, f"from 1 to {MAX_GRID_POINTS:,}")
        check_seed(self.random_state)

    def most_fits(self, space: Space, n_folds: int) -> int:
        return len(self._sampler(space)) * n_folds

    def explore(self, search: Search, space: Space) -> None:
        points = list(self._sampler(space))
        alternatives = map(space.alternative_of, points) if space.has_choices else ()
        self.evaluate_in_order(search, points, alternatives)
        self.complete_leaders(search, space)

    def _sampler(self, space: Space) -> ParameterSampler:
        return ParameterSampler(space.alternatives, self.n_iter, random_state=self.random_state)
