"""A single split."""

from typing import Any

import numpy as np

from flowopt._utils.parameters import require
from flowopt.data import Batch
from flowopt.data.labels import encode, label_index
from flowopt.errors import InputError
from flowopt.node.guards import Dependence, Splits

from ..signals import nearest
from .base import GuardedSplitterBase, strata
from .forward import History
from .partition import blocks, leading_groups, permutation, share_out


class TrainTestSplitterNode(GuardedSplitterBase):
    """Split once into a training and a test part.

    Groups stay whole, so the sizes are then approximate. Without groups, windows that overlap
    are not shuffled: the earlier ones train. So do the earlier rows of data in order of time,
    whatever ``random`` and ``reverse`` say.

    Parameters
    ----------
    train_ratio : float, default=0.5
        Share of the samples that train.
    random : bool, default=True
        Shuffle first, with the run number as the seed. Both parts keep the shuffled order.
    num_train_instances : int, optional
        In place of ``train_ratio``: train on this many samples or, if ``random``, on all up to
        this many of ``class_label``.
    class_label : label, default="Target"
    reverse : bool, default=False
        Reverse the order of the samples first.
    by : str, optional
        What is held out: ``subject``, ``session``, ``recording``, ``group`` or a column. By default
        the coarsest of these that has several values.
    within : str, optional
        Split, train and test each subject, session, recording or value of a column by itself.
    by_group : bool, default=True
        Keep each group on one side.
    by_time : bool, optional
        Train on the past and test on what follows. By default this is on if the data has times.
    allow_overlap : bool, default=False
        Keep training samples that overlap a test window, share its marker, or copy a test sample.

    Examples
    --------
    .. code-block:: yaml

        - node: TrainTestSplitter
          parameters: {train_ratio: 0.7}
    """

    train_ratio: float = 0.5
    random: bool = True
    num_train_instances: int | None = None
    class_label: Any = "Target"
    reverse: bool = False

    def validate(self) -> None:
        super().validate()
        require(0 < self.train_ratio <= 1, "train_ratio", self.train_ratio, "above 0 and at most 1")
        count = self.num_train_instances
        require(count is None or count >= 1, "num_train_instances", count, "at least 1")

    def _divide(self, data: Batch, run: int, dependence: Dependence) -> Splits:
        if dependence.times is not None:
            history = History(dependence.times, dependence.groups, strata(data))
            size = self._training_size(data, history.rows)
            if 0 < size < len(data):
                return history.one_fold(size)
            return [(history.rows[:size], history.rows[size:])]
        groups = dependence.units if dependence.groups is None else dependence.groups
        overlap = dependence.overlap
        rows = np.arange(len(data)) if overlap is None or groups is not None else overlap.order
        rows = rows[::-1] if self.reverse else rows
        if self.random and (overlap is None or groups is not None):
            rows = rows[permutation(len(rows), run)]
        size = self._training_size(data, rows)
        trains, share = np.arange(len(rows)) < size, size / len(rows)
        if 0 < share < 1 and groups is not None:
            if self.random:
                shares = np.array([share, 1 - share])
                trains = share_out(groups, strata(data), shares, run)[rows] == 0
            else:
                trains = leading_groups(groups[rows], size)
        elif overlap is not None and self.random and self.num_train_instances is None:
            parts = blocks(strata(data)[rows], lambda n: np.arange(n) >= nearest(n * share))
            trains = parts == 0
        trains = dependence.whole_markers(rows, trains)
        return [(rows[trains], rows[~trains])]

    def _training_size(self, data: Batch, rows: np.ndarray) -> int:
        if self.num_train_instances is None:
            return nearest(len(rows) * self.train_ratio)
        counted, noun = np.arange(len(rows)), "samples"
        if self.random and data.y is not None:
            classes, labels = encode(data.y[rows])
            counted = counted[labels == label_index(self.class_label, classes, "class_label")]
            noun = f"samples of {self.class_label}"
        if self.num_train_instances > len(counted):
            raise InputError(
                f"num_train_instances is {self.num_train_instances}, "
                f"but there are {len(counted)} {noun}."
            )
        return int(counted[self.num_train_instances - 1]) + 1


class AllTrainSplitterNode(GuardedSplitterBase):
    """Train on everything. Nothing is tested, so only the ``train_`` metrics have values.

    Parameters
    ----------
    by, within : str, optional
    by_group : bool, default=True
    by_time : bool, optional
    allow_overlap : bool, default=False
        All as in the other splitters. Without test data they change nothing.

    Examples
    --------
    .. code-block:: yaml

        - node: All_Train_Splitter
    """

    aliases = ("All_Train_Splitter",)

    def _divide(self, data: Batch, run: int, dependence: Dependence) -> Splits:
        return [(np.arange(len(data)), np.arange(0))]
