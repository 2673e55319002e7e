"""Logistic regression: the steps of L-BFGS, without the checks and wrappers around each.

Starting from a neighbour's solution would be faster still, but would end at other scores.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy
from scipy.optimize import _lbfgsb
from sklearn._loss import HalfBinomialLoss, HalfMultinomialLoss
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_class_weight

from ..._utils.keys import freeze
from .base import StandIn, Training
from .linear import LogLinearClassifier

#: The releases whose private routine is known to take the arguments below.
_IS_KNOWN_SCIPY = scipy.__version__.startswith(("1.15.", "1.16.", "1.17."))
#: The routine's requests and verdicts.
_NEW_POINT, _EVALUATE, _CONVERGED = 1, 3, 4
#: SciPy's and scikit-learn's settings.
_MEMORY, _MOST_EVALUATIONS, _LINE_STEPS, _LEAST_GAIN = 10, 15_000, 50, 64.0


class _Objective:
    """The mean loss with its penalty, as a function of the coefficients and intercepts."""

    def __init__(self, model: Any, data: Training) -> None:
        self.X = X = data.array(data.X, accept_sparse="csr", order="C")
        self._X_transposed, self.has_intercept = X.T, model.fit_intercept
        classes, codes = data.labels()
        self._y, self._weights = codes.astype(X.dtype), data.positive_weights(X.dtype)
        if model.class_weight is not None:
            weights = np.ones_like(self._y) if self._weights is None else self._weights
            by_class = compute_class_weight(
                model.class_weight, classes=classes, y=classes[codes], sample_weight=weights
            )
            self._weights = weights * by_class[codes].astype(X.dtype)
        self.total_weight = len(codes) if self._weights is None else self._weights.sum()
        is_binary = len(classes) == 2
        self._loss = (HalfBinomialLoss if is_binary else HalfMultinomialLoss)().closs
        self.shape = (X.shape[1] + self.has_intercept, *(() if is_binary else classes.shape))

    def parts(self, point: np.ndarray) -> tuple[np.ndarray, Any]:
        """The coefficients, with a column per class if there are several, and the intercepts."""
        table = point.reshape(self.shape)
        return (table[:-1], table[-1]) if self.has_intercept else (table, 0.0)

    def __call__(self, point: np.ndarray, gradient: np.ndarray, strength: float) -> float:
        X = self.X
        coef, intercept = self.parts(point.astype(X.dtype, copy=False))
        scores = X @ coef + intercept
        losses, slopes = np.empty_like(self._y), np.empty_like(scores)
        self._loss.loss_gradient(self._y, scores, self._weights, losses, slopes, 1)
        slopes /= self.total_weight
        table = gradient.reshape(self.shape)
        pull = self._X_transposed @ slopes if slopes.ndim == 1 else (slopes.T @ X).T
        table[: len(coef)] = (pull + strength * coef).astype(X.dtype, copy=False)
        if self.has_intercept:
            table[-1] = np.add.reduce(slopes)
        flat = coef.ravel()
        penalty = float(0.5 * strength * (flat @ flat))
        return float(np.add.reduce(losses) / self.total_weight) + penalty


def _minimize(
    objective: Callable[[np.ndarray, np.ndarray], float], size: int, tol: float, max_iter: int
) -> np.ndarray:
    point, gradient, bounds, value = np.zeros(size), np.zeros(size), np.zeros(size), 0.0
    floats = np.zeros((2 * _MEMORY + 5) * size + (11 * _MEMORY + 8) * _MEMORY)
    unbounded, integers, task, flags, counters, line_task = (
        np.zeros(length, np.int32) for length in (size, 3 * size, 2, 4, 44, 2)
    )
    limits = (bounds, bounds, unbounded)
    state = (floats, integers, task, flags, counters, np.zeros(29), _LINE_STEPS, line_task)
    n_steps = n_evaluations = 0
    while True:
        _lbfgsb.setulb(_MEMORY, point, *limits, value, gradient, _LEAST_GAIN, tol, *state)
        if task[0] == _EVALUATE:
            value, n_evaluations = objective(point, gradient), n_evaluations + 1
            continue
        n_steps += 1
        if task[0] != _NEW_POINT or n_steps >= max_iter or n_evaluations > _MOST_EVALUATIONS:
            break
    if task[0] != _CONVERGED:
        message = f"lbfgs failed to converge (max_iter={max_iter}). Scale the data, or allow more."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return point


def _fit(model: Any, data: Training) -> StandIn | None:
    if model.solver != "lbfgs" or model.penalty != "deprecated" or model.l1_ratio != 0:
        return None
    if model.dual or model.verbose or model.n_jobs is not None or not _IS_KNOWN_SCIPY:
        return None
    key = ("logistic", model.fit_intercept, freeze(model.class_weight))
    objective = data.memo(key, lambda: _Objective(model, data))
    strength = 1.0 / (model.C * float(objective.total_weight))
    point = _minimize(
        lambda point, gradient: objective(point, gradient, strength),
        int(np.prod(objective.shape)),
        model.tol,
        model.max_iter,
    )
    coef, intercept = objective.parts(point.astype(objective.X.dtype))
    return LogLinearClassifier(model, data, np.atleast_2d(coef.T), intercept)


FAMILY = {LogisticRegression: _fit}
