"""The binary metrics that follow from the four counts.

A metric that needs a class which is absent comes out as NaN, by way of 0/0: evaluate under
``np.errstate``. The counts may be arrays, to rate many thresholds at once.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr


class Counts(NamedTuple):
    """Soft counts fall short of the class sizes ``p`` and ``n``, so those are kept apart."""

    tp: Any
    fp: Any
    tn: Any
    fn: Any
    p: Any
    n: Any

    @property
    def recall(self) -> Any:
        return self.tp / self.p

    @property
    def specificity(self) -> Any:
        return self.tn / self.n

    @property
    def accuracy(self) -> Any:
        return (self.tp + self.tn) / (self.p + self.n)

    @property
    def precision(self) -> Any:
        return _ratio(self.tp, self.tp + self.fp) + _nan_without(self.p)

    @property
    def f_measure(self) -> Any:
        precision, recall = self.precision, self.recall
        return _ratio(2 * precision * recall, precision + recall)

    def mirrored(self) -> "Counts":
        """The counts with the other class as the positive one."""
        return Counts(self.tn, self.fn, self.tp, self.fp, self.n, self.p)

    def weighted_accuracy(self, weight: float) -> Any:
        return weight * self.recall + (1 - weight) * self.specificity


class Metric(NamedTuple):
    compute: Callable[..., Any]
    low: float = 0.0
    high: float = 1.0
    is_loss: bool = False


def _ratio(part: Any, whole: Any) -> Any:
    return part / (whole + (whole == 0))


def _nan_without(size: Any) -> Any:
    return 0 / size


def _matthews(c: Counts) -> Any:
    spread = np.sqrt((c.tp + c.fp) * (c.tp + c.fn) * (c.tn + c.fp) * (c.tn + c.fn))
    return _ratio(c.tp * c.tn - c.fp * c.fn, spread) + _nan_without(c.p * c.n)


def _kappa(c: Counts) -> Any:
    chance = (c.p * (c.tp + c.fp) + c.n * (c.tn + c.fn)) / (c.p + c.n) ** 2
    return (c.accuracy - chance) / (1 - chance) + _nan_without(c.p * c.n)


def _bits(*counts: Any) -> Any:
    total = sum(counts)
    return sum(entr(count / total) for count in counts) / np.log(2)


def _information(c: Counts) -> Any:
    joint = _bits(c.tp, c.fp, c.tn, c.fn)
    shared = _bits(c.p, c.n) + _bits(c.tp + c.fp, c.tn + c.fn) - joint
    return np.maximum(shared, 0) + _nan_without(c.p * c.n)


#: These also have soft forms.
COUNT_METRICS = {
    "Balanced_accuracy": Metric(lambda c: (c.recall + c.specificity) / 2),
    "Accuracy": Metric(lambda c: c.accuracy),
    "True_positives": Metric(lambda c: c.tp, high=np.inf),
    "False_positives": Metric(lambda c: c.fp, high=np.inf, is_loss=True),
    "True_negatives": Metric(lambda c: c.tn, high=np.inf),
    "False_negatives": Metric(lambda c: c.fn, high=np.inf, is_loss=True),
    "Positives": Metric(lambda c: c.p, high=np.inf),
    "Negatives": Metric(lambda c: c.n, high=np.inf),
    "Correct_classified": Metric(lambda c: c.tp + c.tn, high=np.inf),
    "Wrong_classified": Metric(lambda c: c.fp + c.fn, high=np.inf, is_loss=True),
    "Percent_correct": Metric(lambda c: 100 * c.accuracy, high=100.0),
    "Percent_incorrect": Metric(lambda c: 100 * (c.fp + c.fn) / (c.p + c.n), 0.0, 100.0, True),
    "True_positive_rate": Metric(lambda c: c.recall),
    "True_negative_rate": Metric(lambda c: c.specificity),
    "False_positive_rate": Metric(lambda c: 1 - c.specificity, is_loss=True),
    "False_negative_rate": Metric(lambda c: 1 - c.recall, is_loss=True),
    "IR_recall": Metric(lambda c: c.recall),
    "IR_precision": Metric(lambda c: c.precision),
    "Non_IR_precision": Metric(lambda c: c.mirrored().precision),
    "F_measure": Metric(lambda c: c.f_measure),
    "Non_IR_F_measure": Metric(lambda c: c.mirrored().f_measure),
    "Gmean": Metric(lambda c: np.sqrt(c.recall * c.specificity)),
    "ROC-measure": Metric(lambda c: np.sqrt((c.recall**2 + c.specificity**2) / 2)),
    "Matthews_correlation_coefficient": Metric(_matthews, low=-1.0),
    "Kappa": Metric(_kappa, low=-1.0),
}
INFORMATION_METRICS = {
    "Mutual_information": Metric(_information),
    "Normalized_mutual_information": Metric(lambda c: _information(c) / _bits(c.p, c.n)),
}
SOFT_PREFIXES = ("soft_", "pol_", "k_")
