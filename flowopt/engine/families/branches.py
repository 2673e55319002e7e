"""``ColumnTransformer`` and ``FeatureUnion``: a branch is fitted once, whatever the others are."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion

from ..._compat.cloning import changed
from ..._utils.keys import freeze
from ...data.predictions import defensive_copy
from .base import StandIn, Training, gives_arrays


class _Branch(BaseEstimator):
    """Gives the outputs that a transformer has given for the same columns."""

    def __init__(self, transformer: Any, key: Hashable, data: Training, asked: list[Any]) -> None:
        """``asked`` holds the samples that the whole union is transforming."""
        self.transformer, self.key, self.data, self.asked = transformer, key, data, asked

    def __sklearn_clone__(self) -> "_Branch":
        return self

    def fit(self, X: Any, y: Any = None) -> "_Branch":
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        def fitted() -> tuple[Any, Any, object]:
            model = clone(self.transformer)
            return model, model.fit_transform(defensive_copy(X, model), y), object()

        # An unseeded transformer may be fitted again, and must not meet its earlier outputs.
        self.model_, output, self._this_fit = self.data.memo(self.key, fitted)
        return output

    def transform(self, X: Any) -> Any:
        model = self.model_
        return self.data.about(
            self.asked[0], self._this_fit, lambda: model.transform(defensive_copy(X, model))
        )


class _Union(StandIn):
    def __init__(self, union: Any, data: Training, parameter: str) -> None:
        super().__init__(union, data)
        self._asked: list[Any] = []
        branches = [
            (name, self._shared(name, transformer, *columns), *columns)
            for name, transformer, *columns in getattr(union, parameter)
        ]
        self._model = changed(union, **{parameter: branches})
        self.training_output = self._model.fit_transform(defensive_copy(data.X, union), data.y)

    def _shared(self, name: str, transformer: Any, columns: Any = None) -> Any:
        if not hasattr(transformer, "fit_transform"):
            return transformer if isinstance(transformer, str) else clone(transformer)
        columns = columns(self.data.X) if callable(columns) else columns
        place = repr(columns) if isinstance(columns, slice) else np.asarray(columns).tolist()
        key = ("branch", name, freeze([transformer, place]))
        return _Branch(transformer, key, self.data, self._asked)

    def transform(self, X: Any) -> Any:
        self._asked[:] = [X]
        return self._model.transform(defensive_copy(X, self._model))


def _fit(union: Any, data: Training) -> StandIn | None:
    if not gives_arrays(union, data) or union.n_jobs not in (None, 1):
        return None
    return _Union(
        union, data, "transformer_list" if type(union) is FeatureUnion else "transformers"
    )


FAMILY = {ColumnTransformer: _fit, FeatureUnion: _fit}
