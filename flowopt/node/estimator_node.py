"""The base class of nodes whose work is done by an estimator."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Self, cast

import numpy as np

from .._compat.cloning import (
    parameter_names,
)
from ..context import SharedWork, offering
from ..data import Batch, FeatureVector, ModelPrediction, PredictionVector, TimeSeries
from ..data.features import column_names
from ..data.predictions import defensive_copy
from ..data.transformation import Transformation
from ..errors import InputError
from .base import BaseNode
from .traits import annotations_for, fit_arguments, kept_names


class EstimatorNode(BaseNode):
    """A node that maps its parameters onto an estimator, which the engine's families can serve.

    A subclass implements ``as_estimator``. If the estimator predicts, it sets ``output_type`` to
    ``"PredictionVector"``; otherwise the node transforms.

    Attributes
    ----------
    estimator_ : estimator
        The fitted estimator.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from flowopt import EstimatorNode
    >>> from flowopt.testing import sample_features
    >>> class RootNeighborsNode(EstimatorNode):
    ...     output_type = "PredictionVector"
    ...
    ...     def as_estimator(self, data):
    ...         return KNeighborsClassifier(round(len(data) ** 0.5))
    >>> RootNeighborsNode().fit(sample_features(49)).estimator_
    KNeighborsClassifier(n_neighbors=7)
    """

    def as_estimator(self, data: Batch) -> Any:
        """A new, unfitted estimator for this training data."""
        raise NotImplementedError

    def _targets(self, data: Batch) -> tuple[Any, np.ndarray | None]:
        """What the estimator learns, and the classes if that is indices into them."""
        return data.y, None

    def _fit_params(self, estimator: Any, data: Batch) -> Mapping[str, Any]:
        return annotations_for(estimator, data)

    def _inputs(self, data: Batch) -> Batch:
        """The batch whose ``X`` the estimator is given."""
        if isinstance(data, PredictionVector):
            return data.derive(FeatureVector, X=data.X.reshape(len(data), -1))
        return data

    def fresh(self) -> Self:
        # A shallow copy is enough, and faster than clone: training changes no parameter, since it
        # makes a new estimator.
        node = object.__new__(type(self))
        node.__dict__ = {
            name: getattr(self, name) for name in parameter_names(cast(Any, type(self)))
        }
        return node

    def predicts(self) -> bool:
        return self.output_type == "PredictionVector"

    def is_trainable(self) -> bool:
        return True

    def gives_probabilities(self) -> bool:
        return hasattr(vars(self).get("estimator_"), "predict_proba")

    def train(self, data: Batch, work: SharedWork | None = None) -> None:
        self._check_training_data(data)
        self._fit(data, work, transform=False)
        self._is_trained = True

    def train_and_execute(self, data: Batch, work: SharedWork | None = None) -> Batch:
        if self.predicts():
            return super().train_and_execute(data, work)
        # fit_transform may differ from fit and transform on purpose, as in TargetEncoder.
        self._check_training_data(data)
        output = self._fit(data, work, transform=True)
        self._is_trained = True
        return self._execute(data) if output is None else self._transformed(data, output)

    def _fit(self, data: Batch, work: SharedWork | None, *, transform: bool) -> Any:
        """Set ``estimator_``. Returns the transformed training data if fitting yields it."""
        inputs = self._inputs(data)
        with offering(work):
            estimator = self.as_estimator(inputs)
            y, self._coded_classes = self._targets(data)
        self._feature_names = getattr(inputs, "feature_names", None)
        fit_params = self._fit_params(estimator, data)
        if work is not None:
            scope: Hashable = None if self._coded_classes is None else tuple(self._coded_classes)
            with self._explaining(inputs):
                self.estimator_: Any = work.fit(estimator, inputs.X, y, fit_params, scope)
            if self.estimator_ is not None:
                return vars(self.estimator_).pop("training_output", None)
        self.estimator_ = estimator
        X = inputs.X if inputs.X is data.disposable else defensive_copy(inputs.X, estimator)
        if _is_plain_node(estimator):
            estimator._fit_sharing(work, X, y, **fit_params)
            return None
        with self._explaining(inputs):
            if transform and hasattr(estimator, "fit_transform"):
                return estimator.fit_transform(X, y, **fit_params)
            if y is None and "y" not in fit_arguments(estimator.__class__):
                estimator.fit(X, **fit_params)
            else:
                estimator.fit(X, y, **fit_params)
        return None

    def _explaining(self, data: Batch) -> AbstractContextManager[None]:
        """A block in which the estimator's complaints about the data name the row and column."""
        return _naming_bad_values(data)

    def _execute(self, data: Batch) -> Batch:
        model, inputs = self.estimator_, self._inputs(data)
        if self.predicts():
            coded = self._coded_classes
            classes = _classes_of(model) if coded is None else coded
            return data.derive(
                ModelPrediction,
                model=model,
                inputs=inputs,
                classes=classes,
                is_coded=coded is not None,
            )
        with self._explaining(inputs):
            return self._transformed(data, model.transform(defensive_copy(inputs.X, model)))

    def _transformed(self, data: Batch, X: Any) -> Batch:
        """A transformer's output as a batch, with the names and the rate that still hold."""
        if getattr(X, "ndim", 2) == 3:
            same_channels = isinstance(data, TimeSeries) and X.shape == data.shape
            sfreq = getattr(data, "sfreq", None) if X.shape[2:] == data.shape[2:] else None
            return data.replace(X=X) if same_channels else data.derive(TimeSeries, X=X, sfreq=sfreq)
        names = column_names(X) or kept_names(self.estimator_, getattr(data, "feature_names", None))
        return data.derive(FeatureVector, X=X, feature_names=names)

    @property
    def classes_(self) -> np.ndarray:
        coded = self._coded_classes
        classes = _classes_of(self.estimator_) if coded is None else np.sort(coded)
        if classes is None:
            raise AttributeError(f"{self.name} is no classifier, and so has no classes_.")
        return classes

    def get_own_transformation(self) -> Transformation | None:
        weights = getattr(self.estimator_, "coef_", None)
        if not isinstance(weights, np.ndarray) or not (kind := self.estimator_type()):
            return None
        offset = np.ravel(getattr(self.estimator_, "intercept_", 0.0))
        names = vars(self).get("_feature_names")
        return Transformation(np.atleast_2d(weights).T, offset, names, f"linear {kind}")

    def get_sensor_ranking(self) -> list[tuple[str, float]]:
        own = self.get_own_transformation()
        return super().get_sensor_ranking() if own is None else own.sensor_ranking()

    def _state(self) -> Mapping[str, Any]:
        learnt = {n: getattr(self.estimator_, n, None) for n in ("coef_", *vars(self.estimator_))}
        return {
            name.removesuffix("_"): value
            for name, value in learnt.items()
            if name.endswith("_") and isinstance(value, np.ndarray | np.generic | int | float)
        }


