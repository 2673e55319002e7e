"""Support vector machines: one matrix of products or distances for every C, weight and gamma."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, _libsvm
from sklearn.svm._base import LIBSVM_IMPL
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import _ovr_decision_function

from ..._utils.keys import freeze
from .base import StandIn, Training, Unsupported, settings
from .kernels import Kernel, held_out_pairs, training_pairs

#: libsvm computes only the rows of the kernel that it needs, about those of its support vectors.
#: The whole matrix pays once the candidates need this many matrices together, and this much each.
_LEAST_TOTAL_SHARE, _LEAST_MEAN_SHARE = 0.75, 0.08


class _Machine(StandIn):
    def __init__(self, svm: Any, data: Training, y: np.ndarray, class_weight: np.ndarray) -> None:
        super().__init__(svm, data)
        self._X = self._array(data.X)
        self._kernel = _kernel(svm, data, self._X)
        # Holds what is known of each candidate's share of support vectors.
        shares: dict[Hashable, float] = data.any_fold().memo("support", dict)
        self._has_matrix = self._matrix_pays(shares)
        if issparse(self._X) and not self._has_matrix:
            raise Unsupported
        kernel = Kernel("precomputed") if self._has_matrix else self._kernel
        self._options = {"svm_type": LIBSVM_IMPL.index(svm._impl), **kernel._asdict()}
        weights = data.positive_weights()
        _libsvm.set_verbosity_wrap(0)
        *self._solution, _, _ = _libsvm.fit(
            self._training_matrix() if self._has_matrix else self._X,
            y,
            sample_weight=np.empty(0) if weights is None else weights,
            class_weight=class_weight,
            **{name: getattr(svm, name) for name in ("C", "nu", "epsilon", "tol", "shrinking")},
            cache_size=svm.cache_size,
            **self._options,
        )
        support, _, _, coefficients, intercepts, *_ = self._solution
        if not (np.isfinite(coefficients).all() and np.isfinite(intercepts).all()):
            raise Unsupported
        if len(shares) < 64:
            shares[settings(svm)] = len(support) / len(y)

    def _array(self, X: Any) -> Any:
        return self.data.array(X, np.float64, order="C", accept_sparse="csr")

    def _matrix_pays(self, shares: dict[Hashable, float]) -> bool:
        size, total = self._X.shape[0], sum(shares.values())
        # Pairs and kernel, for the training and the held-out rows.
        if not self.data.has_room_for(2 * size * (size + np.shape(self.data.held_out)[0])):
            return False
        if issparse(self._X):  # there libsvm's own products are far slower than ours
            return self._kernel.kernel in ("linear", "poly")
        return (
            self._kernel.kernel != "sigmoid"
            and len(shares) > 1
            and total >= max(_LEAST_TOTAL_SHARE, _LEAST_MEAN_SHARE * len(shares))
        )

    def _training_matrix(self) -> np.ndarray:
        data, kernel, distances = self.data, self._kernel, self._kernel.kernel == "rbf"

        def pairs() -> np.ndarray:
            key = ("training pairs", distances)
            return data.memo(key, lambda: training_pairs(self._X, distances=distances))

        return data.memo(("training kernel", kernel), lambda: kernel.of_training(pairs()))

    def _ask(self, question: Any, X: Any) -> np.ndarray:
        data, kernel, distances = self.data, self._kernel, self._kernel.kernel == "rbf"
        new = self._array(X)

        def pairs() -> np.ndarray:
            key = ("pairs", distances)
            return data.about(X, key, lambda: held_out_pairs(new, self._X, distances=distances))

        if self._has_matrix:
            new = data.about(X, ("kernel", kernel), lambda: kernel.of(pairs()))
        return question(new, *self._solution, **self._options)

    def predict(self, X: Any) -> np.ndarray:
        return self._ask(_libsvm.predict, X)


class _Classifier(_Machine):
    def __init__(self, svm: Any, data: Training) -> None:
        self.classes_, codes = classes, _ = data.labels()
        class_weight = data.memo(
            ("class weight", freeze(svm.class_weight)),
            lambda: compute_class_weight(svm.class_weight, classes=classes, y=classes[codes]),
        )
        if class_weight.min() <= 0:
            raise Unsupported
        super().__init__(svm, data, codes.astype(np.float64), class_weight)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[super().predict(X).astype(np.intp)]

    def decision_function(self, X: Any) -> np.ndarray:
        duels = self._ask(_libsvm.decision_function, X)
        if len(self.classes_) == 2:
            return -duels.ravel()
        if self.stands_for.decision_function_shape == "ovo":
            return duels
        return _ovr_decision_function(duels < 0, -duels, len(self.classes_))


def _kernel(svm: Any, data: Training, X: Any) -> Kernel:
    if svm.kernel == "linear":
        return Kernel("linear")
    gamma = svm.gamma
    if gamma == "auto":
        gamma = 1.0 / X.shape[1]
    elif gamma == "scale":
        variance = data.memo("variance", lambda: _variance(X))
        gamma = 1.0 / (X.shape[1] * variance) if variance else 1.0
    if svm.kernel == "rbf":
        return Kernel("rbf", float(gamma))
    return Kernel(svm.kernel, float(gamma), int(svm.degree), float(svm.coef0))


def _variance(X: Any) -> float:
    return X.multiply(X).mean() - X.mean() ** 2 if issparse(X) else X.var()


def _is_usual(svm: Any) -> bool:
    is_named = svm.kernel in ("linear", "poly", "rbf", "sigmoid")
    return is_named and svm.max_iter == -1 and not svm.verbose


def _classifier(svm: Any, data: Training) -> StandIn | None:
    is_usual = _is_usual(svm) and svm.probability == "deprecated" and not svm.break_ties
    return _Classifier(svm, data) if is_usual else None


def _regressor(svm: Any, data: Training) -> StandIn | None:
    y = data.targets().astype(np.float64)
    return _Machine(svm, data, y, np.empty(0)) if _is_usual(svm) else None


FAMILY = {SVC: _classifier, NuSVC: _classifier, SVR: _regressor, NuSVR: _regressor}
