"""Standardization, the step that most searches repeat, with one check of its input."""

from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.preprocessing._data import _is_constant_feature

from .base import StandIn, Training, gives_arrays


class _Standardization(StandIn):
    def __init__(self, scaler: Any, data: Training, X: np.ndarray) -> None:
        super().__init__(scaler, data)
        self.mean_ = X.sum(axis=0) / len(X)
        deviations = X - self.mean_
        # The two-pass variance, corrected for the rounding of the mean.
        squares = np.square(deviations).sum(axis=0) - deviations.sum(axis=0) ** 2 / len(X)
        variance = squares / len(X)
        is_constant = _is_constant_feature(variance, self.mean_, len(X))
        self.scale_ = np.sqrt(np.where(is_constant, 1.0, variance))
        self.training_output = np.divide(deviations, self.scale_, out=deviations)

    def transform(self, X: Any) -> np.ndarray:
        return (_array(self.data, X) - self.mean_) / self.scale_


def _array(data: Training, X: Any) -> np.ndarray:
    return data.array(X, (np.float64, np.float32, np.float16), ensure_all_finite="allow-nan")


def _fit(scaler: Any, data: Training) -> StandIn | None:
    if not (scaler.with_mean and scaler.with_std and gives_arrays(scaler, data)):
        return None
    X = _array(data, data.X)
    if X.dtype != np.float64 or np.isnan(X.sum()):
        return None
    return _Standardization(scaler, data, X)


FAMILY = {StandardScaler: _fit}
