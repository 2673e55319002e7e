"""The nodes for names that pySPACE gives to scikit-learn's estimators, or shares with one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data import Batch, FeatureVector, TimeSeries
from .adapter import SklearnNode
from .class_labels import check_class_labels, code_labels
from .registry import find_class

CHANNEL_PCA = "Channel_PCA"


class SuffixedSklearnNode(SklearnNode):
    """An estimator under a name like ``SVCClassifierSklearnNode``, which behaves as in pySPACE.

    A classifier learns indices into ``class_labels``, and its score is a probability if it has
    one. A transformer's features are named after the node.
    """

    class_labels: Sequence[Any] | None = None

    def validate(self) -> None:
        super().validate()
        check_class_labels(self.class_labels)

    def _targets(self, data: Batch) -> tuple[Any, np.ndarray | None]:
        if self.estimator_type() != "classifier":
            return super()._targets(data)
        return code_labels(data.require_labels(self.name), self.class_labels)

    def _inc_train(self, data: Batch) -> None:
        if (classes := self._coded_classes) is not None:
            codes, present = code_labels(data.y, classes.tolist())
            places = np.array([classes.tolist().index(label) for label in present.tolist()])
            data = data.replace(y=places[codes])
        super()._inc_train(data)

    def _execute(self, data: Batch) -> Batch:
        output = super()._execute(data)
        if self._coded_classes is not None and self.gives_probabilities():
            return output.replace(is_probability=True)
        return output

    def _transformed(self, data: Batch, X: Any) -> Batch:
        stem = self.name if "Transformer" in self.name else f"{self.name}Transformer"
        names = [f"{stem}SklearnNode_{index}" for index in range(X.shape[1])]
        return data.derive(FeatureVector, X=X, feature_names=names)


class EitherPCANode(SklearnNode):
    """``PCA`` without parameters: scikit-learn's on features, and pySPACE's on windows."""

    def get_output_type(self, input_type: str) -> str:
        return input_type if input_type == "TimeSeries" else super().get_output_type(input_type)

    def as_estimator(self, data: Batch) -> Any:
        if isinstance(data, TimeSeries):
            return find_class(CHANNEL_PCA)()
        return super().as_estimator(data)

    def _transformed(self, data: Batch, X: Any) -> Batch:
        if isinstance(data, TimeSeries):
            return data.replace(X=X, channel_names=self.estimator_.component_names_)
        return super()._transformed(data, X)
