"""scikit-learn's binding of libsvm, for dense data."""

from typing import Any

import numpy as np
from sklearn.svm import SVC, _libsvm
from sklearn.svm._base import LIBSVM_IMPL
from sklearn.utils.multiclass import _ovr_decision_function

from .cloning import changed
from .versions import untested_release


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


def for_finite_input(model: Any, X: Any) -> Any:
    """A fitted estimator, to be asked about ``X``, which is known to hold finite numbers only.

    For a single sample, an ``SVC`` takes longer to check it than to score it. If the check could
    find nothing, this gives a copy that leaves it out.
    """
    if type(model) is not SVC or type(X) is not np.ndarray or untested_release():
        return model
    vectors = model.support_vectors_
    is_usual = model.kernel in ("linear", "poly", "rbf", "sigmoid") and not model._sparse
    # libsvm trusts these sizes, which a damaged model file may have wrong.
    is_whole = is_usual and model.n_support_.sum() == len(vectors)
    if not is_whole or X.dtype != np.float64 or not len(X) or X.shape[1:] != vectors.shape[1:]:
        return model
    return changed(model, _validate_for_predict=np.ascontiguousarray)


def one_vs_rest(pair_scores: np.ndarray, n_classes: int) -> np.ndarray:
    """A score for each class, from libsvm's score for each pair of classes."""
    return _ovr_decision_function(pair_scores < 0, -pair_scores, n_classes)
