"""The fits that the swarm has handed out, and whose outcomes it has not read yet.

The swarm plans while workers still fit, so that they need not wait for each other. It reads the
outcomes in the order in which it asked for them, whichever came first, and so takes the same
course on any number of workers. Only an eager backlog reads them as they come.
"""

import math
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...loop import FitsInBackground, Search
from ...pruning import Stop
from ...trial import Outcome, Point, Trial
from .sizing import Sizing


class _Fit(NamedTuple):
    trial: Trial
    point: Point
    fold: int
    handed_out_at: float


class Backlog:
    """Runs each trial that it is given until the pruning rule stops it, or it is complete."""

    def __init__(self, search: Search, sizing: Sizing, ahead: int) -> None:
        """The swarm is to plan for as long as no more than ``ahead`` fits are outstanding."""
        self._search, self._sizing, self._ahead = search, sizing, ahead
        evaluator = search.evaluator
        self._workers = evaluator if isinstance(evaluator, FitsInBackground) else None
        #: The fits that were handed out together are read together.
        self._batches: list[list[_Fit]] = []
        #: For each trial that is under way, the number of folds that it may have in the end.
        self._goals: dict[Trial, int] = {}
        self._stopped: set[Trial] = set()
        #: What the latest fit of each trial took.
        self.seconds: dict[Trial, float] = {}
        #: What the trials' first fits have taken in all, and what their later ones have.
        self.first_seconds = self.later_seconds = 0.0

    def __contains__(self, trial: Trial) -> bool:
        return trial in self._goals

    def __bool__(self) -> bool:
        return bool(self._batches)

    @property
    def n_workers(self) -> int:
        """The workers that the plan may depend on: without a time limit it must not."""
        is_timed = self._search.max_time < math.inf
        return self._workers.n_workers if self._workers and is_timed else 1

    @property
    def is_eager(self) -> bool:
        return self.n_workers > 1

    @property
    def vacancies(self) -> int:
        """How many more fits it takes to keep the workers busy."""
        # A worker that finishes should find a fit waiting, since planning one takes a moment.
        wanted = math.ceil(1.1 * self.n_workers) if self.is_eager else self._ahead + 1
        return wanted - self.n_outstanding

    @property
    def n_outstanding(self) -> int:
        return sum(map(len, self._batches))

    @property
    def n_promised(self) -> int:
        """The most fits that the trials under way may still take."""
        return sum(goal - len(trial.outcomes) for trial, goal in self._goals.items())

    def promise(self, trial: Trial, n_folds: int) -> None:
        """Set fits aside for a trial that is about to be added, and may reach so many folds."""
        self._goals[trial] = n_folds

    def add(self, trials: Iterable[Trial], *, to_the_end: bool = False) -> list[Trial]:
        """Hand out the next folds of promised trials, and return those that get none."""
        search, batches, stopped = self._search, list[list[_Fit]](), []
        for trial in trials:
            missing = [fold for fold in range(search.n_folds) if fold not in trial.outcomes]
            if trial.error is not None or not missing:
                folds: Sequence[int] | Stop = []
            else:
                folds = missing if to_the_end else search.rule.next_folds(trial)
            trial.prune_reason = folds.reason if isinstance(folds, Stop) else None
            if isinstance(folds, Stop) or not folds:
                stopped.append(trial)
                search.announce(trial)
            else:
                point = self._sizing.point_for(trial)
                batches.append([_Fit(trial, point, fold, time.monotonic()) for fold in folds])
        if fits := [fit for batch in batches for fit in batch]:
            self._batches += batches if self.is_eager else [fits]
            if self._workers:
                self._workers.start(_jobs(fits), search.next_deadline)
        return self._settle(stopped)

    def collect(self) -> list[Trial]:
        """Wait for some outcomes, and return the trials that have come to rest with them."""
        search, due = self._search, [0]
        if self._workers and self.is_eager:
            due = self._workers.wait(list(map(_jobs, self._batches)), search.next_deadline)
        fits = [fit for index in due for fit in self._batches[index]]
        self._batches = [batch for index, batch in enumerate(self._batches) if index not in due]
        # Lazily, so that a callback hears of one group before the next is fitted.
        groups = search.in_groups(list(dict.fromkeys(fit.trial for fit in fits)))
        return self.add(trial for group in groups for trial in self._read(group, fits))

    def _read(self, trials: list[Trial], due: list[_Fit]) -> list[Trial]:
        """Record the outcomes of these trials' fits, and return the trials that miss none."""
        search, fits = self._search, [fit for fit in due if fit.trial in trials]
        if search.is_stopped and search.best is not None:
            return []
        outcomes = search.evaluator(_jobs(fits), search.next_deadline)
        done = [(fit, each) for fit, each in zip(fits, outcomes, strict=True) if each is not None]
        self._note_seconds(done)
        for fit, outcome in done:
            self._sizing.record(fit.trial, fit.fold, outcome)
        unfinished = {fit.trial for fit in fits if fit.fold not in fit.trial.outcomes}
        return [trial for trial in trials if trial not in unfinished]

    def _note_seconds(self, done: list[tuple[_Fit, Outcome]]) -> None:
        """An outcome tells what its fit would take alone. With shared work it has taken less."""
        alone = [outcome.fit_time + outcome.score_time for _, outcome in done]
        for (fit, _), seconds in zip(done, alone, strict=True):
            at_most = (time.monotonic() - fit.handed_out_at) * min(self.n_workers, len(done))
            self.seconds[fit.trial] = seconds and seconds * min(1, at_most / sum(alone))
            if fit.trial.outcomes:
                self.later_seconds += self.seconds[fit.trial]
            else:
                self.first_seconds += self.seconds[fit.trial]

    def abandon(self) -> list[Trial]:
        """Give up what is outstanding, and return those of its trials that have had a fold."""
        self._batches.clear()
        trials = [trial for trial in self._goals if trial not in self._stopped]
        self._search.cut_short(trials)
        for trial in trials:
            self._search.announce(trial)
        return self._settle(trials)

    def _settle(self, stopped: list[Trial]) -> list[Trial]:
        """If nothing is planned ahead, the trials of a round come to rest together, at its end."""
        self._stopped.update(stopped)
        if self._batches and not self._ahead and not self.is_eager:
            return []
        trials = [trial for trial in self._goals if trial in self._stopped]
        for trial in trials:
            del self._goals[trial]
        self._stopped.clear()
        trials = [trial for trial in trials if trial.outcomes]
        self._search.update_best(trials)
        return trials


def _jobs(fits: list[_Fit]) -> list[tuple[Point, int]]:
    return [(fit.point, fit.fold) for fit in fits]
