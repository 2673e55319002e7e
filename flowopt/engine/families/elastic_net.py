"""The lasso and the elastic net: data that is checked and centred once for every penalty."""

from typing import Any

import numpy as np
from sklearn.linear_model import ElasticNet, Lasso
from sklearn.linear_model._base import _preprocess_data
from sklearn.linear_model._cd_fast import enet_coordinate_descent

from .base import StandIn, Training
from .linear import Linear


def _centred(data: Training, fit_intercept: bool) -> tuple[Any, ...]:
    X = data.array(data.X, order="F")
    if (weights := data.positive_weights(X.dtype)) is not None:
        weights = weights * (len(X) / weights.sum())
    X, y, X_offset, y_offset, *_ = _preprocess_data(
        X, data.targets(), fit_intercept=fit_intercept, sample_weight=weights
    )
    return np.asfortranarray(X), y, X_offset, y_offset


def _fit(net: Any, data: Training) -> StandIn | None:
    if net.precompute is not False or net.selection != "cyclic" or not net.alpha:
        return None
    X, y, X_offset, y_offset = data.memo(
        ("centred", net.fit_intercept), lambda: _centred(data, net.fit_intercept)
    )
    unused_rng = data.any_fold().memo("rng", np.random.RandomState)
    l1, l2 = (net.alpha * share * len(X) for share in (net.l1_ratio, 1.0 - net.l1_ratio))
    start = np.zeros(X.shape[1], dtype=X.dtype)
    coef, *_ = enet_coordinate_descent(
        start, l1, l2, X, y, net.max_iter, net.tol, unused_rng, False, net.positive, True
    )
    return Linear(net, data, coef, y_offset - X_offset @ coef if net.fit_intercept else 0.0)


FAMILY = {ElasticNet: _fit, Lasso: _fit}
