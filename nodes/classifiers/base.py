"""What the classifiers share: class labels, numeric input and retraining."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from flowopt._utils.parameters import require
from flowopt.context import SharedWork, shared
from flowopt.data import Batch, FeatureVector, concatenate
from flowopt.data.labels import find_label, spelt_as
from flowopt.errors import InputError, SpecError, listing
from flowopt.node.class_labels import check_class_labels, code_labels
from flowopt.node.estimator_node import EstimatorNode


class ClassifierBase(EstimatorNode):
    """A classifier whose estimator learns indices into ``class_labels``."""

    _: KW_ONLY
    class_labels: Sequence[Any] | None = None

    input_types = ("FeatureVector", "PredictionVector")
    output_type = "PredictionVector"

    def is_supervised(self) -> bool:
        return True

    def validate(self) -> None:
        super().validate()
        check_class_labels(self.class_labels)

    def _check_per_class(self, name: str, values: Sequence[float]) -> None:
        require(len(values) and min(values) > 0, name, values, "a positive number for each class")
        if self.class_labels is not None:
            rule = f"a number for each of {listing(self.class_labels)}"
            require(len(values) == len(self.class_labels), name, values, rule)
        elif len(set(values)) > 1:
            raise SpecError(f"An unequal {name} needs class_labels, to say which is whose.", name)

    def _per_class(self, values: Sequence[float], data: Batch) -> list[float]:
        """The entries of ``values`` for the classes that occur in ``data``."""
        classes = self._coded(data)[1].tolist()
        entries = [find_label(label, self._listed()) or 0 for label in classes]
        return [float(values[entry]) for entry in entries]

    def _listed(self) -> tuple[Any, ...]:
        return () if self.class_labels is None else tuple(self.class_labels)

    def _coded(self, data: Batch) -> tuple[np.ndarray, np.ndarray]:
        return shared(("codes", self._listed()), lambda: code_labels(data.y, self.class_labels))

    def _targets(self, data: Batch) -> tuple[Any, np.ndarray | None]:
        codes, classes = self._coded(data)
        if len(classes) < 2:
            raise InputError(
                f"{self.name} needs two classes, but its training data has only {listing(classes)}."
            )
        return codes, classes

    def _inputs(self, data: Batch) -> Batch:
        data = super()._inputs(data)
        if hasattr(data.X, "tocsr"):
            return data
        X = data.table(self.name)
        return data if X is data.X else data.replace(X=X)

    def _learn(self, data: Batch, work: SharedWork | None) -> None:
        """Set ``estimator_``, by default by fitting what ``as_estimator`` gives."""
        super()._fit(data, work, transform=False)

    def _fit(self, data: Batch, work: SharedWork | None, *, transform: bool) -> None:
        if not self.retrain:
            self._learn(data, work)
            return
        data = self._inputs(data)
        self._learn(data, None)
        # Only what could be learnt is kept, and as a copy: the caller may fill its arrays anew.
        self.seen_ = deepcopy([data.X, data.y, data.weights])

    def _inc_train(self, data: Batch) -> None:
        X, y, weights = self.seen_
        labels = spelt_as(data.y, np.unique(y)) if self.estimator_type() == "classifier" else data.y
        added = np.ones(len(data)) if data.weights is None else data.weights
        new = FeatureVector(self._inputs(data).X, labels, weights=added)
        self._fit(concatenate([FeatureVector(X, y, weights=weights), new]), None, transform=False)
