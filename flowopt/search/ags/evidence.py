"""The fold scores that the swarm has seen, and their form for the surrogates."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..space import Space, State
from ..trial import Trial

#: The most candidates that a surrogate learns from: its cost is cubic in their number.
MAX_POINTS = 160


class Scale(NamedTuple):
    """Maps fold scores so that 0 is the best complete candidate, and -1 is hopeless."""

    #: The score that counts as 0 on each fold: folds differ in difficulty.
    zeros: np.ndarray
    #: The difference in score that 1 stands for, near the top.
    unit: float

    def __call__(self, scores: Any, fold: int | slice = slice(None)) -> Any:
        leads = np.minimum(scores - self.zeros[fold], 3 * self.unit)
        return leads / (self.unit + np.maximum(-leads, 0))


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
    """A row for each candidate, in the order of the visits."""

    def __init__(self, space: Space, n_folds: int, std_weight: float) -> None:
        self.space = space
        self.std_weight = std_weight
        self.visited: set[State] = set()
        self.rows: dict[Trial, int] = {}
        self.states: list[State] = []
        self.trials: list[Trial] = []
        self._scores = np.empty((0, n_folds))
        self._failed: set[int] = set()

    def add(self, state: State, trial: Trial) -> None:
        """Note a visit. Where grids overlap, two states share one trial and its row."""
        self.visited.add(state)
        if trial not in self.rows:
            self.rows[trial] = len(self.states)
            self.states.append(state)
            self.trials.append(trial)
            self._scores = np.concatenate([self._scores, [[np.nan] * self._scores.shape[1]]])

    def state_of(self, trial: Trial) -> State:
        return self.states[self.rows[trial]]

    def tell(self, trial: Trial, values: Mapping[int, float] | None) -> None:
        """Note a candidate's scores by fold, or with ``None`` that it failed."""
        row = self.rows[trial]
        if not values:
            self._failed.add(row)
            self._scores[row] = np.nan
        else:
            self._scores[row, list(values)] = list(values.values())

    def targets(self, needed: list[Trial]) -> Targets:
        """At most ``MAX_POINTS`` candidates, with the ``needed`` ones among them."""
        scored = np.ones(len(self._scores), dtype=bool)
        scored[list(self._failed)] = False
        scale, penalties = Scale(np.zeros(self._scores.shape[1]), 1.0), np.zeros(len(scored))
        if scored.any():
            scale, penalties[scored] = _calibrate(self._scores[scored], self.std_weight)
        values = scale(self._scores - penalties[:, None])
        values[~scored, 0] = -1.0
        rows = np.arange(len(values))
        if len(rows) > MAX_POINTS:
            # The best say where to go on, and the latest where that did not pay.
            rank = np.argsort(np.argsort(-_row_means(values), kind="stable"))
            priority = np.minimum(rank, rows[::-1])
            priority[[self.rows[trial] for trial in needed]] = -1
            rows = np.sort(np.argsort(priority, kind="stable")[: max(MAX_POINTS, len(needed))])
        coordinates = self.space.coordinates([self.states[row] for row in rows])
        indices = {self.trials[row]: index for index, row in enumerate(rows.tolist())}
        return Targets(indices, coordinates, values[rows], penalties[rows], scale)


def _calibrate(scores: np.ndarray, std_weight: float) -> tuple[Scale, np.ndarray]:
    """The scale for these scores, and each candidate's expected penalty for its spread.

    Only medians and quantiles set the scale, so a diverged model cannot flatten the rest.
    """
    counts = np.count_nonzero(scores == scores, axis=1)
    complete = counts == scores.shape[1]
    fold_effects = np.zeros(scores.shape[1])
    if complete.any():
        leaders = scores[complete][np.argsort(-scores[complete].mean(axis=1), kind="stable")[:3]]
        leaders = leaders if len(leaders) == 3 else leaders[:1]
        fold_effects = (leaders - leaders.mean(axis=1, keepdims=True)).mean(axis=0)
    values = scores - fold_effects
    estimates = _row_means(values)

    noise = 0.0
    if len(repeated := np.flatnonzero(counts > 1)):
        top = repeated[np.argsort(-estimates[repeated], kind="stable")[:8]]
        noise = 1.4 * float(np.median(_row_means(np.abs(values[top] - estimates[top, None]))))
    penalties = np.zeros(len(scores))
    if std_weight:
        expected = np.where(np.isnan(scores), estimates[:, None] + fold_effects, scores)
        deviations = np.hypot.reduce(expected - estimates[:, None], axis=1)
        unseen = noise * np.sqrt(scores.shape[1] - counts)
        penalties = std_weight * np.hypot(deviations, unseen) / np.sqrt(scores.shape[1])
        estimates = estimates - penalties

    best = estimates[complete].max() if complete.any() else estimates.max()
    gaps = np.sort(np.abs(best - estimates))
    unit = 2 * float(max(gaps[3 * (len(gaps) - 1) // 4], noise) or gaps[-1] or 1.0)
    return Scale(best + fold_effects, unit), penalties


def _row_means(values: np.ndarray) -> np.ndarray:
    known = values == values
    return np.where(known, values, 0).sum(axis=1) / known.sum(axis=1)
