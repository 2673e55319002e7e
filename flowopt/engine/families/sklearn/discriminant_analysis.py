"""Linear discriminant analysis: one set of class covariances for every shrinkage."""

from typing import Any

import numpy as np
from scipy.linalg import lstsq
from sklearn.covariance import shrunk_covariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from .. import StepAside, Training
from ..linear import LogLinearClassifier, solve_penalized
from . import ScikitLearnFamily

#: Cholesky's method replaces the far slower least squares where rounding grows less than this.
_MOST_AMPLIFICATION = 1e6


class DiscriminantFamily(ScikitLearnFamily):
    classes = (LinearDiscriminantAnalysis,)
    parameters = "solver shrinkage priors store_covariance tol"
    tolerance = 1e-9

    def fit(self, lda: Any, data: Training) -> LogLinearClassifier:
        if lda.solver != "lsqr":
            raise StepAside(f"the solver {lda.solver}")
        if data.weights is not None:
            raise StepAside("sample weights")
        X, (classes, codes) = data.array(data.X), data.labels()
        if X.dtype != np.float64:
            raise StepAside("float32 data")
        if not data.has_room_for((len(classes) + 1) * X.shape[1] ** 2):
            raise StepAside("the covariances exceed cache_mb")
        priors = _priors(lda, np.bincount(codes))
        if lda.shrinkage == "auto":
            means, coef = _with_automatic_shrinkage(data, X, codes, priors)
        else:
            means, covariances = data.memo("class moments", lambda: _moments(data, X, codes))
            coef = _coefficients(data, means, covariances, priors, lda.shrinkage or 0.0)
        intercept = -0.5 * np.diag(means @ coef.T) + np.log(priors)
        if len(classes) == 2:
            coef, intercept = np.diff(coef, axis=0), np.diff(intercept)
        return LogLinearClassifier(data, coef, intercept)


def _priors(lda: Any, counts: np.ndarray) -> np.ndarray:
    if counts.min() < 2:
        raise StepAside("a class with one sample")
    priors = counts / counts.sum() if lda.priors is None else np.asarray(lda.priors, np.float64)
    if priors.shape != counts.shape or priors.min() <= 0 or abs(priors.sum() - 1) > 1e-5:
        raise StepAside("priors that are not a positive probability for each class")
    return priors


def _moments(data: Training, X: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """The mean and the covariance matrix of each class."""
    n_classes = codes.max() + 1
    data.make_room_for((n_classes + 1) * X.shape[1] ** 2)
    means, covariances = [], []
    for code in range(n_classes):
        rows = X[codes == code]
        # scikit-learn adds the rows one by one. NumPy does too, unless there is a single column.
        total = rows.sum(axis=0) if X.shape[1] > 1 else rows.cumsum(axis=0)[-1]
        means.append(total / len(rows))
        covariances.append(np.atleast_2d(np.cov(rows.T, bias=True)))
    return np.array(means), covariances


def _with_automatic_shrinkage(
    data: Training, X: np.ndarray, codes: np.ndarray, priors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The class means and the coefficients. On small data, the estimator's checks cost far more."""
    data.take_path("Ledoit-Wolf")
    data.make_room_for((len(priors) + 1) * X.shape[1] ** 2)
    means, within, floor = [], np.zeros((X.shape[1],) * 2), np.zeros(X.shape[1])
    for code, prior in enumerate(priors):
        rows = X[codes == code]
        means.append(rows.mean(axis=0))
        centred = rows - means[-1]
        covariance = centred.T @ centred / len(rows)
        variances = covariance.diagonal()
        if (variances <= np.square(means[-1] / _MOST_AMPLIFICATION)).any():
            raise StepAside("a feature that is constant within a class")
        amount = _ledoit_wolf_amount(centred, covariance)
        within += prior * (1 - amount) * covariance
        floor += prior * amount * variances
    within[np.diag_indices(len(within))] += floor
    if within.trace() + np.square(means).sum(axis=1).max() >= _MOST_AMPLIFICATION * floor.min():
        raise StepAside("automatic shrinkage that leaves the covariance ill-conditioned")
    return np.array(means), solve_penalized(within, 0.0, np.transpose(means)).T


def _ledoit_wolf_amount(centred: np.ndarray, covariance: np.ndarray) -> float:
    """How far to shrink the correlations: their sampling error over their distance from 0."""
    precisions = 1 / covariance.diagonal()
    squared_correlations = precisions @ np.square(covariance) @ precisions
    fourth_moments = np.square(np.square(centred) @ precisions).mean()
    error = (fourth_moments - squared_correlations) / len(centred)
    distance = squared_correlations - len(covariance)
    return 1.0 if error >= distance else max(error, 0.0) / distance


def _coefficients(
    data: Training, means: np.ndarray, covariances: list[Any], priors: np.ndarray, amount: float
) -> np.ndarray:
    def pooled(matrices: Any) -> Any:
        return sum(prior * each for prior, each in zip(priors, matrices, strict=True))

    key = ("pooled covariance", *priors)
    within = data.memo(key, lambda: np.asfortranarray(pooled(covariances)))
    variance = within.trace()
    floor = amount * variance / len(within)
    if variance + np.square(means).sum(axis=1).max() < _MOST_AMPLIFICATION * floor:
        data.take_path("Cholesky")
        return solve_penalized((1 - amount) * within, floor, means.T).T
    return lstsq(pooled(shrunk_covariance(each, amount) for each in covariances), means.T)[0].T
