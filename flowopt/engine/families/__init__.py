"""Families: one computation serves many settings of an estimator.

Each module has a mapping ``FAMILY`` from exact classes to functions of the unfitted estimator and
its :class:`~.base.Training`. Such a function returns what stands in for the fitted estimator, or
steps aside by returning ``None`` or raising. The estimator is then fitted as usual.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from .base import Training

#: Ours for each of scikit-learn's packages. They load only when one of its estimators is met.
_MODULES = {
    "decomposition": ["pca"],
    "discriminant_analysis": ["lda"],
    "ensemble": ["forests", "boosting"],
    "feature_extraction": ["text"],
    "feature_selection": ["selection"],
    "kernel_ridge": ["kernel_ridge"],
    "linear_model": ["ridge", "elastic_net", "logistic"],
    "naive_bayes": ["naive_bayes"],
    "neighbors": ["neighbors"],
    "svm": ["svm"],
    "tree": ["trees"],
}


@cache
def family_of(kind: type) -> Callable[[Any, Training], Any] | None:
    package = kind.__module__.removeprefix("sklearn.").partition(".")[0]
    for name in _MODULES.get(package, ()):
        if fit := import_module(f".{name}", __name__).FAMILY.get(kind):
            return fit
    return None
