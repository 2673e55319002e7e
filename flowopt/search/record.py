"""What remains of a finished search."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .space import Space
from .trial import Objective, Trial


@dataclass
class SearchRecord:
    """The trials of one optimizer on one training set, with no reference to the data."""

    strategy: str
    metric: str
    objective: Objective
    n_folds: int
    trials: list[Trial]
    best: Trial | None
    seconds: float
    #: The engine's ``Savings``, as a mapping.
    savings: Mapping[str, Any] = field(default_factory=dict)
    #: What the search could choose from. An adaptive search does not exhaust it.
    space: Space = field(default_factory=lambda: Space({}))
    #: The variables of ``nominal_ranges``: each combination had a search of its own.
    nominal: Sequence[str] = ()
    #: Whether it ran in the final training of another optimizer's winner.
    is_nested: bool = False
    #: The trials as the user listed their candidates, who may have listed one twice.
    listing: Sequence[Trial] = ()
    #: What the strategy left beside the trials, for each search of ``nominal``.
    details: Sequence[Any] = ()
    #: The number of columns of the search's input, if that is a table.
    n_features: int | None = None

    def rows(self) -> list[dict[str, Any]]:
        """A row per candidate, as in ``trials.csv``. Scores are the metric's own, unsigned."""
        return [
            {"trial": number, **trial.params, **self.outcome_of(trial)}
            for number, trial in enumerate(self.trials)
        ]

    def outcome_of(self, trial: Trial) -> dict[str, Any]:
        """The columns of a candidate's row that follow its parameters."""
        scores = [self.objective.sign * value for value in trial.values.values()] or [math.nan]
        mean = math.fsum(scores) / len(scores)
        return {
            "status": trial.status,
            "is_best": trial is self.best,
            "metric": self.metric,
            "objective": trial.objective,
            "mean": mean,
            "std": math.dist(scores, [mean] * len(scores)) / math.sqrt(len(scores)),
            "n_folds_used": len(trial.outcomes),
            "n_folds_total": self.n_folds,
            "fits_so_far": trial.fits_so_far,
            "runtime": trial.runtime,
            "reason": trial.error or trial.prune_reason,
            **trial.notes,
            **{f"fold_{fold + 1}": trial.outcomes[fold].score for fold in sorted(trial.outcomes)},
        }
