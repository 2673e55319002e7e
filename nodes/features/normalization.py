"""Bringing features to a common scale."""

from typing import Any

import numpy as np
from sklearn.preprocessing import Normalizer

from flowopt._utils.parameters import require
from flowopt.data import Batch, FeatureVector
from flowopt.data.transformation import Transformation
from flowopt.errors import InputError
from flowopt.node import plain
from flowopt.node.base import BaseNode

#: A spread that is this small beside the values themselves is rounding error.
_ROUNDING = 1e-12


def is_flat(spread: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Which features are constant, in whatever unit they come."""
    return spread <= _ROUNDING * np.abs(level)


class _AffineNormalization(BaseNode):
    """Shifts and scales each feature."""

    input_types = ("FeatureVector",)

    def _check_training_data(self, data: Batch) -> None:
        super()._check_training_data(data)
        self._feature_names = getattr(data, "feature_names", None)

    def _set_map(self, centre: np.ndarray, width: np.ndarray) -> None:
        self.centre_, self.factor_ = centre, 1 / width

    def _execute(self, data: FeatureVector) -> FeatureVector:
        X = data.table(self.name) - self.centre_
        X *= self.factor_
        return data.replace(X=X)

    def sklearn_steps(self) -> list[Any]:
        with np.errstate(divide="ignore"):  # a constant feature may have the factor 0
            return [plain.to_floats(), plain.scaling(self.centre_, 1 / self.factor_)]

    def get_own_transformation(self) -> Transformation:
        matrix, offset = np.diag(self.factor_), -self.centre_ * self.factor_
        return Transformation(matrix, offset, self._feature_names, "feature normalization")


class OutlierFeatureNormalizationNode(_AffineNormalization):
    """Map each feature's range in the training data to 0 to 1.

    Values outside the range are not clipped. A constant feature becomes 0.

    Parameters
    ----------
    outlier_percentage : float, default=0
        Percentage of the values that lie outside the range, half of them at either end.

    Examples
    --------
    .. code-block:: yaml

        - node: Feature_Normalization
          parameters: {outlier_percentage: 10}
    """

    outlier_percentage: float = 0.0

    aliases = ("Feature_Normalization", "FN", "O_FN")

    def validate(self) -> None:
        super().validate()
        share = self.outlier_percentage
        require(0 <= share < 100, "outlier_percentage", share, "at least 0 and below 100")

    def _train(self, data: Batch) -> None:
        X, tail = data.table(self.name), self.outlier_percentage / 2
        low, high = np.percentile(X, [tail, 100 - tail], axis=0) if tail else (X.min(0), X.max(0))
        self._set_map(low, np.where(is_flat(high - low, low), np.inf, high - low))


class GaussianFeatureNormalizationNode(_AffineNormalization):
    """Give each feature mean 0 and variance 1 in the training data.

    A constant feature is only shifted. Sample weights count. With ``retrain``, the mean and the
    variance take in each further sample.

    Examples
    --------
    .. code-block:: yaml

        - node: Gaussian_Feature_Normalization
    """

    aliases = ("Gaussian_Feature_Normalization", "G_FN")

    def _train(self, data: Batch) -> None:
        self._adopt(*self._moments(data))

    def _inc_train(self, data: Batch) -> None:
        if data.weights is not None and not data.weights.any():
            return
        count, mean, variance = self._moments(data)
        share, shift = count / (self.count_ + count), mean - self.centre_
        variance = (1 - share) * (self.variance_ + share * shift**2) + share * variance
        self._adopt(self.count_ + count, self.centre_ + share * shift, variance)

    def _moments(self, data: Batch) -> tuple[float, np.ndarray, np.ndarray]:
        X = data.table(self.name)
        weights = np.ones(len(X)) if data.weights is None else data.weights
        if not (count := float(weights.sum())):
            raise InputError(f"Every training sample of {self.name} has the weight 0.")
        # Measured from the first row, a constant feature has no spread at all.
        deviations = X - X[0]
        mean = np.einsum("i,ij->j", weights, deviations) / count
        deviations -= mean
        deviations *= deviations
        return count, X[0] + mean, np.einsum("i,ij->j", weights, deviations) / count

    def _adopt(self, count: float, mean: np.ndarray, variance: np.ndarray) -> None:
        self.count_, self.variance_, deviation = count, variance, np.sqrt(variance)
        self._set_map(mean, np.where(is_flat(deviation, mean), 1, deviation))


class EuclideanFeatureNormalizationNode(BaseNode):
    """Scale each sample to length 1. A sample of zeros stays as it is.

    Parameters
    ----------
    dimension_scale : bool, default=False
        Multiply the result by the number of features.

    Examples
    --------
    .. code-block:: yaml

        - node: Euclidean_Feature_Normalization
    """

    dimension_scale: bool = False

    aliases = ("Euclidean_Feature_Normalization", "E_FN")
    input_types = ("FeatureVector",)
    row_wise = True

    def _execute(self, data: FeatureVector) -> FeatureVector:
        X = data.table(self.name)
        lengths = np.linalg.norm(X, axis=1, keepdims=True)
        X = X / np.where(lengths > 0, lengths, 1)
        return data.replace(X=X * X.shape[1] if self.dimension_scale else X)

    def sklearn_steps(self) -> list[Any]:
        if self.dimension_scale:
            raise plain.ExportError(self.name, "scikit-learn has no step for dimension_scale")
        return [plain.to_floats(), Normalizer()]
