"""Stochastic gradient descent: data that is checked once, and parameters that it never reads."""

from typing import Any

import numpy as np
from sklearn.linear_model import Perceptron, SGDClassifier, SGDRegressor

from ....._compat.sgd import descend
from ... import StepAside, Training
from ...contract import real_estimator
from ...linear import Linear, LinearClassifier, class_weights
from ...solvers import warn_unless_converged
from .. import ScikitLearnFamily, SolverRule

_MERGED = "l1_ratio alpha eta0 power_t epsilon validation_fraction n_jobs"
_PARAMETERS = f"""{_MERGED} loss penalty fit_intercept max_iter tol shuffle learning_rate
    early_stopping n_iter_no_change class_weight average random_state"""
_LOSSES_WITH_MARGIN = ("huber", "epsilon_insensitive", "squared_epsilon_insensitive")


class DescentRule(SolverRule):
    classes = (SGDClassifier, SGDRegressor, Perceptron)
    parameters = f"{_PARAMETERS} verbose"
    merges = f"{_MERGED} verbose"

    def effect(self, sgd: Any, data: Training) -> Any:
        is_read = {
            "l1_ratio": sgd.penalty == "elasticnet",
            "alpha": sgd.penalty is not None or sgd.learning_rate == "optimal",
            "eta0": sgd.learning_rate != "optimal",
            "power_t": sgd.learning_rate == "invscaling",
            "epsilon": sgd.loss in _LOSSES_WITH_MARGIN,
            "validation_fraction": sgd.early_stopping,
        }
        return [getattr(sgd, name) for name in is_read if is_read[name]]


class DescentFamily(ScikitLearnFamily):
    """It shares only the checked data, so the estimator's own code may draw the random numbers."""

    classes = DescentRule.classes
    parameters = _PARAMETERS

    def fit(self, sgd: Any, data: Training) -> Linear:
        if sgd.early_stopping:  # its validation would score the classes' indices
            raise StepAside("early_stopping")
        X = data.array(data.X, accept_sparse="csr", accept_large_sparse=False, order="C")
        weights = data.positive_weights(X.dtype)
        weights = np.ones(X.shape[0], X.dtype) if weights is None else weights
        if type(sgd) is SGDRegressor:
            y, by_class = data.targets().astype(X.dtype), None
        else:
            y, by_class = data.labels()[1], class_weights(sgd, data)
        with real_estimator():
            model = descend(sgd, X, y, weights, by_class)
        has_converged = sgd.tol is None or model.n_iter_ < sgd.max_iter
        warn_unless_converged(has_converged, "Maximum number of iteration reached", sgd)
        if by_class is None:
            return Linear(data, model.coef_, model.intercept_, model.n_iter_)
        return _Classifier(data, model)


class _Classifier(LinearClassifier):
    def __init__(self, data: Training, model: Any) -> None:
        super().__init__(data, model.coef_, model.intercept_, model.n_iter_)
        self._model = model

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._model.predict_proba(self._data.array(X, "numeric", accept_sparse="csr"))
