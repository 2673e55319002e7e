"""What the held-out predictions show beyond a score. Those of all splits are taken together.

The results have a bounded size, however many samples and classes there are.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from ..data import Batch, PredictionVector
from ..data.labels import REST, encode, find_label, find_labels
from ..data.levels import natural_order
from ..node.roles import SinkNode
from .findings import Confusion, Curve

#: Of more classes, the most frequent get a row of the confusion matrix, or a curve.
_MOST_ROWS, _MOST_CURVES = 20, 8
#: A curve is computed from at most so many samples of the class, and as many of the others.
_MOST_SAMPLES = 50_000
_MOST_POINTS, _MOST_DOTS, _BINS = 150, 1000, 10


class Diagnostics(NamedTuple):
    confusion: Confusion | None = None
    curves: Sequence[Curve] = ()


def diagnose(outputs: Sequence[Batch], sink: SinkNode) -> Diagnostics:
    """Of two classes, only the one that the sink takes for positive gets curves."""
    tests = [each for each in outputs if isinstance(each, PredictionVector) and len(each)]
    if not tests or any(test.y.size != test.predicted.size for test in tests):
        return Diagnostics()
    if tests[0].classes is None:
        return Diagnostics(None, _residuals(tests))
    if tests[0].y.ndim > 1:
        return Diagnostics()
    pooled = _Pooled.of(tests)
    shown = pooled.most_frequent(_MOST_CURVES)
    if len(pooled.labels) == 2:
        shown = [0 if find_label(getattr(sink, "positive_", None), pooled.labels) == 0 else 1]
    curves = [*_ranking_curves(pooled, shown), _calibration(pooled, shown)]
    return Diagnostics(_confusion(pooled), [curve for curve in curves if curve["lines"]])


class _Pooled(NamedTuple):
    """The samples of all splits. Classes are indices into ``labels``."""

    tests: Sequence[PredictionVector]
    labels: list[Any]
    truth: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, tests: Sequence[PredictionVector]) -> Self:
        labels = list({label: None for test in tests for label in _classes(test)})
        coded = []
        for name in ("y", "predicted"):
            distinct, codes = encode(np.concatenate([getattr(test, name) for test in tests]))
            if REST not in labels:  # no training part may have had a class that is tested
                found = find_labels(distinct.tolist(), labels)
                labels += distinct[[index is None for index in found]].tolist()
            found = find_labels(distinct.tolist(), labels)
            coded.append(np.array([labels.index(REST) if i is None else i for i in found])[codes])
        weights = [np.ones(len(test)) if test.weights is None else test.weights for test in tests]
        return cls(tests, labels, coded[0], coded[1], np.concatenate(weights))

    def most_frequent(self, count: int) -> list[int]:
        sizes = np.bincount(self.truth, minlength=len(self.labels))
        chosen = np.argsort(-sizes, kind="stable")[:count].tolist()
        return sorted(chosen, key=lambda index: natural_order(str(self.labels[index])))

    def column(self, attribute: str, index: int) -> np.ndarray:
        """One class's scores or probabilities. They are NaN where a model does not know it."""
        parts = []
        for test in self.tests:
            values, position = (
                getattr(test, attribute),
                find_label(self.labels[index], _classes(test)),
            )
            if position is None or (values.ndim == 2 and values.shape[1] != len(_classes(test))):
                parts.append(np.full(len(test), np.nan))
            elif values.ndim == 2:
                parts.append(values[:, position])
            else:
                parts.append(values if position else test.is_probability - values)
        return np.concatenate(parts)


def _classes(test: PredictionVector) -> list[Any]:
    return np.asarray(test.classes).tolist()


def _confusion(pooled: _Pooled) -> Confusion:
    shown = pooled.most_frequent(_MOST_ROWS + (len(pooled.labels) == _MOST_ROWS + 1))
    labels = [str(pooled.labels[index]) for index in shown]
    if others := len(pooled.labels) - len(shown):
        labels.append(f"{others:,} others")
    places = np.full(len(pooled.labels), len(shown))
    places[shown] = np.arange(len(shown))
    cells = places[pooled.truth] * len(labels) + places[pooled.predicted]
    counts = np.bincount(cells, pooled.weights, len(labels) ** 2)
    return Confusion(labels, counts.astype(float).reshape(len(labels), -1).tolist())


