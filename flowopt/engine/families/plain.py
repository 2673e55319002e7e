"""Plain fits of scikit-learn's predictors, spared the checks that every candidate would repeat.

Parameters are checked once for all folds, and a numeric DataFrame is converted once for all
candidates. On small data these take longer than the fit itself.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import ClassifierMixin, RegressorMixin

from ..._compat.cloning import checks_only_own_parameters, is_flat
from ..._compat.versions import untested_release
from ...data.predictions import defensive_copy
from ...errors import describe
from .contract import StepAside, real_estimator, settings
from .stand_in import QUESTIONS, StandIn
from .training import Training


def has_quick_fit(estimator: Any) -> bool:
    if not isinstance(estimator, ClassifierMixin | RegressorMixin) or not is_flat(estimator):
        return False
    # A transformer's output may be a table. A user's function may expect one, and a tuple may
    # hold the names of its columns.
    return not (
        hasattr(estimator, "transform")
        or any(map(_may_need_table, vars(estimator).values()))
        or untested_release()
    )


def _may_need_table(value: Any) -> bool:
    return callable(value) or (type(value) is tuple and any(type(each) is str for each in value))


def fit_quickly(estimator: Any, data: Training) -> Any | None:
    """The fitted estimator or a stand-in for it; ``None`` if its table cannot be converted."""
    try:
        model = fit_on_arrays(_fit_with_one_check, estimator, data)
    except StepAside:
        return None
    return StandIn(estimator, data, model, describe) if isinstance(model, _OnArrays) else model


def _fit_with_one_check(estimator: Any, data: Training) -> Any:
    """Its own parameters have been checked. Those that it passes on are, in its first fit."""
    kind: Any = type(estimator)
    if checks_only_own_parameters(kind):
        with config_context(skip_parameter_validation=True):
            return data.fitted(estimator)
    key = ("has been fitted", settings(estimator))
    is_checked = data.any_fold().memo(key, bool)
    with config_context(skip_parameter_validation=is_checked):
        model = data.fitted(estimator)
    if not is_checked:
        data.any_fold().keep(key, True)
    return model


def fit_on_arrays(fit: Callable[[Any, Training], Any], estimator: Any, data: Training) -> Any:
    """Call ``fit``, which gives a real estimator, with the numbers of a numeric DataFrame."""
    if not data.memo("is numeric table", lambda: _is_numeric_table(data.X)):
        return fit(estimator, data)
    arrays = data._replace(
        X=_numbers(data, data.X), y=np.asarray(data.y), origin=(data.origin, "as arrays")
    )
    return _OnArrays(fit(estimator, arrays), data)


class _OnArrays:
    """An estimator that was fitted on the numbers of a DataFrame, and is asked about tables."""

    def __init__(self, model: Any, data: Training) -> None:
        self._model, self._data = model, data

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(self._model, name)
        if name not in QUESTIONS:
            return value

        def respond(table: Any, *args: Any, **kwargs: Any) -> Any:
            X = defensive_copy(_numbers(self._data, table), self._model)
            with real_estimator():
                return value(X, *args, **kwargs)

        return respond


def _numbers(data: Training, table: Any) -> np.ndarray:
    return data.array(table, None, ensure_all_finite=False)


def _is_numeric_table(X: Any) -> bool:
    return (
        hasattr(X, "iloc")
        and X.ndim == 2
        and all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in X.dtypes)
    )
