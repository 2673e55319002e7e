"""k-fold cross-validation."""

import warnings
from typing import Any

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import Batch
from flowopt.data.labels import encode, label_index
from flowopt.errors import InputError
from flowopt.spec import advise

from ..class_labels import check_discrete
from .base import Dependence, GuardedSplitterBase, Splits, leave_each_out, strata
from .partition import blocks, cut, group_folds, per_class, permutation
from .timeline import Timeline


class CrossValidationSplitterNode(GuardedSplitterBase):
    """Test on each of several folds in turn, and train on the rest.

    Groups stay whole; with no more groups than splits, each group is a fold. Without groups,
    windows that overlap are cut into contiguous blocks.

    Parameters
    ----------
    splits : int, default=10
        Number of folds. Stratification lowers it to the size of the smallest class.
    stratified : bool, default=True
        Give every fold the same share of each class.
    random : bool, default=True
        Shuffle, with the run number as the seed.
    time_dependent : bool, default=False
        Split trials instead of samples. A trial is a run of windows without a gap.
    stratified_class : label, optional
        With ``time_dependent: True`` and ``stratified: False``: cut the recording into
        stretches that hold equally many trials of this class.
    by_group : bool, default=True
        Keep each group on one side of every split.
    allow_overlap : bool, default=False
        Keep training windows that overlap a test window.

    Examples
    --------
    .. code-block:: yaml

        - node: CV_Splitter
          parameters: {splits: 5}
    """

    splits: int = 10
    stratified: bool = True
    random: bool = True
    time_dependent: bool = False
    stratified_class: Any = None

    aliases = ("CV_Splitter",)

    def validate(self) -> None:
        super().validate()
        require(self.splits >= 2, "splits", self.splits, "at least 2")
        if self.stratified_class is not None and (self.stratified or not self.time_dependent):
            advise("stratified_class acts only with time_dependent: True and stratified: False.")

    def _divide(self, data: Batch, run: int, dependence: Dependence) -> Splits:
        rows, labels = np.arange(len(data)), strata(data, stratified=self.stratified)
        if dependence.groups is not None:
            seed = run if self.random else None
            return leave_each_out(rows, group_folds(dependence.groups, labels, self.splits, seed))
        if self.time_dependent:
            return self._by_trial(data, labels, run)
        splits = self._possible_splits(data, labels)
        if dependence.overlap is not None:
            rows = dependence.overlap.order
            return leave_each_out(rows, blocks(labels[rows], lambda n: cut(n, splits)))
        if labels.any():
            return leave_each_out(rows, self._stratify(labels, splits, run))
        order = permutation(len(data), run) if self.random else rows
        parts = leave_each_out(order, cut(len(data), splits))
        return ((np.sort(train), test) for train, test in parts)

    def _possible_splits(self, data: Batch, labels: np.ndarray) -> int:
        sizes = np.bincount(labels)
        if len(sizes) == 1:
            self._need(len(data), "samples")
        elif sizes.min() == 1:
            check_discrete(data.y)
            lonely = str(data.y[labels == sizes.argmin()][0])
            raise InputError(
                f"The class {lonely!r} has one sample, which cannot be both learnt and tested. "
                "Remove it, or set stratified: False."
                + " If the labels are amounts, use a regressor."
                * (data.y.dtype.kind in "iuf")
            )
        return min(self.splits, int(sizes.min()))

    def _need(self, count: int, what: str) -> None:
        if count < self.splits:
            raise InputError(f"{self.name} cannot make {self.splits} splits of {count} {what}.")

    def _stratify(self, labels: np.ndarray, splits: int, run: int) -> np.ndarray:
        def divide(n: int) -> np.ndarray:
            return cut(n, splits)[permutation(n, run).argsort()] if self.random else cut(n, splits)

        return per_class(labels, divide)

    def _by_trial(self, data: Batch, labels: np.ndarray, run: int) -> Splits:
        timeline = Timeline(data, "time_dependent")
        rows = timeline.order
        trials, labels = timeline.trials(rows), labels[rows]
        if self.stratified_class is not None and not self.stratified:
            return leave_each_out(rows, self._stretches(data, rows, trials))
        trial_labels = labels[np.unique(trials, return_index=True)[1]]
        if (trial_labels[trials] != labels).any():
            warnings.warn(
                f"{self.name} does not stratify, since a trial holds several labels.", stacklevel=1
            )
            trial_labels[:] = 0
        noun = "trials of its rarest class" if trial_labels.any() else "trials"
        self._need(np.bincount(trial_labels).min(), noun)
        return leave_each_out(rows, self._stratify(trial_labels, self.splits, run)[trials])

    def _stretches(self, data: Batch, rows: np.ndarray, trials: np.ndarray) -> np.ndarray:
        if data.y is None:
            raise InputError("stratified_class needs class labels.")
        classes, labels = encode(data.y[rows])
        wanted = label_index(self.stratified_class, classes, "stratified_class")
        own = np.unique(trials[labels == wanted])
        self._need(len(own), f"trials of {self.stratified_class}")
        last_trials = own[np.flatnonzero(np.diff(cut(len(own), self.splits)))]
        return last_trials.searchsorted(trials)
