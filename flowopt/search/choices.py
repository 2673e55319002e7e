"""The best candidate of each alternative. Only complete ones let a report compare the models."""

from statistics import fmean

from .loop import Search
from .space import Space
from .trial import Trial


class Leaders:
    """Follows which trial of a search leads each alternative of its space."""

    def __init__(self, search: Search, space: Space) -> None:
        self._search, self._space = search, space
        self._alternatives: dict[Trial, int | None] = {}

    def unfinished(self) -> list[Trial]:
        """The leaders that were pruned, the best first. The winner's alternative has none."""
        best = self._search.best
        # Candidates that are listed one by one are no models to compare, and may be pruned.
        if best is None or not self._space.has_choices:
            return []
        leads = {
            trial: fmean(value - best.values[fold] for fold, value in trial.values.items())
            for trial in self._search.trials
            if trial.values and trial.error is None
        }
        leaders = {self.alternative_of(best): best}
        for trial in sorted(leads, key=lambda trial: -leads[trial]):
            leaders.setdefault(self.alternative_of(trial), trial)
        return [trial for trial in leaders.values() if not trial.is_complete]

    def alternative_of(self, trial: Trial) -> int | None:
        if trial not in self._alternatives:
            self._alternatives[trial] = self._space.alternative_of(trial.params)
        return self._alternatives[trial]
