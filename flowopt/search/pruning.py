"""Rules that choose a candidate's next folds, and when to stop."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from .trial import Trial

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
