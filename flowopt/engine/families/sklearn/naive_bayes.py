"""Naive Bayes: one pass over the data for every smoothing."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from sklearn.naive_bayes import BernoulliNB, ComplementNB, GaussianNB, MultinomialNB

from ...._compat.cloning import changed
from ...._compat.fitting import checked_bayes_input, checking_by, smooth_counts
from .. import Training, settings
from ..contract import real_estimator
from . import ScikitLearnFamily


class DiscreteBayesFamily(ScikitLearnFamily):
    classes = (MultinomialNB, ComplementNB, BernoulliNB)
    parameters = "alpha force_alpha fit_prior class_prior norm binarize"

    def fit(self, bayes: Any, data: Training) -> Any:
        key = settings(bayes, "alpha")
        counted = data.memo(key, lambda: data.fitted(bayes))
        if counted.alpha is not bayes.alpha:
            data.take_path("counts of another candidate")
        model = changed(counted, alpha=bayes.alpha)
        smooth_counts(model)
        return _checking_input_once(model, key, data)


class GaussianBayesFamily(ScikitLearnFamily):
    classes = (GaussianNB,)
    parameters = "var_smoothing priors"

    def fit(self, bayes: Any, data: Training) -> Any:
        key = settings(bayes, "var_smoothing")
        unsmoothed = data.memo(key, lambda: data.fitted(bayes, var_smoothing=0.0))
        widest = data.memo("widest", lambda: np.var(data.array(data.X, "numeric"), axis=0).max())
        variances, epsilon = unsmoothed.var_.copy(), bayes.var_smoothing * widest
        variances += epsilon
        model = changed(
            unsmoothed, var_smoothing=bayes.var_smoothing, var_=variances, epsilon_=epsilon
        )
        return _checking_input_once(model, key, data)


def _checking_input_once(model: Any, key: Hashable, data: Training) -> Any:
    """Checking the held-out rows takes longer than predicting them."""

    def checked(X: Any) -> Any:
        with real_estimator():
            return data.about(X, key, lambda: checked_bayes_input(model, X))

    return checking_by(checked, model)
