"""Nodes whose work is done by a scikit-learn estimator."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from inspect import signature
from typing import Any, Literal, Self, cast

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, Normalizer
from sklearn.utils import get_tags

from .._compat.cloning import (
    check_parameters,
    declares_constraints,
    is_flat,
    parameter_names,
    quick_clone,
)
from ..context import SharedWork, current_context, offering
from ..data import Batch, FeatureVector, ModelPrediction, PredictionVector, TimeSeries
from ..data.features import column_names
from ..data.predictions import defensive_copy
from ..data.transformation import Transformation
from ..errors import InputError, SpecError
from .base import UNKNOWN_TYPE, BaseNode
from .rates import check_inner_rates

#: scikit-learn's own steps that learn nothing and treat each sample alone.
_ROW_WISE = (Binarizer, Normalizer)


class RowWise(FunctionTransformer):
    """A ``FunctionTransformer`` whose function treats each sample alone, such as a filter.

    At the head of a pipeline it runs once on all rows instead of once per fold. Any transformer
    of your own declares the same with the class attribute ``row_wise = True``.

    Parameters
    ----------
    func : callable
        Takes samples and gives as many. No sample's result may depend on another sample.
    inverse_func, validate, accept_sparse, check_inverse, feature_names_out, kw_args, inv_kw_args
        As in scikit-learn's ``FunctionTransformer``.

    Examples
    --------
    >>> import numpy as np
    >>> from flowopt import RowWise
    >>> RowWise(np.diff).fit_transform(np.array([[1, 3, 6]]))
    array([[2, 3]])
    """

    row_wise = True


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
            if y is None and "y" not in _fit_arguments(estimator.__class__):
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
            classes = getattr(model, "classes_", None) if coded is None else coded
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
        names = column_names(X) or _kept_names(
            self.estimator_, getattr(data, "feature_names", None)
        )
        return data.derive(FeatureVector, X=X, feature_names=names)

    @property
    def classes_(self) -> np.ndarray:
        coded = self._coded_classes
        return self.estimator_.classes_ if coded is None else np.sort(coded)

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


class SklearnNode(EstimatorNode):
    """Any scikit-learn estimator as a node. Chains wrap estimators in it by themselves.

    Parameters
    ----------
    estimator : estimator
    role : {"predict", "transform"}, optional
        For an estimator that can do both. A chain decides by the node that follows.

    Examples
    --------
    >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    >>> from flowopt import SklearnNode
    >>> from flowopt.testing import sample_features
    >>> node = SklearnNode(LinearDiscriminantAnalysis(), role="transform")
    >>> node.fit_transform(sample_features())
    FeatureVector(shape=(60, 1))
    """

    estimator: Any = None
    role: Literal["predict", "transform"] | None = None

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    def as_estimator(self, data: Batch) -> Any:
        estimator = quick_clone(self.estimator)
        if is_flat(estimator):
            kind: Any = type(estimator)
            if "random_state" in parameter_names(kind) and estimator.random_state is None:
                estimator.random_state = current_context().run
            return estimator
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if value is None and name.rpartition("__")[2] == "random_state"
        ]
        if unseeded:
            estimator.set_params(**dict.fromkeys(unseeded, current_context().run))
        return estimator

    def _fit(self, data: Batch, work: SharedWork | None, *, transform: bool) -> Any:
        output = super()._fit(data, work, transform=transform)
        if isinstance(data, TimeSeries):
            check_inner_rates(self.estimator_, "predict" if self.predicts() else "transform", data)
        return output

    def train_and_execute(self, data: Batch, work: SharedWork | None = None) -> Batch:
        if not self._gives_covariances(data):
            return super().train_and_execute(data, work)
        self.train(data[:1])  # there is nothing to learn
        return self._execute(data)

    def _execute(self, data: Any) -> Batch:
        if self._gives_covariances(data) and (deferred := data.deferred(self)) is not None:
            return deferred
        return super()._execute(data)

    def _gives_covariances(self, data: Batch) -> bool:
        return isinstance(data, TimeSeries) and _is_covariance_of_each_window(self.estimator)

    def _inputs(self, data: Batch) -> Batch:
        data = super()._inputs(data)
        names = getattr(data, "feature_names", None)
        if names and isinstance(data.X, np.ndarray) and _selects_columns(self.estimator):
            import pandas as pd

            return data.replace(X=pd.DataFrame(data.X, columns=names))
        return data

    def predicts(self) -> bool:
        return hasattr(self.estimator, "predict") if self.role is None else self.role == "predict"

    def gives_probabilities(self) -> bool:
        return hasattr(vars(self).get("estimator_", self.estimator), "predict_proba")

    def is_trainable(self) -> bool:
        return not self.is_row_wise()

    def is_row_wise(self) -> bool:
        if type(self.estimator) in _ROW_WISE or _is_covariance_of_each_window(self.estimator):
            return True
        return getattr(self.estimator, "row_wise", False)

    def is_supervised(self) -> bool:
        if hasattr(self.estimator, "score_func"):  # SelectKBest's tags say that y is optional
            return True
        return hasattr(self.estimator, "__sklearn_tags__") and bool(
            get_tags(self.estimator).target_tags.required
        )

    def ignores_labels(self) -> bool:
        is_tagged = type(self.estimator).__module__.startswith("sklearn.")
        return self.is_row_wise() or (
            is_tagged and is_flat(self.estimator) and not self.is_supervised()
        )

    def is_retrainable(self) -> bool:
        return self.retrain and hasattr(self.estimator, "partial_fit")

    def _inc_train(self, data: Batch) -> None:
        self.estimator_.partial_fit(self._inputs(data).X, data.y)

    def estimator_type(self) -> str | None:
        if not self.predicts() or not hasattr(self.estimator, "__sklearn_tags__"):
            return None
        return get_tags(self.estimator).estimator_type

    def validate(self) -> None:
        if not hasattr(self.estimator, "fit") or isinstance(self.estimator, type):
            raise SpecError(f"{self.estimator!r} is neither a node nor an estimator object.")
        self._check_methods()
        super().validate()
        if not is_flat(self.estimator) and hasattr(self.estimator, "get_params"):
            for inner in self.estimator.get_params().values():
                if isinstance(inner, BaseNode) and inner.runs_searches():
                    raise SpecError(
                        f"inside {self.name}, {inner.name} would not know the groups and window "
                        "times that keep its folds apart. Put it into the chain itself, with "
                        f"{self.name} among its nodes."
                    )
        if declares_constraints(self.estimator):
            try:
                check_parameters(self.estimator)
            except ValueError as error:
                quoted = str(error).split("'")
                raise SpecError(str(error), quoted[1] if len(quoted) > 1 else None) from None

    def _check_methods(self) -> None:
        if not self.predicts() and not hasattr(self.estimator, "transform"):
            raise SpecError(f"{self.name} can neither transform nor predict new samples.")

    def validates_internally(self) -> bool:
        return _sets_rows_aside(self.estimator)

    def get_output_type(self, input_type: str) -> str:
        is_own = type(self.estimator).__module__.startswith("sklearn.")
        if input_type == "TimeSeries" and is_own and declares_constraints(self.estimator):
            wraps = isinstance(self.estimator, FunctionTransformer | Pipeline)
            if not wraps and not get_tags(self.estimator).input_tags.three_d_array:
                raise SpecError(
                    f"{self.name} takes FeatureVector, but is given TimeSeries. Put a feature "
                    "node such as Time_Domain_Features before it."
                )
        if self.predicts():
            return "PredictionVector"
        return UNKNOWN_TYPE if input_type in ("TimeSeries", UNKNOWN_TYPE) else "FeatureVector"


def is_covariances_class(kind: Any) -> bool:
    """Whether it is pyRiemann's ``Covariances``. This does not import pyRiemann."""
    return getattr(kind, "__name__", "") == "Covariances" and kind.__module__.startswith(
        "pyriemann."
    )


