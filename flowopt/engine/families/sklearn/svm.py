"""Support vector machines: one matrix of products or distances for every C, weight and gamma."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.svm import SVC, SVR, NuSVC, NuSVR
from sklearn.utils.class_weight import compute_class_weight

from ...._compat.libsvm import Solution, one_vs_rest
from ...._utils.keys import freeze
from .. import StepAside, Training
from ..kernels import Kernel, held_out_pairs, training_pairs
from . import ScikitLearnFamily, SolverRule

#: libsvm computes only the rows of the kernel that it needs, about those of its support vectors.
#: The whole matrix pays once the candidates need this many matrices together, and this much each.
_LEAST_TOTAL_SHARE, _LEAST_MEAN_SHARE = 0.75, 0.08


_PARAMETERS = """C nu epsilon kernel gamma degree coef0 shrinking tol cache_size class_weight
    decision_function_shape probability random_state"""
_READ_BY_KERNEL = {
    "rbf": ["gamma"],
    "sigmoid": ["gamma", "coef0"],
    "poly": ["gamma", "coef0", "degree"],
}


class SupportVectorRule(SolverRule):
    classes = (SVC, NuSVC, SVR, NuSVR)
    parameters = f"{_PARAMETERS} max_iter break_ties verbose"
    merges = "gamma degree coef0 cache_size verbose random_state"

    def effect(self, svm: Any, data: Training) -> Any:
        read = [] if callable(svm.kernel) else _READ_BY_KERNEL.get(svm.kernel, [])
        seed = svm.random_state if _has_probabilities(svm) else None
        return [seed, *(getattr(svm, name) for name in read)]

    def needed(self, svm: Any, model: Any, data: Training) -> Mapping[str, float]:
        # Probabilities come from further fits, of which nothing is recorded.
        return {} if _has_probabilities(svm) else super().needed(svm, model, data)


def _has_probabilities(svm: Any) -> bool:
    return getattr(svm, "probability", False) not in (False, "deprecated")


class SupportVectorFamily(ScikitLearnFamily):
    classes = (SVC, NuSVC, SVR, NuSVR)
    parameters = _PARAMETERS

    def fit(self, svm: Any, data: Training) -> "_Machine":
        if svm.kernel not in ("linear", "poly", "rbf", "sigmoid"):
            raise StepAside("a callable or precomputed kernel")
        if type(svm) in (SVR, NuSVR):
            return _Machine(svm, data, data.targets().astype(np.float64), np.empty(0))
        if _has_probabilities(svm):
            raise StepAside("probability")
        return _Classifier(svm, data)


class _Machine:
    def __init__(self, svm: Any, data: Training, y: np.ndarray, class_weight: np.ndarray) -> None:
        self._svm, self._data = svm, data
        self._X = self._array(data.X)
        self._kernel = _kernel(svm, data, self._X)
        # Holds what is known of each candidate's share of support vectors.
        shares: dict[Hashable, float] = data.any_fold().memo("support", dict)
        self._has_matrix = self._matrix_pays(shares)
        if issparse(self._X) and not self._has_matrix:
            raise StepAside("sparse data, with this kernel or too many rows for cache_mb")
        weights = data.positive_weights()
        inputs, kernel, seconds = self._X, self._kernel, 0.0
        if self._has_matrix:
            data.take_path("kernel matrix")
            (inputs, seconds), kernel = data.measure(self._training_matrix), Kernel("precomputed")
        self._solution = found = Solution(svm, inputs, y, weights, class_weight, **kernel._asdict())
        if not (np.isfinite(found.coefficients).all() and np.isfinite(found.intercepts).all()):
            raise StepAside("coefficients that are not finite")
        self.n_iter_ = found.n_iterations
        # Alone, the candidate would compute this share of each kernel matrix.
        self._share = len(found.support) / len(y)
        data.charge(self._share * seconds)
        if len(shares) < 64:
            shares[self._kernel, svm.C, svm.nu, svm.epsilon, class_weight.tobytes()] = self._share

    def _array(self, X: Any) -> Any:
        return self._data.array(X, np.float64, order="C", accept_sparse="csr")

    def _matrix_pays(self, shares: dict[Hashable, float]) -> bool:
        size, total = self._X.shape[0], sum(shares.values())
        # Pairs and kernel, for the training and the held-out rows.
        if not self._data.has_room_for(2 * size * (size + np.shape(self._data.held_out)[0])):
            return False
        if issparse(self._X):  # there libsvm's own products are far slower than ours
            return self._kernel.kernel in ("linear", "poly")
        return (
            self._kernel.kernel != "sigmoid"
            and len(shares) > 1
            and total >= max(_LEAST_TOTAL_SHARE, _LEAST_MEAN_SHARE * len(shares))
        )

    def _training_matrix(self) -> np.ndarray:
        pairs = partial(training_pairs, self._X)
        return self._matrix(self._data.X, "training", pairs, self._kernel.of_training)

    def _matrix(
        self, X: Any, use: str, pairs: Callable[..., np.ndarray], kernel_of: Callable[..., Any]
    ) -> np.ndarray:
        """The kernel between these samples and the training ones, from their shared pairs."""
        data, distances = self._data, self._kernel.kernel == "rbf"
        size = np.shape(X)[0] * self._X.shape[0]

        def new_pairs() -> np.ndarray:
            data.make_room_for(size)
            return pairs(distances=distances)

        def shared_pairs() -> np.ndarray:
            return data.about(X, ("pairs", use, distances), new_pairs)

        def new_kernel() -> np.ndarray:
            found = shared_pairs()  # which makes them the last thing that the cache would forget
            data.make_room_for(size)
            return kernel_of(found)

        if self._kernel.kernel == "linear":
            return shared_pairs()
        return data.about(X, ("kernel", use, self._kernel), new_kernel)

    def _inputs(self, X: Any) -> np.ndarray:
        """What libsvm is given for these samples."""
        new = self._array(X)
        if issparse(new) != issparse(self._X):
            raise StepAside("sparse data in only one part of a fold")
        if not self._has_matrix:
            return new
        pairs = partial(held_out_pairs, new, self._X)
        matrix, seconds = self._data.measure(
            lambda: self._matrix(X, "prediction", pairs, self._kernel.of)
        )
        self._data.charge(self._share * seconds)
        return matrix

    def predict(self, X: Any) -> np.ndarray:
        return self._solution.predict(self._inputs(X))


class _Classifier(_Machine):
    def __init__(self, svm: Any, data: Training) -> None:
        self.classes_, codes = classes, _ = data.labels()
        class_weight = data.memo(
            ("class weight", freeze(svm.class_weight)),
            lambda: compute_class_weight(svm.class_weight, classes=classes, y=classes[codes]),
        )
        if class_weight.min() <= 0:
            raise StepAside("class weights that are not positive")
        super().__init__(svm, data, codes.astype(np.float64), class_weight)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[super().predict(X).astype(np.intp)]

    def decision_function(self, X: Any) -> np.ndarray:
        pair_scores = self._solution.decision_function(self._inputs(X))
        if len(self.classes_) == 2:
            return -pair_scores.ravel()
        if self._svm.decision_function_shape == "ovo":
            return pair_scores
        return one_vs_rest(pair_scores, len(self.classes_))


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
