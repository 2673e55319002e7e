"""Kernel ridge regression: one kernel matrix for every penalty."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.kernel_ridge import KernelRidge

from ...._compat.fitting import ridge_kernel
from .. import StepAside, Training, settings
from ..linear import solve_penalized
from ..training import FLOATS
from . import ScikitLearnFamily


class KernelRidgeFamily(ScikitLearnFamily):
    classes = (KernelRidge,)
    parameters = "alpha kernel gamma degree coef0 kernel_params"

    def fit(self, ridge: Any, data: Training) -> "_KernelRidge":
        if callable(ridge.kernel) or ridge.kernel == "precomputed":
            raise StepAside("a callable or precomputed kernel")
        if not isinstance(ridge.alpha, Real):
            raise StepAside("an alpha for each target")
        return _KernelRidge(ridge, data)


class _KernelRidge:
    def __init__(self, ridge: Any, data: Training) -> None:
        self._ridge, self._data, self._key = ridge, data, settings(ridge, "alpha")
        self._X = self._array(data.X)
        size = self._X.shape[0]
        if self._X.dtype == np.float32:
            raise StepAside("float32 data")
        # Beside the matrix there is one temporary of its size: for the weights, or the solver's.
        if not data.has_room_for(2 * size**2):
            raise StepAside("the kernel matrix exceeds cache_mb")
        weights = data.positive_weights(FLOATS)
        roots = np.ones(size) if weights is None else np.sqrt(weights)

        def kernel() -> np.ndarray:
            data.make_room_for(2 * size**2)
            matrix = ridge_kernel(ridge, self._X)
            if weights is not None:
                matrix *= np.outer(roots, roots)
            return matrix

        matrix, right = data.memo(self._key, kernel), (data.targets() * roots)[:, None]
        data.make_room_for(size**2)
        self._coef = solve_penalized(matrix, ridge.alpha, right)[:, 0] * roots

    def _array(self, X: Any) -> Any:
        return self._data.array(X, "numeric", accept_sparse=("csr", "csc"))

    def predict(self, X: Any) -> np.ndarray:
        def kernel() -> np.ndarray:
            new = self._array(X)
            self._data.make_room_for(new.shape[0] * self._X.shape[0])
            return ridge_kernel(self._ridge, new, self._X)

        return self._data.about(X, self._key, kernel) @ self._coef
