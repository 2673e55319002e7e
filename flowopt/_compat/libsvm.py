"""scikit-learn's binding of libsvm, for dense data."""

from typing import Any

import numpy as np
from sklearn.svm import _libsvm
from sklearn.svm._base import LIBSVM_IMPL
from sklearn.utils.multiclass import _ovr_decision_function


class Solution:
    """What libsvm finds for an estimator's parameters, under the given arguments of its kernel."""

    def __init__(
        self,
        svm: Any,
        X: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        class_weight: np.ndarray,
        **kernel: Any,
    ) -> None:
        self._options = {"svm_type": LIBSVM_IMPL.index(svm._impl), **kernel}
        _libsvm.set_verbosity_wrap(0)
        *self._arrays, status, self.n_iterations = _libsvm.fit(
            X,
            y,
            sample_weight=np.empty(0) if weights is None else weights,
            class_weight=class_weight,
            **{name: getattr(svm, name) for name in ("C", "nu", "epsilon", "tol", "shrinking")},
            max_iter=svm.max_iter,
            cache_size=svm.cache_size,
            **self._options,
        )
        self.has_converged = status == 0
        self.support, _, _, self.coefficients, self.intercepts, *_ = self._arrays

    def predict(self, X: np.ndarray) -> np.ndarray:
        return _libsvm.predict(X, *self._arrays, **self._options)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """A column for each pair of classes."""
        return _libsvm.decision_function(X, *self._arrays, **self._options)


def one_vs_rest(pair_scores: np.ndarray, n_classes: int) -> np.ndarray:
    """A score for each class, from libsvm's score for each pair of classes."""
    return _ovr_decision_function(pair_scores < 0, -pair_scores, n_classes)
