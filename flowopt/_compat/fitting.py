"""Private parts of the ``fit`` of PCA, scalers, selectors, naive Bayes and kernel ridge."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.preprocessing._data import _is_constant_feature

from .cloning import changed


def is_constant_feature(variance: np.ndarray, mean: np.ndarray, n_samples: int) -> np.ndarray:
    """The features whose variance ``StandardScaler`` takes for rounding noise."""
    return _is_constant_feature(variance, mean, n_samples)


def fit_pca(pca: Any, X: np.ndarray) -> np.ndarray | None:
    """Fit it, and return the left singular vectors if its solver computes them."""
    return pca._fit(X)[0]


def project(pca: Any, X: np.ndarray) -> np.ndarray:
    """``pca.transform`` for an array that has been checked."""
    return pca._transform(X, np)


def check_selector(selector: Any, X: Any, y: Any) -> None:
    """Warn as ``fit`` does, for example if ``k`` exceeds the number of features."""
    selector._check_params(X, y)


def smooth_counts(bayes: Any) -> None:
    """Derive the probabilities of discrete naive Bayes from its counts and its ``alpha``."""
    bayes._update_feature_log_prob(bayes._check_alpha())


def checked_bayes_input(bayes: Any, X: Any) -> Any:
    """New samples as naive Bayes checks and converts them. ``X`` is left as it is."""
    return bayes._check_X(X)


def checking_by(check: Callable[[Any], Any], bayes: Any) -> Any:
    """A copy of fitted naive Bayes that gives new samples to ``check`` instead."""
    return changed(bayes, _check_X=check)


def ridge_kernel(ridge: Any, X: Any, other: Any = None) -> np.ndarray:
    """The kernel matrix that a ``KernelRidge`` computes."""
    return ridge._get_kernel(X, other)
