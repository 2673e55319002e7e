"""Training on one kind of window and testing on another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import Batch
from flowopt.data.timeline import Timeline, recording_numbers
from flowopt.errors import InputError, SpecError, listing
from flowopt.node.guards import Dependence, SplitError, Splits

from ..signals import nearest
from .base import GuardedSplitterBase, leave_each_out, strata
from .partition import cut, group_folds, leading_groups, permutation


class TransferSplitterNode(GuardedSplitterBase):
    """Cut the data into blocks; train on some window definitions and test on others.

    Each fold tests on one block's windows named in ``wdefs_test``, and trains on the other
    blocks' windows named in ``wdefs_train``. If there are groups, blocks consist of whole groups.

    Parameters
    ----------
    wdefs_train, wdefs_test : list of str
        Names of window definitions. A fit without test data keeps ``wdefs_train``.
    split_method : {"count", "time", "set_flag", "all_data"}
        Blocks hold equally many windows of ``wdefs_split``, last equally long, or are the
        recordings. ``all_data`` cuts only ``wdefs_train_test``; the other windows join every fold.
    splits : int, default=10
        Number of blocks. With ``count`` and 1, the first block trains and the rest tests.
    random : bool, default=False
        With ``count``, first shuffle the runs of overlapping windows.
    sort, reverse : bool, default=False
        First sort the windows by their start; first reverse their order.
    wdefs_split : list of str, optional
        The windows that ``count`` counts.
    num_split_instances : int, optional
        How many of those a block holds, if not their number divided by ``splits``.
    wdefs_train_test : list of str, optional
        By default the names that are in both ``wdefs_train`` and ``wdefs_test``.
    by : str, optional
        What is held out: ``subject``, ``session``, ``recording``, ``group`` or a column. By default
        the coarsest of these that has several values.
    within : str, optional
        Split, train and test each subject, session, recording or value of a column by itself.
    by_group : bool, default=True
        Keep each group on one side of every split.
    by_time : bool, optional
        Train only on what precedes the test block. By default this is on if the data has times.
    allow_overlap : bool, default=False
        Keep training samples that overlap a test window, share its marker, or copy a test sample.

    Examples
    --------
    .. code-block:: yaml

        - node: TransferSplitter
          parameters:
            wdefs_train: [Standard, Target]
            wdefs_test: [Standard, Target]
            split_method: time
            splits: 3
    """

    wdefs_train: Sequence[Any] = ()
    wdefs_test: Sequence[Any] = ()
    split_method: str | None = None
    splits: int = 10
    random: bool = False
    sort: bool = False
    reverse: bool = False
    wdefs_split: Sequence[Any] | None = None
    num_split_instances: int | None = None
    wdefs_train_test: Sequence[Any] | None = None

    def validate(self) -> None:
        super().validate()
        method, count = self.split_method, self.num_split_instances
        if method == "set_flag_reverse":
            raise SpecError(
                "split_method set_flag_reverse is not supported. To train on one recording and "
                "test on the others, use TrainTestSplitter with random: False.",
                "split_method",
            )
        methods = ("count", "time", "set_flag", "all_data")
        require(method in methods, "split_method", method, f"one of {listing(methods)}")
        for name in ("wdefs_train", "wdefs_test", *["wdefs_split"] * (method == "count")):
            names = getattr(self, name)
            require(names is not None and len(names), name, names, "a list of window definitions")
        least = 1 if method in ("count", "set_flag") else 2
        require(self.splits >= least, "splits", self.splits, f"at least {least}")
        require(count is None or count >= 1, "num_split_instances", count, "at least 1")
        if self._trains_on_first_block() and count is None:
            raise SpecError("splits: 1 needs num_split_instances.", "splits")

    def training_rows(self, data: Batch) -> np.ndarray:
        return np.flatnonzero(self._named(data, self.wdefs_train, "wdefs_train"))

    def _trains_on_first_block(self) -> bool:
        return self.split_method == "count" and self.splits == 1

    def _named(self, data: Batch, names: Any, parameter: str) -> np.ndarray:
        if data.window_names is None:
            raise InputError(f"{self.name} needs the name of each window's definition.")
        found = np.isin(data.window_names.astype(str), [str(name) for name in names])
        if not found.any():
            raise InputError(
                f"No window is of a definition in {parameter}. "
                f"The data has: {listing(np.unique(data.window_names))}."
            )
        return found

    def _divide(self, data: Batch, run: int, dependence: Dependence) -> Splits:
        trains = self._named(data, self.wdefs_train, "wdefs_train")
        tests = self._named(data, self.wdefs_test, "wdefs_test")
        rows = self._ordered(data, run)
        if self.split_method == "all_data":
            both = trains & tests
            if self.wdefs_train_test is not None:
                both = self._named(data, self.wdefs_train_test, "wdefs_train_test")
            if dependence.groups is None:
                return self._all_data(rows, both, trains & ~tests, tests)
            trains, tests = trains | both, tests | both
        parts = dependence.whole_markers(rows, self._blocks(data, rows, dependence.groups, run))
        folds = leave_each_out(rows, parts)
        if self._trains_on_first_block():
            folds = [(rows[parts == 0], rows[parts > 0])]
        tested = [(a[trains[a]], b[tests[b]]) for a, b in folds if tests[b].any()]
        if not tested:
            raise SplitError("The first block takes all windows: lower num_split_instances.")
        return tested

    def _ordered(self, data: Batch, run: int) -> np.ndarray:
        rows = Timeline(data, "sort").order if self.sort else np.arange(len(data))
        rows = rows[::-1] if self.reverse else rows
        if self.random and self.split_method == "count":
            trials = Timeline(data, "random").trials(rows)
            places = permutation(trials[-1] + 1, run).argsort()
            return rows[np.argsort(places[trials], kind="stable")]
        return rows

    def _blocks(
        self, data: Batch, rows: np.ndarray, groups: np.ndarray | None, run: int
    ) -> np.ndarray:
        if groups is not None and self._trains_on_first_block():
            return ~leading_groups(groups[rows], (self._by_count(data, rows) == 0).sum())
        if groups is not None:
            splits = len(data) if self.split_method == "set_flag" else self.splits
            return group_folds(groups, strata(data), splits, run if self.random else None)[rows]
        if self.split_method == "count":
            return self._by_count(data, rows)
        if self.split_method == "time":
            start = Timeline(data, "split_method time").start[rows]
            length = nearest(np.ptp(start) / self.splits + 0.5)
            return np.maximum(np.ceil((start - start.min()) / length) - 1, 0)
        if not (recordings := recording_numbers(data)).any():
            raise InputError("split_method set_flag needs windows of several recordings.")
        return recordings[rows]

    def _by_count(self, data: Batch, rows: np.ndarray) -> np.ndarray:
        seen = self._named(data, self.wdefs_split, "wdefs_split")[rows].cumsum()
        size = self.num_split_instances or max(nearest(seen[-1] / self.splits), 1)
        parts = np.maximum(seen - 1, 0) // size
        if parts[-1] == self.splits > 1:  # a single surplus block joins the last
            return np.minimum(parts, self.splits - 1)
        return parts

    def _all_data(
        self, rows: np.ndarray, both: np.ndarray, trains: np.ndarray, tests: np.ndarray
    ) -> Splits:
        divided, others = rows[both[rows]], rows[~both[rows]]
        if len(divided) < self.splits:
            problem = (
                f"{self.name} cannot make {self.splits} splits of the {len(divided)} windows "
                "in wdefs_train_test."
            )
            raise (
                SplitError(problem, splits=len(divided))
                if divided[1:].size
                else InputError(problem)
            )
        return [
            (np.append(train, others[trains[others]]), np.append(test, others[tests[others]]))
            for train, test in leave_each_out(divided, cut(len(divided), self.splits))
        ]
