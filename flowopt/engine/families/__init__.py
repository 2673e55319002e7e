"""Families: one computation serves many settings of an estimator.

Each module has a mapping ``FAMILY`` from exact classes to functions of the unfitted estimator and
its :class:`~.base.Training`. Such a function returns what stands in for the fitted estimator, or
steps aside by returning ``None`` or raising. The estimator is then fitted as usual.
"""

from functools import cache
from importlib import import_module

from . import small
from .base import Family

#: Ours for each of scikit-learn's packages. They load only when one of its estimators is met.
_MODULES = {
    "compose": ["branches"],
    "decomposition": ["pca"],
    "discriminant_analysis": ["lda"],
    "ensemble": ["forests", "boosting"],
    "feature_extraction": ["text"],
    "feature_selection": ["selection"],
    "kernel_ridge": ["kernel_ridge"],
    "linear_model": ["ridge", "elastic_net", "logistic"],
    "naive_bayes": ["naive_bayes"],
    "neighbors": ["neighbors"],
    "pipeline": ["branches"],
    "preprocessing": ["scaling"],
    "svm": ["svm"],
    "tree": ["trees"],
}


@cache
def families_of(kind: type) -> list[Family]:
    """Those to try in turn."""
    library, _, path = kind.__module__.partition(".")
    if library != "sklearn":
        return []
    modules = [import_module(f".{name}", __name__) for name in _MODULES.get(path.split(".")[0], ())]
    return [*(module.FAMILY[kind] for module in modules if kind in module.FAMILY), small.fit]
