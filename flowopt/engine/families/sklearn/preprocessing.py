"""Standardization, the step that most searches repeat, with one check of its input."""

from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from ...._compat.fitting import is_constant_feature
from .. import StepAside, Training
from . import ScikitLearnFamily, require_plain_output


class StandardScalerFamily(ScikitLearnFamily):
    classes = (StandardScaler,)
    parameters = "copy"

    def fit(self, scaler: Any, data: Training) -> "_Standardization":
        require_plain_output(scaler, data)
        return _Standardization(data)


class _Standardization:
    def __init__(self, data: Training) -> None:
        self._data = data
        X = self._array(data.X)
        self.mean_ = X.sum(axis=0) / len(X)
        if np.isnan(self.mean_.sum()):
            raise StepAside("missing values")
        deviations = X - self.mean_
        # The two-pass variance, corrected for the rounding of the mean.
        squares = np.square(deviations).sum(axis=0) - deviations.sum(axis=0) ** 2 / len(X)
        variance = squares / len(X)
        is_constant = is_constant_feature(variance, self.mean_, len(X))
        self.scale_ = np.sqrt(np.where(is_constant, 1.0, variance))
        self.training_output = np.divide(deviations, self.scale_, out=deviations)

    def _array(self, X: Any) -> np.ndarray:
        floats = (np.float64, np.float32, np.float16)
        array = self._data.array(X, floats, ensure_all_finite="allow-nan")
        if array.dtype != np.float64:
            raise StepAside(f"{array.dtype} data")
        return array

    def transform(self, X: Any) -> np.ndarray:
        deviations = self._array(X) - self.mean_
        return np.divide(deviations, self.scale_, out=deviations)
