"""Logistic regression: the steps of L-BFGS, without the checks and wrappers around each.

Starting from a neighbour's solution would be faster still, but would end at other scores.
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ....._compat.lbfgs import minimize
from ....._compat.linear_models import (
    CENTRES_INTERCEPTS,
    LBFGS_DTYPES,
    PENALTY_ORDER,
    logistic_class_weights,
    logistic_l2_strength,
    logistic_loss,
)
from ....._utils.keys import freeze
from ... import StepAside, Training
from ...linear import LogLinearClassifier
from .. import ScikitLearnFamily


class LogisticFamily(ScikitLearnFamily):
    classes = (LogisticRegression,)
    parameters = """C alpha penalty l1_ratio solver fit_intercept class_weight tol max_iter
        intercept_scaling warm_start random_state"""

    def fit(self, model: Any, data: Training) -> LogLinearClassifier:
        if model.solver not in ("lbfgs", "auto"):
            raise StepAside(f"the solver {model.solver}")
        key = ("logistic", model.fit_intercept, freeze(model.class_weight))
        objective = data.memo(key, lambda: _Objective(model, data))
        strength = logistic_l2_strength(model, float(objective.total_weight))
        if strength is None:
            raise StepAside("a penalty other than L2")
        size = int(np.prod(objective.shape))
        point, has_converged = minimize(
            partial(objective, strength), size, model.tol, model.max_iter
        )
        if not has_converged:
            warnings.warn(
                f"lbfgs failed to converge (max_iter={model.max_iter}). Scale the data, or allow "
                "more iterations.",
                ConvergenceWarning,
                stacklevel=2,
            )
        if CENTRES_INTERCEPTS and model.fit_intercept and len(objective.shape) == 2:
            intercepts = objective.parts(point)[1]
            intercepts -= intercepts.mean()
        coef, intercept = objective.parts(point.astype(objective.X.dtype))
        return LogLinearClassifier(data, np.atleast_2d(coef.T), intercept)


class _Objective:
    """The mean loss with its penalty, as a function of the coefficients and intercepts."""

    def __init__(self, model: Any, data: Training) -> None:
        self.X = X = data.array(data.X, LBFGS_DTYPES, accept_sparse="csr", order="C")
        self._X_transposed, self.has_intercept = X.T, model.fit_intercept
        classes, codes = data.labels()
        self._y, self._weights = codes.astype(X.dtype), data.positive_weights(X.dtype)
        if model.class_weight is not None:
            weights = np.ones_like(self._y) if self._weights is None else self._weights
            by_class = logistic_class_weights(model.class_weight, classes, classes[codes], weights)
            self._weights = weights * by_class[codes].astype(X.dtype)
        self.total_weight = len(codes) if self._weights is None else self._weights.sum()
        is_binary = len(classes) == 2
        self._loss = logistic_loss(len(classes))
        self.shape = (X.shape[1] + self.has_intercept, *(() if is_binary else classes.shape))

    def parts(self, point: np.ndarray) -> tuple[np.ndarray, Any]:
        """The coefficients, with a column per class if there are several, and the intercepts."""
        table = point.reshape(self.shape)
        return (table[:-1], table[-1]) if self.has_intercept else (table, 0.0)

    def __call__(self, strength: float, point: np.ndarray, gradient: np.ndarray) -> float:
        """The value at the point. The gradient there is written into ``gradient``."""
        X = self.X
        coef, intercept = self.parts(point.astype(X.dtype, copy=False))
        scores = X @ coef + intercept
        losses, slopes = np.empty_like(self._y), np.empty_like(scores)
        self._loss(self._y, scores, self._weights, losses, slopes, 1)
        slopes /= self.total_weight
        table = gradient.reshape(self.shape)
        pull = self._X_transposed @ slopes if slopes.ndim == 1 else (slopes.T @ X).T
        table[: len(coef)] = (pull + strength * coef).astype(X.dtype, copy=False)
        if self.has_intercept:
            table[-1] = np.add.reduce(slopes)
        flat = coef.ravel(PENALTY_ORDER)
        penalty = float(0.5 * strength * (flat @ flat))
        return float(np.add.reduce(losses) / self.total_weight) + penalty
