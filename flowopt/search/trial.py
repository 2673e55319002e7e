"""The record of a search."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

#: A candidate: a value for each parameter.
Point = Mapping[str, Any]


class Outcome(NamedTuple):
    """What one candidate gave on one fold."""

    score: float = math.nan
    #: The cause, if the fit failed.
    error: str | None = None
    #: Seconds that the candidate would have taken alone: shared steps count in full.
    fit_time: float = 0.0
    score_time: float = 0.0
    #: Whatever else the front end measured, such as further metrics.
    details: Any = None


class Objective(NamedTuple):
    """``sign * mean - std_weight * std`` of the fold scores; it is maximized."""

    sign: int = 1
    std_weight: float = 0.0
    #: The most that ``sign * score`` can be on one fold.
    upper_bound: float = math.inf

    def of(self, values: list[float]) -> float:
        """The objective of scores that already have the sign, in the order of the folds."""
        # NumPy's order of adding gives scikit-learn's mean to the last digit, and so its winner.
        mean = float(np.add.reduce(values)) / len(values)
        if not self.std_weight:
            return mean
        deviation = math.hypot(*(value - mean for value in values)) / math.sqrt(len(values))
        return mean - self.std_weight * deviation


@dataclass(eq=False)
class Trial:
    """One candidate, and what is known of it so far."""

    params: Point
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    #: The finite scores by fold, in the order in which they were run; higher is better.
    values: dict[int, float] = field(default_factory=dict)
    #: NaN until the candidate has a finite score on every fold: only then can it win.
    objective: float = math.nan
    #: Why the candidate has no finite score on some fold.
    error: str | None = None
    #: Why the remaining folds were not run.
    prune_reason: str | None = None
    #: The search's count of fold fits after this candidate's latest.
    fits_so_far: int = 0
    #: What the strategy wants on record, such as the climber that proposed the candidate.
    notes: dict[str, Any] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        return not math.isnan(self.objective)

    @property
    def status(self) -> str:
        return "complete" if self.is_complete else "failed" if self.error else "pruned"

    @property
    def score(self) -> float:
        """The objective; of a pruned candidate the mean so far, and of a failed one NaN."""
        if self.status == "pruned" and self.values:
            return math.fsum(self.values.values()) / len(self.values)
        return self.objective

    @property
    def runtime(self) -> float:
        return sum(outcome.fit_time + outcome.score_time for outcome in self.outcomes.values())


def level(objective: float) -> float:
    """An objective for comparing: rounding noise must not decide what the tie rule should."""
    return -math.inf if math.isnan(objective) else float(f"{objective:.12g}")
