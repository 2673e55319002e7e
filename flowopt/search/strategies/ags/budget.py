"""What is left of a search's fits, candidates and seconds, and what that is enough for."""

import math
import time
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from ...loop import Search
from ...trial import Trial
from .backlog import Backlog

#: Without a budget, a search may take the fits of so many whole candidates.
DEFAULT_CANDIDATES = 25
#: Shares of ``max_time``: after the first some candidate is completed, in the second races come
#: before new candidates, and by the third the last fit may be expected to run over.
_OPENING, _CLOSING, _OVERRUN = 0.3, 0.15, 0.05


class Need(NamedTuple):
    """A part of the budget."""

    fits: int = 0
    candidates: int = 0
    seconds: float = 0.0


class Budget:
    """The search's limits, less what the backlog was promised and what is ``held`` back."""

    def __init__(self, search: Search, backlog: Backlog) -> None:
        self._search, self._backlog = search, backlog
        self.held = Need()
        self.is_timed = search.max_time < math.inf

    @property
    def fits(self) -> float:
        search = self._search
        return search.max_fits - search.n_fits - self._backlog.n_promised - self.held.fits

    @property
    def candidates(self) -> float:
        return self._search.max_evaluations - self._search.n_evaluations - self.held.candidates

    @property
    def seconds(self) -> float:
        return self._search.deadline - time.monotonic() - self.held.seconds

    @property
    def share_spent(self) -> float:
        """Of the time. A search that was told to stop has spent it all."""
        search = self._search
        if search.is_stopped:
            return 1.0
        return 1 - (search.deadline - time.monotonic()) / search.max_time if self.is_timed else 0.0

    @property
    def is_opening(self) -> bool:
        """Whether it is too early to insist on a complete candidate."""
        return self.share_spent <= _OPENING and self.has_time_for(2 * self._search.n_folds)

    @property
    def is_closing(self) -> bool:
        """Whether there is little time left for new candidates to be raced."""
        return self.seconds < _CLOSING * self._search.max_time

    def room(self, first_folds: int) -> int:
        """How many new candidates can have their first folds, if one must be able to finish."""
        by_time = max(self._fits_in_time(), self._must_go_on())
        by_fits = (self.fits - self._search.n_folds + first_folds) / first_folds
        return int(max(0, min(by_fits, by_time, self.candidates, 2**31)))

    def need_of(self, trial: Trial) -> Need:
        """What it takes to complete a trial."""
        missing = self._search.n_folds - len(trial.outcomes)
        return Need(missing, 0, self.seconds_for(trial, missing))

    def seconds_for(self, trial: Trial, n_fits: int) -> float:
        """How long so many more fits like the trial's take."""
        return math.ceil(n_fits / self._backlog.n_workers) * self._backlog.seconds[trial]

    def can_complete(self, trial: Trial) -> bool:
        need = self.need_of(trial)
        return need.fits <= self.fits and need.seconds <= self.seconds

    def has_time_for(self, n_fits: float) -> bool:
        """Whether so many fits like the latest ones would end in time."""
        return n_fits * fmean(self._latest()) / self._backlog.n_workers <= self.seconds

    def _fits_in_time(self) -> float:
        """How many more fits would end in time, if they are as slow as some of the latest."""
        if self.seconds <= 0:
            return 0
        latest = sorted(self._latest())
        slow = latest[int(0.8 * len(latest))]
        seconds = self.seconds + (0 if self.held.seconds else _OVERRUN * self._search.max_time)
        if seconds < slow:
            return 0
        return self._backlog.n_workers * seconds / slow if slow else math.inf

    def _latest(self) -> list[float]:
        return list(islice(reversed(self._backlog.seconds.values()), 10)) or [0.0]

    def _must_go_on(self) -> bool:
        """Time does not run out before there is a winner, unless candidates just keep failing."""
        search = self._search
        is_bounded = search.max_fits < math.inf or search.n_evaluations < DEFAULT_CANDIDATES
        return search.best is None and is_bounded
