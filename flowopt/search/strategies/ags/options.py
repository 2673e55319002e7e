"""The parameters of AGS, for the estimator and the node alike."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from joblib import cpu_count
from sklearn.utils import check_random_state

from ...._utils.parameters import require
from ...loop import Evaluator, Search
from ...options import PruningOptions
from ...pruning import PruningRule
from ...space import Grid, Space
from ...trial import Objective
from .gp import GaussianProcess
from .racing import Racing
from .swarm import Swarm, SwarmRecord
from .tpe import ParzenEstimator

#: Without a budget, a search may take the fits of so many whole candidates.
_DEFAULT_CANDIDATES = 25


@dataclass(kw_only=True, eq=False, repr=False)
class AGSOptions(PruningOptions):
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

    def check_options(self) -> None:
        super().check_options()
        self._require_at_least(1, "max_evaluations", "max_fits", "early_stopping_patience")
        self._require_at_least(1, "n_climbers", "climber_patience")
        self._require_at_least(0, "max_neighbor_radius")
        weight, seed = self.exploration_weight, self.random_state
        require(0 <= weight < math.inf, "exploration_weight", weight, "0 or more")
        require(0 < self.tpe_gamma < 1, "tpe_gamma", self.tpe_gamma, "between 0 and 1")
        require(self.tpe_bandwidth > 0, "tpe_bandwidth", self.tpe_bandwidth, "above 0")
        is_seed = isinstance(seed, int | np.integer) and 0 <= seed < 2**32
        is_valid = is_seed or isinstance(seed, np.random.RandomState | None)
        require(is_valid, "random_state", seed, "a whole number from 0 to 2**32 - 1, or None")

    def most_fits(self, n_folds: int) -> int:
        """The fold fits that the budget allows."""
        if self.max_fits is None:
            return (self.max_evaluations or _DEFAULT_CANDIDATES) * n_folds
        rule = f"at least {n_folds}, the folds of one candidate"
        require(self.max_fits >= n_folds, "max_fits", self.max_fits, rule)
        return min(self.max_fits, (self.max_evaluations or self.max_fits) * n_folds)

    def new_search(self, evaluator: Evaluator, objective: Objective, **more: Any) -> Search:
        max_fits = self.most_fits(evaluator.n_folds)
        return super().new_search(
            evaluator, objective, max_evaluations=self.max_evaluations, max_fits=max_fits, **more
        )

    def _new_rule(self, objective: Objective) -> PruningRule:
        if not self.enable_pruning:
            return PruningRule()
        if self.pruning_strategy == "racing":
            return Racing(self.pruning_margin, self.min_folds_before_pruning)
        return super()._new_rule(objective)

    def run_swarm(
        self, search: Search, grids: Grid | Sequence[Grid], settings: Mapping[str, Any]
    ) -> SwarmRecord:
        """Search the grids. ``settings`` holds the values that the parameters have untuned."""
        space = Space(grids)
        parzen = None
        if self.surrogate_type == "tpe":
            parzen = ParzenEstimator(
                space, self.exploration_weight, self.tpe_gamma, self.tpe_bandwidth
            )
        is_exact = not self.enable_pruning or self.pruning_strategy in ("none", "optimistic")
        swarm = Swarm(
            search,
            space,
            GaussianProcess(space, self.exploration_weight),
            parzen,
            self._optimistic_rule(search.objective) if is_exact else None,
            n_climbers=self.n_climbers or max(1, int(0.75 * cpu_count())),
            climber_patience=self.climber_patience,
            max_neighbor_radius=self.max_neighbor_radius,
            early_stopping_patience=self.early_stopping_patience,
            rng=np.random.default_rng(check_random_state(self.random_state).randint(2**31)),
        )
        return swarm.run(space.nearest(settings))
