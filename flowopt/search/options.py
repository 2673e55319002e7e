"""What every search can be told, under the same names in estimators and in ``optimization``."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, Literal

from .._utils.parameters import check_fields, require
from .loop import Evaluator, Search
from .pruning import Optimistic, Percentile, PruningRule
from .trial import Objective


@dataclass(kw_only=True, eq=False, repr=False)
class SearchOptions:
    #: Seconds after which the search ends with its best so far.
    max_time: float | None = None
    #: Seconds after which one fit counts as failed.
    fit_timeout: float | None = None
    #: Megabytes of shared work that each process keeps.
    cache_mb: float = 1024

    def check_options(self) -> None:
        """Raise ``SpecError`` for a value that is wrong whatever the data."""
        check_fields(self)
        for name in ("max_time", "fit_timeout"):
            value = getattr(self, name)
            require(value is None or value > 0, name, value, "a positive number of seconds")
        self._require_at_least(0, "cache_mb")

    def _require_at_least(self, least: int, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            require(value is None or value >= least, name, value, f"{least} or more")

    def new_search(self, evaluator: Evaluator, objective: Objective, **more: Any) -> Search:
        """A search with these options' budget and pruning rule."""
        return Search(evaluator, objective, max_time=self.max_time, **more)


@dataclass(kw_only=True, eq=False, repr=False)
class PruningOptions(SearchOptions):
    #: When to skip a candidate's remaining folds.
    pruning_strategy: Literal["none", "optimistic", "percentile"] = "none"
    #: How far a candidate may fall short, in units of the score, and still go on.
    pruning_margin: float = 0.0
    #: ``"percentile"`` stops a candidate that lies below this percentile of the earlier ones.
    pruning_percentile: float = 25
    #: Folds that every candidate gets; ``None`` leaves it to the rule.
    min_folds_before_pruning: int | None = 2
    #: Earlier candidates that ``"percentile"`` needs for a comparison.
    min_history_for_percentile: int = 10
    #: The most that a fold can score (negated for a loss); known for the usual metrics.
    score_upper_bound: float | None = None

    def check_options(self) -> None:
        super().check_options()
        self._require_at_least(0, "pruning_margin")
        self._require_at_least(1, "min_folds_before_pruning", "min_history_for_percentile")
        percentile, bound = self.pruning_percentile, self.score_upper_bound
        require(0 <= percentile <= 100, "pruning_percentile", percentile, "from 0 to 100")
        require(bound is None or bound > -math.inf, "score_upper_bound", bound, "a number")

    def new_search(self, evaluator: Evaluator, objective: Objective, **more: Any) -> Search:
        return super().new_search(evaluator, objective, rule=self._new_rule(objective), **more)

    def _new_rule(self, objective: Objective) -> PruningRule:
        if self.pruning_strategy == "percentile":
            return Percentile(
                self.pruning_margin,
                self.min_folds_before_pruning or 2,
                self.pruning_percentile,
                self.min_history_for_percentile,
            )
        if self.pruning_strategy == "optimistic":
            if rule := self._optimistic_rule(objective):
                return rule
            warnings.warn(
                "Optimistic pruning prunes nothing here: the objective has no known upper bound. "
                "It needs score_upper_bound, and a std_weight of 0 or more.",
                stacklevel=2,
            )
        return PruningRule()

    def _optimistic_rule(self, objective: Objective) -> Optimistic | None:
        bound = objective.upper_bound if self.score_upper_bound is None else self.score_upper_bound
        if bound == math.inf or objective.std_weight < 0:
            return None
        return Optimistic(self.pruning_margin, self.min_folds_before_pruning or 2, bound)
