"""The figures that a sink's ``save_`` switches put into the report."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from flowopt.node.scoring import roc_points

from .outcome import Outcome

#: A line is thinned to this many points, so that the report stays small.
_MOST_POINTS = 2000


def figure(title: str, x_label: str, y_label: str, lines: Mapping[str, Any]) -> dict[str, Any]:
    thinned = {}
    for name, (x, y) in lines.items():
        kept = np.linspace(0, len(x) - 1, min(len(x), _MOST_POINTS)).round().astype(int)
        thinned[name] = (x[kept].tolist(), y[kept].tolist())
    return {"title": title, "x_label": x_label, "y_label": y_label, "lines": thinned}


def roc(outcomes: Mapping[str, Outcome]) -> dict[str, Any]:
    lines = {
        name: roc_points(outcome.y == 1, outcome.ranking, outcome.weights)
        for name, outcome in outcomes.items()
        if outcome.X.ndim == 1 and outcome.class_sizes.all()
    }
    return figure("ROC curve", "False positive rate", "True positive rate", lines)


def scores(outcomes: Mapping[str, Outcome]) -> dict[str, Any]:
    lines = {name: (_numbers(o), o.X) for name, o in outcomes.items() if o.X.ndim == 1}
    return figure("Score of each test sample", "Sample", "Score", lines)


def running_accuracy(outcomes: Mapping[str, Outcome]) -> dict[str, Any]:
    lines = {
        name: (_numbers(o), (o.y == o.predicted).cumsum() / _numbers(o))
        for name, o in outcomes.items()
    }
    return figure("Running accuracy", "Sample", "Accuracy", lines)


def _numbers(outcome: Outcome) -> np.ndarray:
    return np.arange(1, len(outcome) + 1)
