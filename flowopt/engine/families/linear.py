"""What the families of linear models have in common."""

from typing import Any

import numpy as np
from scipy.linalg import get_lapack_funcs
from scipy.special import expit
from sklearn.utils.extmath import softmax

from .base import StandIn, Training, Unsupported


class Linear(StandIn):
    def __init__(self, estimator: Any, data: Training, coef: np.ndarray, intercept: Any) -> None:
        super().__init__(estimator, data)
        if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
            raise Unsupported
        self.coef_, self.intercept_ = coef, intercept

    def predict(self, X: Any) -> np.ndarray:
        return self.data.array(X, "numeric", accept_sparse="csr") @ self.coef_.T + self.intercept_


class LinearClassifier(Linear):
    @property
    def classes_(self) -> np.ndarray:
        return self.data.labels()[0]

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


def solve_penalized(matrix: np.ndarray, penalty: float, right: np.ndarray) -> np.ndarray:
    """Solve with ``penalty`` added to the diagonal of a symmetric matrix, by Cholesky's method."""
    penalized = np.array(matrix, order="F")
    penalized[np.diag_indices(len(matrix))] += penalty
    solve = get_lapack_funcs("posv", (penalized, right))
    _, solution, failure = solve(penalized, right, overwrite_a=True)
    if failure:
        raise Unsupported
    return np.ascontiguousarray(solution)
