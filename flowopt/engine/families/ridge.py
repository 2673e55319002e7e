"""Ridge regression: one centred Gram matrix for every penalty."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.linear_model._base import _preprocess_data, _rescale_data
from sklearn.utils import check_array

from ..._compat.cloning import changed
from .base import StandIn, Training, settings
from .linear import Linear, LinearClassifier, solve_penalized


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
        data.labels()
        _, _, weights, y = changed(ridge)._prepare_data(X, data.y, weights, ridge.solver)
        weights = weights.astype(X.dtype)
    else:
        y = check_array(data.y, ensure_2d=False)
    X, y, X_offset, y_offset, *_ = _preprocess_data(
        X, y, fit_intercept=ridge.fit_intercept, sample_weight=weights, rescale_with_sw=False
    )
    y = y.reshape(len(X), -1)
    if weights is not None:
        X, y, _ = _rescale_data(X, y, weights)
    if X.shape[1] > len(X):
        return _Equations(X @ X.T, y, X, X_offset, y_offset)
    return _Equations(X.T @ X, X.T @ y, None, X_offset, y_offset)


def _fit(ridge: Any, data: Training) -> StandIn | None:
    if ridge.solver not in ("auto", "cholesky") or ridge.positive or issparse(data.X):
        return None
    if not isinstance(ridge.alpha, Real) or not ridge.alpha:
        return None
    if data.array(data.X, "numeric").dtype == np.float16:
        return None
    gram, right, basis, X_offset, y_offset = data.memo(
        settings(ridge, "alpha"), lambda: _equations(ridge, data)
    )
    solution = solve_penalized(gram, gram.dtype.type(ridge.alpha), right)
    coef = (solution if basis is None else basis.T @ solution).T
    coef = coef.ravel() if len(coef) == 1 else coef
    kind = Linear if type(ridge) is Ridge else LinearClassifier
    return kind(ridge, data, coef, y_offset - X_offset @ coef.T if ridge.fit_intercept else 0.0)


FAMILY = {Ridge: _fit, RidgeClassifier: _fit}
