"""Ridge regression: one centred Gram matrix for every penalty."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.utils import check_array

from ....._compat.linear_models import least_squares_data, ridge_classifier_targets
from ....._utils.keys import freeze
from ... import StepAside, Training
from ...linear import Linear, LinearClassifier, solve_penalized
from .. import ScikitLearnFamily


class RidgeFamily(ScikitLearnFamily):
    classes = (Ridge, RidgeClassifier)
    parameters = "alpha fit_intercept solver class_weight copy_X max_iter tol random_state"

    def fit(self, ridge: Any, data: Training) -> Linear:
        if ridge.solver not in ("auto", "cholesky"):
            raise StepAside(f"the solver {ridge.solver}")
        if not isinstance(ridge.alpha, Real) or not ridge.alpha:
            raise StepAside("alpha is zero, or one for each target")
        if data.array(data.X, "numeric").dtype == np.float16:
            raise StepAside("float16 data")
        class_weight = freeze(getattr(ridge, "class_weight", None))
        key = ("equations", type(ridge).__name__, ridge.fit_intercept, class_weight)
        gram, right, basis, X_offset, y_offset = data.memo(key, lambda: _equations(ridge, data))
        data.take_path("primal" if basis is None else "dual")
        solution = solve_penalized(gram, gram.dtype.type(ridge.alpha), right)
        coef = (solution if basis is None else basis.T @ solution).T
        coef = coef.ravel() if len(coef) == 1 else coef
        kind = Linear if type(ridge) is Ridge else LinearClassifier
        return kind(data, coef, y_offset - X_offset @ coef.T if ridge.fit_intercept else 0.0)


class _Equations(NamedTuple):
    gram: np.ndarray
    right: np.ndarray
    #: With more features than rows the equations are the dual ones, and this maps them back.
    basis: np.ndarray | None
    X_offset: np.ndarray
    y_offset: Any


def _equations(ridge: Any, data: Training) -> _Equations:
    X = data.array(data.X)
    weights = data.positive_weights(X.dtype)
    if type(ridge) is RidgeClassifier:
        data.labels()  # steps aside for targets that are not one class per sample
        y, weights = ridge_classifier_targets(ridge, X, data.y, weights)
        weights = weights.astype(X.dtype)
    else:
        y = data.targets() if np.ndim(data.y) == 1 else check_array(data.y)
    X, y, X_offset, y_offset = least_squares_data(X, y, weights, fit_intercept=ridge.fit_intercept)
    y = y.reshape(len(X), -1)
    if X.shape[1] > len(X):
        return _Equations(np.asfortranarray(X @ X.T), y, X, X_offset, y_offset)
    return _Equations(np.asfortranarray(X.T @ X), X.T @ y, None, X_offset, y_offset)
