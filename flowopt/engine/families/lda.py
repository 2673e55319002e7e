"""Linear discriminant analysis: one set of class covariances for every shrinkage."""

from typing import Any

import numpy as np
from scipy.linalg import lstsq
from sklearn.covariance import empirical_covariance, shrunk_covariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, _class_means

from .base import StandIn, Training
from .linear import LogLinearClassifier, solve_penalized

#: Cholesky's method replaces the far slower least squares where rounding grows less than this.
_MOST_AMPLIFICATION = 1e6


def _fit(lda: Any, data: Training) -> StandIn | None:
    if lda.solver != "lsqr" or lda.shrinkage == "auto" or data.weights is not None:
        return None
    if lda.covariance_estimator is not None or lda.n_components is not None:
        return None
    X, (classes, codes) = data.array(data.X), data.labels()
    counts = np.bincount(codes)
    priors = counts / len(X) if lda.priors is None else np.asarray(lda.priors, dtype=np.float64)
    if priors.shape != counts.shape or priors.min() <= 0 or abs(priors.sum() - 1) > 1e-5:
        return None
    if X.dtype != np.float64 or counts.min() < 2:
        return None
    if not data.has_room_for((len(classes) + 1) * X.shape[1] ** 2):
        return None
    means = data.memo("class means", lambda: _class_means(X, codes))
    covariances = data.memo(
        "class covariances",
        lambda: [empirical_covariance(X[codes == code]) for code in range(len(classes))],
    )

    def pooled(matrices: Any) -> Any:
        return sum(prior * each for prior, each in zip(priors, matrices, strict=True))

    amount = lda.shrinkage or 0.0
    within = data.memo(("pooled covariance", *priors), lambda: pooled(covariances))
    variance = within.trace()
    floor = amount * variance / len(within)
    if variance + np.square(means).sum(axis=1).max() < _MOST_AMPLIFICATION * floor:
        coef = solve_penalized((1 - amount) * within, floor, means.T).T
    else:
        coef = lstsq(pooled(shrunk_covariance(each, amount) for each in covariances), means.T)[0].T
    intercept = -0.5 * np.diag(means @ coef.T) + np.log(priors)
    if len(classes) == 2:
        coef, intercept = np.diff(coef, axis=0), np.diff(intercept)
    return LogLinearClassifier(lda, data, coef, intercept)


FAMILY = {LinearDiscriminantAnalysis: _fit}
