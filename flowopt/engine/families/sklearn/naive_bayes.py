"""Naive Bayes: one pass over the data for every smoothing."""

from typing import Any

import numpy as np
from sklearn.naive_bayes import BernoulliNB, ComplementNB, GaussianNB, MultinomialNB

from ...._compat.cloning import changed
from ...._compat.fitting import smooth_counts
from .. import Training, settings
from ..plain import fit_on_arrays
from . import ScikitLearnFamily


class DiscreteBayesFamily(ScikitLearnFamily):
    classes = (MultinomialNB, ComplementNB, BernoulliNB)
    parameters = "alpha force_alpha fit_prior class_prior norm binarize"

    def fit(self, bayes: Any, data: Training) -> Any:
        return fit_on_arrays(_discrete, bayes, data)


class GaussianBayesFamily(ScikitLearnFamily):
    classes = (GaussianNB,)
    parameters = "var_smoothing priors"

    def fit(self, bayes: Any, data: Training) -> Any:
        return fit_on_arrays(_gaussian, bayes, data)


def _discrete(bayes: Any, data: Training) -> Any:
    counted = data.memo(settings(bayes, "alpha"), lambda: data.fitted(bayes))
    if counted.alpha is not bayes.alpha:
        data.take_path("counts of another candidate")
    model = changed(counted, alpha=bayes.alpha)
    smooth_counts(model)
    return model


def _gaussian(bayes: Any, data: Training) -> Any:
    key = settings(bayes, "var_smoothing")
    unsmoothed = data.memo(key, lambda: data.fitted(bayes, var_smoothing=0.0))
    widest = data.memo("widest", lambda: np.var(data.array(data.X, "numeric"), axis=0).max())
    variances, epsilon = unsmoothed.var_.copy(), bayes.var_smoothing * widest
    variances += epsilon
    return changed(unsmoothed, var_smoothing=bayes.var_smoothing, var_=variances, epsilon_=epsilon)
