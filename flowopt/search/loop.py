"""The one tuning loop, which every strategy calls a round at a time."""

import math
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from .._utils.keys import freeze
from ..context import current_context
from ..errors import SearchError
from .pruning import PruningRule, Stop
from .trial import Objective, Outcome, Point, Trial
from .winner import Ties, best_of

#: Candidates, each with the fold on which it is to be scored.
Jobs = Sequence[tuple[Point, int]]


class Evaluator(Protocol):
    """Scores candidates on folds: the engine, or a table in a benchmark."""

    @property
    def n_folds(self) -> int: ...

    def __call__(self, jobs: Jobs, deadline: float = math.inf) -> Sequence[Outcome | None]:
        """An outcome per (candidate, fold); ``None`` past the ``time.monotonic`` deadline."""


@runtime_checkable
class FitsInBackground(Protocol):
    """An evaluator whose workers can fit while the strategy plans."""

    @property
    def n_workers(self) -> int: ...

    def start(self, jobs: Jobs, deadline: float) -> None:
        """Hear of jobs whose outcomes will be asked for. It changes time only."""

    def wait(self, batches: Sequence[Jobs], deadline: float) -> list[int]:
        """The indices of the batches that are finished, once one is or the deadline has passed."""


class Search:
    """Owns the budget, the pruning and the record of trials.

    A strategy calls :meth:`evaluate` with a round of points, for as long as ``has_budget``.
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
        ties: Ties = "first",
        callback: Callable[[Trial], Any] | None = None,
    ) -> None:
        self.evaluator = evaluator
        self.n_folds = evaluator.n_folds
        self.objective = objective or Objective()
        self.rule = rule or PruningRule()
        self.max_evaluations = math.inf if max_evaluations is None else max_evaluations
        self.max_fits = math.inf if max_fits is None else max_fits
        self.max_time = math.inf if max_time is None else max_time
        self.deadline = time.monotonic() + self.max_time
        self._ties = ties
        #: Hears of each candidate, until it asks for the search to stop.
        self.callback, self.is_stopped = callback, False
        self._trials: dict[Trial, None] = {}
        self._by_point: dict[Hashable, Trial] = {}
        #: Every fold score so far, in order.
        self.log: list[tuple[Trial, int]] = []
        #: The best complete candidate so far.
        self.best: Trial | None = None
        #: The winner, if the strategy has named one.
        self.chosen: Trial | None = None
        #: The trials of a list of candidates, in which one that is listed twice stands twice.
        self.listing: list[Trial] | None = None
        #: What the strategy wants on record beside the trials.
        self.details: Any = None

    @property
    def trials(self) -> list[Trial]:
        return list(self._trials)

    @property
    def n_evaluations(self) -> int:
        return len(self._trials)

    @property
    def n_fits(self) -> int:
        return len(self.log)

    @property
    def has_budget(self) -> bool:
        """Whether one more fold may be run."""
        return time.monotonic() < self.next_deadline and self.n_fits < self.max_fits

    @property
    def next_deadline(self) -> float:
        """The deadline for the next fits. Time never runs out before there is a winner."""
        return math.inf if self.best is None else self.deadline

    def evaluate(self, points: Sequence[Point]) -> list[Trial]:
        """Run one round, and return a trial for each point that the budget had room for.

        A known point costs nothing, unless it was pruned: then it continues.
        """
        return self.run([trial for point in points if (trial := self.admit(point)) is not None])

    def admit(self, point: Point) -> Trial | None:
        """The point's trial, to be given to ``run``; ``None`` if it is one candidate too many."""
        key = freeze(point)
        if key not in self._by_point and self.n_evaluations < self.max_evaluations:
            self._by_point[key] = trial = Trial(point)
            self._trials[trial] = None
        return self._by_point.get(key)

    def run(self, trials: Sequence[Trial], rule: PruningRule | None = None) -> list[Trial]:
        """Run one round, and return the trials that have had at least one fold.

        ``rule`` takes the place of the search's own for this round.
        """
        running = [t for t in dict.fromkeys(trials) if not t.is_complete and t.error is None]
        rule = rule or self.rule
        rule.begin_round(self)
        for group in self.in_groups(running):
            unfinished = group
            while unfinished and self.has_budget:
                unfinished = self._run_next_folds(unfinished, rule)
            self.cut_short(unfinished)
            for trial in group:
                self.announce(trial)
        trials = [trial for trial in trials if trial.outcomes]
        self.update_best(trials)
        return trials

    def _run_next_folds(self, trials: list[Trial], rule: PruningRule) -> list[Trial]:
        """Run what the rule asks of each trial, and return those that may go on."""
        jobs: list[tuple[Trial, int]] = []
        continuing = []
        for trial in trials:
            folds = rule.next_folds(trial)
            trial.prune_reason = folds.reason if isinstance(folds, Stop) else None
            if not isinstance(folds, Stop):
                jobs += [(trial, fold) for fold in folds]
                continuing.append(trial)
        if not jobs:
            return []
        jobs = jobs[: int(min(len(jobs), self.max_fits - self.n_fits))]
        outcomes = self.evaluator([(t.params, fold) for t, fold in jobs], self.next_deadline)
        for (trial, fold), outcome in zip(jobs, outcomes, strict=True):
            if outcome is not None:
                self.record(trial, fold, outcome)
        return [trial for trial in continuing if not trial.is_complete and trial.error is None]

    # The parts of ``run``, for a strategy that hands out its fits itself

    def in_groups(self, trials: list[Trial]) -> list[list[Trial]]:
        """The trials that may be fitted together. A callback can stop the search after each one."""
        return [trials] if self.callback is None else [[trial] for trial in trials]

    def record(self, trial: Trial, fold: int, outcome: Outcome) -> None:
        """Count a fit, and keep its outcome."""
        self.log.append((trial, fold))
        trial.outcomes[fold] = outcome
        trial.fits_so_far = self.n_fits
        if math.isfinite(outcome.score):
            trial.values[fold] = self.objective.sign * outcome.score
            if len(trial.values) == self.n_folds:
                trial.objective = self.objective.of([trial.values[k] for k in range(self.n_folds)])
        elif trial.error is None:
            trial.error = outcome.error or f"the score on a fold is {outcome.score}"

    def revise(self, trial: Trial, point: Point, outcomes: Mapping[int, Outcome]) -> None:
        """Let an unfinished trial stand for another point, with that one's outcomes so far."""
        trial.params, self._by_point[freeze(point)] = point, trial
        trial.outcomes.update(outcomes)
        trial.values.update({k: self.objective.sign * each.score for k, each in outcomes.items()})

    def cut_short(self, trials: Sequence[Trial]) -> None:
        """The budget has run out for these trials. One that has had no fold is forgotten."""
        for trial in trials:
            trial.prune_reason = "the budget ran out"
            if not trial.outcomes:
                del self._trials[trial], self._by_point[freeze(trial.params)]

    def announce(self, trial: Trial) -> None:
        """Tell the callback of a trial that has had its folds for now."""
        if self.callback is None or not trial.outcomes:
            return
        if not self.is_stopped and self.callback(trial):
            self.is_stopped, self.deadline = True, -math.inf  # it ends as if time were up
        if self.is_stopped:  # any winner will do, so it must not wait for the end of the round
            self.update_best(self.trials)

    def update_best(self, trials: Sequence[Trial]) -> None:
        """Look for a new best among the trials."""
        best = best_of([self.best, *trials] if self.best else trials, self._ties)
        if best is not None and best is not self.best:
            self.best = best
            if not current_context().nested:
                current_context().progress.improve(best.objective, best.params)

    def list_as(self, listing: list[Trial]) -> None:
        """Put trials on record in this order, which also decides ties, after any others."""
        self.listing = listing
        for trial in dict.fromkeys(listing):
            self._trials[trial] = self._trials.pop(trial)

    def choose(self, point: Point, objective: float) -> None:
        """Name the winner, for a strategy that does not simply want the best score.

        A point that was evaluated keeps its own objective, and cannot win unless it is complete.
        """
        known = self._by_point.get(freeze(point))
        if known is not None and not known.is_complete and self.best is not None:
            raise SearchError(
                f"The strategy chose {dict(point)}, a {known.status} candidate. Only one with a "
                "score on every fold can win."
            )
        self.chosen = known or Trial(point, objective=objective)

    def winner(self) -> Trial | None:
        """The chosen candidate, or else the best. ``None`` if it has no finite objective."""
        winner = self.chosen or best_of(self.trials, self._ties)
        return winner if winner is not None and math.isfinite(winner.objective) else None
