"""Rules that choose a candidate's next folds, and when to stop."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import SpecError
from .trial import Trial, level

if TYPE_CHECKING:
    from .loop import Search


class Stop(NamedTuple):
    reason: str


class PruningRule:
    """Runs every fold. A subclass prunes."""

    #: Whether the rule ever stops a candidate, so that earlier rounds can inform later ones.
    prunes = False

    def begin_round(self, search: Search) -> None:
        """Take note of what is known now: within a round a trial hears nothing of the others."""
        self.n_folds = search.n_folds

    def next_folds(self, trial: Trial) -> Sequence[int] | Stop:
        """Folds that the unfinished trial has not had yet, or why it stops for now."""
        return [fold for fold in range(self.n_folds) if fold not in trial.outcomes]


class InOrder(PruningRule):
    """Runs the folds in order: ``min_folds`` at once, then one by one until ``verdict`` objects."""

    prunes = True

    def __init__(self, margin: float, min_folds: int) -> None:
        self.margin = margin
        self.min_folds = min_folds

    def begin_round(self, search: Search) -> None:
        super().begin_round(search)
        self.best = search.best

    def next_folds(self, trial: Trial) -> Sequence[int] | Stop:
        done = len(trial.values)
        if self.best is None:  # nothing to lose against
            return range(done, self.n_folds)
        if done < self.min_folds:
            return range(done, min(self.min_folds, self.n_folds))
        return self.verdict(list(trial.values.values()), self.best) or [done]

    def verdict(self, values: list[float], best: Trial) -> Stop | None:
        """Why a candidate with these scores on the first folds should stop, if it should."""
        raise NotImplementedError


class Optimistic(InOrder):
    """Stops a candidate that would lose even with a perfect score on every other fold."""

    def __init__(self, margin: float, min_folds: int, upper_bound: float) -> None:
        super().__init__(margin, min_folds)
        self.upper_bound = upper_bound

    def next_folds(self, trial: Trial) -> Sequence[int] | Stop:
        scores = [*trial.values.values(), *(self.best.values.values() if self.best else ())]
        if scores and max(scores) > self.upper_bound + 1e-9 * max(map(abs, scores)):
            raise SpecError(
                f"score_upper_bound is {self.upper_bound}, but a fold scored {max(scores)}.",
                "score_upper_bound",
            )
        return super().next_folds(trial)

    def would_have_seen(self, trial: Trial) -> dict[int, float] | None:
        """The scores that this round would have given under this rule; ``None`` for a failure."""
        values: list[float] = []
        for fold in range(self.n_folds):
            if self.best and fold >= self.min_folds and self.verdict(values, self.best):
                break
            if fold not in trial.values:
                return None
            values.append(trial.values[fold])
        return dict(enumerate(values))

    def verdict(self, values: list[float], best: Trial) -> Stop | None:
        at_most = fmean(values + [self.upper_bound] * (self.n_folds - len(values)))
        if level(at_most + self.margin) < level(best.objective):
            return Stop("optimistic: perfect scores on the other folds would not win")
        return None


class Percentile(InOrder):
    """Stops a candidate whose mean so far is low among the others' on the same folds."""

    def __init__(self, margin: float, min_folds: int, percentile: float, min_history: int) -> None:
        super().__init__(margin, min_folds)
        self.percentile = percentile
        self.min_history = min_history
        self._means: dict[int, list[float]] = defaultdict(list)  # by the number of folds
        self._fits_read = 0

    def begin_round(self, search: Search) -> None:
        super().begin_round(search)
        for trial, fold in search.log[self._fits_read :]:
            if trial.error is None:
                self._means[fold + 1].append(_first_folds(trial, fold + 1))
        self._fits_read = search.n_fits
        self._bars = {
            count: float(np.percentile(means, self.percentile))
            for count, means in self._means.items()
            if len(means) >= self.min_history and self.min_folds <= count < self.n_folds
        }

    def verdict(self, values: list[float], best: Trial) -> Stop | None:
        # Whoever keeps up with the best candidate goes on, however well the others began.
        bar = min(self._bars.get(len(values), -math.inf), _first_folds(best, len(values)))
        if level(fmean(values) + self.margin) < level(bar):
            return Stop(f"percentile: among the worst {self.percentile:g}% on the same folds")
        return None


def _first_folds(trial: Trial, count: int) -> float:
    return fmean([trial.values[fold] for fold in range(count)])
