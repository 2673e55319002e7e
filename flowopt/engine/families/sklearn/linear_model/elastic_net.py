"""The lasso and the elastic net: data that is checked and centred once for every penalty."""

from typing import Any

import numpy as np
from sklearn.linear_model import ElasticNet, Lasso

from ....._compat.linear_models import descend_coordinates, least_squares_data
from ... import StepAside, Training
from ...linear import Linear
from .. import ScikitLearnFamily, SolverRule

_PARAMETERS = "alpha l1_ratio fit_intercept max_iter tol positive copy_X warm_start random_state"


class ElasticNetRule(SolverRule):
    classes = (ElasticNet, Lasso)
    parameters = f"{_PARAMETERS} selection precompute"
    merges = "copy_X warm_start random_state"

    def effect(self, net: Any, data: Training) -> Any:
        return net.random_state if net.selection == "random" else None


class ElasticNetFamily(ScikitLearnFamily):
    classes = (ElasticNet, Lasso)
    parameters = _PARAMETERS

    def fit(self, net: Any, data: Training) -> Linear:
        if not net.alpha:
            raise StepAside("alpha=0")
        X, y, X_offset, y_offset = data.memo(
            ("centred", net.fit_intercept), lambda: _centred(data, net.fit_intercept)
        )
        coef, n_iterations = descend_coordinates(net, X, y)
        intercept = y_offset - X_offset @ coef if net.fit_intercept else 0.0
        return Linear(data, coef, intercept, n_iterations)


def _centred(data: Training, fit_intercept: bool) -> tuple[Any, ...]:
    X = data.array(data.X, order="F")
    if (weights := data.positive_weights(X.dtype)) is not None:
        weights = weights * (len(X) / weights.sum())
    X, *others = least_squares_data(X, data.targets(), weights, fit_intercept=fit_intercept)
    return np.asfortranarray(X), *others