def _ranking_curves(pooled: _Pooled, shown: Sequence[int]) -> list[Curve]:
    rocs, precisions = {}, {}
    for index in shown:
        scores, is_class = pooled.column("X", index), pooled.truth == index
        is_usable = np.isfinite(scores) & (pooled.weights > 0)
        sides = [np.flatnonzero(is_usable & side) for side in (is_class, ~is_class)]
        if not all(map(len, sides)):
            continue
        drawn = [_some(side, _MOST_SAMPLES) for side in sides]
        rows = np.concatenate(drawn)
        weights = pooled.weights[rows]
        weights[: len(drawn[0])] *= len(sides[0]) / len(drawn[0])
        weights[len(drawn[0]) :] *= len(sides[1]) / len(drawn[1])
        name, arguments = str(pooled.labels[index]), (is_class[rows], scores[rows])
        rocs[name] = _thinned(*roc_curve(*arguments, sample_weight=weights)[:2])
        precision, recall, _ = precision_recall_curve(*arguments, sample_weight=weights)
        precisions[name] = _thinned(recall[::-1], precision[::-1])
    return [
        _curve("ROC", "False positive rate", "True positive rate", rocs, guide=[[0, 1], [0, 1]]),
        _curve("Precision and recall", "Recall", "Precision", precisions),
    ]


def _calibration(pooled: _Pooled, shown: Sequence[int]) -> Curve:
    """With two classes that of the positive one; with more, that of the likeliest."""
    lines = {}
    if all(test.probabilities is not None for test in pooled.tests):
        if len(pooled.labels) == 2:
            name, hits = str(pooled.labels[shown[0]]), pooled.truth == shown[0]
            claimed = pooled.column("probabilities", shown[0])
        else:
            name = "the likeliest class"
            claimed, likeliest = map(np.concatenate, zip(*_likeliest(pooled), strict=True))
            hits = pooled.truth == likeliest
        known = np.isfinite(claimed)
        claimed, hits, weights = claimed[known], hits[known], pooled.weights[known]
        # scikit-learn's calibration_curve has these bins, but takes no weights.
        bins = np.searchsorted(np.linspace(0, 1, _BINS + 1)[1:-1], claimed)
        sizes = np.bincount(bins, weights)
        sums = [np.bincount(bins, weights * values)[sizes > 0] for values in (claimed, hits)]
        lines[name] = [_rounded(each / sizes[sizes > 0]) for each in sums]
    labels = ("Calibration", "Predicted probability", "Observed share")
    return _curve(*labels, lines, guide=[[0, 1], [0, 1]], mode="lines+markers")


def _likeliest(pooled: _Pooled) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each split, each sample's highest probability and the class that has it."""
    found = []
    for test in pooled.tests:
        shares = np.asarray(test.probabilities)
        indices = np.array(find_labels(_classes(test), pooled.labels))
        found.append((shares.max(axis=1), indices[shares.argmax(axis=1)]))
    return found


def _residuals(tests: Sequence[PredictionVector]) -> list[Curve]:
    predicted = np.concatenate([test.predicted.ravel() for test in tests]).astype(float)
    residuals = np.concatenate([test.y.ravel() for test in tests]) - predicted
    if not len(known := np.flatnonzero(np.isfinite(residuals))):
        return []
    rows, name = _some(known, _MOST_DOTS), "True minus predicted"
    dots = {"": [_rounded(predicted[rows]), _rounded(residuals[rows])]}
    zero = [[predicted[rows].min(), predicted[rows].max()], [0, 0]]
    shares = np.linspace(0, 1, 101)
    spread = {"": [_rounded(np.quantile(residuals[known], shares)), _rounded(shares)]}
    return [
        _curve("Residuals", "Predicted", name, dots, guide=zero, mode="markers"),
        _curve("Distribution of the residuals", name, "Share of samples below", spread),
    ]


def _curve(title: str, x_label: str, y_label: str, lines: dict[str, Any], **style: Any) -> Curve:
    return {"title": title, "x_label": x_label, "y_label": y_label, "lines": lines, **style}


def _some(rows: np.ndarray, count: int) -> np.ndarray:
    return rows if len(rows) <= count else np.random.default_rng(0).choice(rows, count, False)


def _thinned(x: np.ndarray, y: np.ndarray) -> list[list[float]]:
    """Points at even distances along the line, so that its steep parts keep their shape."""
    if len(x) > _MOST_POINTS:
        way = np.append(0, np.hypot(np.diff(x), np.diff(y)).cumsum())
        kept = np.unique(way.searchsorted(np.linspace(0, way[-1], _MOST_POINTS)))
        x, y = x[kept], y[kept]
    return [_rounded(x), _rounded(y)]


def _rounded(values: np.ndarray) -> list[float]:
    """To a ten-thousandth of their range, which is finer than a figure shows."""
    extent = np.ptp(values) if len(values) else 0
    return (values.round(4 - int(np.log10(extent) // 1)) if extent else values).tolist()
