"""Small fits of scikit-learn's other predictors: parameters are checked, tables converted once."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import ClassifierMixin, RegressorMixin

from ..._compat.cloning import is_flat
from ...data.predictions import defensive_copy
from .base import Family, StandIn, Training, settings


class _OnArrays(StandIn):
    """An estimator that was fitted on the numbers of a DataFrame."""

    def __init__(self, model: Any, data: Training) -> None:
        super().__init__(model, data)
        self.plain = model

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("plain", "stands_for", "data"):
            raise AttributeError(name)
        value = getattr(self.plain, name)
        if name not in ("predict", "predict_proba", "decision_function", "score"):
            return value
        return lambda X, *y, **more: value(
            defensive_copy(_numbers(self.data, X), self.plain), *y, **more
        )


def _numbers(data: Training, table: Any) -> np.ndarray:
    return data.array(table, None, ensure_all_finite=False)


def _is_table_of_numbers(X: Any) -> bool:
    return (
        hasattr(X, "iloc")
        and X.ndim == 2
        and all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in X.dtypes)
    )


def on_arrays(family: Family) -> Family:
    """Spare a family that fits real estimators their slow checks of a numeric DataFrame."""

    def converting(estimator: Any, data: Training) -> Any | None:
        if not data.memo("is numeric table", lambda: _is_table_of_numbers(data.X)):
            return family(estimator, data)
        arrays = data._replace(
            X=_numbers(data, data.X), y=np.asarray(data.y), origin=(data.origin, "as arrays")
        )
        model = family(estimator, arrays)
        return None if model is None else _OnArrays(model, data)

    return converting


@on_arrays
def fit(estimator: Any, data: Training) -> Any | None:
    if not isinstance(estimator, ClassifierMixin | RegressorMixin) or not is_flat(estimator):
        return None
    if any(map(callable, vars(estimator).values())):  # a user's function may expect the table
        return None
    if hasattr(estimator, "transform"):  # its output may be a table, or differ in fit_transform
        return None
    key = ("has been fitted", settings(estimator))
    with config_context(skip_parameter_validation=data.any_fold().memo(key, bool)):
        model = data.fitted(estimator)
    data.any_fold().keep(key, True)
    return model
