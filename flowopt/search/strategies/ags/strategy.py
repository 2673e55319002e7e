"""Adaptive greedy search as a strategy: its options, and how they set up the swarm."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from joblib import cpu_count
from sklearn.utils import check_random_state

from ...._utils.parameters import require
from ...loop import Evaluator, Search
from ...pruning import PruningRule
from ...space import Space
from ...trial import Objective
from ..base import Strategy, check_seed
from .gp import GaussianProcess
from .lattice import Lattice
from .racing import Racing
from .swarm import Swarm
from .tpe import ParzenEstimator

#: Without a budget, a search may take the fits of so many whole candidates.
_DEFAULT_CANDIDATES = 25


@dataclass(kw_only=True, eq=False, repr=False)
class AdaptiveSearch(Strategy):
    """Runs a swarm of climbers. The options are described under ``AdaptiveGreedySearch``."""

    max_evaluations: int | None = None
    max_fits: int | None = None
    early_stopping_patience: int | None = None
    n_climbers: int | None = 4
    climber_patience: int = 10
    max_neighbor_radius: int = 4
    surrogate_type: Literal["gp", "tpe"] = "gp"
    exploration_weight: float = 2.8
    tpe_gamma: float = 0.25
    tpe_bandwidth: float = 1.0
    enable_pruning: bool = True
    pruning_strategy: Literal["racing", "percentile", "optimistic", "none"] = "racing"  # type: ignore[assignment]
    min_folds_before_pruning: int | None = None
    random_state: int | np.random.RandomState | None = 42

    def check(self, space: Space) -> None:
        super().check(space)
        self._require_at_least(1, "max_evaluations", "max_fits", "early_stopping_patience")
        self._require_at_least(1, "n_climbers", "climber_patience")
        self._require_at_least(0, "max_neighbor_radius")
        weight = self.exploration_weight
        require(0 <= weight < math.inf, "exploration_weight", weight, "0 or more")
        require(0 < self.tpe_gamma < 1, "tpe_gamma", self.tpe_gamma, "between 0 and 1")
        require(self.tpe_bandwidth > 0, "tpe_bandwidth", self.tpe_bandwidth, "above 0")
        check_seed(self.random_state)

    def most_fits(self, space: Space, n_folds: int) -> int:
        """The fold fits that the budget allows."""
        if self.max_fits is None:
            return (self.max_evaluations or _DEFAULT_CANDIDATES) * n_folds
        rule = f"at least {n_folds}, the folds of one candidate"
        require(self.max_fits >= n_folds, "max_fits", self.max_fits, rule)
        return min(self.max_fits, (self.max_evaluations or self.max_fits) * n_folds)

    def new_search(self, evaluator: Evaluator, objective: Objective, space: Space) -> Search:
        search = super().new_search(evaluator, objective, space)
        search.max_fits = self.most_fits(space, evaluator.n_folds)
        search.max_evaluations = self.max_evaluations or math.inf
        return search

    def _pruning_rule(self, objective: Objective) -> PruningRule:
        if not self.enable_pruning:
            return PruningRule()
        if self.pruning_strategy == "racing":
            return Racing(self.pruning_margin, self.min_folds_before_pruning)
        return super()._pruning_rule(objective)

    def explore(self, search: Search, space: Space) -> None:
        """Leaves the ``SwarmRecord`` in ``search.details``."""
        lattice = Lattice(space)
        parzen = None
        if self.surrogate_type == "tpe":
            parzen = ParzenEstimator(
                lattice, self.exploration_weight, self.tpe_gamma, self.tpe_bandwidth
            )
        is_exact = not self.enable_pruning or self.pruning_strategy in ("none", "optimistic")
        swarm = Swarm(
            search,
            lattice,
            GaussianProcess(lattice, self.exploration_weight),
            parzen,
            self._optimistic_rule(search.objective) if is_exact else None,
            n_climbers=self.n_climbers or max(1, int(0.75 * cpu_count())),
            climber_patience=self.climber_patience,
            max_neighbor_radius=self.max_neighbor_radius,
            early_stopping_patience=self.early_stopping_patience,
            rng=np.random.default_rng(check_random_state(self.random_state).randint(2**31)),
        )
        search.details = swarm.run(lattice.nearest(space.defaults))
