"""Permutation importance: what a held-out score loses when one feature is shuffled."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from statistics import fmean

import numpy as np

from ..data import Batch, Fold, Recordings
from ..engine.problem import Stage
from ..errors import InputError
from ..node.base import BaseNode, executed
from ..report.findings import Importance
from ..search.trial import Outcome
from .evaluation import HeldOutProblem
from .split_result import SplitResult

#: Each feature is shuffled this often on each split.
_REPEATS = 5
_MOST_FEATURES = 2000


def check_features(data: Batch) -> None:
    """Raise ``InputError`` unless the data has columns or channels that can be shuffled."""
    if isinstance(data, Recordings):
        return
    if len(data.shape) < 2:
        raise InputError("Importance needs a table's columns or a signal's channels to shuffle.")
    if data.shape[1] > _MOST_FEATURES:
        raise InputError(
            f"Importance is limited to {_MOST_FEATURES:,} features, and the data has "
            f"{data.shape[1]:,}. Run without it."
        )


@dataclass
class ImportanceProblem(HeldOutProblem):
    """The ``columns`` of a split's result hold the features' names and their importances."""

    metric: str

    def allows_stand_ins(self) -> bool:
        return False  # a stand-in can answer only for the test part as it is

    def judge(self, stage: Stage, fold: Fold) -> tuple[float, SplitResult]:
        steps = [step for node in stage.fitted for step in node.flat_steps()]
        test = self.data.take(fold.test)
        while isinstance(test, Recordings):  # channels are shuffled once the windows are cut
            test = executed([steps.pop(0)], test)
        sign = -1 if self.sink.is_loss(self.metric) else 1
        intact, rng = self._score(steps, test), np.random.default_rng(fold.run)
        orders = [rng.permutation(len(test)) for _ in range(_REPEATS)]
        losses = [
            sign * fmean(intact - self._score(steps, _shuffled(test, i, order)) for order in orders)
            for i in range(test.shape[1])
        ]
        names = getattr(test, "feature_names", None) or getattr(test, "channel_names", None)
        columns = {"names": list(map(str, names or range(len(losses)))), "losses": losses}
        return 0.0, SplitResult({}, columns, stage.test[:1], [], ())

    def _score(self, steps: Sequence[BaseNode], test: Batch) -> float:
        return self.sink.metric(self.metric, executed(steps, test))


def importance_of(metric: str, outcomes: Sequence[Outcome]) -> Importance | None:
    """From the outcome of each split of an :class:`ImportanceProblem`."""
    if causes := [outcome.error for outcome in outcomes if outcome.error]:
        warnings.warn(f"Importance could not be measured. {causes[0]}", stacklevel=1)
        return None
    # A search may choose other channels on each split. One that it left out there loses nothing.
    splits = [_by_feature(**outcome.details.columns) for outcome in outcomes]
    features = list(dict.fromkeys(feature for split in splits for feature in split))
    names = [name for name, _ in features]
    losses = np.array([[split.get(feature, 0.0) for feature in features] for split in splits])
    means = losses.mean(axis=0)
    order = np.argsort(-means, kind="stable")
    spreads = losses.std(axis=0, ddof=1)[order].tolist() if outcomes[1:] else [None] * len(names)
    return Importance(metric, [names[index] for index in order], means[order].tolist(), spreads)


def _by_feature(names: Sequence[str], losses: Sequence[float]) -> dict[tuple[str, int], float]:
    """Each loss under its feature's name, and a number that tells features of one name apart."""
    numbers: dict[str, Iterator[int]] = defaultdict(count)
    return {(name, next(numbers[name])): loss for name, loss in zip(names, losses, strict=True)}


def _shuffled(data: Batch, feature: int, order: np.ndarray) -> Batch:
    if hasattr(data.X, "tocsc"):
        X = data.X.tocsc(copy=True)
        entries = slice(X.indptr[feature], X.indptr[feature + 1])
        X.indices[entries] = np.argsort(order)[X.indices[entries]]
        X.has_sorted_indices = False
        return data.replace(X=X.asformat(data.X.format))
    X = data.X.copy()
    if hasattr(X, "iloc"):
        X.isetitem(feature, X.iloc[order, feature].array)
    else:
        X[:, feature] = X[order, feature]
    return data.replace(X=X)
