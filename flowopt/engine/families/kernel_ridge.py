"""Kernel ridge regression: one kernel matrix for every penalty."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.kernel_ridge import KernelRidge

from .base import StandIn, Training, settings
from .linear import solve_penalized


class _KernelRidge(StandIn):
    def __init__(self, ridge: Any, data: Training) -> None:
        super().__init__(ridge, data)
        self._key, self._X = settings(ridge, "alpha"), self._array(data.X)
        weights = data.positive_weights()
        roots = np.ones(self._X.shape[0]) if weights is None else np.sqrt(weights)

        def kernel() -> np.ndarray:
            matrix = ridge._get_kernel(self._X)
            return matrix if weights is None else matrix * np.outer(roots, roots)

        right = (data.targets() * roots)[:, None]
        self._coef = solve_penalized(data.memo(self._key, kernel), ridge.alpha, right)[:, 0] * roots

    def _array(self, X: Any) -> Any:
        return self.data.array(X, "numeric", accept_sparse=("csr", "csc"))

    def predict(self, X: Any) -> np.ndarray:
        kernel = self.stands_for._get_kernel
        return self.data.about(X, self._key, lambda: kernel(self._array(X), self._X)) @ self._coef


def _fit(ridge: Any, data: Training) -> StandIn | None:
    if callable(ridge.kernel) or ridge.kernel == "precomputed" or not isinstance(ridge.alpha, Real):
        return None
    X = data.array(data.X, "numeric", accept_sparse=("csr", "csc"))
    if X.dtype == np.float32 or not data.has_room_for(2 * X.shape[0] ** 2):
        return None
    return _KernelRidge(ridge, data)


FAMILY = {KernelRidge: _fit}
