"""The one tuning loop, which every strategy calls a round at a time."""

import math
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Protocol

from .._utils.keys import freeze
from ..context import current_context
from ..errors import SearchError
from .pruning import PruningRule, Stop
from .trial import Objective, Outcome, Point, Trial, level


class Evaluator(Protocol):
    """Scores candidates on folds: the engine, or a table in a benchmark."""

    @property
    def n_folds(self) -> int: ...

    def __call__(
        self, jobs: Sequence[tuple[Point, int]], deadline: float = math.inf
    ) -> Sequence[Outcome | None]:
        """An outcome per (candidate, fold); ``None`` past the ``time.monotonic`` deadline."""


class Search:
    """Owns the budget, the pruning and the record of trials.

    ``tie_key`` orders candidates with equal objectives; without it the earlier one wins.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        objective: Objective | None = None,
        *,
        rule: PruningRule | None = None,
        max_evaluations: int | None = None,
        max_fits: int | None = None,
        max_time: float | None = None,
        tie_key: Callable[[Point], Any] | None = None,
    ) -> None:
        self._evaluator = evaluator
        self.n_folds = evaluator.n_folds
        self.objective = objective or Objective()
        self.rule = rule or PruningRule()
        self.max_evaluations = math.inf if max_evaluations is None else max_evaluations
        self.max_fits = math.inf if max_fits is None else max_fits
        self.deadline = math.inf if max_time is None else time.monotonic() + max_time
        self._tie_key = tie_key
        self._trials: dict[Hashable, Trial] = {}
        #: Every fold score so far, in order.
        self.log: list[tuple[Trial, int]] = []
        self.best: Trial | None = None

    @property
    def trials(self) -> list[Trial]:
        return list(self._trials.values())

    @property
    def n_evaluations(self) -> int:
        return len(self._trials)

    @property
    def n_fits(self) -> int:
        return len(self.log)

    @property
    def has_budget(self) -> bool:
        """Whether one more fold may be run. Time never runs out before there is a winner."""
        in_time = self.best is None or time.monotonic() < self.deadline
        return in_time and self.n_fits < self.max_fits

    def evaluate(self, points: Sequence[Point]) -> list[Trial]:
        """Run one round, and return a trial for each point that the budget had room for.

        A known point costs nothing, unless it was pruned: then it continues.
        """
        return self.run([trial for point in points if (trial := self.admit(point)) is not None])

    def admit(self, point: Point) -> Trial | None:
        """The point's trial, to be given to ``run``; ``None`` if it is one candidate too many."""
        key = freeze(point)
        if key not in self._trials and self.n_evaluations < self.max_evaluations:
            self._trials[key] = Trial(point)
        return self._trials.get(key)

    def run(self, trials: Sequence[Trial]) -> list[Trial]:
        """Run one round, and return the trials that have had at least one fold."""
        running = [t for t in dict.fromkeys(trials) if not t.is_complete and t.error is None]
        self.rule.begin_round(self)
        while running and self.has_budget:
            running = self._run_next_folds(running)
        for trial in running:
            trial.prune_reason = "the budget ran out"
            if not trial.outcomes:
                del self._trials[freeze(trial.params)]
        trials = [trial for trial in trials if trial.outcomes]
        self._update_best(trials)
        return trials

    def _run_next_folds(self, trials: list[Trial]) -> list[Trial]:
        """Run what the rule asks of each trial, and return those that may go on."""
        jobs: list[tuple[Trial, int]] = []
        continuing = []
        for trial in trials:
            folds = self.rule.next_folds(trial)
            trial.prune_reason = folds.reason if isinstance(folds, Stop) else None
            if not isinstance(folds, Stop):
                jobs += [(trial, fold) for fold in folds]
                continuing.append(trial)
        if not jobs:
            return []
        jobs = jobs[: int(min(len(jobs), self.max_fits - self.n_fits))]
        deadline = math.inf if self.best is None else self.deadline
        outcomes = self._evaluator([(trial.params, fold) for trial, fold in jobs], deadline)
        for (trial, fold), outcome in zip(jobs, outcomes, strict=True):
            if outcome is not None:
                self._record(trial, fold, outcome)
        return [trial for trial in continuing if not trial.is_complete and trial.error is None]

    def _record(self, trial: Trial, fold: int, outcome: Outcome) -> None:
        self.log.append((trial, fold))
        trial.outcomes[fold] = outcome
        trial.fits_so_far = self.n_fits
        if math.isfinite(outcome.score):
            trial.values[fold] = self.objective.sign * outcome.score
            if len(trial.values) == self.n_folds:
                trial.objective = self.objective.of(list(trial.values.values()))
        elif trial.error is None:
            trial.error = outcome.error or f"the score on a fold is {outcome.score}"

    def _update_best(self, trials: list[Trial]) -> None:
        best = self.best_of([self.best, *trials] if self.best else trials)
        if best is not None and best is not self.best:
            self.best = best
            if not current_context().nested:
                current_context().progress.improve(best.objective, best.params)

    def best_of(self, trials: Iterable[Trial]) -> Trial | None:
        """The complete trial with the highest objective, by the tie rule."""
        levels = {trial: level(trial.objective) for trial in trials if trial.is_complete}
        top = max(levels.values(), default=None)
        tied = [trial for trial, value in levels.items() if value == top]
        if (tie_key := self._tie_key) and len(tied) > 1:
            return min(tied, key=lambda trial: tie_key(trial.params))
        return tied[0] if tied else None

    def winner(self) -> Trial:
        if self.best is None:
            raise no_winner(self.trials)
        return self.best


def no_winner(trials: Sequence[Trial]) -> SearchError:
    """The error of a search in which no candidate has a finite score on every fold."""
    return SearchError(f"None of the {len(trials)} candidates could be scored.\n{causes(trials)}")


def causes(trials: Iterable[Trial], limit: int = 5) -> str:
    """Why trials are not complete, grouped by cause."""
    counts = Counter(t.error or t.prune_reason for t in trials if not t.is_complete)
    lines = [f"  {count} x {cause}" for cause, count in counts.most_common(limit)]
    if len(counts) > limit:
        lines.append(f"  and {len(counts) - limit} other causes")
    return "\n".join(lines)
