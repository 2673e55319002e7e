"""Racing: a candidate gets folds for as long as it may turn out better than the best."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.constants import golden_ratio
from scipy.special import ndtr

from ...loop import Search
from ...pruning import PruningRule, Stop
from ...trial import Trial
from .backlog import Backlog
from .budget import Budget
from .gp import GaussianProcess


class Pace(NamedTuple):
    """How to spend the budget, which depends on what will run out first."""

    #: The share of the climbers whose proposals are tried in one round.
    proposals: float
    #: The share of the folds that a new candidate gets.
    first_folds: float
    #: Candidates that are tried before the best of them gets all its folds.
    warm_up: int
    #: A paused candidate resumes above this chance of winning. It pauses below a third of it, or
    #: under a time limit below all of it.
    chance: float
    #: To win is to lead by this much on the targets' scale: to confirm a tie gains nothing.
    lead: float
    #: Races wait while they have had more than this share of the fits.
    race_share: float


_SAVE_FITS = Pace(0.5, 0.1, 12, chance=0.12, lead=0.02, race_share=0.63)
_SAVE_CANDIDATES = Pace(0.25, 0.4, 0, chance=0.02, lead=0.01, race_share=1.0)
_WHOLE_GRID = Pace(1.0, 0.4, 0, chance=0.001, lead=0.0, race_share=1.0)
_FEW_CANDIDATES, _FEW_FOLDS = 60, 10
#: With the fits of fewer whole candidates left, a first one is completed only after some halving.
_FEW_TO_COMPLETE = 3
#: Races wait while they have had more than this share of the time, but only for as long as so
#: many times their own length is left.
_SHARE_OF_TIME, _LEEWAY = 0.4, 2.5
#: By the clock a race costs more than its share of the fits, so the first one waits longer.
_LONGER_WARM_UP = 1.5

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
        #: The races that are under way.
        self._races: dict[Trial, _Race] = {}

    def set_pace(self, search: Search, n_states: int, budget: Budget) -> None:
        """Save fits, until the candidates are about to run out before the fits or the time do."""
        n_folds = search.n_folds
        to_come = min(search.max_evaluations, n_states) - search.n_evaluations
        affordable = (search.max_fits - search.n_fits) / n_folds
        is_short_of_time = not budget.has_time_for(min(to_come, _FEW_CANDIDATES) * n_folds / 1.5)
        if to_come > min(_FEW_CANDIDATES, 1.5 * affordable) or is_short_of_time:
            self.pace = _SAVE_FITS
        elif n_states <= min(search.max_evaluations, search.max_fits / n_folds):
            self.pace = _WHOLE_GRID
        else:
            self.pace = _SAVE_CANDIDATES
        least = 2 if search.objective.std_weight else 1  # one fold shows no spread
        usual = max(least, round(self.pace.first_folds * n_folds))
        self.probe_folds = min(self.min_folds or usual, n_folds)

    def probe(self, trial: Trial, fold_use: np.ndarray) -> list[int]:
        """Start a trial on the folds that have been run least in its neighbourhood."""
        folds = sorted(_scattered(len(fold_use)), key=lambda fold: fold_use[fold])
        self._at_once[trial] = folds[: self.probe_folds]
        return self._at_once[trial]

    def resume(
        self,
        search: Search,
        model: GaussianProcess,
        backlog: Backlog,
        budget: Budget,
        *,
        count: int,
        last: bool,
    ) -> list[Trial]:
        """Up to ``count`` paused trials that deserve more folds, and that the budget can finish.

        ``last`` says that there will be no new candidates, so there is nothing to save fits for.
        """
        if not last and self._should_wait(search, backlog, budget):
            return []
        trials = list(model.targets.indices)
        self._races = {trial: race for trial, race in self._races.items() if trial in backlog}
        if search.best is None:
            ranked = [trials[index] for index in np.argsort(-model.means, kind="stable")]
            return self._first_to_complete(ranked, search.n_folds, backlog, budget)
        chance = min(self.pace.chance, _SAVE_CANDIDATES.chance) if last else self.pace.chance
        bar = model.mean_of(search.best) + self.pace.lead - self.margin / model.targets.scale.unit
        if not backlog.is_eager:  # each race should know what the earlier ones have to beat
            count -= len(self._races)
        # Where workers abound, a race is sooner over than it is cheap.
        least_folds = max(math.ceil(search.n_folds / 10), backlog.n_workers // 8)
        least_chance = chance if budget.is_timed else chance / 3
        resumed: list[Trial] = []
        for trial in (trials[index] for index in _contenders(model, bar, chance)):
            if trial.status != "pruned" or trial in backlog or not budget.can_complete(trial):
                continue
            if len(resumed) >= count or (not last and self._can_put_off(trial, backlog, budget)):
                break
            self._races[trial] = _Race(trial, model, bar, least_chance, least_folds)
            backlog.promise(trial, search.n_folds)
            resumed.append(trial)
        return resumed

    def _can_put_off(self, trial: Trial, backlog: Backlog, budget: Budget) -> bool:
        """Whether races have had their share of the time so far, and this one can still run later.

        Good candidates tend to be slow, and most that are completed early are beaten later.
        """
        if not budget.is_timed or budget.is_closing or self.pace is not _SAVE_FITS:
            return False
        spent = backlog.first_seconds + backlog.later_seconds
        has_time = budget.seconds > _LEEWAY * budget.need_of(trial).seconds
        return has_time and backlog.later_seconds > _SHARE_OF_TIME * spent

    def _first_to_complete(
        self, ranked: list[Trial], n_folds: int, backlog: Backlog, budget: Budget
    ) -> list[Trial]:
        """The best trial for which there is time, or else the quickest: there must be a winner."""
        paused = [
            t for t in ranked if t.status == "pruned" and budget.need_of(t).fits <= budget.fits
        ]
        if not paused or any(trial in backlog for trial in ranked):
            return []
        if rivals := self._halve(paused, n_folds, backlog, budget):
            return rivals
        quickest = min(paused, key=lambda trial: budget.need_of(trial).seconds)
        trial = next(
            filter(budget.can_complete, paused), quickest if budget.is_timed else paused[0]
        )
        self._at_once[trial] = _missing_folds(trial, n_folds)
        backlog.promise(trial, n_folds)
        return [trial]

    def _halve(
        self, ranked: list[Trial], n_folds: int, backlog: Backlog, budget: Budget
    ) -> list[Trial]:
        """Successive halving, where the first trial to be completed may well be the only one.

        The better half of the trials with most folds get up to as many again, as far as that
        leaves the fits to complete one.
        """
        done = max(len(trial.values) for trial in ranked)
        furthest = [trial for trial in ranked if len(trial.values) == done]
        rivals = furthest[: math.ceil(len(furthest) / 2)]
        if len(rivals) < 2 or budget.fits >= _FEW_TO_COMPLETE * n_folds or budget.is_timed:
            return []
        missing = n_folds - done
        more = int(min(done, missing, (budget.fits - missing) // (len(rivals) - 1)))
        for trial in rivals if more else []:
            self._at_once[trial] = _missing_folds(trial, n_folds)[:more]
            backlog.promise(trial, done + more)
        return rivals if more else []

    def _should_wait(self, search: Search, backlog: Backlog, budget: Budget) -> bool:
        probed = search.n_evaluations * self.probe_folds
        if search.best is not None:
            fits = search.n_fits + backlog.n_outstanding
            has_had_share = fits - probed > self.pace.race_share * fits
            return has_had_share and search.max_fits < math.inf and not budget.is_closing
        warm_up = self.pace.warm_up * (_LONGER_WARM_UP if budget.is_timed else 1)
        is_early = search.n_evaluations < warm_up and 3 * probed < search.max_fits
        return is_early and budget.is_opening

    def next_folds(self, trial: Trial) -> Sequence[int] | Stop:
        if trial in self._at_once:
            return self._at_once.pop(trial)
        if trial in self._races:
            if folds := self._races[trial].next_folds():
                return folds
            del self._races[trial]
        return _PAUSED


def _scattered(n_folds: int) -> list[int]:
    """The folds in an order of which every beginning is spread evenly over them.

    Small folds may be like their neighbours: with ``LeaveOneOut`` on sorted rows they hold one
    class. A few large folds keep their order.
    """
    folds = list(range(n_folds))
    return folds if n_folds <= _FEW_FOLDS else sorted(folds, key=lambda k: k * golden_ratio % 1)


def _missing_folds(trial: Trial, n_folds: int) -> list[int]:
    return [fold for fold in _scattered(n_folds) if fold not in trial.values]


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
        self, trial: Trial, model: GaussianProcess, bar: float, least_chance: float, step: int
    ) -> None:
        """``step`` is the least number of folds that are run at once."""
        self.trial, self.bar, self.least_chance, self.step = trial, bar, least_chance, step
        index = model.targets.indices[trial]
        self.means, self.covariance = model.fold_posterior(index)
        self.scale, self.penalty = model.targets.scale, model.targets.penalties[index]
        self.missing = _missing_folds(trial, len(self.means))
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
        count = self.step * (2 if chance > _LIKELY else 1)
        self.running, self.missing = self.missing[:count], self.missing[count:]
        return self.running

    def _observe(self, fold: int) -> None:
        column = self.covariance[fold].copy()
        gain = column / max(column[fold], 1e-12)
        value = self.scale(self.trial.values[fold] - self.penalty - self.scale.zeros[fold])
        self.means += gain * (value - self.means[fold])
        self.covariance -= np.outer(gain, column)
