"""Racing: a candidate gets folds for as long as it may turn out better than the best."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ...loop import Search
from ...pruning import PruningRule, Stop
from ...trial import Trial
from .gp import GaussianProcess


class Pace(NamedTuple):
    """How to spend the budget, which depends on what will run out first."""

    #: The share of the climbers whose proposals are tried in one round.
    proposals: float
    #: The share of the folds that a new candidate gets.
    first_folds: float
    #: Candidates that are tried before the best of them gets all its folds.
    warm_up: int
    #: A paused candidate resumes above this chance of winning, and pauses below a third of it.
    chance: float
    #: To win is to lead by this much on the targets' scale: to confirm a tie gains nothing.
    lead: float
    #: Races wait while they have had more than this share of the fits.
    race_share: float


_SAVE_FITS = Pace(0.5, 0.1, 12, chance=0.12, lead=0.02, race_share=0.63)
_SAVE_CANDIDATES = Pace(0.25, 0.4, 0, chance=0.02, lead=0.01, race_share=1.0)
_WHOLE_GRID = Pace(1.0, 0.4, 0, chance=0.001, lead=0.0, race_share=1.0)
_FEW_CANDIDATES = 60

#: Above this chance a race runs twice the folds at once: it is unlikely to stop between them.
_LIKELY = 0.25
_PAUSED = Stop("racing: unlikely to beat the best candidate")


class Racing(PruningRule):
    """Probes a new candidate on few folds, and lets the promising ones run on later.

    The swarm plans each round with ``set_pace``, ``resume`` and ``probe``.
    """

    prunes = True

    def __init__(self, margin: float, min_folds: int | None) -> None:
        self.margin = margin
        self.min_folds = min_folds
        self._at_once: dict[Trial, list[int]] = {}
        self._races: dict[Trial, _Race] = {}

    def set_pace(self, search: Search, n_states: int) -> None:
        """Save fits, until the candidates are about to run out before the fits do."""
        n_folds = search.n_folds
        to_come = min(search.max_evaluations, n_states) - search.n_evaluations
        affordable = (search.max_fits - search.n_fits) / n_folds
        if to_come > min(_FEW_CANDIDATES, 1.5 * affordable):
            self.pace = _SAVE_FITS
        elif n_states <= min(search.max_evaluations, search.max_fits / n_folds):
            self.pace = _WHOLE_GRID
        else:
            self.pace = _SAVE_CANDIDATES
        least = 2 if search.objective.std_weight else 1  # one fold shows no spread
        usual = max(least, round(self.pace.first_folds * n_folds))
        self.probe_folds = min(self.min_folds or usual, n_folds)

    def probe(self, trial: Trial, fold_use: np.ndarray) -> None:
        """Start a trial on the folds that have been run least in its neighbourhood."""
        self._at_once[trial] = np.argsort(fold_use, kind="stable")[: self.probe_folds].tolist()

    def resume(self, search: Search, model: GaussianProcess, count: int, last: bool) -> list[Trial]:
        """Up to ``count`` paused trials that deserve more folds, and that the budget can finish.

        ``last`` says that there will be no new candidates, so there is nothing to save fits for.
        """
        if not last and self._should_wait(search):
            return []
        chance = min(self.pace.chance, _SAVE_CANDIDATES.chance) if last else self.pace.chance
        if search.best is None:
            order, count = np.argsort(-model.means, kind="stable"), 1
        else:
            lead = self.pace.lead - self.margin / model.targets.scale.unit
            bar = model.mean_of(search.best) + lead
            order = _contenders(model, bar, chance)

        trials = list(model.targets.indices)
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
                self._races[trial] = _Race(trial, missing, model, bar, chance / 3)
            resumed.append(trial)
            fits_left -= len(missing)
        return resumed

    def _should_wait(self, search: Search) -> bool:
        probed = search.n_evaluations * self.probe_folds
        if search.best is not None:
            return search.n_fits - probed > self.pace.race_share * search.n_fits
        is_early = search.n_evaluations < self.pace.warm_up and 3 * probed < search.max_fits
        return is_early and time.monotonic() < search.deadline

    def next_folds(self, trial: Trial) -> Sequence[int] | Stop:
        if trial in self._at_once:
            return self._at_once.pop(trial)
        if trial in self._races:
            if folds := self._races[trial].next_folds():
                return folds
            del self._races[trial]
        return _PAUSED


def _contenders(model: GaussianProcess, bar: float, least_chance: float) -> np.ndarray:
    """The targets with such a chance of passing the bar, by expected gain per missing fold."""
    leads = (model.means - bar) / model.deviations
    chances = ndtr(leads)
    gains = model.deviations * (leads * chances + np.exp(-(leads**2) / 2) / math.tau**0.5)
    costs = 1 + np.isnan(model.targets.values).sum(axis=1)
    order = np.argsort(-gains / costs, kind="stable")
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
        count = math.ceil(n_folds / 10) * (2 if chance > _LIKELY else 1)
        self.running, self.missing = self.missing[:count], self.missing[count:]
        return self.running

    def _observe(self, fold: int) -> None:
        column = self.covariance[fold].copy()
        gain = column / max(column[fold], 1e-12)
        value = self.scale(self.trial.values[fold] - self.penalty - self.scale.zeros[fold])
        self.means += gain * (value - self.means[fold])
        self.covariance -= np.outer(gain, column)
