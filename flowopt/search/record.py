"""What remains of a finished search."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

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
    #: The engine's counts: ``steps_asked``, ``steps_trained`` and ``seconds_spent``.
    savings: Mapping[str, float] = field(default_factory=dict)

    def rows(self) -> list[dict[str, Any]]:
        """A row per candidate, as in ``trials.csv``. Scores are the metric's own, unsigned."""
        return [self._row(number, trial) for number, trial in enumerate(self.trials)]

    def _row(self, number: int, trial: Trial) -> dict[str, Any]:
        scores = [self.objective.sign * value for value in trial.values.values()] or [np.nan]
        return {
            "trial": number,
            **trial.params,
            "status": trial.status,
            "is_best": trial is self.best,
            "metric": self.metric,
            "objective": trial.objective,
            "mean": float(np.mean(scores)),
            "std": float(np.std(scores)),
            "n_folds_used": len(trial.outcomes),
            "n_folds_total": self.n_folds,
            "fits_so_far": trial.fits_so_far,
            "runtime": trial.runtime,
            "reason": trial.error or trial.prune_reason,
            **trial.notes,
            **{f"fold_{fold + 1}": trial.outcomes[fold].score for fold in sorted(trial.outcomes)},
        }