def _is_covariance_of_each_window(estimator: Any) -> bool:
    """That holds for ``Covariances``, unless it draws random numbers or runs a user's function."""
    if not is_covariances_class(type(estimator)):
        return False
    return isinstance(estimator.estimator, str) and estimator.estimator != "mcd"


def _sets_rows_aside(estimator: Any) -> bool:
    """Whether the estimator, or one inside it, cross-validates or is told to stop early."""
    own = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    if "cv" in own or own.get("early_stopping") is True or own.get("early_stopping_rounds"):
        return True
    if "validation_fraction" in own and "early_stopping" not in own and own.get("n_iter_no_change"):
        return True  # This is how gradient boosting is told.
    inner = estimator.get_params().values() if own else ()
    return any(
        _sets_rows_aside(each)
        for each in inner
        if hasattr(each, "fit") and not isinstance(each, type)
    )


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


def annotations_for(estimator: Any, data: Batch) -> dict[str, Any]:
    """The weights and groups of a batch, as far as the estimator's ``fit`` takes them."""
    if data.weights is None and data.groups is None:
        return {}
    if isinstance(estimator, Pipeline):
        resamples = any(hasattr(step, "fit_resample") for _, step in estimator.steps)
        if resamples and data.weights is not None:
            raise InputError(
                "A Pipeline with a sampler cannot take sample weights, since its rows change. "
                "List its steps as nodes of the chain instead."
            )
        return {
            f"{step_name}__{name}": values
            for step_name, step in estimator.steps
            if hasattr(step, "fit")
            for name, values in annotations_for(step, data).items()
        }
    accepted = _fit_arguments(estimator.__class__)
    if hasattr(estimator, "cv") and hasattr(estimator, "refit"):  # a search: fit(X, y, **params)
        accepted |= {"groups", *_fit_arguments(estimator.estimator.__class__)}
    given = {"sample_weight": data.weights, "groups": data.groups}
    return {
        name: values for name, values in given.items() if values is not None and name in accepted
    }


@cache
def _fit_arguments(kind: Any) -> frozenset[str]:
    return frozenset(signature(kind.fit).parameters)


def _selects_columns(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        return _selects_columns(estimator.steps[0][1])
    return hasattr(estimator, "transformers")


def _kept_names(transformer: Any, names: Any) -> list[str] | None:
    """Feature names pass through steps that rescale or select columns."""
    real = getattr(transformer, "stands_for", transformer)
    if names is None or isinstance(real, OneToOneFeatureMixin):
        return names
    if hasattr(transformer, "get_support"):
        return [names[index] for index in transformer.get_support(indices=True)]
    return None
