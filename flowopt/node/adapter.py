"""Any scikit-learn estimator as a node."""

from typing import Any, Literal

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from .._compat.cloning import (
    check_parameters,
    declares_constraints,
    is_flat,
    parameter_names,
    quick_clone,
)
from ..context import SharedWork, current_context
from ..data import Batch, TimeSeries
from ..errors import SpecError
from .base import UNKNOWN_TYPE, BaseNode
from .estimator_node import EstimatorNode
from .rates import check_inner_rates
from .row_wise import is_covariance_of_each_window, is_row_wise
from .traits import is_cross_decomposition, selects_columns, sets_rows_aside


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
        transform = transform and not is_cross_decomposition(self.estimator.__class__)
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
        return isinstance(data, TimeSeries) and is_covariance_of_each_window(self.estimator)

    def _inputs(self, data: Batch) -> Batch:
        data = super()._inputs(data)
        names = getattr(data, "feature_names", None)
        if names and isinstance(data.X, np.ndarray) and selects_columns(self.estimator):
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
        return is_row_wise(self.estimator)

    def is_supervised(self) -> bool:
        # The tags of SelectKBest and of PLS say that y is optional.
        if hasattr(self.estimator, "score_func") or is_cross_decomposition(
            self.estimator.__class__
        ):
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
        return sets_rows_aside(self.estimator)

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
