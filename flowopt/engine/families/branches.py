"""What the families of ``ColumnTransformer`` and ``FeatureUnion`` have in common."""

import weakref
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, clone

from ..._compat.cloning import changed
from ..._utils.keys import freeze
from ...data.predictions import defensive_copy
from ..seeding import separate_stream
from .contract import EstimatorFailed, StepAside
from .sklearn import ScikitLearnFamily, require_plain_output
from .training import Training


class BranchFamily(ScikitLearnFamily):
    """Runs the real estimator, with branches that look up their outputs."""

    parameters = "n_jobs transformer_weights verbose_feature_names_out"
    #: The parameter that lists the branches.
    branches: ClassVar[str]

    def fit(self, union: Any, data: Training) -> "_Union":
        require_plain_output(union, data)
        if union.n_jobs not in (None, 1):
            raise StepAside("n_jobs")
        return _Union(union, data, self.branches)


class _Union:
    def __init__(self, union: Any, data: Training, parameter: str) -> None:
        self.data = data
        #: The samples that the whole union is working on.
        self.samples = data.X
        self.has_failed_branch = False
        branches = [
            (name, self._shared(name, transformer, *columns), *columns)
            for name, transformer, *columns in getattr(union, parameter)
        ]
        self._model = changed(union, **{parameter: branches})
        self.training_output = self._call(self._model.fit_transform, data.X, data.y)

    def _shared(self, name: str, transformer: Any, columns: Any = None) -> Any:
        if not hasattr(transformer, "fit_transform"):
            return transformer if isinstance(transformer, str) else clone(transformer)
        columns = columns(self.data.X) if callable(columns) else columns
        place = repr(columns) if isinstance(columns, slice) else np.asarray(columns).tolist()
        return _Branch(name, transformer, ("branch", name, freeze([transformer, place])), self)

    def transform(self, X: Any) -> Any:
        return self._call(self._model.transform, X)

    def _call(self, method: Callable[..., Any], X: Any, *y: Any) -> Any:
        """A branch's error is the candidate's failure, in the words that the union gives it."""
        self.samples, self.has_failed_branch = X, False
        try:
            return method(defensive_copy(X, self._model), *y)
        except Exception as error:
            if self.has_failed_branch:
                raise EstimatorFailed(error) from error
            raise


class _Branch(BaseEstimator):
    """Gives the outputs that a transformer has given for the same columns."""

    def __init__(self, name: str, transformer: Any, key: Hashable, union: _Union) -> None:
        self.name, self.transformer, self.key = name, transformer, key
        # A cycle would keep the fold's data alive until the garbage collector came.
        self.union = weakref.proxy(union)

    def __sklearn_clone__(self) -> "_Branch":
        return self

    def fit(self, X: Any, y: Any = None) -> "_Branch":
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        def fitted() -> tuple[Any, Any, object]:
            model = clone(self.transformer)
            return model, self._ask(model, "fit_transform", X, y), object()

        # A transformer that is forgotten and fitted again must not meet its earlier outputs.
        self.model_, output, self._this_fit = self.union.data.memo(self.key, fitted)
        return output

    def transform(self, X: Any) -> Any:
        transformed = partial(self._ask, self.model_, "transform", X)
        return self.union.data.about(self.union.samples, self._this_fit, transformed)

    def _ask(self, model: Any, method: str, X: Any, *y: Any) -> Any:
        try:
            with separate_stream(f"{method} {self.name}"):
                return getattr(model, method)(defensive_copy(X, model), *y)
        except Exception:
            self.union.has_failed_branch = True
            raise
