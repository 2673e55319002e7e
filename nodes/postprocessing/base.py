"""What the nodes share that rework a two-class score."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import Batch, PredictionVector
from flowopt.data.labels import find_label
from flowopt.errors import InputError, listing
from flowopt.node import plain
from flowopt.node.base import BaseNode
from flowopt.node.class_labels import check_class_labels, code_labels
from flowopt.node.roles import SplitterNode

from ..splitters import CrossValidationSplitterNode


class ScoreNodeBase(BaseNode):
    """Learns from a classifier's scores, turned so that they are high for the second class."""

    _: KW_ONLY
    class_labels: Sequence[Any] | None = None
    splits: int = 5
    out_of_fold: bool = True

    input_types = ("PredictionVector",)
    output_type = "PredictionVector"

    def is_supervised(self) -> bool:
        return True

    def validate(self) -> None:
        super().validate()
        check_class_labels(labels := self.class_labels)
        require(labels is None or len(labels) == 2, "class_labels", labels, "two labels")
        require(self.splits >= 2, "splits", self.splits, "at least 2")

    def score_splitter(self) -> SplitterNode | None:
        return CrossValidationSplitterNode(self.splits) if self.out_of_fold else None

    @property
    def classes_(self) -> np.ndarray:
        return np.sort(self.labels_)

    def _learn_classes(self, data: Any) -> None:
        if data.classes is None or len(data.classes) != 2:
            given = "a regression" if data.classes is None else listing(data.classes)
            raise InputError(f"{self.name} needs the scores of two classes, but is given {given}.")
        order = code_labels(data.classes, self.class_labels)[0]
        self.is_reversed_ = bool(order[0])
        self.labels_ = data.classes[order]

    def _scores(self, data: Any) -> np.ndarray:
        scores = np.asarray(data.X, dtype=float) if len(data) else np.empty(0)
        if not self.is_reversed_:
            return scores
        return 1 - scores if data.is_probability else -scores

    def _sklearn_rule(
        self, classifier: Any, slope: float, offset: float, *, is_probability: bool
    ) -> Any:
        """A fitted linear classifier, given its line over the scores that ``_scores`` returns."""
        if self.is_reversed_:
            slope, offset = -slope, offset + slope * is_probability
        return plain.linear_rule(classifier, slope, offset, self.labels_)

    def _examples(self, data: Batch) -> np.ndarray:
        """Three rows: each sample's score, whether it is of the second class, and its weight."""
        codes, present = code_labels(data.y, self.labels_.tolist())
        is_second = np.array([find_label(label, self.labels_) for label in present.tolist()])[codes]
        weights = np.ones(len(data)) if data.weights is None else data.weights
        return np.array([self._scores(data), is_second, weights])

    def _output(
        self, data: Batch, scores: np.ndarray, is_second: np.ndarray, *, is_probability: bool
    ) -> PredictionVector:
        return data.derive(
            PredictionVector,
            X=scores,
            predicted=self.labels_[is_second.astype(np.intp)],
            classes=self.labels_,
            is_probability=is_probability,
        )
