"""Private parts of scikit-learn's linear models, and how their arithmetic differs by release."""

from inspect import signature
from typing import Any

import numpy as np
from sklearn.linear_model._base import _preprocess_data, _rescale_data
from sklearn.linear_model._cd_fast import enet_coordinate_descent
from sklearn.utils.class_weight import compute_class_weight

from .cloning import changed

#: From 1.8 on, centring also applies the weights unless it is told not to.
_CENTRE_ONLY = (
    {"rescale_with_sw": False}
    if "rescale_with_sw" in signature(_preprocess_data).parameters
    else {}
)
#: From 1.7 on, balanced class weights take account of the samples' weights.
_BALANCES_BY_WEIGHT = "sample_weight" in signature(compute_class_weight).parameters
#: Coordinate descent wants a generator even if it takes the coordinates in turn.
_UNUSED_RNG = np.random.RandomState(0)


def least_squares_data(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, *, fit_intercept: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Any]:
    """Copies of ``X`` and ``y`` that are centred and weighted, and the means that were removed.

    Both are arrays that have been checked, and ``X`` has a floating-point type.
    """
    X, y, X_offset, y_offset, *_ = _preprocess_data(
        X, y, fit_intercept=fit_intercept, sample_weight=weights, check_input=False, **_CENTRE_ONLY
    )
    if weights is not None:
        X, y, _ = _rescale_data(X, y, weights, inplace=True)
    return X, y, X_offset, y_offset


def ridge_classifier_targets(
    ridge: Any, X: np.ndarray, y: Any, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """A column of -1 and 1 for each class, and the samples' weights times their classes'."""
    _, _, weights, targets = changed(ridge)._prepare_data(X, y, weights, ridge.solver)
    return targets, np.asarray(weights)


def descend_coordinates(net: Any, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, int]:
    """The coefficients and iterations of an elastic net with cyclic selection, on centred data."""
    l1, l2 = net.alpha * net.l1_ratio * len(X), net.alpha * (1.0 - net.l1_ratio) * len(X)
    start = np.zeros(X.shape[1], dtype=X.dtype)
    coef, _, _, n_iterations = enet_coordinate_descent(
        start, l1, l2, X, y, net.max_iter, net.tol, _UNUSED_RNG, False, net.positive
    )
    return coef, n_iterations


def class_weights_given(
    class_weight: Any, classes: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """The weight of each class, balanced by the samples' weights in the releases that do so."""
    given = {"sample_weight": weights} if _BALANCES_BY_WEIGHT else {}
    return compute_class_weight(class_weight, classes=classes, y=y, **given)
