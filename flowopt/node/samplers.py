"""Samplers such as imbalanced-learn's, which change the rows that later nodes train on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..context import SharedWork
from ..data import Batch
from ..data.predictions import defensive_copy
from ..errors import InputError, SpecError
from .adapter import SklearnNode
from .base import BaseNode


def is_sampler(estimator: Any) -> bool:
    return hasattr(estimator, "fit_resample") and not hasattr(estimator, "predict")


class SamplerNode(SklearnNode):
    """Resample the training rows. Held-out and new data pass through unchanged.

    Chains wrap any estimator with ``fit_resample`` in this node by themselves.

    Parameters
    ----------
    estimator : sampler
    role : None
        Not used.

    Examples
    --------
    >>> from imblearn.over_sampling import SMOTE
    >>> from flowopt import FeatureVector, SamplerNode
    >>> data = FeatureVector([[0.0], [1.0], [2.0], [7.0], [8.0]], ["a", "a", "a", "b", "b"])
    >>> node = SamplerNode(SMOTE(k_neighbors=1))
    >>> len(node.train_and_execute(data)), len(node.transform(data))
    (6, 5)
    """

    input_types = ("FeatureVector", "TimeSeries")

    def resamples(self) -> bool:
        return True

    def only_drops_rows(self) -> bool:
        """Whether each row that it gives is a different one of the real rows."""
        kind = type(self.estimator)
        return (
            kind.__module__.startswith("imblearn.under_sampling.")
            and kind.__name__ != "ClusterCentroids"
            and not getattr(self.estimator, "replacement", False)
        )

    def is_supervised(self) -> bool:
        return True

    def get_output_type(self, input_type: str) -> str:
        return BaseNode.get_output_type(self, input_type)

    def as_estimator(self, data: Batch) -> Any:
        sampler = super().as_estimator(data)
        is_auto = isinstance(chosen := getattr(sampler, "categorical_features", None), str)
        if is_auto and chosen == "auto" and hasattr(data.X, "dtypes"):
            # SMOTENC itself would look only for pandas' category type, and not for text.
            sampler.categorical_features = [dtype.kind in "Ob" for dtype in data.X.dtypes]
        return sampler

    def _check_methods(self) -> None:
        if not is_sampler(self.estimator):
            raise SpecError(f"{self.name} is not a sampler: it lacks fit_resample.")

    def _fit(self, data: Batch, work: SharedWork | None, *, transform: bool) -> None:
        """Keep nothing: a fitted sampler holds training rows, and predicting does not need it."""
        self.estimator_ = None

    def _execute(self, data: Batch) -> Batch:
        return data

    def sklearn_steps(self) -> list[Any]:
        return []

    def _state(self) -> Mapping[str, Any]:
        return {}

    def train_and_execute(self, data: Batch, work: SharedWork | None = None) -> Batch:
        self.train(data)
        sampler, rows = self.as_estimator(data), _as_table(data)
        with self._explaining(data):
            X, y = sampler.fit_resample(defensive_copy(rows, sampler), data.y.copy())
        if len(data.shape) != 2:
            X = X.reshape(-1, *data.shape[1:])
        if (sources := getattr(sampler, "sample_indices_", None)) is not None:
            return data.take(sources).replace(X=X, y=y)
        if data.weights is not None and np.ptp(data.weights):
            raise InputError(
                f"{self.name} makes new samples, which have no sample weight. Leave the weights "
                "out, or use RandomOverSampler or RandomUnderSampler, which keep them."
            )
        # A new row belongs to no group or time. Nothing splits these rows, so nothing asks.
        resampled = data.replace(**dict.fromkeys(data.per_sample) | {"X": X, "y": y}, extras={})
        weights = None if data.weights is None else np.full(len(y), data.weights[0])
        return resampled.annotate(weights=weights)


def _as_table(data: Batch) -> Any:
    """The samples as a sampler takes them: a window or a document becomes one row."""
    if len(data.shape) != 2:
        return np.asarray(data.X).reshape(len(data), -1)
    if not hasattr(data.X, "dtypes"):
        return data.X
    # pandas refuses to turn interpolated values back into its nullable integers.
    types = data.X.dtypes.items()
    return data.X.astype(
        {n: float for n, t in types if t.kind in "iu" and not isinstance(t, np.dtype)}
    )


def check_after_samplers(node: BaseNode, earlier: Sequence[BaseNode]) -> None:
    """Raise ``SpecError`` if the node would validate on rows that an earlier sampler made."""
    resampling = [each for each in earlier if each.resamples()]
    if not resampling or node.score_splitter() is not None:  # That one is given real rows.
        return
    # A node that drops rows without looking at their labels leaves real rows with their groups.
    steps = [step for each in resampling for step in each.flat_steps()]
    if not (samplers := [step for step in steps if step.resamples() and step.is_supervised()]):
        return
    if node.runs_searches() or any(step.score_splitter() for step in node.flat_steps()):
        raise SpecError(
            f"{node.name} would validate on the rows that {samplers[0].name} gives, rather than "
            f"on real ones. Move {samplers[0].name} into the nodes of {node.name}."
        )
    adding = [s for s in samplers if not (isinstance(s, SamplerNode) and s.only_drops_rows())]
    validating = [step for step in node.flat_steps() if step.validates_internally()]
    if node.stops_early():  # The chain sets real rows aside for it, before the samplers.
        return
    if adding and validating and validating[0].stops_early():
        raise SpecError(
            f"{validating[0].name} would stop early by rows that {adding[0].name} made up. Move "
            f"{adding[0].name} into the nodes of {node.name}."
        )
    if adding and validating:
        raise SpecError(
            f"{validating[0].name} sets training rows aside, for cross-validation or early "
            f"stopping, and would validate on rows that {adding[0].name} made up. Turn that off, "
            f"or replace {adding[0].name} by RandomUnderSampler or by class weights."
        )