def _classes_of(model: Any) -> Any:
    """``None`` if it has none. CatBoost's regressors have an empty array."""
    classes = getattr(model, "classes_", None)
    return None if classes is None or not len(classes) else classes


def _is_plain_node(estimator: Any) -> bool:
    """Whether it is a node that leaves scikit-learn's ways of fitting as they are."""
    kind = type(estimator)
    return (
        issubclass(kind, BaseNode)
        and kind.fit is BaseNode.fit
        and kind.fit_transform is BaseNode.fit_transform
    )


@contextmanager
def _naming_bad_values(data: Batch) -> Iterator[None]:
    """If text or a missing value is why an estimator fails, say where it is."""
    try:
        yield
    except ValueError as error:
        if any(sign in str(error) for sign in ("NaN", "infinity", "could not convert string")):
            if hasattr(data.X, "tocoo"):
                _check_sparse_values(data)
            else:
                data.numeric()
        raise


def _check_sparse_values(data: Batch) -> None:
    """As ``numeric`` does, but without a dense copy, which for text might not fit into memory."""
    entries = data.X.tocoo()
    for row in entries.row[~np.isfinite(entries.data)][:1]:
        raise InputError(
            f"A number in row {row if data.row_numbers is None else data.row_numbers[row]} is "
            "missing or infinite. Mend it; or, if it is missing, put SimpleImputer directly after "
            "the node that makes the sparse features, such as the vectorizer."
        ) from None
