"""The work for which the swarm keeps some of its budget until the end."""

import math

from ...choices import Leaders
from ...loop import Search
from ...trial import Trial
from .budget import Budget, Need
from .sizing import Sizing

#: So many of the best small forests are grown, or more if their share of a time limit allows.
GROWN_FORESTS, _MOST_FORESTS = 2, 8
#: The most of the fits that the leaders may take, and of the time that they or the forests may.
_SHARE_OF_FITS, _SHARE_OF_TIME = 0.5, 0.3
#: Fits take longer than the last one did as often as not.
_CAUTION = 1.2


class Finale:
    """Completes the best candidate of each alternative, and grows the best forests."""

    def __init__(self, search: Search, budget: Budget, leaders: Leaders, sizing: Sizing) -> None:
        self._search, self._budget, self._leaders, self._sizing = search, budget, leaders, sizing

    def need(self) -> Need:
        """What to hold back, as things stand."""
        search = self._search
        most_seconds = _SHARE_OF_TIME * search.max_time
        fits, seconds = 0, 0.0
        for need in map(self._budget.need_of, self.leaders()):
            has_fits = fits + need.fits <= _SHARE_OF_FITS * search.max_fits
            if has_fits and seconds + need.seconds <= most_seconds:
                fits, seconds = fits + need.fits, seconds + need.seconds
        if not self._sizing.has_forests:
            return Need(fits, 0, _CAUTION * seconds)
        growing = sum(self._seconds_to_grow(each, math.inf) for each in self.forests())
        seconds += min(growing, most_seconds)
        return Need(fits + GROWN_FORESTS * search.n_folds, GROWN_FORESTS, _CAUTION * seconds)

    def leaders(self) -> list[Trial]:
        return self._leaders.unfinished()

    def forests(self) -> list[Trial]:
        """The best complete forests that could be larger."""
        small = [t for t in self._search.trials if t.is_complete and self._sizing.larger_sizes(t)]
        count = _MOST_FORESTS if self._budget.is_timed else GROWN_FORESTS
        return sorted(small, key=lambda trial: -trial.objective)[:count]

    def grown(self, forest: Trial) -> Trial | None:
        """A new trial for the forest, at the largest size that the budget affords."""
        if self._budget.fits < self._search.n_folds:
            return None
        for size in reversed(self._sizing.larger_sizes(forest)):
            if _CAUTION * self._seconds_to_grow(forest, size) <= self._budget.seconds:
                return self._sizing.grown(forest, size)
        return None

    def _seconds_to_grow(self, forest: Trial, size: float) -> float:
        factor = min(size, self._sizing.larger_sizes(forest)[-1]) / self._sizing.size_of(forest)
        return factor * self._budget.seconds_for(forest, self._search.n_folds)
