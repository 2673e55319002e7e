"""Racing: a candidate gets folds for as long as it may turn out better than the best."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from ..loop import Search
from ..pruning import PruningRule, Stop
from ..trial import Trial
from .gp import GaussianProcess

#: A paused candidate resumes above this chance of winning, and pauses again below the second.
_RESUME_ABOVE, _PAUSE_BELOW = 0.1, 0.05
#: The same where fits are not what is short.
_GENTLY_RESUME_ABOVE, _GENTLY_PAUSE_BELOW = 0.02, 0.005
#: Races wait while less than this share of the fits has gone to new candidates.
_PROBE_SHARE = 0.35

_PAUSED = Stop("racing: unlikely to beat the best candidate")


class Racing(PruningRule):
    """Probes a new candidate on few folds, and lets the promising ones run on later.

    The swarm calls ``prepare`` once, and plans each round with ``resume`` and ``probe``.
    """

    prunes = True

    def __init__(self, margin: float, min_folds: int | None) -> None:
        self.margin = margin
        self.min_folds = min_folds
        self._at_once: dict[Trial, list[int]] = {}
        self._races: dict[Trial, _Race] = {}

    def prepare(self, search: Search, n_states: int) -> None:
        """Be gentle if the search will run out of candidates before it runs out of fits."""
        n_folds = search.n_folds
        self.gentle = min(search.max_evaluations, n_states) * n_folds <= 1.5 * search.max_fits
        share = 0.3 if self.gentle else 0.1
        self.probe_folds = min(self.min_folds or math.ceil(share * n_folds - 1e-9), n_folds)

    def probe(self, trial: Trial, fold_use: np.ndarray) -> None:
        """Start a trial on the folds that have been run least in its neighbourhood."""
        self._at_once[trial] = np.argsort(fold_use, kind="stable")[: self.probe_folds].tolist()

    def resume(self, search: Search, model: GaussianProcess, count: int, last: bool) -> list[Trial]:
        """Up to ``count`` paused trials that deserve more folds, and that the budget can finish.

        ``last`` says that there will be no new candidates.
        """
        gentle = self.gentle or last
        trials = list(model.targets.indices)
        if search.best is None:
            order, count, bar = np.argsort(-model.means, kind="stable"), 1, -math.inf
        elif not gentle and search.n_evaluations * self.probe_folds < _PROBE_SHARE * search.n_fits:
            return []
        else:
            bar = model.mean_of(search.best) - self.margin / model.targets.scale.unit
            order = _contenders(model, bar, _GENTLY_RESUME_ABOVE if gentle else _RESUME_ABOVE)

        resumed: list[Trial] = []
        fits_left = search.max_fits - search.n_fits
        for trial in (trials[index] for index in order):
            if len(resumed) == count:
                break
            if trial.status != "pruned" or search.n_folds - len(trial.values) > fits_left:
                continue
            missing = [fold for fold in range(search.n_folds) if fold not in trial.values]
            if search.best is None:
                self._at_once[trial] = missing
            else:
                least_chance = _GENTLY_PAUSE_BELOW if gentle else _PAUSE_BELOW
                self._races[trial] = _Race(trial, missing, model, bar, least_chance)
            resumed.append(trial)
            fits_left -= len(missing)
        return resumed

    def next_folds(self, trial: Trial) -> Sequence[int] | Stop:
        if trial in self._at_once:
            return self._at_once.pop(trial)
        if trial in self._races:
            if folds := self._races[trial].next_folds():
                return folds
            del self._races[trial]
        return _PAUSED


def _contenders(model: GaussianProcess, bar: float, least_chance: float) -> np.ndarray:
    """The targets with such a chance of passing the bar, by falling expected improvement."""
    leads = (model.means - bar) / model.deviations
    chances = ndtr(leads)
    gains = model.deviations * (leads * chances + np.exp(-(leads**2) / 2) / math.tau**0.5)
    order = np.argsort(-gains, kind="stable")
    return order[chances[order] > least_chance]


class _Race:
    """One candidate's fold scores as a joint Gaussian, which each new score sharpens."""

    def __init__(
        self,
        trial: Trial,
        missing: list[int],
        model: GaussianProcess,
        bar: float,
        least_chance: float,
    ) -> None:
        self.trial, self.missing, self.bar, self.least_chance = trial, missing, bar, least_chance
        index = model.targets.indices[trial]
        self.means, self.covariance = model.fold_posterior(index)
        self.scale, self.penalty = model.targets.scale, model.targets.penalties[index]
        self.running: list[int] = []

    def next_folds(self) -> list[int]:
        """The folds that say most about the mean; none if the candidate has fallen behind."""
        for fold in self.running:
            self._observe(fold)
        n_folds = len(self.means)
        with_mean = self.covariance.sum(axis=1) / n_folds
        deviation = math.sqrt(max(with_mean.sum() / n_folds, 1e-12))
        chance = ndtr((self.means.sum() / n_folds - self.bar) / deviation)
        if self.running and chance < self.least_chance:
            return []
        telling = with_mean**2 / np.maximum(self.covariance.diagonal(), 1e-12)
        self.missing.sort(key=lambda fold: -telling[fold])
        count = math.ceil(n_folds / 10)
        self.running, self.missing = self.missing[:count], self.missing[count:]
        return self.running

    def _observe(self, fold: int) -> None:
        column = self.covariance[fold].copy()
        gain = column / max(column[fold], 1e-12)
        value = self.scale(self.trial.values[fold] - self.penalty, fold)
        self.means += gain * (value - self.means[fold])
        self.covariance -= np.outer(gain, column)
