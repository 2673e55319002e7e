"""Naive Bayes: one pass over the data for every smoothing."""

from typing import Any

import numpy as np
from sklearn.naive_bayes import BernoulliNB, ComplementNB, GaussianNB, MultinomialNB

from ..._compat.cloning import changed
from .base import Training, settings
from .small import on_arrays


@on_arrays
def _discrete(bayes: Any, data: Training) -> Any:
    counted = data.memo(settings(bayes, "alpha"), lambda: data.fitted(bayes))
    model = changed(counted, alpha=bayes.alpha)
    model._update_feature_log_prob(model._check_alpha())
    return model


@on_arrays
def _gaussian(bayes: Any, data: Training) -> Any:
    key = settings(bayes, "var_smoothing")
    unsmoothed = data.memo(key, lambda: data.fitted(bayes, var_smoothing=0.0))
    widest = data.memo("widest", lambda: np.var(data.array(data.X, "numeric"), axis=0).max())
    variances, epsilon = unsmoothed.var_.copy(), bayes.var_smoothing * widest
    variances += epsilon
    return changed(unsmoothed, var_smoothing=bayes.var_smoothing, var_=variances, epsilon_=epsilon)


FAMILY = {
    MultinomialNB: _discrete,
    ComplementNB: _discrete,
    BernoulliNB: _discrete,
    GaussianNB: _gaussian,
}
