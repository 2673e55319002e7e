"""Which metrics a run is judged by, and an evaluation's scores in them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ..errors import FlowoptError
from .chance import scored

if TYPE_CHECKING:
    from ..chain.evaluation import Evaluation

#: These have a value on any test part, even on one sample.
_ALWAYS_DEFINED = ("Accuracy", "Mean_squared_error")


def tuned_metrics(evaluations: Sequence[Evaluation]) -> list[str]:
    records = (
        record
        for evaluation in evaluations
        for split in evaluation.splits.values()
        for record in reversed(split.searches)
    )
    return list(dict.fromkeys(record.metric for record in records if not record.is_nested))


def shown_metrics(evaluation: Evaluation, tuned: Sequence[str]) -> list[str]:
    """The metrics that the optimizers tuned lead, and the sink's own follows."""
    try:
        own = evaluation.sink.default_metric()
    except NotImplementedError:
        own = next(iter(evaluation.summary()))
    return list(dict.fromkeys([*tuned, own]))


def leading_metric(evaluation: Evaluation, tuned: Sequence[str]) -> str | None:
    """The first of the shown metrics that has a value over all splits."""
    for metric in shown_metrics(evaluation, tuned):
        with suppress(FlowoptError, KeyError):  # an optimizer's sink may have other metrics
            if math.isfinite(scored(evaluation.sink, metric, evaluation.outputs())[0]):
                return metric
    return None


def split_scores(evaluation: Evaluation, metric: str) -> list[float]:
    return [
        split.metrics[metric]
        if metric in split.metrics
        else evaluation.sink.metric(metric, split.predictions)
        for split in evaluation.splits.values()
    ]


def metric_of_each_split(evaluations: Sequence[Evaluation], wanted: str) -> str | None:
    """The wanted metric, or another if some split lacks it, as one with a single class may."""
    for metric in (wanted, *_ALWAYS_DEFINED):
        with suppress(FlowoptError, KeyError):
            if all(all(map(math.isfinite, split_scores(each, metric))) for each in evaluations):
                return metric
    return None
