"""k-fold cross-validation."""

import warnings
from typing import Any

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import Batch
from flowopt.data.labels import encode, label_index
from flowopt.data.timeline import Timeline
from flowopt.errors import InputError
from flowopt.node.class_labels import check_discrete
from flowopt.node.guards import Dependence, SplitError, Splits
from flowopt.spec import advise

from .base import GuardedSplitterBase, leave_each_out, strata
from .forward import History
from .partition import blocks, cut, fewest_groups_of_a_class, group_folds, per_class, permutation


class CrossValidationSplitterNode(GuardedSplitterBase):
    """Test on each of several folds in turn, and train on the rest.

    Subjects and other groups stay whole; with no more groups than splits, each group is a fold.
    Without groups, windows that overlap are cut into contiguous blocks. Rows in order of time get
    forward folds, which are neither shuffled nor stratified.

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
    by : str, optional
        What is held out: ``subject``, ``session``, ``recording``, ``group`` or a column. By default
        the coarsest of these that has several values.
    within : str, optional
        Split, train and test each subject, session, recording or value of a column by itself.
    by_group : bool, default=True
        Keep each group on one side of every split.
    by_time : bool, optional
        Train on the past and test on what follows. By default this is on if the data has times.
    allow_overlap : bool, default=False
        Keep training samples that overlap a test window, share its marker, or copy a test sample.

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
        seed = run if self.random else None
        if dependence.times is not None:
            history = History(dependence.times, dependence.groups, strata(data))
            if dependence.for_search:
                return history.folds_with_all_classes(self.splits)
            return history.folds(self.splits)
        if (grouping := dependence.grouping) and len(grouping.names) <= self.splits:
            return leave_each_out(rows, grouping.ranks())
        if dependence.groups is not None:
            return leave_each_out(rows, group_folds(dependence.groups, labels, self.splits, seed))
        if self.time_dependent:
            rows, parts = self._by_trial(data, labels, run)
            return leave_each_out(rows, dependence.whole_markers(rows, parts))
        splits = self._possible_splits(data, labels)
        if (units := dependence.units) is not None:
            splits = max(min(splits, fewest_groups_of_a_class(units, labels)), 2)
            return leave_each_out(rows, group_folds(units, labels, splits, seed))
        if dependence.overlap is not None:
            rows = dependence.overlap.order
            parts = blocks(labels[rows], lambda n: cut(n, splits))
            return leave_each_out(rows, dependence.whole_markers(rows, parts))
        if labels.any():
            return leave_each_out(rows, self._stratify(labels, splits, run))
        order = permutation(len(data), run) if self.random else rows
        folds = leave_each_out(order, cut(len(data), splits))
        return ((np.sort(train), test) for train, test in folds)

    def _possible_splits(self, data: Batch, labels: np.ndarray) -> int:
        sizes = np.bincount(labels)
        if len(sizes) == 1:
            self._need(len(data), "samples")
        elif sizes.min() == 1:
            check_discrete(data.y)
            lonely = str(data.y[labels == sizes.argmin()][0])
            problem = (
                f"The class {lonely!r} has one sample, which cannot be both learnt and tested. "
                + "If the labels are amounts, use a regressor. " * (data.y.dtype.kind in "iuf")
                + "Remove the class, or add samples of it."
            )
            if np.count_nonzero(sizes > 1) < 2:  # some training part would hold a single class
                raise InputError(problem)
            raise SplitError(f"{problem} Folds can also do without it.", stratified=False)
        return min(self.splits, int(sizes.min()))

    def _need(self, count: int, what: str) -> None:
        if count < self.splits:
            problem = f"{self.name} cannot make {self.splits} splits of {count} {what}."
            raise SplitError(problem, splits=count) if count > 1 else InputError(problem)

    def _stratify(self, labels: np.ndarray, splits: int, run: int) -> np.ndarray:
        def divide(n: int) -> np.ndarray:
            return cut(n, splits)[permutation(n, run).argsort()] if self.random else cut(n, splits)

        return per_class(labels, divide)

    def _by_trial(self, data: Batch, labels: np.ndarray, run: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows in order of time, and the fold of each."""
        timeline = Timeline(data, "time_dependent")
        rows = timeline.order
        trials, labels = timeline.trials(rows), labels[rows]
        if self.stratified_class is not None and not self.stratified:
            return rows, self._stretches(data, rows, trials)
        trial_labels = labels[np.unique(trials, return_index=True)[1]]
        if (trial_labels[trials] != labels).any():
            warnings.warn(
                f"{self.name} does not stratify, since a trial holds several labels.", stacklevel=1
            )
            trial_labels[:] = 0
        noun = "trials of its rarest class" if trial_labels.any() else "trials"
        self._need(np.bincount(trial_labels).min(), noun)
        return rows, self._stratify(trial_labels, self.splits, run)[trials]

    def _stretches(self, data: Batch, rows: np.ndarray, trials: np.ndarray) -> np.ndarray:
        if data.y is None:
            raise InputError("stratified_class needs class labels.")
        classes, labels = encode(data.y[rows])
        wanted = label_index(self.stratified_class, classes, "stratified_class")
        own = np.unique(trials[labels == wanted])
        self._need(len(own), f"trials of {self.stratified_class}")
        last_trials = own[np.flatnonzero(np.diff(cut(len(own), self.splits)))]
        return last_trials.searchsorted(trials)
