"""What remains of a finished search."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .trial import Objective, Trial


class Bounds(NamedTuple):
    """The range of a continuous variable. An end is infinite if it has no limit."""

    low: float
    high: float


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
    #: The engine's counts: ``steps_asked``, ``steps_trained`` and ``seconds_spent``.
    savings: Mapping[str, float] = field(default_factory=dict)
    #: The values or the ``Bounds`` that the user gave, which an adaptive search does not exhaust.
    grids: Sequence[Mapping[str, Any]] = ()
    #: The variables of ``nominal_ranges``: each combination had a search of its own.
    nominal: Sequence[str] = ()
    #: Whether it ran in the final training of another optimizer's winner.
    is_nested: bool = False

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
