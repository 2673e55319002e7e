"""liblinear on data that is checked once, for linear SVMs and logistic regression."""

from typing import Any

import numpy as np

from ..._compat.liblinear import solver_number, train
from .contract import StepAside
from .solvers import warn_unless_converged, with_seed


def fit_liblinear(
    model: Any,
    X: Any,
    y: np.ndarray,
    weights: np.ndarray | None,
    class_weight: np.ndarray,
    problem: tuple[str, str, bool | str],
    C: float,
    scaling: float,
) -> tuple[np.ndarray, Any, int]:
    """The coefficients, intercepts and iterations. ``problem`` is a loss, penalty and ``dual``."""
    if (solver := solver_number(X, *problem)) is None:
        raise StepAside("a combination of parameters that liblinear refuses")
    weights = np.ones(len(y)) if weights is None else weights.astype(np.float64)
    bias = scaling if model.fit_intercept else -1.0
    coef, n_iterations = train(
        with_seed(model), solver, X, y.astype(np.float64), weights, class_weight, C, bias
    )
    warn_unless_converged(n_iterations < model.max_iter, "Liblinear failed to converge", model)
    if model.fit_intercept:
        return coef[:, :-1], scaling * coef[:, -1], n_iterations
    return coef, 0.0, n_iterations
