"""Probe estimators that several test files use."""

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin

from flowopt.testing import sample_windows


class Spy(TransformerMixin, BaseEstimator):
    """Passes data on, and logs the first column, a row id in the tests, of what it trains on."""

    fits = []  # noqa: RUF012

    def __init__(self, tag=None):
        self.tag = tag

    def fit(self, X, y=None, sample_weight=None):
        Spy.fits.append({"tag": self.tag, "rows": X[:, 0].astype(int), "weights": sample_weight})
        self.n_features_in_ = X.shape[1]
        return self

    def transform(self, X):
        return X


class Constant(RegressorMixin, BaseEstimator):
    """Predicts ``a + b``: on targets of 0 its error is a known function of its parameters."""

    def __init__(self, a=0.0, b=0.0, unused=None):
        self.a, self.b, self.unused = a, b, unused

    def fit(self, X, y):
        self.value_ = self.a + self.b
        return self

    def predict(self, X):
        return np.full(len(X), float(self.value_))


def cross_of_electrodes(seed=0):
    """``sample_windows`` with a fifth channel, named so that C3 has a neighbour on every side."""
    data = sample_windows(seed=seed)
    X = np.hstack([data.X, data.X[:, :1, ::-1]])
    return data.replace(X=X, channel_names=["C3", "FC3", "CP3", "C1", "C5"])


#: The input of those nodes that can do nothing with the samples of ``flowopt.testing``.
SPECIAL_SAMPLES = {"Laplacian_Reference": cross_of_electrodes}
