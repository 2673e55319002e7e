"""From evaluations to facts: the held-out scores, and the chance level of each."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data import Batch, PredictionVector, concatenate
from ..errors import FlowoptError
from ..labels import encode, find_label
from ..roles import SinkNode
from .facts import EvaluationFacts, RunFacts, Score, SearchFacts, SplitFacts

if TYPE_CHECKING:
    from ..evaluation import Evaluation

#: Of more classes than this, only the most frequent are tried as the fixed answer.
_MOST_ANSWERS = 20
_MOST_METRICS = 60


def run_facts(title: str, seconds: float, evaluations: Sequence[Evaluation]) -> RunFacts:
    """The metrics that the optimizers tuned lead, and the sink's own follows."""
    finished = [evaluation for evaluation in evaluations if not evaluation.failures]
    tuned = dict.fromkeys(
        record.metric
        for evaluation in finished
        for split in evaluation.splits.values()
        for record in reversed(split.searches)
        if not record.is_nested
    )
    facts = [_evaluation_facts(evaluation, list(tuned)) for evaluation in finished]
    return RunFacts(title, seconds, facts, [e.failure_message() for e in evaluations if e.failures])


def _evaluation_facts(evaluation: Evaluation, tuned: list[str]) -> EvaluationFacts:
    sink, splits, summary = evaluation.sink, evaluation.splits, evaluation.summary()
    try:
        own = sink.default_metric()
    except NotImplementedError:
        own = next(iter(summary))
    scores = []
    for metric in dict.fromkeys([*tuned, own]):
        with suppress(FlowoptError, KeyError):  # an optimizer's sink may have other metrics
            scores.append(_score(evaluation, metric, summary))
    others = [name for name in summary if not name.startswith(("train_", "T:"))][:_MOST_METRICS]
    return EvaluationFacts(
        evaluation.dataset,
        {str(name): str(value) for name, value in evaluation.setting.items()},
        sorted(scores, key=lambda score: score.value is None),
        {name: _finite(summary[name]) for name in others},
        [
            SplitFacts(*key, len(split.predictions), list(map(SearchFacts.of, split.searches)))
            for key, split in splits.items()
        ],
        sink.curves([split.predictions for split in splits.values()]),
        _finite(summary.get("Training_time", math.nan) * len(splits)),
    )


def _score(evaluation: Evaluation, metric: str, summary: dict[str, float]) -> Score:
    sink, splits = evaluation.sink, evaluation.splits.values()
    tests = [split.predictions for split in splits]
    if metric in summary:
        value, by_split = summary[metric], [split.metrics[metric] for split in splits]
    else:
        value, by_split = _scored(sink, metric, tests)
    return Score(
        metric,
        sink.is_loss(metric),
        _finite(value),
        list(map(_finite, by_split)),
        _chance(sink, metric, tests) if math.isfinite(value) else None,
        getattr(sink, "sum_up_splits", False) or any(map(math.isnan, by_split)),
    )


def _scored(sink: SinkNode, metric: str, tests: Sequence[Batch]) -> tuple[float, list[float]]:
    by_split = [sink.metric(metric, test) for test in tests]
    return sink.summary([{metric: each} for each in by_split], tests)[metric], by_split


def _chance(sink: SinkNode, metric: str, tests: Sequence[Batch]) -> float | None:
    """The best score of a model that ignores its input, through the same sink on the same splits.

    No one answer suits all metrics: accuracy wants the largest class, F-measure the positive
    one, log loss the class shares, absolute error the median. So each is measured.
    """
    predictions = [test for test in tests if isinstance(test, PredictionVector) and len(test)]
    if len(predictions) < len(tests):
        return None
    scores = []
    for answer in _fixed_answers(predictions):
        with suppress(ValueError):  # a metric may refuse an answer, as a deviance refuses 0
            scores.append(_scored(sink, metric, [_answered(test, *answer) for test in tests])[0])
    best = min if sink.is_loss(metric) else max
    return best(filter(math.isfinite, scores), default=None)


def _fixed_answers(tests: Sequence[PredictionVector]) -> Iterator[tuple[Any, np.ndarray | None]]:
    """Values for a regression; else a probability for each class, with the classes."""
    samples = concatenate([test.derive(Batch, X=test.y) for test in tests])
    y, weights = samples.y, samples.weights
    if tests[0].classes is None:
        yield np.average(y, axis=0, weights=weights), None
        yield np.quantile(y, 0.5, axis=0, weights=weights, method="inverted_cdf"), None
        return
    # A class that one training part lacks is known from another.
    classes = np.array(list({c: None for test in tests for c in np.asarray(test.classes).tolist()}))
    labels, codes = encode(y)
    shares = np.bincount(codes, weights, len(labels))
    shares = shares / shares.sum()
    found = [find_label(each, labels.tolist()) for each in classes.tolist()]
    rest = max(1 - sum(shares[index] for index in found if index is not None), 0)
    prior = np.array([rest / found.count(None) if i is None else shares[i] for i in found])
    yield prior, classes
    for index in np.argsort(-prior, kind="stable")[:_MOST_ANSWERS]:
        yield (np.arange(len(classes)) == index).astype(float), classes


def _answered(test: Batch, answer: Any, classes: np.ndarray | None) -> PredictionVector:
    rows = np.repeat([answer], len(test), axis=0)
    if classes is None:
        return test.derive(PredictionVector, X=rows, predicted=rows)
    return test.derive(
        PredictionVector,
        X=rows[:, 1] if len(classes) == 2 else rows,
        predicted=classes[rows.argmax(axis=1)],
        classes=classes,
        is_probability=True,
    )


def _finite(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None
