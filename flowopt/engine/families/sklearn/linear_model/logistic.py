"""Logistic regression: the steps of its solvers, without the checks and wrappers around them.

Starting from a neighbour's solution would be faster still, but would end at other scores.
"""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from ....._compat import logistic
from ....._compat.lbfgs import minimize
from ....._compat.logistic import PENALTY_ORDER, Penalty
from ....._utils.keys import freeze
from ... import StepAside, Training
from ...contract import real_estimator
from ...liblinear import fit_liblinear
from ...linear import LogLinearClassifier, class_weights
from ...solvers import warn_unless_converged, with_seed
from ...training import FLOATS
from .. import ScikitLearnFamily, SolverRule

_MERGED = "C alpha penalty l1_ratio intercept_scaling warm_start n_jobs random_state"
_PARAMETERS = f"{_MERGED} solver dual fit_intercept class_weight tol max_iter"
_RANDOM_SOLVERS = ("liblinear", "sag", "saga")


class LogisticRule(SolverRule):
    classes = (LogisticRegression,)
    parameters = f"{_PARAMETERS} multi_class verbose"
    merges = f"{_MERGED} verbose"

    def effect(self, model: Any, data: Training) -> Any:
        seed = model.random_state if model.solver in _RANDOM_SOLVERS else None
        scaling = logistic.intercept_scaling(model) if model.solver == "liblinear" else None
        return [*_penalty(model), seed, scaling]

    def needed(self, estimator: Any, model: Any, data: Training) -> Mapping[str, float]:
        # The other solvers may hand over to L-BFGS, and then do not count all their iterations.
        counts = _solver(estimator) in ("lbfgs", "newton-cg", *_RANDOM_SOLVERS)
        return super().needed(estimator, model, data) if counts else {}


class LogisticFamily(ScikitLearnFamily):
    classes = (LogisticRegression,)
    parameters = _PARAMETERS

    def fit(self, model: Any, data: Training) -> LogLinearClassifier:
        solver, penalty = _solver(model), _penalty(model)
        if solver not in ("lbfgs", "newton-cg", "newton-cholesky", *_RANDOM_SOLVERS):
            raise StepAside(f"the solver {solver}")
        data = data.with_flat_targets()
        key = ("logistic", solver, model.fit_intercept, freeze(model.class_weight))
        objective = data.memo(key, lambda: _Objective(model, data))
        if solver == "liblinear":
            return _by_liblinear(model, data, objective, penalty)
        point, n_iterations = _solve(model, objective, penalty)
        if logistic.CENTRES_INTERCEPTS and solver in ("lbfgs", "newton-cg"):
            objective.centre_intercepts(point)
        coef, intercept = objective.parts(point.astype(objective.X.dtype))
        return LogLinearClassifier(data, np.atleast_2d(coef.T), intercept, n_iterations)


def _penalty(model: Any) -> Penalty:
    if (penalty := logistic.penalty_of(model)) is None:
        raise StepAside("a penalty that the solver refuses")
    return penalty


def _solver(model: Any) -> str:
    return "lbfgs" if model.solver == "auto" and not _penalty(model).l1_ratio else model.solver


def _solve(model: Any, objective: "_Objective", penalty: Penalty) -> tuple[np.ndarray, int]:
    """The coefficients and intercepts as one vector, and the solver's iterations."""
    strength = penalty.strength(float(objective.total_weight))
    if _solver(model) == "lbfgs":
        size = math.prod(objective.shape)
        point, n_iterations, has_converged = minimize(
            partial(objective, strength), size, model.tol, model.max_iter
        )
        warn_unless_converged(has_converged, "lbfgs failed to converge", model)
        return point, n_iterations
    X = objective.X
    problem = (X, objective.y, objective.weights, np.zeros(objective.shape, X.dtype))
    with real_estimator():
        if model.solver in _RANDOM_SOLVERS:
            return logistic.average_gradients(with_seed(model), *problem, penalty)
        return logistic.newton(model, *problem, strength)


def _by_liblinear(
    model: Any, data: Training, objective: "_Objective", penalty: Penalty
) -> LogLinearClassifier:
    X = objective.X
    if len(objective.shape) > 1:
        raise StepAside("liblinear with more than two classes")
    if data.memo("largest value", X.max) > 1e30:
        raise StepAside("values that are too large for liblinear")
    if logistic.WEIGHS_SAMPLES_ONLY:
        weights, by_class = objective.weights, np.ones(2)
    else:
        weights = data.positive_weights()
        by_class = class_weights(model, data, weights)
    problem = ("logistic_regression", "l1" if penalty.l1_ratio else "l2", logistic.is_dual(model))
    C, scaling = penalty.C or 1 / penalty.strength(), logistic.intercept_scaling(model)
    found = fit_liblinear(model, X, objective.y, weights, by_class, problem, C, scaling)
    return LogLinearClassifier(data, *found)


class _Objective:
    """The mean loss with its penalty, as a function of the coefficients and intercepts."""

    def __init__(self, model: Any, data: Training) -> None:
        is_converted = _solver(model) == "lbfgs" and not logistic.KEEPS_SINGLE_PRECISION
        dtypes = np.float64 if is_converted else FLOATS
        demands = {"accept_large_sparse": False} if model.solver in _RANDOM_SOLVERS else {}
        self.X = X = data.array(data.X, dtypes, accept_sparse="csr", order="C", **demands)
        if X.dtype == np.float32 and not logistic.KEEPS_SINGLE_PRECISION:
            raise StepAside("float32 data with this solver")
        self._X_transposed, self.has_intercept = X.T, model.fit_intercept
        classes, codes = data.labels()
        self.y, self.weights = codes.astype(X.dtype), data.positive_weights(X.dtype)
        if model.class_weight is not None:
            weights = np.ones_like(self.y) if self.weights is None else self.weights
            by_class = class_weights(model, data, weights)
            self.weights = weights * by_class[codes].astype(X.dtype)
        self.total_weight = len(codes) if self.weights is None else self.weights.sum()
        is_binary = len(classes) == 2
        self._loss = logistic.logistic_loss(len(classes))
        self.shape = (X.shape[1] + self.has_intercept, *(() if is_binary else classes.shape))

    def parts(self, point: np.ndarray) -> tuple[np.ndarray, Any]:
        """The coefficients, with a column per class if there are several, and the intercepts."""
        table = point.reshape(self.shape)
        return (table[:-1], table[-1]) if self.has_intercept else (table, 0.0)

    def centre_intercepts(self, point: np.ndarray) -> None:
        if self.has_intercept and len(self.shape) == 2:
            intercepts = self.parts(point)[1]
            intercepts -= intercepts.mean()

    def __call__(self, strength: float, point: np.ndarray, gradient: np.ndarray) -> float:
        """The value at the point. The gradient there is written into ``gradient``."""
        X = self.X
        coef, intercept = self.parts(point.astype(X.dtype, copy=False))
        scores = X @ coef
        scores += intercept
        losses, slopes = np.empty_like(self.y), np.empty_like(scores)
        self._loss(self.y, scores, self.weights, losses, slopes, 1)
        slopes /= self.total_weight
        table = gradient.reshape(self.shape)
        pull = self._X_transposed @ slopes if slopes.ndim == 1 else (slopes.T @ X).T
        table[: len(coef)] = (pull + strength * coef).astype(X.dtype, copy=False)
        if self.has_intercept:
            table[-1] = np.add.reduce(slopes)
        flat = coef.ravel(PENALTY_ORDER)
        penalty = float(0.5 * strength * (flat @ flat))
        return float(np.add.reduce(losses) / self.total_weight) + penalty
