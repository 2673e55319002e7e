"""libsvm itself, on one matrix of products or distances for every C, weight and gamma."""

import math
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ..._compat.libsvm import Solution
from .contract import StepAside
from .kernels import Kernel, held_out_pairs, training_pairs
from .training import Training

#: libsvm computes only the rows of the kernel that it needs, about those of its support vectors.
#: The whole matrix pays once the candidates need this many matrices together, and this much each.
_LEAST_TOTAL_SHARE, _LEAST_MEAN_SHARE = 0.75, 0.08
#: A product of fewer features than this is as quick as a look-up in a matrix of more rows than
#: this, which no longer stays in the processor's cache.
_FEW_FEATURES, _MANY_ROWS = 64, 1000


class LibsvmMachine:
    """A fitted machine for the checked data ``X``. For a regression, ``class_weight`` is empty.

    Its methods take samples twice: as they were given, and checked as ``X`` was.
    """

    #: A ``C`` from which on no coefficient would ever have reached its bound. libsvm does not tell.
    least_C = math.inf

    def __init__(
        self,
        svm: Any,
        data: Training,
        X: Any,
        y: np.ndarray,
        class_weight: np.ndarray,
        kernel: Kernel,
    ) -> None:
        self._data, self._X, self._kernel = data, X, kernel
        # Holds each candidate's share of support vectors, for the kernels that need the same pairs.
        shares: dict[Hashable, float] = data.any_fold().memo(("support", kernel.kernel), dict)
        self._has_matrix = self._matrix_pays(shares)
        if issparse(X) and not self._has_matrix:
            raise StepAside("sparse data, with this kernel or too many rows for cache_mb")
        weights = data.positive_weights()
        inputs, given, seconds = X, kernel, 0.0
        if self._has_matrix:
            data.take_path("kernel matrix")
            (inputs, seconds), given = data.measure(self._training_matrix), Kernel("precomputed")
        self._solution = found = Solution(svm, inputs, y, weights, class_weight, **given._asdict())
        self.n_iterations, self.has_converged = found.n_iterations.max(), found.has_converged
        self.is_finite = np.isfinite(found.coefficients.sum() + found.intercepts.sum())
        # Alone, the candidate would compute this share of each kernel matrix.
        self._share = len(found.support) / len(y)
        data.charge(self._share * seconds)
        if len(shares) < 64:
            shares[kernel, svm.C, svm.nu, svm.epsilon, class_weight.tobytes()] = self._share

    def _matrix_pays(self, shares: dict[Hashable, float]) -> bool:
        (size, n_features), kind = self._X.shape, self._kernel.kernel
        # Pairs and kernel, for the training and the held-out rows.
        if not self._data.has_room_for(2 * size * (size + np.shape(self._data.held_out)[0])):
            return False
        if issparse(self._X):  # there libsvm's own products are far slower than ours
            return kind in ("linear", "poly")
        if kind != "rbf" and n_features < _FEW_FEATURES and size > _MANY_ROWS:
            return False
        least_total = max(_LEAST_TOTAL_SHARE, _LEAST_MEAN_SHARE * len(shares))
        return kind != "sigmoid" and len(shares) > 1 and sum(shares.values()) >= least_total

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

    def _inputs(self, X: Any, new: Any) -> np.ndarray:
        """What libsvm is given for these samples."""
        if not self._has_matrix:
            return new
        pairs = partial(held_out_pairs, new, self._X)
        matrix, seconds = self._data.measure(
            lambda: self._matrix(X, "prediction", pairs, self._kernel.of)
        )
        self._data.charge(self._share * seconds)
        return matrix

    def predict(self, X: Any, new: Any) -> np.ndarray:
        """The values of a regression, or else the indices of the classes."""
        return self._solution.predict(self._inputs(X, new))

    def decision_function(self, X: Any, new: Any) -> np.ndarray:
        """A column for each pair of classes."""
        return self._solution.decision_function(self._inputs(X, new))
