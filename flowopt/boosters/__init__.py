"""XGBoost, LightGBM and CatBoost: a class for each library, and the node that runs them.

The libraries are optional. None is imported before a spec or a model names it.
"""

from collections.abc import Iterator
from typing import Any

from .._compat.cloning import is_flat
from .catboost import CatBoost
from .library import Library
from .lightgbm import LightGBM
from .xgboost import XGBoost

LIBRARIES: dict[str, Library] = {each.module: each for each in (XGBoost(), LightGBM(), CatBoost())}


def library_of(cls: type) -> Library | None:
    """The library that this estimator class, or one of its base classes, comes from."""
    for base in cls.__mro__:
        library = LIBRARIES.get(base.__module__.partition(".")[0])
        if library is not None and base.__name__ in library.class_names:
            return library
    return None


def boosters_in(estimator: Any) -> Iterator[tuple[Any, Library]]:
    """The boosters that fitting this estimator would train: itself, or those that it holds."""
    if library := library_of(type(estimator)):
        yield estimator, library
    elif type(estimator) in (list, tuple):  # such as the steps of a Pipeline
        for item in estimator:
            yield from boosters_in(item)
    elif _is_trained_anew(estimator) and not is_flat(estimator):
        yield from boosters_in(list(estimator.get_params(deep=False).values()))


def _is_trained_anew(estimator: Any) -> bool:
    kind = type(estimator)
    is_node = hasattr(kind, "spec_name")  # a node runs its boosters itself
    return hasattr(kind, "get_params") and not is_node and kind.__name__ != "FrozenEstimator"
