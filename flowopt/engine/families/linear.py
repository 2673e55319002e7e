"""What the families of linear models have in common."""

import math
from typing import Any

import numpy as np
from scipy.linalg import get_lapack_funcs, solve
from scipy.special import expit
from sklearn.utils.extmath import softmax

from ..._compat.linear_models import class_weights_given
from ..._utils.keys import freeze
from .contract import StepAside
from .training import Training

#: The layout of a solution decides how products with it round, and differs by release of SciPy.
_SOLUTION_ORDER: Any = "F" if np.isfortran(solve(np.eye(2), np.eye(2), assume_a="pos")) else "C"


class Linear:
    def __init__(self, data: Training, coef: np.ndarray, intercept: Any, n_iter: int = 0) -> None:
        offset = intercept if isinstance(intercept, float) else np.add.reduce(intercept, None)
        if not math.isfinite(np.add.reduce(coef, None) + offset):
            raise StepAside("coefficients that are not finite")
        self._data, self.coef_, self.intercept_, self.n_iter_ = data, coef, intercept, n_iter

    def predict(self, X: Any) -> np.ndarray:
        return self._data.array(X, "numeric", accept_sparse="csr") @ self.coef_.T + self.intercept_


class LinearClassifier(Linear):
    @property
    def classes_(self) -> np.ndarray:
        return self._data.labels()[0]

    def decision_function(self, X: Any) -> np.ndarray:
        scores = super().predict(X)
        return scores.ravel() if scores.shape[1:] == (1,) else scores

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(1)]


class LogLinearClassifier(LinearClassifier):
    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        if scores.ndim == 2:
            return softmax(scores, copy=False)
        positive = expit(scores)
        return np.column_stack([1 - positive, positive])


def class_weights(model: Any, data: Training, weights: np.ndarray | None = None) -> np.ndarray:
    """The weight of each class. ``weights`` are the samples', if the estimator balances by them."""
    classes, codes = data.labels()

    def computed() -> np.ndarray:
        if model.class_weight is None:
            return np.ones(len(classes))
        if model.class_weight == "balanced" and data.weights is None:
            return len(codes) / (len(classes) * np.bincount(codes))
        try:
            by_class = class_weights_given(model.class_weight, classes, classes[codes], weights)
        except ValueError as error:
            raise StepAside("class weights that do not match the classes") from error
        if by_class.min() <= 0:
            raise StepAside("class weights that are not positive")
        return by_class

    key = ("class weights", freeze(model.class_weight), weights is None or weights.dtype.str)
    return data.memo(key, computed)


def solve_penalized(matrix: np.ndarray, penalty: float, right: np.ndarray) -> np.ndarray:
    """Solve with ``penalty`` added to the diagonal of a symmetric matrix, by Cholesky's method.

    It is quickest for a matrix in Fortran's order.
    """
    penalized = np.array(matrix, order="F")
    penalized.ravel("F")[:: len(matrix) + 1] += penalty
    if len(matrix) == 1:  # some releases of SciPy just divide here
        return solve(penalized, right, assume_a="pos")
    posv = get_lapack_funcs("posv", (penalized, right))
    _, solution, failure = posv(penalized, right, overwrite_a=True)
    if failure:
        raise StepAside("a singular matrix")
    return np.asarray(solution, order=_SOLUTION_ORDER)
