"""The chance level of a metric: the best score of a model that ignores its input.

No one such model suits all metrics. Accuracy wants the largest class, F-measure the positive one,
macro F1 a random guess, log loss the class shares and absolute error the median. So each is
measured, through the same sink on the same splits.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ..data import Batch, PredictionVector, concatenate
from ..data.labels import encode, find_labels
from ..node.roles import SinkNode

#: Of more classes than this, only the most frequent are tried as the one answer.
_MOST_ANSWERS = 20
#: A guess takes samples x classes x classes scores. Beyond this many it takes fewer samples.
_MOST_SCORES = 20_000_000


def scored(sink: SinkNode, metric: str, tests: Sequence[Batch]) -> tuple[float, list[float]]:
    """A metric over all splits, and on each."""
    by_split = [sink.metric(metric, test) for test in tests]
    return sink.summary([{metric: each} for each in by_split], tests)[metric], by_split


def chance(sink: SinkNode, metric: str, tests: Sequence[Batch]) -> float | None:
    """``None`` if the chain does not predict, or no blind model has a score."""
    predictions = [test for test in tests if isinstance(test, PredictionVector) and len(test)]
    if len(predictions) < len(tests):
        return None
    truths = [test.derive(Batch, X=test.y) for test in tests]
    scores, can_guess = [], _weighs_copies(sink, metric, predictions)
    for model in _blind_models(concatenate(truths), predictions, can_guess):
        with suppress(ValueError):  # a metric may refuse an answer, as a deviance refuses 0
            scores.append(scored(sink, metric, list(map(model, truths)))[0])
    best = min if sink.is_loss(metric) else max
    return best(filter(math.isfinite, scores), default=None)


def _weighs_copies(sink: SinkNode, metric: str, tests: Sequence[Batch]) -> bool:
    """Whether two copies of the samples at half weight score as one does, as a guess needs."""
    halves = [_copies(test, np.arange(len(test)), np.array([0.5, 0.5])) for test in tests]
    with suppress(ValueError):
        return math.isclose(scored(sink, metric, halves)[0], scored(sink, metric, tests)[0])
    return False


def _copies(batch: Batch, rows: np.ndarray, weights: np.ndarray) -> Batch:
    """These rows once for each weight."""
    copies, weights = batch.take(np.tile(rows, len(weights))), weights.repeat(len(rows))
    return copies.replace(weights=weights if copies.weights is None else weights * copies.weights)


def _blind_models(
    truth: Batch, tests: Sequence[PredictionVector], can_guess: bool
) -> Iterator[Callable[[Batch], PredictionVector]]:
    y, weights = truth.y, truth.weights
    if tests[0].classes is None:
        yield partial(_constant, np.average(y, axis=0, weights=weights))
        yield partial(_constant, np.quantile(y, 0.5, 0, weights=weights, method="inverted_cdf"))
        return
    # A class that one training part lacks is known from another.
    classes = np.array(list({c: None for test in tests for c in np.asarray(test.classes).tolist()}))
    shares = _shares(truth, classes)
    if can_guess:
        yield partial(_guess, classes, shares)
        yield partial(_guess, classes, np.full(len(classes), 1 / len(classes)))
    for index in np.argsort(-shares, kind="stable")[:_MOST_ANSWERS]:
        yield partial(_guess, classes, (np.arange(len(classes)) == index).astype(float))


def _shares(truth: Batch, classes: np.ndarray) -> np.ndarray:
    """Each class's share of the samples. One that is no label, as ``REST``, has the remainder."""
    labels, codes = encode(truth.y)
    sizes = np.bincount(codes, truth.weights, len(labels))
    found = find_labels(classes.tolist(), labels.tolist())
    rest = np.delete(sizes, [index for index in found if index is not None]).sum()
    shares = np.array([rest / found.count(None) if i is None else sizes[i] for i in found])
    return shares / shares.sum()


def _constant(value: Any, truth: Batch) -> PredictionVector:
    values = np.repeat([value], len(truth), axis=0)
    return truth.derive(PredictionVector, X=values, predicted=values)


def _guess(classes: np.ndarray, odds: np.ndarray, truth: Batch) -> PredictionVector:
    """Guessing without luck: each sample gets every answer, weighted by that answer's odds."""
    answers = np.flatnonzero(odds)
    if len(answers) > 1:
        size = min(len(truth), _MOST_SCORES // len(classes) ** 2 + 1)
        rows = np.sort(np.random.default_rng(0).permutation(len(truth))[:size])
        truth = _copies(truth, rows, odds[answers] * (len(truth) / size))
    scores = np.broadcast_to(odds, (len(truth), len(odds)))
    return truth.derive(
        PredictionVector,
        X=scores[:, 1] if len(classes) == 2 else scores,
        predicted=classes[answers].repeat(len(truth) // len(answers)),
        classes=classes,
        is_probability=True,
    )
