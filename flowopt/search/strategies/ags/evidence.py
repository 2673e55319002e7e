"""The fold scores that the swarm has seen, and their form for the surrogates."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...trial import Trial
from .lattice import Lattice, State

#: The most candidates that a surrogate learns from: its cost is cubic in their number.
MAX_POINTS = 128
#: Scores are cut off here, so that their sums stay finite.
_HUGE = 1e300


class Scale(NamedTuple):
    """Maps fold scores so that 0 is the best complete candidate.

    It is linear above that and logarithmic below: how bad a bad candidate is matters little.
    """

    #: The score that counts as 0 on each fold: folds differ in difficulty.
    zeros: np.ndarray
    #: The difference in score that 1 stands for, near the top.
    unit: float

    def __call__(self, leads: Any) -> Any:
        """The scaled form of scores less their ``zeros``."""
        above = np.minimum(np.maximum(leads, 0), 3 * self.unit)
        below = np.minimum(np.maximum(-leads, 0), 75 * self.unit)
        return above / self.unit - np.log1p(2 * below / self.unit) / 2


class Targets(NamedTuple):
    """What the surrogates learn from."""

    #: Each candidate's index in the arrays.
    indices: dict[Trial, int]
    coordinates: np.ndarray
    #: Scaled scores, candidates by folds; NaN where the fold has not been run.
    values: np.ndarray
    #: What each candidate's scores lost for their spread, by ``std_weight``, before scaling.
    penalties: np.ndarray
    scale: Scale


class Evidence:
    """A row for each candidate, in the order of their first scores."""

    def __init__(self, lattice: Lattice, n_folds: int, std_weight: float) -> None:
        self.lattice = lattice
        self.std_weight = std_weight
        self.rows: dict[Trial, int] = {}
        self.states: list[State] = []
        self.trials: list[Trial] = []
        self._scores = np.empty((0, n_folds))
        self._failed: set[int] = set()

    def add(self, state: State, trial: Trial) -> None:
        """Give a trial a row, unless it has one."""
        if trial not in self.rows:
            self.rows[trial] = len(self.states)
            self.states.append(state)
            self.trials.append(trial)
            self._scores = np.concatenate([self._scores, [[np.nan] * self._scores.shape[1]]])

    def tell(self, trial: Trial, values: Mapping[int, float] | None) -> None:
        """Note a candidate's scores by fold, or with ``None`` that it failed."""
        row = self.rows[trial]
        if not values:
            self._failed.add(row)
            self._scores[row] = np.nan
        else:
            self._scores[row, list(values)] = [min(max(x, -_HUGE), _HUGE) for x in values.values()]

    def targets(self, needed: list[Trial]) -> Targets:
        """At most ``MAX_POINTS`` candidates, with the ``needed`` ones among them."""
        scored = np.ones(len(self._scores), dtype=bool)
        scored[list(self._failed)] = False
        scale, penalties = Scale(np.zeros(self._scores.shape[1]), 1.0), np.zeros(len(scored))
        if scored.any():
            scale, penalties[scored] = _calibrate(self._scores[scored], self.std_weight)
        leads = self._scores - penalties[:, None] - scale.zeros
        values = scale(leads)
        # The scale is convex, and would otherwise flatter a candidate whose scores scatter.
        values[scored] += (scale(_row_means(leads[scored])) - _row_means(values[scored]))[:, None]
        values[~scored, 0] = np.nanmin(values, initial=-1.0)  # a failure is as bad as the worst
        rows = np.arange(len(values))
        if len(rows) > MAX_POINTS:
            # The best say where to go on, and the latest where that did not pay.
            rank = np.argsort(np.argsort(-_row_means(values), kind="stable"))
            priority = np.minimum(rank, rows[::-1])
            priority[[self.rows[trial] for trial in needed]] = -1
            rows = np.sort(np.argsort(priority, kind="stable")[: max(MAX_POINTS, len(needed))])
        coordinates = self.lattice.coordinates([self.states[row] for row in rows])
        indices = {self.trials[row]: index for index, row in enumerate(rows.tolist())}
        return Targets(indices, coordinates, values[rows], penalties[rows], scale)


def _calibrate(scores: np.ndarray, std_weight: float) -> tuple[Scale, np.ndarray]:
    """The scale for these scores, and each candidate's expected penalty for its spread.

    Only quantiles set the scale, so a diverged model cannot flatten the rest.
    """
    counts = np.count_nonzero(scores == scores, axis=1)
    complete = counts == scores.shape[1]
    fold_effects = _fold_effects(scores[complete], std_weight)
    values = scores - fold_effects
    estimates = _row_means(values)

    noise = 0.0
    if len(repeated := np.flatnonzero(counts > 1)):
        top = repeated[np.argsort(-estimates[repeated], kind="stable")[:8]]
        noise = 1.4 * _quantile(_row_means(np.abs(values[top] - estimates[top, None])), 0.5)
    penalties = np.zeros(len(scores))
    if std_weight:
        expected = np.where(np.isnan(scores), estimates[:, None] + fold_effects, scores)
        deviations = np.hypot.reduce(expected - estimates[:, None], axis=1)
        scatter = 1.4 * _row_means(np.abs(values - estimates[:, None]))
        unseen = np.where(counts > 1, scatter, noise) * np.sqrt(scores.shape[1] - counts)
        penalties = std_weight * np.hypot(deviations, unseen) / np.sqrt(scores.shape[1])
        estimates = estimates - penalties

    best = estimates[complete].max() if complete.any() else estimates.max()
    gaps = np.abs(best - estimates)
    gaps = gaps[gaps > 1e-12 * abs(best)]
    gap = min(_quantile(gaps, 0.5), 10 * _quantile(gaps, 0.25)) if len(gaps) else 0.0
    return Scale(best + fold_effects, 1.5 * max(gap, noise) or 1.0), penalties


def _fold_effects(complete: np.ndarray, std_weight: float) -> np.ndarray:
    """How much easier than the mean each fold is for the best candidates."""
    if not len(complete):
        return np.zeros(complete.shape[1])
    means = complete.mean(axis=1)
    deviations = complete - means[:, None]
    spreads = np.hypot.reduce(deviations, axis=1) / np.sqrt(complete.shape[1])
    leaders = np.argsort(std_weight * spreads - means, kind="stable")[:5]
    steady = deviations[leaders[spreads[leaders] <= 4 * spreads[leaders[0]]]]
    return steady.sum(axis=0) / (len(steady) + 0.6)  # shrunk, since part of it is their own luck


def _quantile(values: np.ndarray, share: float) -> float:
    """Without interpolation, which would let an outlier in."""
    return float(np.sort(values)[int(share * (len(values) - 1))])


def _row_means(values: np.ndarray) -> np.ndarray:
    known = values == values
    return np.where(known, values, 0).sum(axis=1) / known.sum(axis=1)
