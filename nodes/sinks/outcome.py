"""Predictions as a sink sees them: classes numbered, and scores high for the positive class."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from scipy.special import expit

from flowopt.data import PredictionVector
from flowopt.data.labels import REST, encode, find_label, find_labels
from flowopt.errors import InputError

from .counts import Counts

#: Up to this many comparisons, trying every label on every sample is the quickest way.
_SMALL = 5000


class Outcome(PredictionVector):
    """A lazy view of ``source``, so that a metric asks the model only for what it needs.

    Classes are indices into ``labels``. With a single label, it is class 1 and all others are 0.
    ``rows`` selects samples, and ``truth`` replaces the classes of those selected.
    """

    def __init__(
        self,
        source: PredictionVector,
        labels: Sequence[Any],
        boundary: float = 0.0,
        rows: Any = slice(None),
        truth: np.ndarray | None = None,
    ) -> None:
        self.source, self.labels, self.boundary, self.rows = source, labels, boundary, rows
        #: What the user calls the classes, even after pooling has left only their numbers.
        self.names = labels
        self.classes = np.arange(max(len(labels), 2))
        self.y = self._coded(source.y[rows]) if truth is None else truth
        self.weights = None if source.weights is None else source.weights[rows]
        self._counts: dict[str, Counts] = {}

    @classmethod
    def pooled(cls, outcomes: Sequence["Outcome"]) -> "Outcome":
        joined = _Joined([outcome for outcome in outcomes if len(outcome)] or outcomes[:1])
        names = outcomes[0].names
        pooled = cls(joined, range(len(names)) if len(names) > 1 else [1])
        pooled.names = names
        return pooled

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> Self:
        return cast(Self, self.evaluated().take(rows))

    def _coded(self, values: np.ndarray) -> np.ndarray:
        if values.dtype.kind == self.source.y.dtype.kind:
            if len(self.labels) == 1:
                return (values == self.labels[0]).astype(np.intp)
            if len(values) * len(self.labels) <= _SMALL:
                matches = values[:, None] == np.array(self.labels)
                if np.count_nonzero(matches) == len(values):
                    return matches.argmax(axis=1)
        distinct, codes = encode(values)
        found = find_labels(distinct.tolist(), self.labels)
        if len(self.labels) == 1:
            return np.array([index == 0 for index in found], dtype=np.intp)[codes]
        rest = find_label(REST, self.labels) if None in found else None
        if None in found and rest is None:
            label = str(distinct[found.index(None)])
            raise InputError(f"{label!r} is not one of the classes that the sink scores.")
        return np.array([rest if i is None else i for i in found], dtype=np.intp)[codes]

    @cached_property
    def predicted(self) -> np.ndarray:  # type: ignore[override]
        return self._coded(self.source.predicted[self.rows]) if len(self) else self.y

    @cached_property
    def is_probability(self) -> bool:  # type: ignore[override]
        return self.source.is_probability or self.boundary == 0.5

    @cached_property
    def X(self) -> np.ndarray:
        if not len(self):
            return np.empty(0)
        scores = self.source.X[self.rows]
        if self.is_probability:
            return self._columns(scores.clip(0, 1), 1, absent=0)
        return self._columns(scores - self.boundary, 0, absent=-1)

    @property
    def ranking(self) -> np.ndarray:
        """Scores in the order of ``X``, without the ties that clipping and 1 - p make."""
        return self._columns(self.source.X[self.rows], 0, absent=0)

    @cached_property
    def probabilities(self) -> np.ndarray | None:
        if not len(self) or self.source.probabilities is None:
            return None
        own = self._columns(self.source.probabilities[self.rows], 1, absent=0)
        return own if own.ndim == 2 else np.column_stack([1 - own, own])

    def _columns(self, scores: np.ndarray, total: float, absent: float) -> np.ndarray:
        """The scores of our classes. ``absent`` is that of a class which training never saw."""
        columns = [total - scores, scores] if scores.ndim == 1 else scores.T
        known = cast(np.ndarray, self.source.classes).tolist()
        found = find_labels(self.labels, known)
        if len(found) > 2 and found == list(range(len(columns))):
            return scores
        own = [np.full(len(scores), float(absent)) if i is None else columns[i] for i in found]
        return own[-1] if len(own) <= 2 else np.column_stack(own)

    @cached_property
    def confusion(self) -> np.ndarray:
        """A row for each true class and a column for each predicted one."""
        return self._confusion(self.weights)

    def _confusion(self, weights: np.ndarray | None) -> np.ndarray:
        size = max(len(self.labels), 2)
        cells = np.bincount(self.y * size + self.predicted, weights, size * size)
        return cells.reshape(size, size).astype(float)

    @cached_property
    def margins(self) -> np.ndarray:
        """How far each score lies on the right side. Probabilities are stretched to -1 to 1."""
        return (2 * self.X - 1 if self.is_probability else self.X) * (2 * self.y - 1)

    def class_sums(self, values: Any) -> np.ndarray:
        """The weighted sum of ``values`` over the samples of each class."""
        weighted = values if self.weights is None else values * self.weights
        return np.bincount(self.y, weighted, max(len(self.labels), 2))

    @cached_property
    def hits(self) -> np.ndarray:
        """How many samples of each class were predicted rightly."""
        return self.class_sums(self.y == self.predicted)

    @cached_property
    def predicted_sizes(self) -> np.ndarray:
        return np.bincount(self.predicted, self.weights, max(len(self.labels), 2)).astype(float)

    @cached_property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.y, self.weights, max(len(self.labels), 2)).astype(float)

    def counts(self, prefix: str = "") -> Counts:
        """The hard counts, or the soft ones that go by this prefix."""
        if prefix not in self._counts:
            n, p = self.class_sizes
            if prefix == "k_":
                fp, tp = self.class_sums(self.X if self.is_probability else expit(5 * self.X))
                tn, fn = n - fp, p - tp
            else:
                matrix = self._confusion(self._certainty(prefix)) if prefix else self.confusion
                tn, fp, fn, tp = matrix.flat
            self._counts[prefix] = Counts(tp, fp, tn, fn, p, n)
        return self._counts[prefix]

    def _certainty(self, prefix: str) -> np.ndarray:
        if self.is_probability:
            certainty = np.where(self.predicted, self.X, 1 - self.X)
        else:
            certainty = np.minimum(np.abs(self.X), 1)
        if prefix == "pol_":
            certainty = certainty**2 * (3 - 2 * certainty)
        return certainty if self.weights is None else certainty * self.weights


class _Joined(PredictionVector):
    """The outcomes of several splits as one. Their large scores are only joined when read."""

    def __init__(self, parts: Sequence[Outcome]) -> None:
        self._parts = parts
        self.classes, self.is_probability = parts[0].classes, parts[0].is_probability
        self.y, self.predicted = self._joined("y"), self._joined("predicted")
        self.weights = self._joined("weights")

    @cached_property
    def X(self) -> np.ndarray:
        return self._joined("X")

    @cached_property
    def probabilities(self) -> np.ndarray | None:
        return self._joined("probabilities")

    def _joined(self, name: str) -> Any:
        arrays = [getattr(part, name) for part in self._parts]
        return None if any(array is None for array in arrays) else np.concatenate(arrays)
