"""Private parts of scikit-learn's linear models, and how their arithmetic differs by release."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from sklearn._loss import HalfBinomialLoss, HalfMultinomialLoss
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model._base import _preprocess_data, _rescale_data
from sklearn.linear_model._cd_fast import enet_coordinate_descent
from sklearn.utils.class_weight import compute_class_weight

from .cloning import changed, parameter_names
from .versions import SKLEARN_RELEASE

#: The types in which logistic regression runs L-BFGS. Before 1.9 it converts single precision.
LBFGS_DTYPES = (np.float64, np.float32) if SKLEARN_RELEASE >= (1, 9) else (np.float64,)
_HAS_ALPHA = "alpha" in parameter_names(LogisticRegression)
#: From 1.10 on, which brought ``alpha``, the intercepts of several classes are made to sum to zero.
CENTRES_INTERCEPTS = _HAS_ALPHA
#: How the penalty runs through a table of features by classes. From 1.10 on it goes class by class.
PENALTY_ORDER: Any = "F" if _HAS_ALPHA else "C"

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


def descend_coordinates(net: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The coefficients of an elastic net with cyclic selection, for centred data."""
    l1, l2 = (net.alpha * share * len(X) for share in (net.l1_ratio, 1.0 - net.l1_ratio))
    start = np.zeros(X.shape[1], dtype=X.dtype)
    return enet_coordinate_descent(
        start, l1, l2, X, y, net.max_iter, net.tol, _UNUSED_RNG, False, net.positive
    )[0]


def logistic_loss(n_classes: int) -> Callable[..., Any]:
    """The compiled function of ``(y, scores, weights, losses, slopes, n_threads)``."""
    return (HalfBinomialLoss if n_classes == 2 else HalfMultinomialLoss)().closs.loss_gradient


def logistic_class_weights(
    class_weight: Any, classes: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    given = {"sample_weight": weights} if _BALANCES_BY_WEIGHT else {}
    return compute_class_weight(class_weight, classes=classes, y=y, **given)


def logistic_l2_strength(model: Any, total_weight: float) -> float | None:
    """The factor of the L2 penalty beside the mean loss; ``None`` for any other penalty.

    Releases up to 1.9 have ``penalty`` and ``C``. Later ones have ``alpha`` in their place.
    """
    if getattr(model, "penalty", "l2") not in ("l2", "deprecated") or model.l1_ratio:
        return None
    alpha = getattr(model, "alpha", 1.0)
    if getattr(model, "C", "deprecated") == "deprecated":
        return alpha / total_weight
    return 1.0 / (model.C * total_weight) if alpha == 1.0 else None
