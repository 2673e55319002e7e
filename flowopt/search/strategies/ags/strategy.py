"""Adaptive greedy search as a strategy: its options, and how they set up the swarm."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from joblib import cpu_count
from sklearn.utils import check_random_state

from ...._utils.parameters import require
from ...loop import Evaluator, Search
from ...pruning import PruningRule
from ...sizes import GrowsEnsembles
from ...space import Space
from ...trial import Objective
from ..base import Strategy, check_seed
from .budget import DEFAULT_CANDIDATES
from .finale import GROWN_FORESTS
from .gp import GaussianProcess
from .lattice import STEPS_PER_RANGE, Lattice, is_number
from .racing import Racing
from .sizing import SizeAxis, Sizing, size_axis
from .swarm import Swarm
from .tpe import ParzenEstimator

#: With only a time limit, a space of up to so many points is likely to be tried whole.
_SMALL_SPACE = 50
#: No search gets through more candidates in a second, or needs a range in more steps.
_CANDIDATES_PER_SECOND, _MOST_STEPS = 300, 2**13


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
        for alternative in space.alternatives:
            for name, values in alternative.items():
                _warn_if_meant_as_range(name, values)

    def most_fits(self, space: Space, n_folds: int) -> int | None:
        """The fold fits that the budget allows; ``None`` if only the time limits them."""
        if self.max_fits is None:
            if self.max_evaluations is None and (self.max_time or math.inf) < math.inf:
                return None
            return (self.max_evaluations or DEFAULT_CANDIDATES) * n_folds
        rule = f"at least {n_folds}, the folds of one candidate"
        require(self.max_fits >= n_folds, "max_fits", self.max_fits, rule)
        return min(self.max_fits, (self.max_evaluations or self.max_fits) * n_folds)

    def new_search(self, evaluator: Evaluator, objective: Objective, space: Space) -> Search:
        search = super().new_search(evaluator, objective, space)
        search.max_fits = self.most_fits(space, evaluator.n_folds) or math.inf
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
        sizing = Sizing(search, self._size_axes(search, space))
        lattice = _fine_enough(sizing.without_sizes(space), search)
        parzen = None
        if self.surrogate_type == "tpe":
            parzen = ParzenEstimator(
                lattice, self.exploration_weight, self.tpe_gamma, self.tpe_bandwidth
            )
        is_exact = not self.enable_pruning or self.pruning_strategy in ("none", "optimistic")
        swarm = Swarm(
            search,
            space,
            lattice,
            sizing,
            GaussianProcess(lattice, self.exploration_weight),
            parzen,
            self._optimistic_rule(search.objective) if is_exact else None,
            n_climbers=self.n_climbers or max(1, int(0.75 * cpu_count())),
            climber_patience=self.climber_patience,
            max_neighbor_radius=self.max_neighbor_radius,
            early_stopping_patience=self.early_stopping_patience,
            rng=np.random.default_rng(check_random_state(self.random_state).randint(2**31)),
        )
        search.details = swarm.run()

    def _size_axes(self, search: Search, space: Space) -> list[SizeAxis | None]:
        """For each alternative, the ensemble's size that is to be a free axis."""
        evaluator, whole = (
            search.evaluator,
            min(search.max_evaluations, search.max_fits / search.n_folds),
        )
        # To stop a fit is to prune. And a budget for every point asks for every point.
        if (
            not isinstance(search.rule, Racing)
            or not isinstance(evaluator, GrowsEnsembles)
            or Lattice(space).size <= (whole if whole < math.inf else _SMALL_SPACE)
        ):
            return [None] * len(space.alternatives)
        axes = [size_axis(evaluator, alternative) for alternative in space.alternatives]
        can_grow_forests = whole >= 5 * GROWN_FORESTS
        return [
            None if axis and axis.is_averaged and not can_grow_forests else axis for axis in axes
        ]


def _fine_enough(space: Space, search: Search) -> Lattice:
    """The lattice of the space, with its ranges in so many steps that the budget ends first."""
    wanted = min(search.max_evaluations, search.max_fits, _CANDIDATES_PER_SECOND * search.max_time)
    steps, lattice = STEPS_PER_RANGE, Lattice(space)
    while lattice.size < wanted and steps < _MOST_STEPS:
        steps = 2 * steps - 1
        if (finer := Lattice(space, steps)).size == lattice.size:
            break
        lattice = finer
    return lattice


def _warn_if_meant_as_range(name: str, values: Any) -> None:
    if isinstance(values, tuple) and len(values) == 2 and all(map(is_number, values)):
        low, high = sorted(values)
        warnings.warn(
            f"{name} is the tuple {values}, so only these two values are tried. For all numbers "
            f"between them write Real({low}, {high}), or Integer for whole numbers. If two values "
            "are meant, put them in a list.",
            stacklevel=4,
        )
